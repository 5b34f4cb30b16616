"""Copy runs from their folders into MLflow. A failure here is a warning: the files are safe."""

import contextlib
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hsicreg.errors import InputError
from hsicreg.experiments import console, record
from hsicreg.experiments.record import Record
from hsicreg.experiments.tracking import store

PYFUNC_LOADER = "hsicreg.experiments.tracking.pyfunc"


@dataclass(frozen=True)
class Tracker:
    uri: str
    experiment: str
    enabled: bool = True

    @classmethod
    def of(cls, node: dict[str, Any]) -> "Tracker":
        return cls(store.store_uri(node["uri"]), node["experiment"], node["enabled"])

    @property
    def address(self) -> str:
        return store.address(self.uri)

    @property
    def is_sqlite(self) -> bool:
        return store.sqlite_path(self.uri) is not None

    def log(self, folder: Path, parent_id: str | None = None) -> str | None:
        """Return the new run's id, or None if it was not logged."""
        if not self.enabled:
            return None
        with self._failure_as_warning(), self._writing() as client:
            run = Record.read(folder)
            tags = run.tags | ({record.PARENT_TAG: parent_id} if parent_id else {})
            run_id = client.create_run(
                self._experiment_id(client),
                start_time=_milliseconds(run.started),
                tags={_valid(tag): text[:5000] for tag, text in tags.items()},
                run_name=run.name[:250],
            ).info.run_id
            _log_values(client, run_id, run)
            _log_files(client, run_id, run, folder)
            client.set_terminated(run_id, run.status, _milliseconds(run.ended))
            return run_id
        return None

    def open_sweep(self, name: str, tags: dict[str, str], earlier_id: str) -> str | None:
        """The parent run's id: `earlier_id` if this store still has that run."""
        if not self.enabled:
            return None
        with self._failure_as_warning(), self._writing() as client:
            experiment_id = self._experiment_id(client)
            if earlier_id and client.search_runs([experiment_id], f"run_id = '{earlier_id}'"):
                client.update_run(earlier_id, status="RUNNING")
                return earlier_id
            tags = {tag: text[:5000] for tag, text in tags.items()}
            return client.create_run(experiment_id, tags=tags, run_name=name[:250]).info.run_id
        return None

    def close_sweep(self, parent_id: str | None, status: str, keep: Collection[Any] | None) -> bool:
        """End the parent run and, if `keep` is given, delete its other children."""
        if parent_id is None:
            return False
        with self._failure_as_warning(), self._writing() as client:
            if keep is not None:
                of_parent = f"tags.`{record.PARENT_TAG}` = '{parent_id}'"
                experiments = [self._experiment_id(client)]
                for child in client.search_runs(experiments, of_parent, max_results=50_000):
                    if child.info.run_id not in keep:
                        client.delete_run(child.info.run_id)
            client.set_terminated(parent_id, status)
            return True
        return False

    def delete(self, run_id: str | None) -> None:
        if run_id is not None:
            with self._failure_as_warning(), self._writing() as client:
                client.delete_run(run_id)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Any]:
        client = store.open_client(self.uri, create=True)
        with store.one_writer(self.uri):
            yield client

    @contextlib.contextmanager
    def _failure_as_warning(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            problem = f"Logging to MLflow at {self.address} failed ({store.root_cause(error)})."
            console.warn(
                f"{error if isinstance(error, InputError) else problem} The results are saved on "
                "disk, but not tracked. Check tracking.uri or MLFLOW_TRACKING_URI."
            )

    def _experiment_id(self, client: Any) -> str:
        if found := client.get_experiment_by_name(self.experiment):
            return found.experiment_id
        # Artifacts would otherwise go under whichever folder is current.
        path = store.sqlite_path(self.uri)
        location = (path.absolute().parent / "mlruns").as_uri() if path else None
        try:
            return client.create_experiment(self.experiment, location)
        except Exception:
            if found := client.get_experiment_by_name(self.experiment):  # another job was first
                return found.experiment_id
            raise


def _log_values(client: Any, run_id: str, run: Record) -> None:
    from mlflow.entities import Metric, Param

    now = _milliseconds(run.ended)
    metrics = [Metric(_valid(name), value, now, 0) for name, value in run.metrics.items()]
    for name, values in run.scores.items():
        series = _valid(name + record.REPEATS_SUFFIX)
        metrics += [Metric(series, value, now, split) for split, value in enumerate(values)]
    params = [Param(_valid(key), text[:6000]) for key, text in run.params.items()]
    client.log_batch(run_id, metrics, params)


def _log_files(client: Any, run_id: str, run: Record, folder: Path) -> None:
    for name in record.FILES:
        if (folder / name).exists():
            client.log_artifact(run_id, str(folder / name))
    if not (folder / record.MODEL_FILE).exists():
        return
    versions = {
        tag.removeprefix(record.VERSION_TAG_PREFIX): version
        for tag, version in run.tags.items()
        if tag.startswith(record.VERSION_TAG_PREFIX)
    }
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / record.PYFUNC_FOLDER
        store.import_mlflow().pyfunc.save_model(
            str(model),
            loader_module=PYFUNC_LOADER,
            data_path=str(folder / record.MODEL_FILE),
            pip_requirements=[f"{name}=={v}" for name, v in versions.items() if name != "python"],
        )
        client.log_artifacts(run_id, str(model), record.PYFUNC_FOLDER)


def _valid(name: str) -> str:
    """One name that MLflow refuses would lose the whole batch."""
    return re.sub(r"[^\w.\- ]", "_", name)[:250]


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
