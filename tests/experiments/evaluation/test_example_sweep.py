import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles
from sklearn.manifold import Isomap

from hsicreg import RegularizedEmbedding
from hsicreg_plugins import HSIC


def test_one_sweep_uses_all_five_kinds_with_no_yaml(example, hsicreg, tmp_path):
    from hsicreg_example import Covariate, Diffusion, cauchy, stress

    X, age = np.split(np.random.default_rng(0).random((90, 4)), [3], axis=1)
    pd.DataFrame(np.c_[X, age], columns=["a", "b", "c", "age"]).to_csv("cells.csv", index=False)
    hsicreg.untracked(
        *("-m", "method=spectral,isomap", "local=diffusion", "regularizers=[hsic,covariate]"),
        *("regularizers.hsic.kernel=cauchy", "regularizers.covariate.on=age", "objective=stress"),
        *("data=file", "data.path=cells.csv", "data.covariates=[age]"),
    )
    ours = RegularizedEmbedding(
        local=Diffusion(), regularizers=[HSIC(kernel=cauchy), Covariate(on="age")]
    )
    expected = {
        "spectral": ours.fit_transform(X, covariates={"age": age}),
        "isomap": Isomap(n_neighbors=12).fit_transform(X),
    }
    for path in tmp_path.rglob("multirun/**/run.json"):
        run = hsicreg.json(path)
        Y = expected.pop(run["params"]["method"])
        assert subspace_angles(hsicreg.coordinates(path.parent / "embedding.csv"), Y).max() < 1e-5
        np.testing.assert_allclose(run["metrics"]["stress"], stress(X, Y), rtol=1e-5)
    assert not expected
    listed = {tuple(line.split()[:3]) for line in hsicreg("plugins").out.splitlines()}
    kinds = {kind for kind, _, package in listed if package == "hsicreg-example"}
    assert kinds == {"local", "regularizers", "neighbors", "solver", "kernel", "score", "baseline"}
