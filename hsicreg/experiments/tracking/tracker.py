"""Copy runs from their folders into MLflow. A failure here is a warning: the files are safe."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hsicreg.errors import InputError
from hsicreg.experiments import console, record
from hsicreg.experiments.privacy import without_passwords
from hsicreg.experiments.record import Record
from hsicreg.experiments.tracking import contents, store, without_rows
from hsicreg.experiments.tracking.relocation import ARTIFACT_FOLDER

# Launchers pickle a tracker into files, so its password travels in the environment.
SECRET_URI_VARIABLE = "HSICREG_SECRET_TRACKING_URI"
# Without this, MLflow's pages open an experiment as one about language models.
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_WITH_ROWS = (
    "gets everything, with the data's rows: the model, ids, labels, the page and paths "
    "(tracking.rows=true)."
)
_WITHOUT_ROWS = (
    "gets settings, scores, diagnostics and the picture, but no rows. "
    "tracking.rows=true adds the model, ids, labels, the page and paths."
)


@dataclasses.dataclass(frozen=True)
class Tracker:
    uri: str
    experiment: str
    enabled: bool = True
    rows: bool = False

    @classmethod
    def of(cls, node: dict[str, Any]) -> "Tracker":
        return cls(store.store_uri(node["uri"]), node["experiment"], node["enabled"], node["rows"])

    @property
    def address(self) -> str:
        return store.address(self.uri)

    @property
    def is_sqlite(self) -> bool:
        return store.sqlite_path(self.uri) is not None

    def without_password(self) -> "Tracker":
        """A copy for jobs. It works where SECRET_URI_VARIABLE holds this tracker's `uri`."""
        return dataclasses.replace(self, uri=without_passwords(self.uri))

    def log(self, folder: Path, parent_id: str | None = None) -> str | None:
        """Return the new run's id, or None if it was not logged."""
        if not self.enabled:
            return None
        with (
            self._failure_as_warning(),
            self._writing() as client,
            tempfile.TemporaryDirectory() as scratch,
        ):
            experiment_id = self._experiment_id(client)
            if not (rows := self._takes_rows(client)):
                without_rows.copy_run(folder, Path(scratch))
                folder = Path(scratch)
            run = Record.read(folder)
            tags = (
                run.tags | _rows_tag(rows) | ({record.PARENT_TAG: parent_id} if parent_id else {})
            )
            run_id = client.create_run(
                experiment_id,
                start_time=contents.milliseconds(run.started),
                tags=contents.valid_tags(tags),
                run_name=contents.valid_title(run.short_name or run.name),
            ).info.run_id
            contents.log_job(client, run_id, run, folder)
            client.set_terminated(run_id, run.status, contents.milliseconds(run.ended))
            if parent_id is None:
                self._say_what_is_sent(client)
            return run_id
        return None

    def open_sweep(self, name: str, tags: dict[str, str], earlier_id: str) -> str | None:
        """The parent run's id: `earlier_id` if this store still has that run."""
        if not self.enabled:
            return None
        with self._failure_as_warning(), self._writing() as client:
            experiment_id = self._experiment_id(client)
            self._say_what_is_sent(client)
            rows = self._takes_rows(client)
            tags = (tags if rows else without_rows.tags(tags)) | _rows_tag(rows)
            if earlier_id and _is_run_of(client, experiment_id, earlier_id):
                client.update_run(earlier_id, status="RUNNING")
                if rows:
                    _set_tags(client, earlier_id, _rows_tag(rows))
                return earlier_id
            tags, name = contents.valid_tags(tags), contents.valid_title(name)
            return client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
        return None

    def close_sweep(
        self, parent_id: str, status: str, error: str, keep: Collection[Any] | None
    ) -> bool:
        """End the parent run and, if `keep` is given, delete its other children."""
        with self._failure_as_warning(), self._writing() as client:
            if keep is not None:
                children = store.tagged(
                    client, [self._experiment_id(client)], record.PARENT_TAG, parent_id
                )
                for run_id in {child.info.run_id for child in children}.difference(keep):
                    client.delete_run(run_id)
            if error:
                _set_tags(
                    client,
                    parent_id,
                    {record.ERROR_TAG: error if self._takes_rows(client) else without_rows.ERROR},
                )
            elif record.ERROR_TAG in client.get_run(parent_id).data.tags:
                client.delete_tag(parent_id, record.ERROR_TAG)
            client.set_terminated(parent_id, status)
            return True
        return False

    def log_overview(self, parent_id: str, runs: dict[str, Record], best_id: str | None) -> None:
        with self._failure_as_warning(), self._writing() as client:
            if not self._takes_rows(client):
                runs = {run_id: without_rows.run(run) for run_id, run in runs.items()}
            best = runs[best_id] if best_id else None
            contents.log_overview(client, parent_id, list(runs.values()), best)
            if best_id and best:
                tags = {record.BEST_RUN_TAG: best_id, record.BEST_JOB_TAG: best.name}
                _set_tags(client, parent_id, tags)

    def log_folder(self, run_id: str, folder: Path) -> None:
        with self._failure_as_warning(), self._writing() as client:
            client.log_artifacts(run_id, str(folder), folder.name)

    def delete(self, run_id: str | None) -> None:
        if run_id is not None:
            with self._failure_as_warning(), self._writing() as client:
                client.delete_run(run_id)

    def _takes_rows(self, client: Any) -> bool:
        return self.rows or self._is_on_this_disk(client)

    def _is_on_this_disk(self, client: Any) -> bool:
        return store.is_on_this_disk(self.uri) and store.is_on_this_disk(
            client.get_experiment_by_name(self.experiment).artifact_location
        )

    def _say_what_is_sent(self, client: Any) -> None:
        if not self._is_on_this_disk(client):
            print(
                f"MLflow at {self.address} {_WITH_ROWS if self.rows else _WITHOUT_ROWS}", flush=True
            )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Any]:
        secret = os.environ.get(SECRET_URI_VARIABLE, "")
        uri = secret if without_passwords(secret) == self.uri else self.uri
        client = store.open_client(uri, create=True)
        with store.one_writer(uri):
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
            if found.lifecycle_stage == "active":
                return found.experiment_id
            _free_name_of_deleted(client, found)
        # Artifacts would otherwise go under whichever folder is current.
        path = store.sqlite_path(self.uri)
        location = (path.absolute().parent / ARTIFACT_FOLDER).as_uri() if path else None
        try:
            return client.create_experiment(self.experiment, location, _EXPERIMENT_TAGS)
        except Exception:
            if found := client.get_experiment_by_name(self.experiment):  # another job was first
                return found.experiment_id
            raise


def _free_name_of_deleted(client: Any, experiment: Any) -> None:
    """A deleted experiment keeps its name but takes no runs, and only a live one can be renamed."""
    name = f"{experiment.name} (deleted, {experiment.experiment_id})"
    client.restore_experiment(experiment.experiment_id)
    client.rename_experiment(experiment.experiment_id, name)
    client.delete_experiment(experiment.experiment_id)
    console.say(f"The deleted experiment {experiment.name!r} is now {name!r}; a new one starts.")


def _is_run_of(client: Any, experiment_id: str, run_id: str) -> bool:
    """Its artifacts must lie where the experiment's do, because that decides what is sent."""
    location = client.get_experiment(experiment_id).artifact_location.rstrip("/")
    runs = client.search_runs([experiment_id], f"run_id = '{run_id}'")
    return any(run.info.artifact_uri.startswith(f"{location}/") for run in runs)


def _rows_tag(sent: bool) -> dict[str, str]:
    return {record.ROWS_TAG: str(sent).lower()}


def _set_tags(client: Any, run_id: str, tags: dict[str, str]) -> None:
    for tag, text in contents.valid_tags(tags).items():
        client.set_tag(run_id, tag, text)
