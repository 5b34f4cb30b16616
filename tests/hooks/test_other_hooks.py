"""Kernels, scores and baselines, written as plainly as an author would."""

import sys
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel

from hsicreg import (
    EmbeddingWarning,
    InputError,
    PluginError,
    Problem,
    RegularizedEmbedding,
    dependence,
    load,
    save,
)
from hsicreg.datasets import Dataset
from hsicreg.experiments.evaluation import Protocol, baseline, evaluate
from hsicreg.hooks.registry import registry
from hsicreg.kernels import Kernel
from hsicreg_plugins import HSIC, SurrogateHSIC

X = np.random.default_rng(0).random((80, 4))
HEAD = """
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import FastICA, TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from hsicreg import Score, hookimpl
"""


def bell(A, B, sigma):
    return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))


@pytest.fixture
def offer(install):
    def offer(kind, table):
        install("theirs", f"{HEAD}\n@hookimpl\ndef hsicreg_{kind}():\n    return {table}\n")

    return offer


@pytest.mark.parametrize("term", [HSIC, SurrogateHSIC])
def test_a_name_and_a_function_give_what_the_same_built_in_kernel_gives(offer, term, tmp_path):
    offer("kernels", "{'bell': lambda A, B, sigma: np.exp(-(cdist(A, B) / sigma) ** 2 / 2)}")
    models = [
        RegularizedEmbedding(regularizers=[term(kernel=kernel, width=0.5)]).fit(X)
        for kernel in ("gaussian", bell, "bell")
    ]
    for model in models[1:]:
        np.testing.assert_allclose(model.embedding_, models[0].embedding_, atol=1e-6)
    save(models[2], tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").fit_transform(X), models[2].embedding_)
    for measure in (dependence.hsic, dependence.surrogate_hsic):
        key = "kernel_x" if measure is dependence.hsic else "kernel"
        values = [measure(X, X**2, width=0.5, **{key: k}) for k in ("gaussian", bell, "bell")]
        np.testing.assert_allclose(values, values[0], rtol=1e-6)


def test_where_a_functions_sigma_comes_from():
    assert Kernel.fit(X, bell, width=2).sigma == pytest.approx(2 * np.median(pdist(X)))
    assert Kernel.fit(X, bell, sigma=3).sigma == 3
    own = partial(bell, sigma=0.25)
    np.testing.assert_array_equal(Kernel.fit(X, own, width=2)(X, X), bell(X, X, 0.5))
    linear = partial(dependence.hsic, X, X, kernel_x=own, kernel_y="linear")
    assert linear(width=2) == linear(width=1)


def test_on_large_data_a_function_is_approximated_and_never_asked_for_all_pairs():
    large, sizes = np.random.default_rng(0).random((6000, 3)), []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return rbf_kernel(A, B)

    columns = Problem(large).kernel(kernel) @ np.eye(6000, 5)
    np.testing.assert_allclose(columns, rbf_kernel(large, large[:5]), atol=0.02)
    assert sum(sizes) < 6000**2 / 10


@pytest.mark.parametrize(
    ("body", "fault"),
    [("np.sum(A * B)", r"shape \(\)"), ("A @ B.T * np.nan", "NaN"), ("A.rows", "AttributeError")],
)
def test_a_wrong_kernel_is_blamed_on_its_package(offer, body, fault):
    offer("kernels", f"{{'odd': lambda A, B: {body}}}")
    with pytest.raises(PluginError, match=f"'odd' of the package 'theirs'.*{fault}"):
        RegularizedEmbedding(regularizers=[HSIC(kernel="odd")]).fit(X)


@pytest.mark.parametrize(("kernel", "hint"), [("gausian", "mean 'gaussian'"), (3, "function")])
def test_what_is_no_kernel_is_named(kernel, hint):
    with pytest.raises(InputError, match=hint):
        dependence.hsic(X, X, kernel_x=kernel)


def test_a_score_gets_what_it_names_and_is_left_out_without_it(offer):
    offer(
        "scores",
        """{"width": lambda X, Y: X.shape[1] - Y.shape[1],
            "classes": Score(lambda X, Y, labels: len(set(labels)), higher_is_better=False),
            "labelled": lambda X, Y, y=None, power=2: (y is not None) * power}""",
    )
    found = evaluate(PCA(1), Dataset(X, np.arange(80) % 5)).metrics
    assert (found["width"], found["classes"], found["labelled"]) == (3, 5, 2)
    found = evaluate(PCA(1), Dataset(X)).metrics
    assert "classes" not in found and found["labelled"] == 0
    names = ["width", "classes", "seconds", "knn_accuracy_d2", "knn_r2_std", "continuity"]
    assert [name for name in names if not registry().higher_is_better(name)] == names[1:3] + names[
        4:5
    ]


@pytest.mark.parametrize("body", ["1 / 0", "np.nan", "Y", "Y.fill(0) or 'text'"])
def test_a_failing_score_costs_only_itself(offer, body):
    offer("scores", f"{{'odd': lambda X, Y: {body}}}")
    with pytest.warns(EmbeddingWarning, match="'odd' of the package 'theirs' is left out"):
        result = evaluate(PCA(2), Dataset(X))
    assert "odd" not in result.metrics and "continuity" in result.metrics
    np.testing.assert_array_equal(result.embedding, PCA(2).fit_transform(X))


@pytest.mark.parametrize(
    "value",
    [
        "TruncatedSVD",
        "TruncatedSVD()",
        "lambda: TruncatedSVD()",
        "lambda n_components, seed: TruncatedSVD(n_components, random_state=seed)",
    ],
)
def test_a_baseline_gets_the_runs_dimension_and_seed(offer, value):
    offer("baselines", f"{{'svd': {value}}}")
    model = baseline("svd", 3, seed=7)
    assert (model.n_components, model.random_state) == (3, 7)


def test_a_pipeline_can_be_a_baseline(offer):
    offer("baselines", "{'scaled': lambda: make_pipeline(StandardScaler(), TruncatedSVD())}")
    assert evaluate(baseline("scaled", 3), Dataset(X)).embedding.shape == (80, 3)


@pytest.mark.parametrize(
    ("kind", "table", "fault"),
    [
        ("kernels", "{'gaussian': cdist}", "already uses"),
        ("kernels", "{'delta': cdist}", "reserved"),
        ("kernels", "{'k': lambda A: A}", "A and B"),
        ("scores", "{'seconds': lambda X, Y: 0}", "itself"),
        ("scores", "{'s': lambda X, Y, truth: 0}", "labels.*truth"),
        ("scores", "{'s': 1}", "not a function"),
        ("baselines", "{'map': FastICA}", "reserved"),
        ("baselines", "{'b': lambda d: FastICA(d)}", "n_components"),
    ],
)
def test_what_cannot_be_registered_is_named(offer, kind, table, fault):
    offer(kind, table)
    with pytest.warns(EmbeddingWarning, match=f"'theirs' cannot add.*{fault}"):
        assert "theirs" not in {entry.package for entry in getattr(registry(), kind).values()}


def test_tsne_maps_new_sparse_rows_to_their_clusters():
    pytest.importorskip("openTSNE")
    y = np.arange(90) % 3
    wide = np.random.default_rng(0).random((90, 60)) + 9 * np.eye(60)[y]
    protocol = Protocol(kind="inductive", repeats=1)
    result = evaluate(baseline("tsne"), Dataset(sparse.csr_array(wide), y), protocol)
    assert result.metrics["knn_accuracy"] == 1
    with pytest.raises(InputError, match="at most 3 axes"):
        baseline("tsne", 4).fit(X)


def test_a_missing_tsne_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    with pytest.raises(InputError, match="pip install openTSNE"):
        baseline("tsne")
