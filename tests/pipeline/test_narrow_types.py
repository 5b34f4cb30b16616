"""Large X stays in bytes or single precision, and gives what its float64 copy gives."""

import numpy as np
import pytest
from textbook import angle, cloud

import hsicreg
from hsicreg import InputError, LowRank, RegularizedEmbedding, RegularizedMap, Regularizer
from hsicreg_plugins import HSIC


def rows(kind):
    X = cloud(5_600, features=24)
    X = (X - X.min()) / np.ptp(X) * 255
    X[-20:] = X[:20]
    if kind == "thin bytes":
        X = np.tile(X, 40) * (np.arange(960) // 24 == np.arange(5_600)[:, None] % 2)
    return X.astype(np.uint8) if "bytes" in kind else (1e18 * (X + 1e3)).astype(np.float32)


@pytest.mark.filterwarnings("ignore:The neighbour graph is in")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bytes", {}),
        ("singles", {"local": "auto", "out_of_sample": "projection"}),
        ("bytes", {"local": "lle", "neighbors": "exact", "regularizers": [HSIC(kernel="linear")]}),
        ("thin bytes", {"local": "le", "regularizers": [HSIC(rank=40)]}),
    ],
)
def test_the_type_changes_no_result(kind, settings):
    X = rows(kind)
    narrow, wide = (RegularizedEmbedding(3, **settings).fit(each) for each in (X, X.astype(float)))
    np.testing.assert_array_equal(narrow.graph_.indices, wide.graph_.indices)
    np.testing.assert_allclose(narrow.graph_.distances, wide.graph_.distances, rtol=1e-12)
    assert angle(narrow.embedding_, wide.embedding_) < 1e-6
    assert narrow.diagnostics_["duplicate_rows"] == 20
    new, places = np.r_[X[:5], X[5:30] / 2 + X[7:32] / 2], wide.embedding_[40:50] * 0.9
    for method, given in (("transform", new), ("novelty", new), ("inverse_transform", places)):
        found, truth = (getattr(model, method)(given) for model in (narrow, wide))
        np.testing.assert_allclose(found, truth, atol=1e-5 * np.abs(truth).max())


def test_terms_and_users_see_float64_while_the_model_keeps_bytes(tmp_path):
    seen = []

    class Looking(Regularizer):
        def operator(self, problem):
            seen.append((problem.X.dtype, problem.X.flags.writeable))
            return LowRank(problem.X)

    X = rows("bytes")[:-20]
    RegularizedEmbedding(local="le", regularizers=[Looking()]).fit(X)
    assert seen == [(np.float64, False)]
    model = RegularizedMap(n_steps=5).fit(X)
    hsicreg.save(model, tmp_path / "model.hsicreg")
    loaded = hsicreg.load(tmp_path / "model.hsicreg")
    assert loaded.samples_.dtype == X.dtype and (loaded.samples_ == X).all()
    assert loaded.mapping_.search.points.dtype == np.uint8
    np.testing.assert_array_equal(loaded.transform(X[:9] + 0.3), model.transform(X[:9] + 0.3))


def test_a_missing_value_is_still_named():
    X = rows("singles")
    X[7, 3] = np.nan
    with pytest.raises(InputError, match=r"X\[7, 3\]"):
        RegularizedEmbedding().fit(X)
