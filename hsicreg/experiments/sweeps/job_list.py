"""What each job of a sweep came to, in files that the workers and a later attempt share."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from hsicreg.experiments import record, upgrade
from hsicreg.experiments.folders import stays_inside
from hsicreg.experiments.record import Record, write_json

JOB_LISTS = ".jobs"


@dataclass
class JobEntry:
    """One distinct job. `identity` is a hash of its settings, its data and its code.

    `attempts` are the starts of the sweep that asked for the job, and `run_by` the one that ran it.
    They can overlap: a killed sweep's jobs may still be queued on a cluster.
    """

    identity: str
    attempts: list[str]
    run_by: str
    number: int
    name: str
    folder: Path
    started: float
    parent_id: str | None = None
    run_id: str | None = None
    logged_with_rows: bool = False

    def result(self) -> Record | None:
        """None if the job was cut short, a file of it is gone, or its folder was used again."""
        found = Record.find(self.folder)
        if found is None or found.started != self.started:
            return None
        ended = found.status == record.FINISHED or record.ERROR_TAG in found.tags
        paths = [self.folder / name for name in found.files]
        whole = all(path.is_file() and not path.is_symlink() for path in paths)
        return found if ended and whole else None

    def finished(self) -> bool:
        found = self.result()
        return found is not None and found.status == record.FINISHED


@dataclass(frozen=True)
class JobList:
    """Its files name folders relative to the sweep's, which may then be moved or copied."""

    sweep_folder: Path
    sweep_id: str

    @property
    def folder(self) -> Path:
        return self.sweep_folder / JOB_LISTS / self.sweep_id

    @contextlib.contextmanager
    def claim(self, identity: str) -> Iterator[JobEntry | None]:
        """Wait for any other process at the same job, then give that job's entry, if it has one."""
        with FileLock(self.folder / f"{identity}.lock"):
            path = self.folder / f"{identity}.json"
            yield self._read(path) if path.exists() else None

    def put(self, entry: JobEntry) -> None:
        where = {"folder": os.path.relpath(entry.folder, self.sweep_folder)}
        write_json(self.folder / f"{entry.identity}.json", asdict(entry) | where)

    def entries(self) -> list[JobEntry]:
        found = filter(None, map(self._read, self.folder.glob("*.json")))
        return sorted(found, key=lambda entry: entry.number)

    def _read(self, path: Path) -> JobEntry | None:
        content = upgrade.job_entry(json.loads(path.read_text(encoding="utf-8")))
        if not stays_inside(content["folder"]):
            return None
        content.update(identity=path.stem, folder=self.sweep_folder / content["folder"])
        return JobEntry(**content)
