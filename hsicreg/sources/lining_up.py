"""Rows with a `batch` → lined-up rows, on which the rest of the fit runs unchanged."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from hsicreg.cache import fingerprint
from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors.build import GraphSettings
from hsicreg.neighbors.spaces import EUCLIDEAN
from hsicreg.rows import Rows
from hsicreg.sources.alignment import Alignment, warn_of_no_overlap
from hsicreg.sources.batch import check_sources, listed, read_batch
from hsicreg.stages import Stages


def line_up(rows: Rows, graph: GraphSettings, stages: Stages) -> tuple[Rows, Alignment | None]:
    if rows.batch is None:
        return rows, None
    if graph.metric not in (*EUCLIDEAN, "cosine") or graph.metric_params:
        raise InputError(
            f"batch cannot be used with metric={graph.metric!r} or with metric_params: sources are "
            "lined up by moving their features. Pass features, with metric='euclidean' or 'cosine'."
        )
    sources, cosine = read_batch(rows.batch, len(rows)), graph.metric == "cosine"
    check_sources(sources, rows.y)

    def key() -> Any:
        return "sources", fingerprint(rows.X), sources.codes, sources.names, cosine

    def compute() -> tuple[Alignment, np.ndarray]:
        alignment = Alignment.fit(rows.X, sources, cosine)
        return alignment, alignment(rows.X, sources)

    alignment, lined_up = stages.run("sources", key, compute)
    warn_of_no_overlap(alignment.apart)
    return replace(rows, X=lined_up, batch=None), alignment


def line_up_new(X: Matrix, batch: Any, alignment: Alignment | None) -> Matrix:
    if alignment is None:
        if batch is not None:
            raise InputError(
                "batch was given, but the model was fitted without one. Fit it with batch, which "
                "may name a single source, or leave batch out."
            )
        return X
    if batch is not None:
        return alignment(X, read_batch(batch, X.shape[0]))
    warnings.warn(
        "The model was fitted with batch, but these rows have none. Each is taken to be from the "
        f"fitted source ({listed(list(alignment.sources))}) that it lies nearest to, which is "
        "wrong for a new source. Pass batch.",
        EmbeddingWarning,
        stacklevel=2,
    )
    return alignment(X, None)
