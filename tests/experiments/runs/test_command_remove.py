"""`data.remove`, from a file to a saved model and new rows."""

import numpy as np
import pandas as pd
import pytest

from hsicreg import InputError
from hsicreg.experiments.tracking.pyfunc import _load_pyfunc

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(240, 3)).round(4), columns=["u", "v", "w"])
TABLE["side"], TABLE["age"] = RNG.choice([-1, 1], 240), RNG.integers(20, 70, 240)
TABLE["kind"], TABLE["u"] = np.where(TABLE.v > 0, "a", "b"), TABLE.u + 4 * TABLE.side
FIT = "data.path=rows.csv", "data.label=kind", "data.remove=[side,age]", "output=out"


def test_nuisances_are_hidden_audited_and_needed_for_new_rows(hsicreg):
    TABLE.to_csv("rows.csv", index=False)
    shown = hsicreg.untracked(*FIT, "embedding.remove_strength=0.6")
    metrics, Y = hsicreg.json("out/metrics.json"), hsicreg.coordinates("out/embedding.csv")
    assert metrics["side_probe_auc"] < 0.7 and metrics["age_probe_r2"] < 0.2
    assert "side_hsic_pvalue" in shown.out and "Features (3)" in shown.err
    assert np.abs(np.corrcoef(Y.T, TABLE.side)[-1, :2]).max() < 0.2

    # These rows hold one side only, in another order of columns, and one under another name.
    rows = TABLE[TABLE.side == -1].iloc[:, ::-1]
    rows.rename(columns={"age": "years"}).to_csv("new.csv", index=False)
    assert "removes 'age'" in hsicreg("transform", "out", "new.csv", status=1).err
    hsicreg("transform", "out", "new.csv", "data.remove=years")
    np.testing.assert_allclose(hsicreg.coordinates("new_embedding.csv"), Y[rows.index], atol=1e-9)

    served = _load_pyfunc("out/model.hsicreg")
    np.testing.assert_allclose(served.predict(rows), Y[rows.index], atol=1e-9)
    with pytest.raises(InputError, match="side"):
        served.predict(rows.drop(columns="side"))


def test_a_baseline_says_that_it_hides_nothing(hsicreg):
    TABLE.to_csv("rows.csv", index=False)
    assert "cannot remove a nuisance" in hsicreg.untracked(*FIT, "method=pca").err
