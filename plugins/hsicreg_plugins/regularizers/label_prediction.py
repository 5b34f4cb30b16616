"""Replaces each label by what the other rows predict for it.

A row's own label is its true value plus noise. A fit that follows the noise draws clean classes,
into which new rows do not fall.
"""

import numpy as np

from hsicreg import Problem
from hsicreg.targets import Targets
from hsicreg.transform.cross_fit import Evidence, label_columns

# Fewer labels cannot be judged, and more classes take too much memory. Both are taken as given.
_FEWEST_LABELS, _MOST_CLASSES = 50, 1_000
# With this many labels a class among many rows, spreading them is as good as predicting them.
_EVEN = 20
# Predictions hold no noise to memorise, so this much correlation earns the whole weight.
_ENOUGH = 0.25


def can_be_judged(targets: Targets) -> bool:
    has_many_classes = targets.kind == "classes" and targets.values.max() >= _MOST_CLASSES
    return targets.known.sum() >= _FEWEST_LABELS and not has_many_classes


def predicted(targets: Targets, given: np.ndarray, problem: Problem) -> tuple[np.ndarray, Evidence]:
    """`given` holds the labels as `label_columns` does, with the missing ones filled in."""
    known, truth = targets.known, label_columns(targets)
    predictor, predictions = problem.cross_fit(targets)
    errors = (truth - predictions) * known[:, None]
    # What neighbours' errors have in common is signal that the predictor missed.
    links = problem.graph.sparse(np.ones(problem.graph.indices.shape))
    nearby = links @ errors / (links @ known.astype(float)).clip(1)[:, None]
    slope = np.clip(np.vdot(errors, nearby) / (np.sum(nearby[known] ** 2) or 1), 0, 1)
    guesses = predictions + slope * nearby

    correlation = _correlation(guesses[known], truth[known])
    sure = max(correlation - 3 / np.sqrt(known.sum()), 0)
    evidence = Evidence(correlation**2, min(sure / _ENOUGH, 1) ** 2, predictor, predictions)
    if problem.has_nuisances:
        # A row's own label would bring back whatever goes with it.
        return guesses, evidence

    labels_a_class = known.sum() / (truth.shape[1] if targets.kind == "classes" else 1)
    scarcity = (1 - known.mean()) * _EVEN / (_EVEN + labels_a_class)
    # Squared, because following noise costs more than missing a little signal.
    own = max((slope * correlation) ** 2, scarcity * evidence.earned)
    return guesses + own * (given - guesses), evidence


def _correlation(guesses: np.ndarray, truth: np.ndarray) -> float:
    """Over all columns together; from 0."""
    guesses, truth = guesses - guesses.mean(axis=0), truth - truth.mean(axis=0)
    lengths = np.linalg.norm(guesses) * np.linalg.norm(truth)
    return float(max(np.vdot(guesses, truth), 0) / (lengths or 1))
