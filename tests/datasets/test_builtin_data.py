import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from hsicreg.datasets import SURFACES, load_digits, make_surface
from hsicreg.errors import InputError


@pytest.mark.parametrize("name", SURFACES)
def test_a_surface_depends_on_its_seed_alone(name):
    first, again, other = (make_surface(name, 200, random_state=seed) for seed in (1, 1, 2))
    assert first.X.shape == (200, 3) and first.coordinates.shape == (200, 2)
    assert np.array_equal(first.X, again.X) and not np.allclose(first.X, other.X)


@pytest.mark.parametrize("name", ["swiss_roll", "swiss_hole"])
def test_a_roll_is_isometric_to_its_coordinates(name):
    roll = make_surface(name, 3000)
    distances, nearest = NearestNeighbors(n_neighbors=1).fit(roll.X).kneighbors()
    flat = np.linalg.norm(roll.coordinates - roll.coordinates[nearest[:, 0]], axis=1)
    np.testing.assert_allclose(flat, distances[:, 0], rtol=5e-3)


def test_the_hole_is_empty():
    def inside(X):
        angle = np.hypot(X[:, 0], X[:, 2])
        return ((abs(angle - 10.5) < 1.5) & (abs(X[:, 1] - 11.5) < 2.5)).sum()

    assert inside(make_surface("swiss_hole").X) == 0 < inside(make_surface("swiss_roll").X)


def test_the_sphere_and_the_torus_satisfy_their_equations():
    sphere = make_surface("punctured_sphere").X
    np.testing.assert_allclose(np.linalg.norm(sphere - [0, 0, 1], axis=1), 1)
    x, y, z = make_surface("toroidal_helix").X.T
    off_the_torus = np.hypot(np.hypot(x, y) - 2, z) - 1
    assert np.sqrt(np.mean(off_the_torus**2)) == pytest.approx(0.05, rel=0.1)


def test_noise_has_the_stated_spread():
    moved = make_surface("twin_peaks", noise=0.3).X - make_surface("twin_peaks").X
    assert moved.std() == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("bad", [{"name": "roll"}, {"n_samples": 0}, {"noise": -1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=str(*bad.values())):
        make_surface(**{"name": "swiss_roll", **bad})


def test_digits_are_labelled_images():
    digits = load_digits()
    assert digits.X.shape == (1797, np.prod(digits.image_shape)) and set(digits.y) == set(range(10))
