"""Each force against its dense formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from hsicreg import LowRank
from hsicreg.map.closeness import closeness
from hsicreg.map.dependence import DependenceReward
from hsicreg.map.links import Links
from hsicreg.map.tree import BarnesHutTree


def cloud(n_rows, d, seed, spread=10):
    rng = np.random.default_rng(seed)
    points = np.zeros((n_rows, 3), np.float32)
    centres = 3 * rng.normal(size=(5, d))
    points[:, :d] = spread * (centres[rng.integers(5, size=n_rows)] + rng.normal(size=(n_rows, d)))
    return points - points.mean(axis=0)


def student(points):
    return 1 / (1 + cdist(points, points, "sqeuclidean")) - np.eye(len(points))


def pushes(weights, points):
    return weights.sum(axis=1, keepdims=True) * points - weights @ points


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@given(st.integers(2, 700), st.integers(1, 3), st.integers(0, 99), st.sampled_from([0.1, 1, 10]))
def test_the_tree_sums_over_all_pairs(n_rows, d, seed, spread):
    points = cloud(n_rows, d, seed, spread)
    w = student(points)
    forces, total = BarnesHutTree(points).repulsion(points)
    assert total == pytest.approx(w.sum(), rel=0.05)
    assert error(forces, pushes(w**2, points)) < 0.12


def test_a_tree_stays_right_after_its_points_have_moved():
    points = cloud(700, 2, 0)
    forces, total = BarnesHutTree(cloud(700, 2, 1)).repulsion(points)
    assert total == pytest.approx(student(points).sum(), rel=0.05)
    assert error(forces, pushes(student(points) ** 2, points)) < 0.12


def test_the_tree_takes_points_that_coincide():
    points = np.ones((500, 3), np.float32)
    forces, total = BarnesHutTree(points).repulsion(points)
    assert not forces.any() and total == pytest.approx(500 * 499, rel=1e-5)


def test_attraction_and_divergence_follow_t_snes_formulas():
    points, data = cloud(200, 3, 0), cloud(200, 3, 1)
    links = Links(cdist(data, data).argsort(axis=1)[:, 1:8])
    P, w = links.matrix.toarray() / 200, student(points)
    assert P.sum() == pytest.approx(1) and np.allclose(P, P.T)
    assert error(links.attraction(points), 200 * pushes(P * w, points)) < 1e-5
    divergence = np.sum(P[P > 0] * np.log(P[P > 0] / (w / w.sum())[P > 0]))
    assert links.divergence(points, w.sum()) == pytest.approx(divergence, rel=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "linear", "far from zero", "tiny units"])
def test_closeness_ranks_the_distances_that_a_kernel_stands_for(kernel):
    X = cloud(300, 3, 0).astype(float)
    distances, landmarks = cdist(X, X), np.arange(0, 300, 10)
    R = {
        "gaussian": aslinearoperator(np.exp(-((distances / np.median(distances)) ** 2))),
        "linear": LowRank(X),
        "far from zero": LowRank(X + 1e5),
        "tiny units": LowRank(X * 1e-40),
    }[kernel]
    table = closeness(R, np.arange(300), landmarks, centring=0)
    assert np.corrcoef(table.ravel(), rankdata(-distances[:, landmarks]))[0, 1] > 0.999


def test_dependence_and_its_gradient_match_the_definition():
    points, rows = cloud(60, 2, 0), np.arange(60)
    R = LowRank(points + cloud(60, 3, 1))
    table = closeness(R, rows, rows, centring=1)

    def rho(Y):
        kernel = (1 + cdist(Y, Y, "sqeuclidean") / (8 * Y.var(axis=0).sum())) ** -4
        return np.corrcoef(table.ravel(), kernel.ravel())[0, 1]

    Y, nudges = points.astype(float), 1e-4 * np.eye(180).reshape(-1, 60, 3)
    slopes = np.reshape([rho(Y + nudge) - rho(Y - nudge) for nudge in nudges], (60, 3)) / 2e-4
    value, gradient = DependenceReward(R, -1.0, rows, rows, rows).measure(points)
    assert value == pytest.approx(rho(Y), abs=1e-5)
    assert value > 0 and error(gradient, -60 / 4 * slopes) < 1e-2
