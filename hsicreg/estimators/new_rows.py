"""What every fitted estimator can say about new rows, besides their place."""

from typing import Any, NamedTuple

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
from hsicreg.neighbors.ranking import Neighbors
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.lining_up import line_up_new
from hsicreg.transform.known_labels import KnownLabels
from hsicreg.transform.novelty import Training, novelty, novelty_pvalue


class Placed(NamedTuple):
    """New rows' coordinates, with what was learnt on the way to them."""

    Y: np.ndarray
    # Where their labels are voted on. A map draws a far row elsewhere.
    vote_places: np.ndarray
    # If the mapping has them: their neighbours in `_training_rows`, and the classes' probabilities.
    neighbors: Neighbors | None = None
    probabilities: np.ndarray | None = None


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
            labels = self._known_labels()
            return labels.vote(self.embedding_, self._placed(X, batch, remove).vote_places)

    def label_probabilities(self, X: Any, *, batch: Any = None, remove: Any = None) -> pd.DataFrame:
        """A column for each class. A row's largest is the chance that `predict_labels` is right."""
        labels = self._known_labels()
        with threads(self.n_jobs):
            table = self._probabilities(self._placed(X, batch, remove))
        return pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None, labels.classes)

    def _map_rows(self, X: Any, batch: Any, remove: Any) -> np.ndarray:
        """`transform` as an array, whatever `set_output` says."""
        with threads(self.n_jobs):
            return self._placed(X, batch, remove).Y

    def _placed(self, X: Any, batch: Any, remove: Any) -> Placed:
        check_row_order(X, remove=remove)
        return self._place(self._lined_up(X, batch), remove)

    def _probabilities(self, placed: Placed) -> np.ndarray:
        return self._known_labels().probabilities(
            self.embedding_, placed.vote_places, self._as_if_new, placed.probabilities
        )

    def _lined_up(self, X: Any, batch: Any) -> Matrix:
        check_row_order(X, batch=batch)
        return line_up_new(read_samples(self, X, reset=False), batch, self.alignment_)[0]

    def _pvalues(
        self, X: Matrix, alignment: Alignment | None, found: Neighbors | None = None
    ) -> np.ndarray:
        """Of lined-up rows. Where sources meet along principal axes, they are compared there."""
        if alignment is None or alignment.reduction.axes is None:
            shrinkage = self.genes_.shrinkage if self.genes_ else None
            return novelty_pvalue(self._training_rows(), X, shrinkage, found)
        reduction = alignment.reduction
        if alignment.mean is None:
            return novelty_pvalue(self._training_rows(), X, reduction.shrinkage, found)
        points = reduction(self.samples_)
        training = make_search(points[np.unique(first_copies(points))], GraphSettings())
        return novelty_pvalue(training, reduction(X), reduction.shrinkage)

    def _known_labels(self) -> KnownLabels:
        check_is_fitted(self)
        if self.labels_ is None:
            raise InputError("The model was fitted without labels. Pass y to `fit`.")
        return self.labels_

    def _place(self, X: Matrix, remove: Any) -> Placed:
        """Of lined-up rows."""
        raise NotImplementedError

    def _as_if_new(self, rows: np.ndarray) -> np.ndarray:
        """Where those training rows would be placed for a vote, had they not been fitted."""
        return self.embedding_[rows]

    def _training_rows(self) -> Training:
        raise NotImplementedError
