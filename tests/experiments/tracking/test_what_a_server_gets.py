"""MLflow's server runs in a thread here, and every byte that it receives is searched."""

import io
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hsicreg.experiments import record
from hsicreg.experiments.tracking import open_client
from hsicreg.experiments.tracking.store import is_on_this_disk

SENT = {"config.yaml", "metrics.json", "embedding.png", "run.json"}
CANARIES = ["canaryid", "canarylabel", "canarydonor", "canaryfolder", "canarycell", "0.123456789"]


@pytest.fixture
def server(hsicreg, pictures, tmp_path, monkeypatch):
    from mlflow.server import app, handlers
    from werkzeug.serving import WSGIRequestHandler, make_server

    hsicreg.with_store()
    store = open_client(
        str(Path("mlflow.db").rename(tmp_path / "server.db"))
    )._tracking_client.store
    monkeypatch.setattr(store, "artifact_root_uri", "mlflow-artifacts:/")
    monkeypatch.setattr(handlers, "_tracking_store", store)
    monkeypatch.setattr(handlers, "_artifact_repo", None)
    monkeypatch.setenv("_MLFLOW_SERVER_SERVE_ARTIFACTS", "true")
    monkeypatch.setenv("_MLFLOW_SERVER_ARTIFACT_DESTINATION", str(tmp_path / "artifacts"))
    received = []

    def recording(environ, respond):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        headers = [text for key, text in environ.items() if key.startswith(("HTTP_", "RAW_URI"))]
        received.append(unquote(" ".join(headers)) + body.decode(errors="replace"))
        return app(environ | {"wsgi.input": io.BytesIO(body)}, respond)

    monkeypatch.setattr(WSGIRequestHandler, "log", lambda *_: None)
    with make_server("127.0.0.1", 0, recording) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{listener.port}")
        yield SimpleNamespace(
            found=lambda texts: [text for text in texts if text in "".join(received)],
            files=tmp_path / "artifacts",
        )
        listener.shutdown()


@pytest.fixture
def private(cells):
    """Canaries in every kind of cell, in a folder whose name is one too."""
    folder = Path("canaryfolder, l'été").absolute()
    folder.mkdir()
    table = pd.read_csv("cells.csv")
    table["cell"], table["type"] = (
        "canaryid" + table.index.astype(str),
        "canarylabel" + table["type"],
    )
    table["donor"] = ["canarydonor1", "canarydonor2"] * 45
    table.loc[0, "a"] = 0.123456789
    table.to_csv(folder / "good.csv", index=False)
    table.astype({"b": str}).assign(b=["canarycell", *table["b"][1:]]).to_csv(
        folder / "bad.csv", index=False
    )
    keys = ["data.label=type", "data.id=cell", "data.batch=donor", "local=le"]
    return folder, [*keys, f"output={folder}/out", f"cache.folder={folder}/cache"]


def artifacts(run):
    return {found.path for found in open_client().list_artifacts(run.info.run_id)}


def test_a_run_sends_rows_only_when_asked_and_repeats_from_the_server(hsicreg, server, private):
    folder, keys = private
    path = f"data.path={folder}/good.csv"
    assert "but no rows" in hsicreg(path, *keys).out
    assert server.found([*CANARIES, str(folder.parents[1])]) == []
    (run,) = hsicreg.runs()
    assert artifacts(run) == SENT
    assert (run.data.tags[record.ROWS_TAG], run.data.params["data.path"]) == ("false", "good.csv")
    assert run.data.metrics.items() >= hsicreg.json(folder / "out/metrics.json").items()
    sent = hsicreg.json(next(server.files.rglob("run.json")))
    kept = hsicreg.json(folder / "out/run.json")["diagnostics"]
    quoting = {"source_moves", "doubtful_sources", "unmixed_clusters"}
    assert sent["diagnostics"] == {key: kept[key] for key in kept.keys() - quoting} != {}

    assert "Add data.path=FILE" in hsicreg("repeat", run.info.run_id, status=1).err
    outcome = hsicreg("repeat", run.info.run_id, path, "output=again", "tracking.rows=true")
    assert "gets everything" in outcome.out
    assert "differs" not in outcome.err
    assert hsicreg.rows("again/embedding.csv") == hsicreg.rows(folder / "out/embedding.csv")
    assert server.found(CANARIES[:4]) == CANARIES[:4]
    assert artifacts(hsicreg.runs()[0]) >= SENT | {"model", "embedding.csv", "embedding.html"}
    assert hsicreg.runs()[0].data.tags[record.ROWS_TAG] == "true"


def test_a_sweep_with_a_failure_sends_no_rows_and_gives_a_report(hsicreg, server, private):
    folder, keys = private
    paths = f'data.path="{folder}/good.csv","{folder}/bad.csv"'
    outcome = hsicreg("-m", paths, *keys, "data.features=[a,b]", "tracking.report=true", status=1)
    assert "canarycell" in outcome.err
    assert outcome.out.count("but no rows") == 1
    assert server.found([*CANARIES, str(folder.parents[1])]) == []
    (parent,) = hsicreg.runs(record.SWEEP_KIND)
    assert artifacts(parent) == {"jobs.csv", "report"}
    assert parent.data.tags[record.ROWS_TAG] == "false"
    hsicreg("report")
    assert 'alt="Embedding: ' in Path("report/report.html").read_text(encoding="utf-8")

    hsicreg("-m", paths, *keys, "data.features=[a,b]", "tracking.rows=true", status=1)
    assert [run.data.tags[record.ROWS_TAG] for run in hsicreg.runs()] == ["true"] * 2
    assert server.found(CANARIES[:5]) == CANARIES[:5]


def test_nor_do_images_or_a_label_files_path_reach_remote_artifacts(hsicreg, server, monkeypatch):
    def red_pixels(path):
        pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
        return np.sum(pixels[..., 0] - pixels[..., 1] > 100)

    address = open_client().tracking_uri
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    hsicreg.with_store()
    open_client().create_experiment("hsicreg", f"{address}/api/2.0/mlflow-artifacts/artifacts")
    images = np.random.default_rng(0).integers(50, size=(30, 8, 8, 3)) + np.array([200, 0, 0])
    np.save("images.npy", images.astype("u1"))
    assert "but no rows" in hsicreg("data.path=images.npy", "method=pca", "output=out").out
    assert red_pixels("out/embedding.png") > 1000
    assert red_pixels(next(server.files.rglob("embedding.png"))) == 0

    for name, classes in [("a", 2), ("b", 3)]:
        np.save(f"{name}.npy", np.arange(30) % classes)
    labels = f'data.label_path="{Path.cwd()}/a.npy","{Path.cwd()}/b.npy"'
    hsicreg("-m", "data.path=images.npy", labels, "method=pca")
    assert server.found([str(Path.cwd().parent)]) == []
    assert hsicreg.runs()[0].info.run_name == "…/b.npy (label_path)"


def test_only_a_file_of_this_machine_is_on_this_disk():
    here = ["sqlite:///a.db", "file:///a/mlruns", "file:/a", "/a/mlruns/1"]
    away = ["http://localhost:5000", "postgresql:///a", "databricks", "s3://a", "file://host/a"]
    assert list(filter(is_on_this_disk, [*here, *away, "//host/a", "mlflow-artifacts:/1"])) == here
