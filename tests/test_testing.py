"""`check_term` passes every registered term, and each of its checks can fail."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from hsicreg import (
    EmbeddingWarning,
    LocalTerm,
    LowRank,
    PluginError,
    RegularizedEmbedding,
    Regularizer,
)
from hsicreg.hooks.registry import registry
from hsicreg.testing import check_term

NAMES = [*registry().local_terms, *registry().regularizers]


def laplacian(problem, weights=1.0):
    edges = problem.graph.sparse(weights)
    return sparse.csgraph.laplacian(edges + edges.T).tocsr()


def local(build):
    return type("Local", (LocalTerm,), {"matrix": lambda self, problem: build(problem)})


def regularizer(build):
    return type("Kernel", (Regularizer,), {"operator": lambda self, problem: build(problem)})


@pytest.mark.filterwarnings("error::hsicreg.EmbeddingWarning")
@pytest.mark.parametrize("name", NAMES)
def test_registered_terms_pass(name):
    check_term(name)
    X = np.random.default_rng(1).random((150, 5))
    check_term(name, sparse.csr_array(X), (4 * X[:, 0]).astype(int), n_components=3, n_neighbors=15)


def test_randomness_from_the_problem_is_allowed():
    check_term(regularizer(lambda problem: LowRank(problem.rng.random((problem.n_samples, 4)))))


def centre_in_place(problem):
    problem.X[:] -= problem.X.mean(axis=0)
    return LowRank(problem.X)


def relabel(problem):
    problem.y[0] += 1
    return LowRank(problem.X)


def square_distances(problem):
    problem.graph.distances[:] **= 2
    return laplacian(problem)


def right_only_on_the_identity(problem):
    n, X = problem.n_samples, problem.X

    def product(block):
        factor = X if block.shape[-1] == n else X * [1, 0.1, 9]
        return factor @ (factor.T @ block)

    return LinearOperator((n, n), product, matmat=product, dtype=float)


class Stateful(Regularizer):
    def operator(self, problem):
        self.mean = problem.X.mean()
        return LowRank(problem.X)


FAULTS = [
    (local(lambda problem: laplacian(problem)[1:]), "shape"),
    (local(lambda problem: sparse.csgraph.laplacian(problem.graph.sparse())), "not symmetric"),
    (regularizer(lambda problem: problem.graph.sparse()), "not symmetric"),
    (local(lambda problem: laplacian(problem) + sparse.eye_array(200)), "sum to 0"),
    (
        local(lambda problem: laplacian(problem) - np.eye(200) + 1 / 200),
        "semi-definite: its eigenvalues",
    ),
    (regularizer(lambda _: LowRank(np.random.default_rng().random(200))), "not deterministic"),
    (regularizer(centre_in_place), "changed problem.X"),
    (regularizer(relabel), "changed problem.y"),
    (local(square_distances), "changed problem.graph"),
    (Stateful(), "changed its own attributes"),
    (regularizer(right_only_on_the_identity), "defeats a solver"),
    (object(), "neither"),
]


@pytest.mark.parametrize(("term", "fault"), FAULTS, ids=[fault for _, fault in FAULTS])
def test_each_fault_is_found(term, fault):
    with pytest.raises(PluginError, match=fault):
        check_term(term)


def test_solvers_that_disagree_are_found(monkeypatch):
    fit = RegularizedEmbedding.fit

    def skewed(model, X, y, covariates):
        fit(model, X, y).embedding_[0] += 0.1 * (model.solver == "iterative")
        return model

    monkeypatch.setattr(RegularizedEmbedding, "fit", skewed)
    with pytest.raises(PluginError, match="radians apart"):
        check_term("hsic")


def test_an_indefinite_regularizer_gets_a_warning():
    def adjacency(problem):
        return problem.graph.sparse() + problem.graph.sparse().T

    with pytest.warns(EmbeddingWarning, match="semi-definite"):
        check_term(regularizer(adjacency))
