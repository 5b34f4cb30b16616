"""Reads `remove`, and sorts the rows into each nuisance's groups."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.targets import read_targets

# Whole numbers with at most this many values are classes.
_FEW_VALUES = 20
# Within one of b bins, a number keeps about 1/b² of its variance.
_MOST_BINS, _ROWS_A_BIN = 8, 50
# Fewer rows than this do not show where a class lies.
_RARE = 10
_MOST_CLASSES = 200


@dataclass(frozen=True, eq=False)
class Nuisance:
    """Its groups are `classes` or, for a number, the bins between `edges`."""

    name: str
    classes: list[str] | None = None
    edges: np.ndarray | None = None

    @classmethod
    def fit(cls, name: str, values: np.ndarray, Z: np.ndarray) -> "Nuisance":
        """Z holds the rows' features."""
        _require_values(name, values)
        classes, codes, sizes = np.unique(_texts(values), return_inverse=True, return_counts=True)
        if len(classes) == 1:
            raise InputError(f"The nuisance {name!r} is the same in all rows. Leave it out.")
        if (numbers := _numbers(values)) is not None:
            count = np.clip(len(values) // _ROWS_A_BIN, 2, _MOST_BINS)
            cuts = np.unique(np.quantile(numbers, np.arange(1, count) / count, method="lower"))
            # A bin ends with its cut, so a cut at the largest value would leave the last empty.
            below = numbers[numbers < cuts[-1]]
            cuts = cuts if cuts[-1] < numbers.max() else np.unique([*cuts[:-1], below.max()])
            number = cls(name, edges=np.r_[numbers.min(), cuts, numbers.max()])
            is_measured = values.dtype.kind in "Mm" or np.any(numbers != numbers.round())
            may_be_number = is_measured or len(classes) > _FEW_VALUES
            if may_be_number and not _are_codes(Z, codes, number.groups(values)):
                return number
        rare = classes[sizes < _RARE]
        if len(classes) > _MOST_CLASSES or (len(rare) > _FEW_VALUES and np.median(sizes) < _RARE):
            raise InputError(
                f"The nuisance {name!r} has {len(classes):,} classes on {len(values):,} rows, "
                "which is too many. Join them into fewer, and check that it is not an id."
            )
        if len(rare):
            warnings.warn(
                f"The nuisance {name!r} has classes of under {_RARE} rows: {rare[:5].tolist()}. "
                "They cannot be hidden reliably. Join them to other classes.",
                EmbeddingWarning,
                stacklevel=2,
            )
        return cls(name, classes.tolist())

    def groups(self, values: np.ndarray) -> np.ndarray:
        if self.edges is not None:
            return self.edges[1:-1].searchsorted(self.numbers(values))
        _require_values(self.name, values)
        codes = pd.Index(self.classes).get_indexer(texts := _texts(values))
        if len(unseen := np.unique(texts[codes < 0])):
            raise InputError(
                f"The nuisance {self.name!r} has classes that the fit did not see: "
                f"{unseen[:5].tolist()}. It knows {(self.classes or [])[:10]}. Check the spelling, "
                "or fit again with rows of those classes."
            )
        return codes

    def numbers(self, values: np.ndarray) -> np.ndarray:
        """A number's values, cut to the fitted range."""
        assert self.edges is not None
        _require_values(self.name, values)
        if (numbers := _numbers(values)) is None:
            raise InputError(f"The nuisance {self.name!r} was fitted as a number, but holds text.")
        return numbers.clip(self.edges[0], self.edges[-1])

    @property
    def n_groups(self) -> int:
        return len(self.classes or ()) if self.edges is None else len(self.edges) - 1


def require_same_names(nuisances: list[Nuisance], given: Mapping[str, np.ndarray]) -> None:
    names = [nuisance.name for nuisance in nuisances]
    if given and not names:
        raise InputError("remove was given, but the model was fitted without it. Fit it again.")
    if set(names) != set(given):
        example = ", ".join(f"{name!r}: ..." for name in names)
        raise InputError(
            f"The model was fitted to remove {names}, but these rows come with "
            f"{list(given) or 'no nuisance'}. A row's move depends on its own values, so pass "
            f"remove={{{example}}}. A Pipeline hands it to transform only under "
            "sklearn.set_config(enable_metadata_routing=True)."
        )


def _require_values(name: str, values: np.ndarray) -> None:
    if values.ndim != 1:
        raise InputError(f"The nuisance {name!r} has several columns. Give each its own name.")
    if len(missing := np.flatnonzero(pd.isna(values) | pd.Series(values).isin([np.inf, -np.inf]))):
        raise InputError(
            f"The nuisance {name!r} is missing or infinite in {len(missing)} rows, first row "
            f"{missing[0]}. Such a row would reveal its true value. Drop it, or fill it in."
        )


def _texts(values: np.ndarray) -> np.ndarray:
    """3, 3.0 and "3" are one class, since files and frames turn one into the other."""
    codes, distinct = pd.factorize(values)
    return np.array([str(value).removesuffix(".0") for value in distinct])[codes]


def _numbers(values: np.ndarray) -> np.ndarray | None:
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[ms]").astype(float)
    try:
        return read_targets(values, numeric=True).values[:, 0]
    except InputError:
        return None


def _are_codes(Z: np.ndarray, codes: np.ndarray, bins: np.ndarray) -> bool:
    """Whether numbers name things, such as sites or days: each then says far more than its bin."""

    def explained(groups: np.ndarray) -> float:
        within = Z - pd.DataFrame(Z).groupby(groups).transform("mean").to_numpy()
        spare = len(Z) - len(np.unique(groups))
        return float(1 - np.sum(within**2) / spare / Z.var(axis=0, ddof=1).sum())

    is_repeated = np.median(np.bincount(codes)) >= _RARE
    return bool(is_repeated and explained(codes) > 1.5 * explained(bins) + 0.01)
