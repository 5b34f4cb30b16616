"""HSIC between sets of different sizes in one space (Eq. 3 to 5)."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy import linalg

from hsicreg.checks import check_positive, check_row_order
from hsicreg.dependence.gram import alignment, centre, fit_kernel
from hsicreg.dependence.inputs import check_rows, read_samples, sample_rows
from hsicreg.errors import InputError
from hsicreg.kernels.functions import Kernel, KernelChoice
from hsicreg.linalg.rows import Matrix, dense
from hsicreg.targets import read_targets


def surrogate_hsic(
    X: Any,
    reference: Any,
    *,
    kernel: KernelChoice = "gaussian",
    width: float = 1.0,
    ridge: float = 1e-6,
    normalize: bool = False,
    max_rows: int = 2000,
    random_state: Any = 0,
) -> float:
    """tr(K_X C K_XS (K_SS + εI)⁻¹ K_SX C) / N²: how much of X's kernel the reference S explains.

    The paper's Eq. 3 prints K_X for K_SS. The value is not symmetric in X and S. The kernel's width
    comes from both sets together, and ε is `ridge` times the mean of K_SS's diagonal.
    """
    sets = [read_samples(X, "X"), read_samples(reference, "reference")]
    if sets[0].shape[1] != sets[1].shape[1]:
        raise InputError(
            f"X has {sets[0].shape[1]} columns and the reference has {sets[1].shape[1]}. "
            "Both sets must have the same features; for paired rows, use hsic."
        )
    sets = [A[sample_rows(A.shape[0], max_rows, random_state)].astype(float) for A in sets]
    X, S = sets if all(map(sp.issparse, sets)) else map(dense, sets)
    similarity = fit_kernel(_stacked([X, S]), kernel, width)
    return float(_explained([X], S, similarity, ridge, normalize)[0])


def class_matrix(
    X: Any,
    y: Any,
    *,
    kernel: KernelChoice = "gaussian",
    width: float = 1.0,
    ridge: float = 1e-6,
    normalize: bool = False,
    max_rows: int = 500,
    random_state: Any = 0,
) -> np.ndarray:
    """Eq. 5: entry (a, b) is the surrogate HSIC of class a with class b as the reference.

    Classes are in sorted order, share one kernel, and are each sampled down to `max_rows`.
    """
    check_row_order(X, y=y)
    X, targets = read_samples(X, "X"), read_targets(y)
    check_rows(X.shape[0], len(targets.known), ("X", "y"))
    if targets.kind != "classes" or not targets.known.any():
        raise InputError("The class matrix needs one column of class labels in y.")
    members = (np.flatnonzero(targets.values == code) for code in range(targets.values.max() + 1))
    classes = [X[m[sample_rows(len(m), max_rows, random_state)]].astype(float) for m in members]
    similarity = fit_kernel(_stacked(classes), kernel, width)
    return np.column_stack([_explained(classes, S, similarity, ridge, normalize) for S in classes])


def _explained(
    sets: list[Matrix], S: Matrix, similarity: Kernel, ridge: float, normalize: bool
) -> np.ndarray:
    check_positive("ridge", ridge)
    values, vectors = linalg.eigh(similarity(S, S))
    whitening = vectors / np.sqrt(np.maximum(values, 0) + ridge * (values.mean() or 1))
    scores = []
    for X in sets:
        features = similarity(X, S) @ whitening
        own = similarity(X, X)
        scores.append(alignment(centre(own), centre(features @ features.T), normalize))
    return np.array(scores)


def _stacked(sets: list[Matrix]) -> Matrix:
    return sp.vstack(sets, format="csr") if sp.issparse(sets[0]) else np.vstack(sets)
