"""Read sweeps and their runs from MLflow."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hsicreg.errors import InputError
from hsicreg.experiments import record
from hsicreg.experiments.tracking import open_client


@dataclass(frozen=True)
class Sweep:
    id: str
    experiment_id: str
    name: str
    command: str
    status: str
    started: float


@dataclass
class Run:
    """`scores` holds each metric's values: one a split for label scores, otherwise one."""

    params: dict[str, str]
    scores: dict[str, list[float]]
    id: str = ""
    name: str = ""
    status: str = record.FINISHED
    tags: dict[str, str] = field(default_factory=dict)


class Store:
    def __init__(self, uri: str | None = None) -> None:
        self.client = open_client(uri)

    def sweeps(self) -> list[Sweep]:
        """All sweeps, the newest first."""
        experiments = [found.experiment_id for found in _pages(self.client.search_experiments)]
        return [
            Sweep(
                run.info.run_id,
                run.info.experiment_id,
                run.info.run_name,
                run.data.tags.get(record.COMMAND_TAG, ""),
                run.info.status,
                run.info.start_time / 1000,
            )
            for run in self._tagged(experiments, record.KIND_TAG, record.SWEEP_KIND)
        ]

    def find(self, prefixes: list[str]) -> list[Sweep]:
        """The sweeps whose ids start so, or the newest."""
        sweeps = self.sweeps()
        if not sweeps:
            raise InputError(
                "There is no sweep in this store. Run one first, such as: "
                "hsicreg -m local=lle,ltsa 'regularizers=[],[hsic]'"
            )
        found = []
        for prefix in prefixes:
            matches = [sweep for sweep in sweeps if sweep.id.startswith(prefix.lower())]
            if len(matches) != 1:
                raise InputError(
                    f"{len(matches)} sweeps have an id that starts with {prefix!r}. "
                    "See the ids with: hsicreg report --list"
                )
            found += matches
        return list(dict.fromkeys(found)) or sweeps[:1]

    def runs(self, sweep: Sweep) -> list[Run]:
        """A sweep's runs, in the order in which they started."""
        children = list(self._tagged([sweep.experiment_id], record.PARENT_TAG, sweep.id))
        return [self._read(child) for child in reversed(children)]

    def artifact(self, run: Run, name: str) -> bytes | None:
        """None if the file is gone, as when a store has moved without its artifacts."""
        from mlflow.exceptions import MlflowException

        with tempfile.TemporaryDirectory() as scratch:
            try:
                return Path(self.client.download_artifacts(run.id, name, scratch)).read_bytes()
            except (MlflowException, OSError):
                return None

    def _tagged(self, experiments: list[str], tag: str, value: str) -> Iterator[Any]:
        return _pages(self.client.search_runs, experiments, f"tags.`{tag}` = '{value}'")

    def _read(self, run: Any) -> Run:
        metrics, scores = run.data.metrics, {}
        for name, value in metrics.items():
            if name + record.REPEATS_SUFFIX in metrics:
                steps = self.client.get_metric_history(
                    run.info.run_id, name + record.REPEATS_SUFFIX
                )
                scores[name] = [step.value for step in sorted(steps, key=lambda step: step.step)]
            elif not name.endswith((record.REPEATS_SUFFIX, "_std")):
                scores[name] = [value]
        info = run.info
        return Run(run.data.params, scores, info.run_id, info.run_name, info.status, run.data.tags)


def _pages(search: Any, *arguments: Any) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page
