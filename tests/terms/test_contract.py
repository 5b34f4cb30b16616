"""What a term may declare and return."""

from typing import ClassVar

import numpy as np
import pytest
import textbook
from scipy.linalg import eigh, null_space
from textbook import angle, cloud, sheet

from hsicreg import (
    PluginError,
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedProjection,
    Regularizer,
)
from hsicreg.cache import MemoryCache
from hsicreg_plugins import HSIC, LLE, LaplacianEigenmap

X = cloud(200)
NORMALIZED = LaplacianEigenmap(normalized=True)
L = textbook.LOCAL["le"](X, 12, 3)


@pytest.mark.parametrize("solver", ["dense", "iterative"])
@pytest.mark.parametrize("scaling", ["raw", "relative"])
@pytest.mark.parametrize("weight", [0, 0.3])
def test_the_normalised_laplacian_solves_the_generalised_problem(solver, scaling, weight):
    model = RegularizedEmbedding(
        3, NORMALIZED, [HSIC(weight)], scaling=scaling, solver=solver, output_scale="unit_norm"
    )
    Y, M, C = model.fit_transform(X), np.diag(L.diagonal()), np.eye(200) - 1 / 200
    B = L - model.lambdas_["hsic"] * C @ textbook.median_gaussian(X) @ C
    basis = null_space(M.diagonal()[None])
    values, vectors = eigh(basis.T @ B @ basis, basis.T @ M @ basis)
    np.testing.assert_allclose(model.eigenvalues_, values[:3], rtol=1e-6)
    np.testing.assert_allclose(Y.T @ M @ Y, np.eye(3), atol=1e-9)
    assert angle(Y, basis @ vectors[:, :3]) < 1e-4


def test_a_copy_has_its_first_rows_mass():
    Y = RegularizedEmbedding(3, NORMALIZED, output_scale="unit_norm").fit_transform(
        np.r_[X, X[:20]]
    )
    masses = np.r_[L.diagonal(), L.diagonal()[:20]]
    np.testing.assert_allclose(Y.T * masses @ Y, np.eye(3), atol=1e-9)
    np.testing.assert_allclose(masses @ Y, 0, atol=1e-9)


def test_a_projection_under_a_mass_is_the_degree_constraint():
    expected = RegularizedProjection(3, "le", constraint="degree").fit_transform(X)
    np.testing.assert_allclose(RegularizedProjection(3, NORMALIZED).fit_transform(X), expected)


@pytest.mark.parametrize("mass", [np.zeros(200), np.ones(3), np.full(200, np.nan)])
def test_a_wrong_mass_is_blamed_on_the_term(mass):
    class Heavy(LLE):
        def mass(self, problem):
            return mass

    with pytest.raises(PluginError, match=r"Heavy .* mass"):
        RegularizedEmbedding(local=Heavy()).fit(X)


@pytest.mark.parametrize("solver", ["dense", "iterative"])
def test_any_object_with_a_shape_and_a_product_is_an_operator(solver):
    class Gram:
        shape = (200, 200)

        def __matmul__(self, block):
            return X @ (X.T @ block)

    class Linear(Regularizer):
        def operator(self, problem):
            return Gram()

    Y = RegularizedEmbedding(2, "ltsa", [Linear()], solver=solver).fit_transform(X)
    assert (
        angle(Y, RegularizedEmbedding(2, "ltsa", [HSIC(kernel="linear")]).fit_transform(X)) < 1e-4
    )


class Blend(LLE):
    weight: float = 0.0
    tried: ClassVar = (0.0, 1.0)

    def matrix(self, problem):
        return super().matrix(problem) + self.weight * LaplacianEigenmap().matrix(problem)

    def search_space(self):
        return {"weight": self.tried}


def test_a_local_terms_field_called_weight_is_in_the_cache_key():
    model = RegularizedEmbedding(local=Blend(), memory=MemoryCache()).fit(X)
    Y = model.set_params(local__weight=1.0).fit_transform(X)
    np.testing.assert_array_equal(Y, RegularizedEmbedding(local=Blend(weight=1)).fit_transform(X))


def test_the_search_tries_what_each_term_declares():
    class Polynomial(HSIC):
        def search_space(self):
            return {"degree": [1, 2]}

    search = RegularizedEmbeddingCV(
        2, Blend(), {"p": Polynomial(kernel="polynomial")}, n_neighbors=10, weight_factors=[1], cv=2
    )
    results = search.set_params(out_of_sample="neighbors").fit(sheet(120)[0]).cv_results_
    assert set(results["param_regularizers__p__degree"]) == {1, 2, 3}
    assert set(results["param_local__weight"]) == {None, 0, 1}
