import shutil
from pathlib import Path

import pytest

from hsicreg.experiments import record
from hsicreg.experiments.tracking import open_client

ROLL = ["data=swiss_roll", "data.n_samples=40", "method=pca"]


def artifact_folders(runs):
    return {run.info.artifact_uri.rsplit("/", 2)[0] for run in runs}


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_store_follows_its_folder_and_takes_new_runs(hsicreg, monkeypatch, carry):
    project = Path.cwd()
    Path("old").mkdir()
    monkeypatch.chdir("old")
    hsicreg.with_store()(*ROLL)
    others = open_client().create_experiment("others", "file:///unmounted/mlruns")
    open_client().create_run(others)
    monkeypatch.chdir(project)
    carry("old", "new 1%")
    left = hsicreg.contents("old")
    monkeypatch.chdir("new 1%")
    hsicreg(*ROLL)
    assert artifact_folders(hsicreg.runs()) == {Path("mlruns").absolute().as_uri()}
    assert len(list(Path("mlruns").glob("*/artifacts/embedding.png"))) == 2
    assert open_client().get_experiment(others).artifact_location == "file:///unmounted/mlruns"
    assert hsicreg.contents(project / "old") == left


def test_a_store_that_moved_without_its_files_writes_nothing_where_it_was(hsicreg, monkeypatch):
    project = Path.cwd()
    Path("old").mkdir()
    monkeypatch.chdir("old")
    hsicreg.with_store()(*ROLL)
    monkeypatch.chdir(project)
    shutil.move("old/mlflow.db", ".")
    shutil.rmtree("old")
    hsicreg(*ROLL)
    assert len(list(Path("mlruns").glob("*/artifacts/embedding.png"))) == 1
    assert not Path("old").exists()


def test_a_deleted_experiment_makes_way_for_a_new_one(hsicreg):
    hsicreg.with_store()
    client = open_client()
    deleted = client.create_experiment("hsicreg")
    client.create_run(deleted, tags={record.KIND_TAG: record.RUN_KIND})
    client.delete_experiment(deleted)
    assert "not tracked" not in hsicreg(*ROLL).err
    assert [run.info.status for run in hsicreg.runs()] == ["FINISHED"]
    assert client.get_experiment(deleted).lifecycle_stage == "deleted"
