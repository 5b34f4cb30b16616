"""Check the arrays that a statistic is given, and draw rows from large ones."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from hsicreg.checks import check_count
from hsicreg.errors import InputError
from hsicreg.linalg.rows import Matrix
from hsicreg.targets import Targets, as_labels, read_targets


def read_samples(X: Any, name: str) -> Matrix:
    """Finite numbers with one row a sample. A vector is one column."""
    try:
        X = check_array(X, accept_sparse="csr", ensure_2d=False, input_name=name)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold finite numbers, one row a sample. {error}") from None
    return X[:, None] if X.ndim == 1 else X


def read_scored_targets(y: Any, numeric: bool | None = None) -> Targets:
    """As `read_targets`, but -1 is a class where it cannot mean "no label".

    That is beside one other class, as in ±1, and beside lower numbers, as in -2 to 2.
    """
    targets = read_targets(y, numeric)
    if targets.kind != "classes" or targets.known.all() or not targets.known.any():
        return targets
    numbers = pd.to_numeric(as_labels(y).ravel(), errors="coerce").astype(float)
    known, minus_one = numbers[targets.known], ~targets.known & (numbers == -1)
    if np.isnan(known).any() or not (np.ptp(known) == 0 or known.min() < -1):
        return targets
    present = targets.known | minus_one
    codes = np.full(len(numbers), -1)
    codes[present] = np.unique(numbers[present], return_inverse=True)[1]
    return Targets("classes", codes, present)


def paired(X: Any, Y: Any, names: tuple[str, str] = ("X", "Y")) -> tuple[Matrix, Matrix]:
    X, Y = read_samples(X, names[0]), read_samples(Y, names[1])
    check_rows(X.shape[0], Y.shape[0], names)
    return X, Y


def check_rows(first: int, second: int, names: tuple[str, str] = ("X", "Y")) -> None:
    if first != second or first < 2:
        raise InputError(
            f"{names[0]} has {first} rows and {names[1]} has {second}. Both must describe the same "
            "samples, at least two, in the same order."
        )


def sample_rows(n_rows: int, max_rows: int, random_state: Any) -> np.ndarray:
    """All rows, or `max_rows` random ones, in rising order."""
    check_count("max_rows", max_rows, 4)
    if n_rows <= max_rows:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(random_state).choice(n_rows, max_rows, replace=False))
