from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor
from omegaconf import OmegaConf

from hsicreg.experiments import record
from hsicreg.experiments.config.compose import compose
from hsicreg.experiments.config.nodes import register_nodes
from hsicreg.experiments.config.search import maximised
from hsicreg.experiments.objective import objective_names

ROLL = ["data=swiss_roll", "data.n_samples=120"]


@pytest.fixture
def fresh_workers():
    """joblib keeps its workers between calls, each in the folder where it started."""
    get_reusable_executor().shutdown()
    yield
    get_reusable_executor().shutdown()


def test_joblib_with_two_workers_that_import_nothing_from_the_folder(hsicreg, fresh_workers):
    Path("joblib.py").write_text("raise SystemExit")
    hsicreg.with_store()
    axes = ["local=le", "embedding.n_neighbors=10,500"]
    hsicreg("-m", *ROLL, *axes, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", status=1)
    (parent,), children = hsicreg.runs(record.SWEEP_KIND), hsicreg.runs()
    assert {run.info.run_name: run.info.status for run in children} == {
        "10 (n_neighbors)": "FINISHED",
        "500 (n_neighbors)": "FAILED",
    }
    assert {run.data.tags[record.PARENT_TAG] for run in children} == {parent.info.run_id}


def test_optuna_maximises_the_chosen_metric(hsicreg):
    search = ["regularizers.hsic.weight=tag(log,interval(0.01,100))", "objective=continuity"]
    hsicreg.with_store()(
        "-m", *ROLL, *search, "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "output=out"
    )
    tried = {run.data.metrics["continuity"]: run.data.params for run in hsicreg.runs()}
    best = OmegaConf.load("out/optimization_results.yaml")
    assert len(tried) == 3
    assert best.best_value == max(tried)
    weight = float(tried[max(tried)]["regularizers.hsic.weight"])
    assert best.best_params["regularizers.hsic.weight"] == pytest.approx(weight)
    (parent,) = hsicreg.runs(record.SWEEP_KIND)
    assert parent.data.tags[record.SEARCH_TAG] == "optuna"
    assert parent.data.metrics["continuity"] == max(tried)


def test_each_of_optunas_objectives_has_its_own_direction(hsicreg):
    search = ["-m", *ROLL, "method=pca", "embedding.n_components=1,3", "hydra/sweeper=optuna"]
    search += ["hydra/sweeper/sampler=grid", "objective=[continuity,trustworthiness]", "output=out"]
    hsicreg.untracked(*search)
    (best,) = OmegaConf.load("out/optimization_results.yaml").solutions
    assert best.params["embedding.n_components"] == 3


@pytest.mark.parametrize(
    ("overrides", "maximise"),
    [
        ([], [True]),
        (["objective=[continuity,seconds]"], [True, False]),
        (["objective=continuity", "hydra.sweeper.direction=minimize"], [False]),
        (
            ["objective=[seconds,continuity]", "hydra.sweeper.direction=[maximize,minimize]"],
            [True, False],
        ),
    ],
)
def test_directions_follow_the_metrics_unless_given(overrides, maximise):
    register_nodes()
    config = compose(["hydra/sweeper=optuna", *overrides], True, None).config
    assert maximised(config, objective_names(config.objective)) == maximise


def test_the_slurm_preset_composes(hsicreg):
    shown = OmegaConf.create(hsicreg("hydra/launcher=slurm", "--cfg", "hydra").out)
    assert shown.hydra.launcher._target_.endswith("SlurmLauncher")
    assert shown.hydra.launcher.cpus_per_task == 4
