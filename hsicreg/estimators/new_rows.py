"""What every fitted estimator can say about new rows, besides their place."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hsicreg._cpu.threads import threads
from hsicreg.checks import check_row_order
from hsicreg.errors import InputError
from hsicreg.estimators.genes import Genes
from hsicreg.estimators.inputs import read_samples
from hsicreg.linalg.rows import Matrix, first_copies
from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.lining_up import line_up_new
from hsicreg.transform.known_labels import KnownLabels
from hsicreg.transform.novelty import Training, novelty, novelty_pvalue


class NewRowsMixin:
    """`batch` and `remove` are as for `transform`."""

    n_jobs: int | None
    embedding_: np.ndarray
    labels_: KnownLabels | None
    # The training rows, in the type that they were searched in, where they are kept.
    samples_: Matrix | None = None
    alignment_: Alignment | None = None
    # What `embed` knew about the columns, and the array that they were in.
    genes_: Genes | None = None
    array_: str | None = None

    def novelty(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """Each row's distance from the training rows: near 1 if it is typical, higher if not."""
        with threads(self.n_jobs):
            X = self._lined_up(X, batch)
            return novelty(self._training_rows(), X)

    def novelty_pvalue(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """The share of held-out training rows that are at least as novel as each row."""
        with threads(self.n_jobs):
            return self._pvalues(self._lined_up(X, batch), self.alignment_)

    def predict_labels(self, X: Any, *, batch: Any = None, remove: Any = None) -> np.ndarray:
        """The vote of the labelled training rows that are nearest in the embedding."""
        with threads(self.n_jobs):
            return self._known_labels().vote(self.embedding_, self._vote_places(X, batch, remove))

    def label_probabilities(self, X: Any, *, batch: Any = None, remove: Any = None) -> pd.DataFrame:
        """A column for each class. A row's largest is the chance that `predict_labels` is right."""
        labels = self._known_labels()
        with threads(self.n_jobs):
            Y = self._vote_places(X, batch, remove)
            table = labels.probabilities(self.embedding_, Y, self._as_if_new)
        return pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None, labels.classes)

    def _map_rows(self, X: Any, batch: Any, remove: Any) -> np.ndarray:
        """`transform` as an array, whatever `set_output` says."""
        check_row_order(X, remove=remove)
        with threads(self.n_jobs):
            return self._place(self._lined_up(X, batch), remove)

    def _vote_places(self, X: Any, batch: Any, remove: Any) -> np.ndarray:
        check_row_order(X, remove=remove)
        return self._place_for_vote(self._lined_up(X, batch), remove)[1]

    def _lined_up(self, X: Any, batch: Any) -> Matrix:
        check_row_order(X, batch=batch)
        return line_up_new(read_samples(self, X, reset=False), batch, self.alignment_)[0]

    def _pvalues(self, X: Matrix, alignment: Alignment | None) -> np.ndarray:
        """Of lined-up rows. Where sources meet along principal axes, they are compared there."""
        if alignment is None or alignment.reduction.axes is None:
            shrinkage = self.genes_.shrinkage if self.genes_ else None
            return novelty_pvalue(self._training_rows(), X, shrinkage)
        reduction = alignment.reduction
        if alignment.mean is None:
            return novelty_pvalue(self._training_rows(), X, reduction.shrinkage)
        points = reduction(self.samples_)
        training = make_search(points[np.unique(first_copies(points))], GraphSettings())
        return novelty_pvalue(training, reduction(X), reduction.shrinkage)

    def _known_labels(self) -> KnownLabels:
        check_is_fitted(self)
        if self.labels_ is None:
            raise InputError("The model was fitted without labels. Pass y to `fit`.")
        return self.labels_

    def _place(self, X: Matrix, remove: Any) -> np.ndarray:
        """The coordinates of lined-up rows."""
        raise NotImplementedError

    def _place_for_vote(self, X: Matrix, remove: Any) -> tuple[np.ndarray, np.ndarray]:
        """Their coordinates, and the places around which their labels are voted on."""
        Y = self._place(X, remove)
        return Y, Y

    def _as_if_new(self, rows: np.ndarray) -> np.ndarray:
        """Where those training rows would be placed for a vote, had they not been fitted."""
        return self.embedding_[rows]

    def _training_rows(self) -> Training:
        raise NotImplementedError
