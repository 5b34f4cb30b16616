"""The paths that only large data take, against their exact counterparts."""

import numpy as np
import pytest
from solver_paths import Polynomial
from textbook import angle, cloud, sheet
from threadpoolctl import threadpool_info

from hsicreg import RegularizedEmbedding
from hsicreg_plugins import HSIC, LLE, LTSA, LaplacianEigenmap

X = cloud(5_200)


@pytest.mark.parametrize("term", [LLE(), LTSA(), LaplacianEigenmap()], ids=repr)
def test_the_tolerance_for_large_problems_still_gives_the_dense_result(term):
    model = RegularizedEmbedding(5, term, solver=Polynomial(10_000)).fit(X[:1_200])
    raw = {"regularizers": [HSIC(model.lambdas_["hsic"])], "scaling": "raw", "solver": "dense"}
    exact = RegularizedEmbedding(5, term, **raw).fit(X[:1_200])
    assert angle(model.embedding_, exact.embedding_) < 1e-4
    np.testing.assert_allclose(model.eigenvalues_, exact.eigenvalues_, rtol=1e-5)


def test_the_solver_suits_the_datas_dimension():
    def solver(data):
        return RegularizedEmbedding(regularizers=[]).fit(data).diagnostics_["solver"]

    assert solver(sheet(6_000)[0]) == "factorized"
    assert solver(X) == "polynomial"


@pytest.mark.parametrize("data", [X, sheet(6_000)[0]], ids=["polynomial", "factorized"])
def test_threads_change_nothing(data):
    alone, together = (RegularizedEmbedding(n_jobs=n).fit_transform(data) for n in (1, 3))
    assert angle(alone, together) < 1e-4


def test_a_term_gets_the_blas_threads_asked_for_and_the_fit_restores_them():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    seen = set()

    class Watching(HSIC):
        def operator(self, problem):
            seen.update(blas_threads())
            return super().operator(problem)

    before = blas_threads()
    RegularizedEmbedding(regularizers=[Watching()], n_jobs=2).fit(X[:200])
    # Some BLAS libraries, such as Apple's, offer no control.
    assert 2 in seen or not before
    assert blas_threads() == before
