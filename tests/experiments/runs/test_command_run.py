import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hsicreg import (
    RegularizedEmbedding,
    RegularizedEmbeddingCV,
    RegularizedMap,
    RegularizedProjection,
    load,
)
from hsicreg.datasets import make_surface
from hsicreg.experiments import record
from hsicreg.experiments.tracking import open_client
from hsicreg.experiments.tracking.store import import_mlflow
from hsicreg.hooks.registry import registry
from hsicreg_plugins import HLLE, HSIC

ROLL = ["data=swiss_roll", "data.n_samples=150"]


def test_no_arguments_give_scores_files_and_a_tracked_run(hsicreg, pictures):
    outcome = hsicreg.with_store()()
    (folder,) = Path("outputs").glob("*/*")
    metrics = hsicreg.json(folder / "metrics.json")
    assert metrics["knn_accuracy"] > 0.5
    assert f"{metrics['trustworthiness']:.4f}" in outcome.out
    assert str(folder) in outcome.out
    assert len(hsicreg.rows(folder / "embedding.csv")) == 1797
    assert (folder / "embedding.png").read_bytes().startswith(b"\x89PNG")

    (run,) = hsicreg.runs()
    assert (run.info.status, run.info.run_name) == ("FINISHED", "auto + hsic on digits")
    assert metrics.items() <= run.data.metrics.items()
    expected = {"local": "auto", "regularizers": "hsic", "embedding.n_neighbors": "12", "seed": "0"}
    assert expected.items() <= run.data.params.items()
    assert run.data.tags["version.numpy"] == np.__version__
    (data,) = run.inputs.dataset_inputs
    assert (data.dataset.name, data.dataset.digest) == (
        "digits",
        run.data.tags[record.FINGERPRINT_TAG],
    )
    client = open_client()
    artifacts = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert artifacts >= {"embedding.csv", "embedding.png", "config.yaml", "metrics.json", "model"}
    splits = client.get_metric_history(run.info.run_id, "knn_accuracy_by_split")
    assert np.mean([split.value for split in splits]) == pytest.approx(metrics["knn_accuracy"])
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


@pytest.mark.parametrize(
    ("overrides", "model"),
    [
        (
            ["local=hlle", "regularizers.hsic.weight=3", "embedding.n_neighbors=15"],
            RegularizedEmbedding(local=HLLE(), regularizers=[HSIC(weight=3)], n_neighbors=15),
        ),
        (["local=none"], RegularizedEmbedding(local=None)),
        (["regularizers=[]"], RegularizedEmbedding(regularizers=[])),
        (
            ["+regularizers.narrow={_term_:hsic,width:0.3}"],
            RegularizedEmbedding(regularizers={"a": HSIC(), "b": HSIC(width=0.3)}),
        ),
        (["method=map"], RegularizedMap()),
        (["method=projection"], RegularizedProjection(regularizers=["hsic"])),
    ],
)
def test_overrides_give_what_python_gives(hsicreg, overrides, model):
    hsicreg.untracked(*ROLL, *overrides, "output=out")
    expected = model.fit_transform(make_surface("swiss_roll", 150).X)
    np.testing.assert_allclose(hsicreg.coordinates("out/embedding.csv"), expected, atol=1e-6)


def test_one_override_chooses_the_settings(hsicreg, cells):
    outcome = hsicreg.untracked(*cells, "method=cv", "local=le", "protocol.repeats=1", "output=out")
    assert isinstance(load("out/model.hsicreg")[-1], RegularizedEmbeddingCV)
    assert "chosen." in outcome.out


@pytest.mark.parametrize("protocol", ["transductive", "inductive"])
def test_random_labels_score_at_chance_and_every_row_is_embedded(hsicreg, protocol):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(300) % 3)
    np.savez("noise.npz", X=rng.normal(size=(300, 5)), y=y)
    overrides = ["regularizers=[label_hsic]", f"protocol={protocol}", "output=out"]
    hsicreg.untracked("data.path=noise.npz", *overrides)
    assert hsicreg.json("out/metrics.json")["knn_accuracy"] < 0.45
    assert [next(iter(row.values())) for row in hsicreg.rows("out/embedding.csv")] == list(
        map(str, y)
    )


def test_awkward_names_need_no_quotes_and_the_columns_are_reported(hsicreg, cells, pictures):
    name = "données [2024], v=2 ${x} l'été #1.csv"
    Path("cells.csv").rename(name)
    picks = [f"data.path={name}", "data.features=[a, größe (µm)]", "output=résultats (1), b"]
    outcome = hsicreg.untracked(*cells, *picks)
    assert "größe (µm)" in outcome.err
    assert load("résultats (1), b/model.hsicreg")[0].columns_ == ["a", "größe (µm)"]
    assert hsicreg.rows("résultats (1), b/embedding.csv")[7]["cell"] == "007"
    hsicreg("repeat", "résultats (1), b", "output=again")
    assert hsicreg.rows("again/embedding.csv") == hsicreg.rows("résultats (1), b/embedding.csv")


