"""The training rows' labels, kept so that new rows can take their neighbours' vote."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from hsicreg.errors import InputError
from hsicreg.linalg.rows import representative_order, rows_to_csr
from hsicreg.neighbors.build import GraphSettings, make_search
from hsicreg.neighbors.ranking import without_self
from hsicreg.targets import read_targets

# Enough to outvote a mislabelled row or two.
_VOTERS = 5
# How sure their vote is shows better among this many.
_CONSULTED = 20
# The labelled rows whose own votes show how often such a vote is right.
_CHECKED_ROWS = 2_000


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
        search = make_search(embedding[self.rows], GraphSettings(_CONSULTED))
        votes = self.values[search.nearest(Y, min(_CONSULTED, len(self.rows)))[0][:, :_VOTERS]]
        if self.classes is not None:
            # In a tie, the nearest wins.
            return self.classes[commonest(votes)]
        means = votes.mean(axis=1)
        if self.kind == "multilabel":
            return (means > 0.5).astype(int)
        means = means[:, 0] if means.shape[1] == 1 else means
        return means.round().astype(np.int64).astype(self.date_type) if self.date_type else means

    def probabilities(
        self,
        embedding: np.ndarray,
        Y: np.ndarray,
        as_if_new: Callable[[np.ndarray], np.ndarray],
        predicted: np.ndarray | None = None,
    ) -> np.ndarray:
        """For each row of Y and each class. The largest is that of the class that wins the vote.

        It is as high as such votes are right for labelled rows, when each is left out of its own.
        `as_if_new` gives their places for that, by their row numbers. Where Y was chosen by class,
        its votes are all alike, so the probabilities that were `predicted` for that are used.
        """
        if self.classes is None:
            raise InputError(f"Probabilities need one class a row, but y was {self.kind}.")
        if len(self.classes) == 1:
            return np.ones((len(Y), 1))
        points, count = embedding[self.rows], min(_CONSULTED, len(self.rows) - 1)
        search = make_search(points, GraphSettings(_CONSULTED))
        winners, shares = self._shares(search.nearest(Y, min(_CONSULTED, len(points)))[0])
        won = np.arange(len(Y)), winners
        if predicted is not None and predicted.shape == shares.shape:
            return _led_by(winners, predicted[won], predicted + 1e-12)
        checked = representative_order(points)[:_CHECKED_ROWS]
        found = search.nearest(as_if_new(self.rows[checked]), count + 1)
        own_winners, own_shares = self._shares(without_self(*found, checked)[0])
        # A right and a wrong vote are added, so that there are both and nothing is certain.
        curve = LogisticRegression().fit(
            np.r_[logit(own_shares[np.arange(len(checked)), own_winners]), 0, 0][:, None],
            np.r_[own_winners == self.values[checked], True, False],
        )
        return _led_by(winners, curve.predict_proba(logit(shares[won])[:, None])[:, 1], shares)

    def _shares(self, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vote's winner, and each class's share of the rows, of which the nearer count more."""
        votes, n_classes = self.values[nearest], self.values.max() + 1
        weights = np.tile(1 / (_VOTERS + np.arange(votes.shape[1])), (len(votes), 1))
        shares = rows_to_csr(weights, votes, n_classes).toarray() + weights[0, -1] / n_classes
        return commonest(votes[:, :_VOTERS]), shares / shares.sum(axis=1, keepdims=True)


def _led_by(winners: np.ndarray, confidence: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The winner gets `confidence`, and its rivals the rest, evened out until none is above it."""
    is_winner, even = winners[:, None] == np.arange(shares.shape[1]), 1 / (shares.shape[1] - 1)
    confidence = confidence[:, None].clip(1 / shares.shape[1] + 1e-6, 1 - 1e-12)
    rivals = np.where(is_winner, 0, shares)
    rivals /= rivals.sum(axis=1, keepdims=True)
    room, lead = confidence / (1 - confidence) - even, rivals.max(axis=1, keepdims=True) - even
    kept = room / np.maximum(room, 1.001 * lead)
    return np.where(is_winner, confidence, (1 - confidence) * (kept * rivals + (1 - kept) * even))


def commonest(votes: np.ndarray) -> np.ndarray:
    """Each row's commonest vote, and the first of them in a tie. Negative votes do not count."""
    support = sum(votes == column[:, None] for column in votes.T) * (votes >= 0)
    return votes[np.arange(len(votes)), support.argmax(axis=1)]
