"""The training rows' labels, kept so that new rows can take their neighbours' vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsicreg.errors import InputError
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.targets import read_targets

# Enough to outvote a mislabelled row or two.
_VOTERS = 5


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """`values` belong to `rows`. For classes they are positions in `classes`."""

    kind: str
    rows: np.ndarray
    values: np.ndarray
    classes: np.ndarray | None = None
    date_type: str | None = None

    @classmethod
    def of(cls, y: Any) -> "KnownLabels | None":
        """None without labels. No term may need y, so one that cannot be read is no error."""
        try:
            targets = None if y is None else read_targets(y)
        except (InputError, TypeError):
            return None
        if targets is None or not targets.known.any():
            return None
        rows, values = np.flatnonzero(targets.known), targets.values[targets.known]
        if targets.kind != "classes":
            return cls(targets.kind, rows, values, date_type=targets.date_type)
        classes = np.asarray(y).ravel()[rows[np.unique(values, return_index=True)[1]]]
        # Through a list, text and numbers get a type that a model file can hold.
        classes = np.array(classes.tolist())
        return cls(
            "classes",
            rows,
            values,
            classes.astype(str if classes.dtype == object else classes.dtype),
        )

    def vote(self, embedding: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """For each row of Y, the commonest class or the mean value among its nearest."""
        nearest = NeighborIndex(embedding[self.rows]).nearest(Y, min(_VOTERS, len(self.rows)))[0]
        votes = self.values[nearest]
        if self.classes is not None:
            # In a tie, the nearest wins.
            return self.classes[commonest(votes)]
        means = votes.mean(axis=1)
        if self.kind == "multilabel":
            return (means > 0.5).astype(int)
        means = means[:, 0] if means.shape[1] == 1 else means
        return means.round().astype(np.int64).astype(self.date_type) if self.date_type else means


def commonest(votes: np.ndarray) -> np.ndarray:
    """Each row's commonest vote, and the first of them in a tie. Negative votes do not count."""
    support = sum(votes == column[:, None] for column in votes.T) * (votes >= 0)
    return votes[np.arange(len(votes)), support.argmax(axis=1)]
