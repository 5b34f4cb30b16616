"""`batch` with several keys, nested or crossed."""

import numpy as np
import pandas as pd
import pytest
from test_alignment import error

import hsicreg
from hsicreg import InputError, RegularizedEmbedding
from hsicreg.metrics import mixing

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*pieces")


def study(n_rows, n_donors, is_nested=False):
    """Rows as measured, their keys and types, and the rows without the keys' offsets."""
    rng = np.random.default_rng(0)
    kinds, donor, kit = rng.integers([3, n_donors, 3], size=(n_rows, 3)).T
    true = rng.normal(0, 4, (3, 15))[kinds] + rng.normal(size=(n_rows, 15))
    own = rng.normal(0, 1, (3, n_donors, 15))[kit * is_nested, donor]
    rows = true + own + rng.normal(0, 2, (3, 15))[kit]
    return rows, pd.DataFrame({"donor": donor, "kit": kit}), kinds, true


@pytest.mark.parametrize("is_nested", [False, True], ids=["crossed", "names reused in each kit"])
def test_every_key_is_lined_up(is_nested):
    X, keys, kinds, true = study(600, 3, is_nested)
    model = RegularizedEmbedding(4).fit(X, batch=keys)
    assert error(model.lined_up_, true).mean() < 0.5
    assert all(mixing(model.embedding_, each, kinds) > 0.9 for each in (keys.donor, keys.kit, keys))


def test_combinations_of_few_rows_learn_from_each_key():
    X, keys, _, true = study(300, 20)
    assert keys.value_counts().min() == 1
    assert error(RegularizedEmbedding(4).fit(X, batch=keys).lined_up_, true).mean() < 0.7


def test_new_rows_may_give_keys_in_any_order_in_new_combinations_or_only_one(tmp_path):
    X, keys, kinds, _ = study(600, 3)
    new = ((keys.donor == 2) & (keys.kit == 2)).to_numpy()
    model = RegularizedEmbedding(4).fit(X[~new], kinds[~new], batch=dict(keys[~new]))
    hsicreg.save(model, tmp_path / "model.hsicreg")
    model = hsicreg.load(tmp_path / "model.hsicreg")
    again = model.transform(X[~new], batch=keys.loc[~new, ["kit", "donor"]])
    np.testing.assert_allclose(again, model.embedding_, atol=1e-9)
    for rows, batch in ((X[new][:1], keys[new][:1]), (X[new], keys.donor[new])):
        assert np.median(model.novelty(rows, batch=batch)) < 1.4
    assert {"kit=1", "donor=0, kit=1"} <= model.diagnostics_["source_moves"].keys()


def test_a_bad_key_is_named():
    X, keys, kinds, _ = study(100, 2)
    for batch, message in (
        ({}, "no keys"),
        ({"donor": keys.donor, "kit": [0]}, r"batch\['kit'\] has shape"),
        (keys.assign(cell=range(100)), r"batch\['cell'\] has 100 source"),
        (keys.assign(kind=kinds), r"batch\['kind'\] equals the label"),
    ):
        with pytest.raises(InputError, match=message):
            RegularizedEmbedding().fit(X, kinds, batch=batch)
