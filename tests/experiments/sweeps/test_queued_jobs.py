"""Jobs that outlive their sweep. Two shell scripts stand in for Slurm."""

import os
import pickle
import shutil
from functools import partial
from pathlib import Path

import pytest
from hydra.core.global_hydra import GlobalHydra

from hsicreg.experiments.evaluation import evaluate

SWEEP = ["-m", "data=swiss_roll", "data.n_samples=40", "method=pca", "output=out"]


def start(path):
    try:
        pickle.loads(path.read_bytes()).result()
    finally:
        GlobalHydra.instance().clear()  # a job takes the process for its own


@pytest.fixture
def queue(hsicreg, monkeypatch):
    """Submits a sweep, interrupts it while its jobs wait, and gives them as functions."""
    Path("bin").mkdir()
    scripts = {"sbatch": "echo Submitted batch job 77", "srun": "", "scancel": "echo $@ >cancelled"}
    for name, text in scripts.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{text}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_JOB_ID", "77")
    monkeypatch.setenv("SUBMITIT_EXECUTOR", "slurm")

    def submit(killed):
        def interrupt(_):
            shutil.copytree("out", "as_a_kill_leaves_it")
            raise KeyboardInterrupt

        monkeypatch.setattr("submitit.Job.results", interrupt)
        hsicreg.untracked(*SWEEP, "seed=5,6", "hydra/launcher=slurm", status=130)
        if killed:
            shutil.rmtree("out")
            Path("as_a_kill_leaves_it").rename("out")
        paths = sorted(Path("out/.submitit").glob("*/*_submitted.pkl"))
        assert len(paths) == 2
        return [partial(start, path) for path in paths]

    return submit


def test_ctrl_c_cancels_the_jobs_and_any_that_still_start_write_nothing(hsicreg, queue):
    hsicreg.untracked(*SWEEP, "seed=1")
    first = hsicreg.contents("out")
    jobs = queue(killed=False)
    assert Path("cancelled").read_text() == "77\n"
    for job in jobs:
        job()
    assert hsicreg.contents("out") == first


def test_a_killed_sweeps_jobs_never_write_into_the_next_one(hsicreg, queue, monkeypatch):
    running, waiting = queue(killed=True)
    third = {}

    def another_sweep_starts_meanwhile(*arguments):
        monkeypatch.setattr("hsicreg.experiments.runs.job.evaluate", evaluate)
        GlobalHydra.instance().clear()
        hsicreg.untracked(*SWEEP, "seed=1")
        third.update(hsicreg.contents("out"))
        return evaluate(*arguments)

    monkeypatch.setattr("hsicreg.experiments.runs.job.evaluate", another_sweep_starts_meanwhile)
    running()
    waiting()
    assert hsicreg.contents("out") == third
    assert hsicreg.json("out/0/run.json")["params"]["seed"] == "1"


def test_a_killed_sweeps_jobs_finish_for_it_and_leave_the_first_sweep_whole(hsicreg, queue):
    hsicreg.untracked(*SWEEP, "seed=1,2,3")
    first = hsicreg.contents("out")
    jobs = queue(killed=True)
    assert hsicreg.contents("out") == first
    for job in jobs:
        job()
    assert hsicreg.contents("out/.earlier/1") == first
    assert [hsicreg.json(f"out/{job}/run.json")["params"]["seed"] for job in "01"] == ["5", "6"]
