"""Kernels of many rows against their exact values."""

import numpy as np
import pytest
from textbook import angle, cloud, gaussian, texts

from hsicreg import RegularizedEmbedding, Regularizer
from hsicreg.kernels import Kernel, kernel_operator, nystrom
from hsicreg.kernels.matrices import ErrorMeasure
from hsicreg.linalg.operators import CompactLowRank, LowRank

X = cloud(5_001)


@pytest.mark.parametrize(("width", "near_field", "bound"), [(1.0, False, 0.02), (0.12, True, 0.2)])
def test_kernels_have_the_error_reported(width, near_field, bound):
    kernel = Kernel.fit(X, width=width)
    operator = kernel_operator(X, kernel)
    probes = np.random.default_rng(0).normal(size=(len(X), 20))
    probes -= probes.mean(axis=0)
    truth = gaussian(X[::5], X, kernel.sigma) @ probes
    error = np.linalg.norm(((operator @ probes)[::5] - truth).std(axis=0)) / np.linalg.norm(
        truth.std(axis=0)
    )
    assert operator.report["near_field"] == near_field
    assert error < 1.5 * operator.report["error"] < 1.5 * bound


@pytest.mark.parametrize("name", ["gaussian", "laplacian"])
def test_a_kernel_on_texts_has_the_error_reported(name):
    X = texts(5_001, length=40)
    kernel = Kernel.fit(X, name)
    operator, rows = kernel_operator(X, kernel), np.arange(0, 5_001, 16)
    estimate = (operator @ (np.arange(5_001)[:, None] == rows).astype(float))[rows]
    truth, C = kernel(X[rows], X[rows]), np.eye(len(rows)) - 1 / len(rows)
    off_diagonal = 1 - np.eye(len(rows))
    error, size = (np.linalg.norm(C @ M @ C * off_diagonal) for M in (truth - estimate, truth))
    assert error / size < 1.5 * operator.report["error"] < 0.1


def test_the_factor_of_very_many_rows_is_kept_in_single_precision():
    data = np.random.default_rng(0).normal(size=(800_000, 3))
    kernel = Kernel("gaussian", 2.0)
    factor = kernel_operator(data, kernel).parts[0][1].factor
    assert factor.dtype == np.float32
    error = factor[:300] @ factor[:300].T - gaussian(data[:300], data[:300], 2.0)
    assert np.abs(error).mean() < 0.005


def test_a_factor_in_single_precision_gives_the_same_fit():
    class Linear(Regularizer):
        def operator(self, problem):
            return LowRank(problem.X)

    class Compact(Regularizer):
        def operator(self, problem):
            return CompactLowRank(problem.X.astype(np.float32))

    # The last row is a stray, so that the factor is also restricted to the others.
    data = np.r_[X[:700], 50 * X[:1]]
    double, single = (
        RegularizedEmbedding(3, "le", {"r": kind()}).fit(data) for kind in (Linear, Compact)
    )
    assert angle(single.embedding_, double.embedding_) < 1e-4 and single.diagnostics_["stray_rows"]
    assert single.lambdas_ == pytest.approx(double.lambdas_, rel=1e-5)


@pytest.mark.parametrize(("n_features", "width", "helps"), [(60, 1.0, False), (3, 0.03, True)])
def test_a_near_field_helps_a_narrow_kernel_and_not_noise(n_features, width, helps):
    probes, marks = np.split(np.random.default_rng(0).normal(size=(632, n_features)), [600])
    kernel = Kernel.fit(probes, width=width)
    factor = kernel(probes, marks) @ nystrom.whitening(kernel, marks)
    measure = ErrorMeasure(kernel(probes, probes))
    assert measure.gains_by_near_field(factor @ factor.T, 20_000) == helps
