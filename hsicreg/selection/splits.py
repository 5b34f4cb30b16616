"""Ways to hold rows out, with each class split evenly."""

from typing import Any, NamedTuple

import numpy as np

from hsicreg.targets import Targets


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def shuffled_by_class(rows: np.ndarray, targets: Targets | None, seed: Any) -> np.ndarray:
    """The rows shuffled, then grouped by class, so that every n-th makes a stratified sample."""
    rows = np.random.default_rng(seed).permutation(rows)
    return rows[np.argsort(_classes(rows, targets), kind="stable")]


def hold_out(
    rows: np.ndarray, targets: Targets | None, train_size: float, test_size: float | None, seed: Any
) -> Split:
    """Each size is a share or a count, of each class. A class too small to split is trained on."""
    rows = shuffled_by_class(rows, targets, seed)
    sizes = np.unique(_classes(rows, targets), return_counts=True)[1]
    place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    size = np.repeat(sizes, sizes)
    n_train = _count(train_size, size)
    n_test = size if test_size is None else _count(test_size, size)
    tested = (place >= n_train) & (place < n_train + n_test)
    return Split(np.sort(rows[place < n_train]), np.sort(rows[tested]))


def k_fold(n_rows: int, targets: Targets | None, count: int, seed: Any) -> list[Split]:
    """Only labelled rows are held out, if there are labels."""
    rows = np.arange(n_rows)
    scored = shuffled_by_class(rows if targets is None else rows[targets.known], targets, seed)
    tests = [np.sort(scored[fold::count]) for fold in range(count)]
    return [Split(np.setdiff1d(rows, test), test) for test in tests]


def _classes(rows: np.ndarray, targets: Targets | None) -> np.ndarray:
    is_classes = targets is not None and targets.kind == "classes"
    return targets.values[rows] if targets and is_classes else np.zeros(len(rows), int)


def _count(wanted: float, size: np.ndarray) -> Any:
    return wanted if wanted >= 1 else np.maximum(1, np.minimum(np.round(wanted * size), size - 1))
