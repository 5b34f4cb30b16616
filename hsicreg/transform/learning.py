"""The last stage: scales the axes, and fits the mapping that `out_of_sample` names."""

from collections.abc import Callable, Sequence

import numpy as np

from hsicreg._cpu.threads import threaded_blas
from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix, double
from hsicreg.neighbors.neighborhoods import Neighborhoods
from hsicreg.rows import Rows
from hsicreg.stages import Stages
from hsicreg.targets import read_targets, rows_of_labels
from hsicreg.transform import LabelMapping, LinearMapping, NeighborMapping, PrecomputedMapping
from hsicreg.transform.cross_fit import Evidence
from hsicreg.transform.drift import DriftMapping
from hsicreg.transform.kernel import KernelRidge
from hsicreg.transform.map_mapping import fit_map_mapping

MAPPINGS = ("neighbors", "kernel", "projection", "labels")
# How a map places new rows.
ATTRACTION = "attraction"
OUTPUT_SCALES = ("unit_norm", "unit_variance")

Mapping = Callable[[Matrix], np.ndarray]


def check_mapping(name: str, rows: Rows, d: int) -> None:
    """Before the costly stages."""
    if rows.pairwise and name not in ("neighbors", ATTRACTION):
        raise InputError("With metric='precomputed', only out_of_sample='neighbors' can map.")
    if name == "projection" and d > rows.X.shape[1]:
        raise InputError(
            f"out_of_sample='projection' cannot give n_components={d} from "
            f"n_features={rows.X.shape[1]}. Lower n_components, or map another way."
        )
    if name == "labels":
        targets = None if rows.y is None else read_targets(rows.y)
        if targets is None or targets.kind != "classes" or not targets.known.any():
            raise InputError(
                "out_of_sample='labels' needs classes in y. Pass them, or map another way."
            )


def learn_mapping(
    rows: Rows,
    neighborhoods: Neighborhoods,
    Y: np.ndarray,
    name: str,
    output_scale: str | None,
    stages: Stages,
    evidence: Sequence[Evidence] = (),
    ridge: KernelRidge | None = None,
) -> tuple[np.ndarray, Mapping]:
    """Y at its final scale, and the mapping. A caller with many Y passes one `shared_ridge`."""
    scales, distinct = axis_scales(Y, output_scale), neighborhoods.distinct
    k, is_spherical = neighborhoods.settings.n_neighbors, _is_spherical(neighborhoods)

    def learn(unscaled: np.ndarray) -> Mapping:
        Y = unscaled * scales
        if rows.pairwise:
            return PrecomputedMapping(Y, k)
        if name == "projection":
            return LinearMapping.fit(double(rows.X), Y)
        if ridge and name == "kernel":
            return ridge.fit(Y[distinct])
        if ridge and name == "labels":
            targets = read_targets(rows_of_labels(np.asarray(rows.y), distinct), numeric=False)
            return LabelMapping.fit(ridge, Y[distinct], targets)
        return NeighborMapping(neighborhoods.index(), Y[distinct], k, is_spherical)

    with stages.timed("mapping"), threaded_blas():
        if name == ATTRACTION:
            return Y * scales, fit_map_mapping(neighborhoods, Y, scales, evidence)
        ridge = ridge or shared_ridge([name], rows, neighborhoods)
        if evidence and name not in ("projection", "labels"):
            return Y * scales, DriftMapping.fit(Y, scales, evidence, learn)
        return Y * scales, learn(Y)


@threaded_blas()
def shared_ridge(
    names: Sequence[str], rows: Rows, neighborhoods: Neighborhoods
) -> KernelRidge | None:
    """The work on X that the mappings by kernel ridge regression need, if `names` has one."""
    if not {"kernel", "labels"} & {*names}:
        return None
    return KernelRidge(double(neighborhoods.points()), _is_spherical(neighborhoods))


def axis_scales(Y: np.ndarray, output_scale: str | None) -> np.ndarray:
    if output_scale is None:
        return np.ones(Y.shape[1])
    sizes = Y.std(axis=0) if output_scale == "unit_variance" else np.linalg.norm(Y, axis=0)
    return 1 / sizes.clip(1e-300)


def _is_spherical(neighborhoods: Neighborhoods) -> bool:
    return neighborhoods.settings.metric == "haversine"
