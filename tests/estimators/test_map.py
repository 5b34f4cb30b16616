import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from hsicreg import InputError, RegularizedMap, Regularizer, load, save
from hsicreg.datasets import make_surface
from hsicreg_plugins import HSIC, LabelHSIC

DIGITS, LABELS = load_digits(return_X_y=True)
X, y, NEW, NEW_LABELS = DIGITS[:600], LABELS[:600], DIGITS[600:900], LABELS[600:900]
BLOBS, BLOB_LABELS = make_blobs(200, n_features=8, centers=5, random_state=0)


class Given(Regularizer):
    """A third party's term, which offers nothing but products."""

    values: np.ndarray | None = None

    def operator(self, problem):
        return aslinearoperator(np.outer(self.values, self.values))


def accuracy(Y, labels):
    return np.mean(KNeighborsClassifier(3).fit(Y, labels).predict(None) == labels)


def agreement(A, B):
    return spearmanr(pdist(A), pdist(B)).statistic


def explained(Y, values):
    """The share of the values' variance that a plane through the map accounts for."""
    residual = np.linalg.lstsq(np.c_[Y, np.ones(len(Y))], values)[1][0]
    return 1 - residual / (len(values) * values.var())


@pytest.fixture(scope="module")
def model():
    return RegularizedMap().fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_on_the_map():
    check_estimator(RegularizedMap(n_steps=20))


def test_hsic_adds_global_layout_and_keeps_the_classes_apart(model):
    plain = RegularizedMap(regularizers=[]).fit(X)
    assert min(accuracy(model.embedding_, y), accuracy(plain.embedding_, y)) > 0.97
    assert agreement(X, model.embedding_) > agreement(X, plain.embedding_) + 0.08
    assert plain.diagnostics_["dependence"] == {} and model.diagnostics_["dependence"]["hsic"] > 0.5


@pytest.mark.parametrize(("d", "least"), [(1, 0.9), (3, 0.97)])
def test_one_and_three_axes(d, least):
    Y = RegularizedMap(d).fit_transform(X)
    assert Y.shape == (600, d) and accuracy(Y, y) > least and Y.std(axis=0).min() > 1


@pytest.mark.parametrize("seed", range(10))
def test_a_swiss_roll_of_500_rows_lies_flat(seed):
    roll = make_surface("swiss_roll", 500, random_state=seed)
    assert agreement(roll.coordinates, RegularizedMap(n_steps=200).fit_transform(roll.X)) > 0.97


def test_a_seed_gives_one_map_on_any_number_of_threads():
    data = np.random.default_rng(0).normal(size=(1_200, 5))
    first, second, other = (
        RegularizedMap(n_jobs=n_jobs, random_state=seed, n_steps=60).fit_transform(data)
        for n_jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, other)


def test_a_training_row_gets_its_own_place_and_no_row_affects_another(model):
    np.testing.assert_array_equal(model.transform(X), model.embedding_)
    np.testing.assert_allclose(model.transform(X + 1e-6), model.embedding_, atol=1e-6)
    np.testing.assert_array_equal(model.transform(NEW[7:9]), model.transform(NEW)[7:9])
    assert np.mean(model.predict_labels(NEW) == NEW_LABELS) > 0.9


def test_a_row_between_two_clusters_lands_in_one():
    data = np.random.default_rng(0).normal(size=(300, 8))
    data[:150, 0] += 5
    fitted = RegularizedMap().fit(data)
    between = np.c_[np.full(30, 2.5), data[:30, 1:] / 2]
    gaps = cdist(fitted.transform(between), fitted.embedding_).min(axis=1)
    assert gaps.max() < 0.2 * cdist(fitted.embedding_[:150], fitted.embedding_[150:]).mean()


@pytest.mark.parametrize(("d", "terms"), [(2, ["hsic"]), (10, ["hsic"]), (2, ["label_hsic"])])
def test_noise_is_drawn_outside_every_cluster(d, terms):
    fitted = RegularizedMap(d, terms, n_steps=200).fit(X, y)
    Y, noise = fitted.embedding_, np.random.default_rng(0).uniform(0, 16, (50, 64))
    spacing = np.quantile(np.sort(cdist(Y, Y))[:, 3], 0.95)
    assert cdist(fitted.transform(noise), Y).min() > spacing
    assert np.median(cdist(fitted.transform(NEW), Y).min(axis=1)) < spacing / 2
    np.testing.assert_array_equal(fitted.transform(noise[7:9]), fitted.transform(noise)[7:9])


def test_a_named_kernel_parts_classes_that_the_data_do_not():
    parity = np.arange(200) % 2
    by_y = RegularizedMap(regularizers=[LabelHSIC(kernel="delta")]).fit_transform(BLOBS, parity)
    named = RegularizedMap(regularizers=[LabelHSIC(kernel="delta", on="side")])
    np.testing.assert_array_equal(named.fit_transform(BLOBS, covariates={"side": parity}), by_y)
    assert accuracy(by_y, parity) > 0.97


