"""Kernel matrices of data and of targets, and their centring."""

from typing import Any

import numpy as np

from hsicreg.dependence.inputs import read_samples
from hsicreg.errors import InputError
from hsicreg.hooks.arguments import call_fault
from hsicreg.kernels.functions import Kernel, KernelChoice
from hsicreg.linalg.rows import Matrix, dense
from hsicreg.targets import read_targets


def read_side(values: Any, kernel: KernelChoice, name: str) -> tuple[Matrix, np.ndarray, Any]:
    """The values as rows, which rows are known, and the kernel that "auto" stands for."""
    if kernel not in ("auto", "delta"):
        values = read_samples(values, name)
        if kernel == "precomputed" and values.shape[0] != values.shape[1]:
            raise InputError(f"{name} has shape {values.shape}; a precomputed kernel is square.")
        return values, np.ones(values.shape[0], dtype=bool), kernel
    targets = read_targets(values, numeric=False if kernel == "delta" else None)
    if kernel == "delta" and targets.kind != "classes":
        raise InputError(f"The delta kernel needs one column of classes in {name}. Use gaussian.")
    return targets.values, targets.known, "delta" if targets.kind == "classes" else "gaussian"


def fit_kernel(X: Matrix, kernel: KernelChoice, width: float) -> Kernel:
    """A function that can be called as k(A, B) is, whatever `width` is: that serves both sides."""
    if callable(kernel) and not call_fault(kernel, ("A", "B"), ()):
        return Kernel(lambda A, B: kernel(A, B))
    return Kernel.fit(X, kernel, width=width)


def gram(values: Matrix, rows: np.ndarray, kernel: KernelChoice, width: float) -> np.ndarray:
    if kernel == "precomputed":
        return dense(values[rows][:, rows]).astype(float)
    if kernel == "delta":
        return (values[rows, None] == values[rows]).astype(float)
    sample = values[rows].astype(float)
    return fit_kernel(sample, kernel, width)(sample, sample)


def centre(K: np.ndarray, unbiased: bool = False) -> np.ndarray:
    """Centre K in place, and scale it so that HSIC is the inner product of two such matrices.

    The unbiased form is Székely and Rizzo's U-centring, which leaves out the diagonal.
    """
    n = len(K)
    if not unbiased:
        K -= K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
        return np.divide(K, n, out=K)
    if n < 4:
        raise InputError(f"The unbiased estimate needs at least 4 rows, and there are {n}.")
    np.fill_diagonal(K, 0)
    K -= K.sum() / (n * (n - 1))
    np.fill_diagonal(K, 0)
    means = K.sum(axis=0) / (n - 2)
    K -= means
    K -= means[:, None]
    np.fill_diagonal(K, 0)
    return np.divide(K, np.sqrt(n * (n - 3)), out=K)


def alignment(K: np.ndarray, L: np.ndarray, normalize: bool) -> float:
    """The inner product of two centred matrices, or their cosine: 0 if either is constant."""
    scale = np.linalg.norm(K) * np.linalg.norm(L) if normalize else 1.0
    return float(np.vdot(K, L) / scale) if scale > 0 else 0.0