def test_saved_and_logged_models_map_rows_by_column_name(hsicreg, cells, monkeypatch):
    for name in ("uv.lock", "pyproject.toml"):
        Path(name).touch()
    hsicreg.with_store()(*cells, "preprocess.standardize=true", "output=out")
    expected = hsicreg.coordinates("out/embedding.csv")[:5]
    new = pd.read_csv("cells.csv", dtype={"cell": str}, float_precision="round_trip").iloc[:5, ::-1]
    new.to_csv("new, 1.csv", index=False, sep=";")

    hsicreg("transform", "out/model.hsicreg", "new, 1.csv")
    np.testing.assert_allclose(hsicreg.coordinates("new, 1_embedding.csv"), expected, atol=1e-8)
    assert hsicreg.rows("new, 1_embedding.csv")[3]["cell"] == "003"

    (run,) = hsicreg.runs()
    logged = open_client().download_artifacts(run.info.run_id, "model", str(Path.cwd()))
    assert not [path for path in Path(logged).rglob("*") if path.suffix in (".pkl", ".lock")]
    monkeypatch.chdir(logged)
    model = import_mlflow().pyfunc.load_model(".")
    np.testing.assert_allclose(model.predict(new), expected, atol=1e-8)
    np.testing.assert_allclose(model.predict(new.add_prefix(" ")), expected, atol=1e-8)
    with pytest.raises(ValueError, match="needs these columns: b"):
        model.predict(new.drop(columns="b"))


def test_a_run_repeats_from_its_record_and_notices_other_data(hsicreg, cells):
    hsicreg.with_store()(*cells, "local=le", "seed=3", "output=first")
    (first,) = hsicreg.runs()
    shutil.move("first", "moved")
    assert "Warning" not in hsicreg("repeat", first.info.run_id, "output=second").err
    assert hsicreg.rows("second/embedding.csv") == hsicreg.rows("moved/embedding.csv")
    assert [run.data.params for run in hsicreg.runs()] == [first.data.params] * 2

    pd.read_csv("cells.csv", dtype=str)[:-1].to_csv("cells.csv", index=False)
    assert "data differs" in hsicreg.untracked("repeat", "moved").err


def test_a_failed_run_is_recorded_and_spares_earlier_results(hsicreg):
    hsicreg.untracked(*ROLL, "output=out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    hsicreg.with_store()(*ROLL, "embedding.n_neighbors=500", "output=out", status=1)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    (run,) = hsicreg.runs()
    assert run.info.status == "FAILED"
    assert "500" in run.data.tags[record.ERROR_TAG]


def test_results_reach_the_disk_when_the_server_is_down(hsicreg, free_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port}")
    outcome = hsicreg(*ROLL, "output=out")
    assert f"127.0.0.1:{free_port}" in outcome.err
    assert "not tracked" in outcome.err
    assert len(hsicreg.rows("out/embedding.csv")) == 150


def test_the_cache_is_on_capped_and_changes_no_number(hsicreg, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("user").absolute()))

    def cached_bytes(folder):
        return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())

    hsicreg.untracked(*ROLL, "cache.enabled=false", "output=off")
    assert cached_bytes("user") == 0
    hsicreg.untracked(*ROLL, "regularizers.hsic.weight=2")
    hsicreg.untracked(*ROLL, "output=on")
    assert hsicreg.rows("on/embedding.csv") == hsicreg.rows("off/embedding.csv")
    hsicreg.untracked(*ROLL, "cache.folder=small", "cache.max_gb=4e-5")
    assert 0 < cached_bytes("small") <= 40_000 < cached_bytes("user/hsicreg")
    assert not Path(".hsicreg").exists()


def test_plugins_lists_every_term_with_its_package_and_parameters(hsicreg):
    lines = {line.split()[1]: line for line in hsicreg("plugins").out.splitlines()}
    assert lines.keys() > {*registry().local_terms, *registry().regularizers}
    assert lines["lle"].split()[2:] == ["hsicreg", "reg=0.001"]


@pytest.mark.parametrize("mode", [[], ["-m", "seed=1,2"]])
def test_warnings_from_reading_reach_every_record(hsicreg, cells, mode):
    table = pd.read_csv("cells.csv")
    table.assign(a=table["a"] * 1e6).to_csv("cells.csv", index=False)
    outcome = hsicreg.untracked(*mode, *cells, "method=pca", "output=out")
    found = [hsicreg.json(path)["warnings"] for path in Path("out").rglob("run.json")]
    assert len(found) == max(len(mode), 1)
    for (warning,) in found:
        assert "'a'" in warning
        assert outcome.err.count(warning) == 1


def test_mnist_from_a_file_keeps_the_first_rows_of_each_class(hsicreg):
    y = np.r_[np.zeros(40, int), np.ones(25, int)]
    X = np.random.default_rng(0).random((65, 4))
    np.savez("digits.npz", X=X, y=y)
    choice = ["data=mnist", "data.path=digits.npz", "method=none", "output=out"]
    hsicreg.untracked(*choice, "data.per_class=20")
    np.testing.assert_array_equal(
        hsicreg.coordinates("out/embedding.csv"), X[np.r_[:20, 40:60], :2]
    )
    assert "1 to 25" in hsicreg.untracked(*choice, "data.per_class=30", status=1).err