def test_any_operator_steers_in_either_direction_whatever_its_units():
    ink = X[:, 20]
    shares = {
        (weight, unit): explained(
            RegularizedMap(regularizers=[Given(weight, unit * ink)]).fit_transform(X), ink
        )
        for weight, unit in [(-2, 1), (2, 1), (2, 1e-9)]
    }
    assert shares[-2, 1] < 0.05 and shares[2, 1] > 0.8
    assert shares[2, 1e-9] == pytest.approx(shares[2, 1], abs=0.03)


def test_a_huge_weight_flings_no_row():
    Y = RegularizedMap(regularizers=[HSIC(weight=1e6)]).fit_transform(BLOBS)
    assert agreement(BLOBS, Y) > 0.8


@pytest.mark.parametrize("form", ["sparse", "cosine", "distances", "graph", "sparse distances"])
def test_every_form_of_input(form):
    distances, graph = cdist(BLOBS, BLOBS), kneighbors_graph(BLOBS, 20, mode="distance")
    settings, data, given = {
        "sparse": ({}, sp.csr_array(BLOBS), None),
        "cosine": ({"metric": "cosine"}, BLOBS, None),
        "distances": ({"metric": "precomputed"}, distances, None),
        "graph": ({}, BLOBS, graph),
        "sparse distances": ({"metric": "precomputed", "regularizers": []}, graph, None),
    }[form]
    fitted = RegularizedMap(**settings).fit(data, graph=given)
    assert accuracy(fitted.embedding_, BLOB_LABELS) == 1
    again = fitted.transform(distances if form == "sparse distances" else data)
    np.testing.assert_allclose(again, fitted.embedding_, atol=1e-6)


def test_copies_share_a_place_and_a_stray_stays_in_the_picture():
    Y = RegularizedMap().fit_transform(np.vstack([X, X[[5] * 100], X[:1] + 1e6]))
    assert (Y[600:700] == Y[5]).all() and accuracy(Y[:600], y) > 0.97
    assert np.linalg.norm(Y[-1]) < 1.5 * np.linalg.norm(Y[:600], axis=1).max()


@pytest.mark.parametrize("n_rows", [3, 4, 10, 16])
@pytest.mark.parametrize("n_features", [1, 3, 64])
def test_a_few_rows_get_a_place_each(n_rows, n_features):
    data = np.random.default_rng(0).normal(size=(n_rows, n_features))
    fitted = RegularizedMap().fit(data)
    assert pdist(fitted.embedding_).min() > 0
    np.testing.assert_allclose(fitted.transform(data), fitted.embedding_)


def test_output_scale_reaches_new_rows_and_files(tmp_path):
    own = RegularizedMap(n_steps=50).fit(BLOBS)
    save(RegularizedMap(n_steps=50, output_scale="unit_variance").fit(BLOBS), tmp_path / "m")
    expected = own.transform(BLOBS + 0.3) / own.embedding_.std(axis=0)
    np.testing.assert_allclose(load(tmp_path / "m").transform(BLOBS + 0.3), expected)
    Y = RegularizedMap(n_steps=50, output_scale="unit_norm").fit_transform(BLOBS)
    np.testing.assert_allclose(np.linalg.norm(Y, axis=0), 1)


def test_exaggeration_tightens_clusters(model):
    def tightness(Y):
        return np.median(np.sort(cdist(Y, Y))[:, 10]) / Y.std()

    tight = RegularizedMap(exaggeration=3).fit_transform(X)
    assert tightness(tight) < 0.7 * tightness(model.embedding_)


def test_progress_is_printed_only_when_asked_for(capsys):
    RegularizedMap(n_steps=20).fit(BLOBS)
    assert capsys.readouterr().err == ""
    RegularizedMap(n_steps=20, verbose=True).fit(BLOBS)
    assert "step 10 of 20" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 101}, r"RegularizedEmbedding\(101"),
        ({"separation": 1.5}, "separation"),
        ({"separation": "wide"}, "separation"),
        ({"n_steps": 0}, "n_steps"),
        ({"exaggeration": -1}, "exaggeration"),
        ({"output_scale": "big"}, "output_scale"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        RegularizedMap(**settings).fit(BLOBS)


def test_long_tails_do_not_crowd_the_typical_rows_into_the_centre():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30)) * rng.lognormal(0, 0.6, (600, 1))
    radii = np.linalg.norm(RegularizedMap().fit_transform(X), axis=1)
    assert np.median(radii) > 0.35 * np.quantile(radii, 0.95)
