"""No reduction at all, and LDA."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing

from hsicreg import InputError
from hsicreg.linalg.rows import dense
from hsicreg.targets import read_targets


def as_floats(X: Any) -> np.ndarray:
    return np.asarray(dense(X), dtype=float)


def no_reduction() -> FunctionTransformer:
    return FunctionTransformer(as_floats)


class ShrunkLDA(TransformerMixin, BaseEstimator):
    """LDA with Ledoit-Wolf shrinkage on the labelled rows. It has at most classes - 1 columns."""

    needs_labels = True

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        targets = None if y is None else read_targets(y)
        if targets is None or targets.kind != "classes":
            raise InputError("The lda baseline needs class labels. Name them with data.label.")
        classes = targets.values[targets.known]
        columns = min(self.n_components, len(np.unique(classes)) - 1, X.shape[1])
        self.lda_ = LinearDiscriminantAnalysis("eigen", "auto", n_components=columns)
        self.lda_.fit(as_floats(_safe_indexing(X, np.flatnonzero(targets.known))), classes)
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.lda_.transform(as_floats(X))
