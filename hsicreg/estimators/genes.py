"""A reference's genes, kept so that a query's can be matched to them by name."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from hsicreg.errors import EmbeddingWarning, InputError, listed
from hsicreg.linalg.rows import Matrix, column_means, dense, double
from hsicreg.sources.reduction import shrinkage

# With fewer of the reference's genes than this share, a query would be mostly filled in.
LEAST_COMMON = 0.5
# Usual ways to log-normalise differ by less than this factor, and values without a log by more.
SCALE_FACTOR = 4
# Expression has at least this share of zeros, and loses them when it is centred.
MOSTLY_ZERO = 0.6
# Fewer values may be whole numbers, or far apart, by chance.
_TELLING_VALUES = 50
# A missing gene is predicted through this many principal axes.
_FACTORS = 20
_SAMPLE_ROWS, _PCA_ROWS = 500, 10_000
# As a share of the largest component: what a PCA in single precision may be off by.
_ROUNDING = 1e-3
_COUNTS, _EXPRESSION, _CENTRED = "whole counts", "fractional values", "centred values"


@dataclass(eq=False)
class Genes:
    """`kind` and `spread` describe the values. With `axes`, the model takes X `axes` - `offset`.

    `loadings` are a probabilistic PCA's, over the standard deviation of its noise.
    """

    names: list[str]
    means: np.ndarray
    kind: str
    spread: float
    is_mostly_zero: bool
    loadings: np.ndarray
    axes: np.ndarray | None = None
    offset: np.ndarray | None = None
    shrinkage: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, names: Iterable[Any]) -> "Genes":
        X = in_memory(X)
        sample = np.nan_to_num(double(dense(X[:: -(-X.shape[0] // _SAMPLE_ROWS)])))
        kind = _COUNTS if (sample == sample.round()).all() else _EXPRESSION
        return cls(
            list(map(str, names)),
            column_means(X),
            _CENTRED if np.mean(sample < 0) > 0.1 else kind,
            float(np.median(sample.std(axis=1))),
            bool(np.mean(sample == 0) > MOSTLY_ZERO),
            _loadings(sample),
        )

    @property
    def is_standardised(self) -> bool:
        """Whether each gene's mean was taken out, as scanpy's `scale` does."""
        return bool(np.abs(self.means).mean() < 0.02 * self.spread)

    @classmethod
    def behind(cls, adata: Any, components: np.ndarray) -> "Genes | None":
        """Those that scanpy's PCA made these components from, if its loadings give them again."""
        axes, width = np.asarray(adata.varm.get("PCs", np.zeros((0, 0)))), components.shape[1]
        if adata.X is None or axes.shape[1] < width:
            return None
        used = np.flatnonzero(axes.any(axis=1))
        X, axes = in_memory(adata.X)[:, used], double(axes[used, :width])
        offsets = X @ axes - components
        if not np.abs(offsets - offsets[0]).max() <= _ROUNDING * np.abs(components).max():
            return None
        sample = double(X[:: -(-X.shape[0] // _PCA_ROWS)])
        # The fewer the rows, the more the axes follow their noise.
        loss = 1 - shrinkage(sample, np.zeros(sample.shape[0], int), width)
        loss *= sample.shape[0] / X.shape[0]
        genes = cls.of(X, adata.var_names[used])
        return replace(genes, axes=axes, offset=offsets.mean(axis=0), shrinkage=1 - loss)

    def are_columns_of(self, X: Any) -> bool:
        """Whether X is a data frame of genes, and not of unnamed columns or of components."""
        if not isinstance(X, pd.DataFrame) or isinstance(X.columns, pd.RangeIndex):
            return False
        return self.axes is None or X.shape[1] != self.axes.shape[1]

    def matched(self, X: Any, names: Iterable[Any]) -> Matrix:
        """The rows as the model takes them. Missing genes are predicted from the others."""
        positions = self._positions(pd.Index(list(map(str, names))))
        found, missing = np.flatnonzero(positions >= 0), np.flatnonzero(positions < 0)
        absent = listed([self.names[at] for at in missing])
        if len(found) < LEAST_COMMON * len(positions):
            raise InputError(
                f"The query has only {len(found):,} of the reference's {len(positions):,} genes, "
                f"which is too few. It lacks {absent}, and has {listed(names)}. "
                "Name the genes alike in both, by symbol or by id, and pass all the query's genes."
            )
        X = double(in_memory(X)[:, positions[found]])
        if X.shape[0] * X.shape[1] >= _TELLING_VALUES:
            self._check_scale(Genes.of(X, ()))
        if len(missing):
            warnings.warn(
                f"The query lacks {len(missing):,} of the reference's {len(positions):,} genes, "
                f"which were filled in from the others: {absent}.",
                EmbeddingWarning,
                stacklevel=2,
            )
            filling = self._expected(X, found, missing)
            joined = (
                sp.hstack([X, sp.csr_array(filling)], "csr")
                if sp.issparse(X)
                else np.c_[X, filling]
            )
            X = joined[:, np.argsort(np.r_[found, missing])]
        return X if self.axes is None else X @ self.axes - self.offset

    def _expected(self, X: Matrix, found: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """Given the genes that were found. With their means alone, markers' types would merge."""
        own = double(self.loadings[found])
        weights = np.linalg.solve(own.T @ own + np.eye(own.shape[1]), self.loadings[missing].T)
        values = self.means[missing] + (X @ own - self.means[found] @ own) @ weights
        return values if self.kind == _CENTRED else values.clip(0)

    def _positions(self, given: pd.Index) -> np.ndarray:
        """Where each gene is among those given, or -1."""
        own = pd.Index(self.names)
        if own.equals(given):
            return np.arange(len(own))
        repeated = own[own.duplicated()].union(given[given.duplicated()].intersection(own))
        if len(repeated):
            raise InputError(
                f"Several genes share a name ({listed(repeated.unique())}), so they cannot "
                "be matched. Name the genes by their ids in the reference and in the query."
            )
        wanted = np.flatnonzero(given.isin(own))
        return np.append(wanted, -1)[given[wanted].get_indexer(own)]

    def _check_scale(self, query: "Genes") -> None:
        # Dense data may change its kind by a source's effect alone, but it does not become counts.
        is_telling = query.kind == _COUNTS or any(
            each.is_mostly_zero or each.is_standardised for each in (self, query)
        )
        least, most = sorted([self.spread, query.spread])
        if (query.kind != self.kind and is_telling) or most > SCALE_FACTOR * least > 0:
            raise InputError(
                f"The query is on another scale than the reference. It holds {query.kind} with a "
                f"spread of {query.spread:.3g} in a row, and the reference {self.kind} with "
                f"{self.spread:.3g}. Prepare it as the reference was: raw counts may need "
                "scanpy's normalize_total and log1p."
            )


def _loadings(sample: np.ndarray) -> np.ndarray:
    sample, count = sample - sample.mean(axis=0), min(_FACTORS, min(sample.shape) // 2)
    total = np.vdot(sample, sample)
    if not count or not 0 < total < np.inf:
        return np.zeros((sample.shape[1], 0), np.float32)
    _, sizes, axes = randomized_svd(sample, count, n_iter=2, random_state=0)
    noise = max(total - sizes @ sizes, 1e-6 * total) / (sample.shape[1] - count)
    return (axes.T * sizes / np.sqrt(noise)).astype(np.float32)


def in_memory(X: Any) -> Matrix:
    """An array or CSR, also of a backed file's matrix."""
    X = X if sp.issparse(X) or isinstance(X, np.ndarray) else X[:]
    return sp.csr_array(X) if sp.issparse(X) else np.asarray(X)
