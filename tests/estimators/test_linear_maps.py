"""The mappings for new rows, and `RegularizedProjection`."""

import numpy as np
import pytest
import scipy.sparse as sp
import textbook
from scipy.linalg import eigh, polar
from scipy.optimize import minimize
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from textbook import angle, cloud, sheet, worst_r2

from hsicreg import InputError, RegularizedEmbedding, RegularizedProjection
from hsicreg.transform import kernel
from hsicreg_plugins import HSIC

S, U = sheet(500)
X = cloud(150, features=7)
CENTRED = X - X.mean(axis=0)


@pytest.mark.parametrize("mapping", ["neighbors", "kernel"])
def test_new_rows_land_at_their_true_coordinates(mapping):
    model = RegularizedEmbedding(regularizers=[], out_of_sample=mapping).fit(S[:400])
    assert worst_r2(model.transform(S), U) > 0.999
    # A mix of neighbours cuts the sheet's curve by about 1 - cos(0.3).
    rebuilt = model.inverse_transform(model.transform(S[400:]))
    np.testing.assert_allclose(rebuilt, S[400:], atol=0.06)


def test_the_kernel_mapping_is_kernel_ridge(monkeypatch):
    monkeypatch.setattr(kernel, "RIDGES", np.array([0.01]))
    model = RegularizedEmbedding(out_of_sample="kernel").fit(S[:400])
    ridge = KernelRidge(0.01, kernel="rbf", gamma=0.5 / model.mapping_.kernel.sigma**2)
    expected = ridge.fit(S[:400], model.embedding_).predict(S[400:])
    np.testing.assert_allclose(model.transform(S[400:]), expected, atol=1e-9)


def test_landmarks_stand_in_for_all_rows(monkeypatch):
    monkeypatch.setattr(kernel, "LANDMARKS", 100)
    monkeypatch.setattr(kernel, "TRIAL_ROWS", 50)
    model = RegularizedEmbedding(regularizers=[], out_of_sample="kernel").fit(S[:400])
    assert len(model.mapping_.landmarks) == 100
    assert worst_r2(model.transform(S), U) > 0.999


def test_equation_25_against_a_numerical_optimum():
    data, weight = X[:30, :4], 0.3
    centred, L = data - data.mean(axis=0), textbook.lle(data, 6, 2)

    def objective(Y, W):
        return np.trace(Y.T @ L @ Y) - weight * np.sum((Y.T @ centred @ W) ** 2)

    def unconstrained(free):
        Y, W = free[:60].reshape(30, 2), free[60:].reshape(4, 2)
        return objective(polar(Y - Y.mean(axis=0))[0], polar(W)[0])

    best = minimize(unconstrained, np.random.default_rng(0).normal(size=68)).fun
    model = RegularizedEmbedding(
        2,
        "lle",
        [HSIC(weight, "linear")],
        6,
        scaling="raw",
        out_of_sample="projection",
        output_scale="unit_norm",
    ).fit(data)
    W = model.projection_
    np.testing.assert_allclose(W.T @ W, np.eye(2), atol=1e-12)
    assert objective(model.embedding_, W) == pytest.approx(best, abs=1e-6)
    # Aligned: what is left of Y is orthogonal to the mapped rows.
    mapped = model.transform(data)
    np.testing.assert_allclose(mapped.T @ (model.embedding_ - mapped), 0, atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("data", [X, cloud(40, features=300)], ids=["tall", "wide"])
def test_pca(data, form):
    model = RegularizedProjection(3, None, [HSIC(kernel="linear")]).fit(form(data))
    pca = PCA(3, svd_solver="full").fit(data)
    np.testing.assert_allclose(np.abs(model.components_ @ pca.components_.T), np.eye(3), atol=1e-8)
    rebuilt = model.inverse_transform(model.transform(form(data)))
    np.testing.assert_allclose(rebuilt, pca.inverse_transform(pca.transform(data)), atol=1e-8)


@pytest.mark.parametrize("data", [X, cloud(40, features=300)], ids=["tall", "wide"])
def test_supervised_pca_is_equation_13(data):
    y = np.random.default_rng(0).choice(5, len(data), p=[0.4, 0.2, 0.2, 0.1, 0.1])
    centred = data - data.mean(axis=0)
    expected = np.linalg.eigh(centred.T @ textbook.delta(y) @ centred)[1][:, -2:]
    W = RegularizedProjection(2, None, ["label_hsic"]).fit(data, y).components_.T
    assert angle(W, expected) < 1e-8
    with pytest.raises(InputError, match="only 4 axes"):
        RegularizedProjection(6, None, ["label_hsic"]).fit(data, y)


@pytest.mark.parametrize(("local", "constraint"), [("lle", "auto"), ("le", "degree")])
def test_npe_and_lpp(local, constraint):
    L = textbook.LOCAL[local](X, 12, 2)
    mass = np.diag(L.diagonal()) if constraint == "degree" else np.eye(len(X))
    values, vectors = eigh(CENTRED.T @ L @ CENTRED, CENTRED.T @ mass @ CENTRED)
    model = RegularizedProjection(2, local, [], constraint=constraint).fit(X)
    np.testing.assert_allclose(model.eigenvalues_, values[:2], rtol=1e-7)
    assert angle(model.components_.T, vectors[:, :2]) < 1e-6


def test_a_far_point_does_not_turn_a_projection():
    model = RegularizedProjection(local="le", output_scale="unit_norm")
    expected = model.fit(S).components_
    np.testing.assert_allclose(
        model.fit(np.r_[S, [[0, 500, 500]]]).components_, expected, atol=1e-9
    )


def test_a_positive_weight_stays_positive_where_l_costs_nothing():
    assert RegularizedProjection().fit(U).lambdas_["hsic"] > 1e-6


def test_polynomial_features_part_rings_that_a_linear_map_cannot():
    rings, y = make_circles(400, factor=0.5, noise=0.03, random_state=0)

    def r2(*steps):
        model = make_pipeline(*steps, RegularizedProjection(1, "le", [])).fit(rings[:300])
        return worst_r2(model.transform(rings[300:]), y[300:, None])

    assert r2(PolynomialFeatures(2)) > 0.9
    assert r2() < 0.1
