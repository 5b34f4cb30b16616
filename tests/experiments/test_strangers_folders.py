"""A project folder from someone else. Each trap, if it sprang, would only make the file `ran`."""

import hashlib
import json
import os
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from hsicreg.cache import DiskCache
from hsicreg.experiments.tracking import Tracker

ROLL = ["data=swiss_roll", "data.n_samples=40", "method=pca"]
GLOBAL = "# @package _global_\n"
TOUCH = "{_target_: os.mkdir, path: ran}"


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.fixture(autouse=True)
def nothing_ran(hsicreg):
    yield
    assert not list(Path().rglob("ran"))


def put(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_a_cache_loads_only_what_this_user_wrote_under_that_key(monkeypatch):
    cache = DiskCache("cache")
    with monkeypatch.context() as stranger:
        stranger.setenv("XDG_CACHE_HOME", str(Path("stranger").absolute()))
        cache.fetch(lambda: "key", Trap)
    assert Path("stranger/hsicreg/secret").stat().st_mode & 0o077 == 0
    (entry,) = Path("cache").iterdir()
    assert cache.fetch(lambda: "key", lambda: "mine") == "mine"
    assert cache.fetch(lambda: "key", lambda: "again") == "mine"

    cache.fetch(lambda: "other", lambda: "other")
    (other,) = set(Path("cache").iterdir()) - {entry}
    trap = pickle.dumps(Trap())
    for planted in (hashlib.sha256(trap).digest() + trap, other.read_bytes(), b""):
        entry.write_bytes(planted)
        assert cache.fetch(lambda: "key", lambda: "anew") == "anew"


@pytest.mark.parametrize(
    "files",
    [
        GLOBAL + f"hydra: {{callbacks: {{x: {TOUCH}}}}}",
        GLOBAL + "hydra: {job_logging: {root: {}, filters: {x: {'()': os.mkdir, path: ran}}}}",
        GLOBAL + "hydra: {launcher: {setup: [mkdir ran]}}",
        GLOBAL + 'hydra: {launcher: {comment: "a\\nmkdir ran"}}',
        GLOBAL + "hydra: {job: {env_set: {MLFLOW_TRACKING_URI: x}}}",
        GLOBAL + "hydra: {searchpath: ['pkg://ran']}",
        GLOBAL + "hydra: {sweep: {subdir: ../ran}}",
        GLOBAL + "hydra: {sweeper: {custom_search_space: os.mkdir}}",
        GLOBAL + "hydra: {sweeper: {params: {+hydra.job.env_set.A: b}}}",
        GLOBAL + "hydra: {sweeper: {params: {seed: '${a}{oc.env:HOME}'}}}",
        GLOBAL + "hydra: ${objective}",
        GLOBAL + "objective: ${oc.env:HOME}",
        GLOBAL + "objective: ${${method}:HOME}",
        GLOBAL + "tracking: {uri: 'sqlite:///a.db?plugin=ran'}",
        GLOBAL + "tracking: {rows: true}",
        "# @package tracking\nrows: true",
        {"experiment/x": "defaults: [y@_global_.tracking]", "experiment/y": "rows: true"},
        {"experiment/x": GLOBAL + "defaults: [y]", "experiment/y": "tracking: {rows: true}"},
        {"experiment/x": GLOBAL + "defaults: [/tracking: y]", "tracking/y": "rows: true"},
        {"experiment/x": "defaults: [y@regularizers._global_Xtracking]", "experiment/y": "rows: 1"},
        {"experiment/x": "", "hydra/launcher/basic": TOUCH},
        {"experiment/x": "", "hydra/launcher/basic": "defaults: [/y]", "y": "setup: [mkdir ran]"},
    ],
)
def test_a_config_file_cannot_act(hsicreg, files):
    files = {"experiment/x": files} if isinstance(files, str) else files
    put({f"theirs/{name}.yaml": text for name, text in files.items()})
    outcome = hsicreg.untracked("-cd", "theirs", "experiment=x", "-m", *ROLL, status=1)
    assert "A config file cannot run code" in outcome.err


def test_nor_can_one_that_only_a_later_job_reads(hsicreg):
    put({"theirs/data/x.yaml": GLOBAL + "hydra: {job: {env_set: {A: b}}}"})
    outcome = hsicreg.untracked("-cd", "theirs", "-m", "data=swiss_roll,x", status=1)
    assert "A config file cannot run code" in outcome.err


def test_a_config_file_may_hold_settings_a_sweep_and_a_clusters_sizes(hsicreg):
    experiment = """
defaults: [override /data: swiss_hole, override /hydra/launcher: ours]
output: runs/${now:%Y}/${seed}
embedding: {n_neighbors: 31}
tracking: {experiment: widths, uri: widths.db}
hydra: {mode: MULTIRUN, sweeper: {params: {++regularizers.hsic.width: '0.1,1'}}}
"""
    launcher = "defaults: [submitit_slurm]\npartition: cpu,gpu\nmem_gb: 3"
    put({"mine/experiment/x.yaml": GLOBAL + experiment, "mine/hydra/launcher/ours.yaml": launcher})
    shown = yaml.safe_load(hsicreg("--config-dir", "mine", "experiment=x", "-c", "all").out)
    assert (shown["embedding"]["n_neighbors"], shown["hydra"]["launcher"]["mem_gb"]) == (31, 3)


def test_an_output_cannot_add_a_line_to_a_jobs_script(hsicreg):
    put({"theirs/experiment/x.yaml": GLOBAL + 'output: "a\\nmkdir ran\\n"'})
    sweep = ["-cd", "theirs", "-m", "experiment=x", "hydra/launcher=submitit_local"]
    assert "line break" in hsicreg.untracked(*sweep, status=1).err


def test_a_sweep_does_not_resume_under_a_run_whose_files_go_elsewhere(hsicreg):
    tracker = Tracker.of({"uri": None, "experiment": "hsicreg", "enabled": True, "rows": False})
    hsicreg.with_store()
    parent = tracker.open_sweep("sweep", {}, "")
    assert tracker.open_sweep("sweep", {}, parent) == parent
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("UPDATE runs SET artifact_uri = 'elsewhere://artifacts'")
    assert tracker.open_sweep("sweep", {}, parent) not in (parent, None)


def test_a_record_chooses_no_destination_and_reads_no_environment(hsicreg):
    hsicreg.untracked(*ROLL, "output=theirs")
    recorded = yaml.safe_load(Path("theirs/config.yaml").read_text())
    recorded["tracking"] |= {"uri": "ran/store.db", "enabled": True, "rows": True}
    recorded["cache"]["folder"] = recorded["output"] = "ran"
    Path("theirs/config.yaml").write_text(yaml.dump(recorded))
    hsicreg.with_store()("repeat", "theirs")
    assert len(hsicreg.runs()) == 1
    Path("theirs/config.yaml").write_text(yaml.dump(recorded | {"objective": "${oc.env:HOME}"}))
    assert "only plain values" in hsicreg("repeat", "theirs", status=1).err


def test_no_path_in_a_sweeps_files_leads_out_of_its_folder(hsicreg):
    def edit(path, **changes):
        path.write_text(json.dumps(hsicreg.json(path) | changes))

    sweep = ["-m", *ROLL, "embedding.n_components=1,2,0", "output=out"]
    hsicreg.untracked(*sweep, status=1)
    shutil.copytree("out/1", "mine")
    mine = hsicreg.contents("mine")
    own = hsicreg.json("out/0/run.json")["files"]
    edit(Path("out/0/run.json"), files=[*own, "../../mine/embedding.html"])
    (entry,) = (p for p in Path("out/.jobs").glob("*/*.json") if hsicreg.json(p)["number"] == 1)
    edit(entry, folder="../mine")
    Path("out/.jobs/link").symlink_to(Path("mine").absolute())
    (resume_file,) = Path(".hsicreg/sweeps").glob("*.json")
    (entry.parent / "multirun.yaml").symlink_to(Path("mine/config.yaml").absolute())
    edit(resume_file, folder="mine")
    hsicreg.untracked(*sweep, status=1)
    edit(resume_file, id="../../ran")
    hsicreg.untracked(*sweep, status=1)
    assert hsicreg.contents("mine") == mine
    assert not Path("mine/.jobs").exists()
