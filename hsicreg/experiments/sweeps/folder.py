"""A sweep's folder. It has one owner at a time, and keeps the results of earlier ones."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from hsicreg.errors import InputError
from hsicreg.experiments import console
from hsicreg.experiments.folders import (
    EARLIER,
    files_inside,
    free_subfolder,
    move_all,
    refuse_to_replace,
    remove_empty_folders,
)
from hsicreg.experiments.record import Record, write_json
from hsicreg.experiments.sweeps.ledger import LEDGERS, Ledger

SEARCH_RESULT_FILE = "optimization_results.yaml"
_HYDRAS_FILES = ("multirun.yaml", SEARCH_RESULT_FILE)


class SweepEnded(Exception):
    """A job has outlived its sweep, as one in a cluster's queue can."""


@dataclass(frozen=True)
class SweepFolder:
    """`inputs` are the sweep's data files, which stay where they are."""

    ledger: Ledger
    inputs: list[Path]

    @property
    def path(self) -> Path:
        return self.ledger.sweep_folder

    @contextlib.contextmanager
    def owned(self) -> Iterator[None]:
        """Only after a kill does the sweep stay the owner, so that its queued jobs can finish."""
        if not (self.path / LEDGERS).is_dir():
            refuse_to_replace(self.path, _HYDRAS_FILES)
        (self.path / LEDGERS).mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.path / LEDGERS / "sweep.lock", timeout=0))
            except Timeout:
                raise InputError(
                    f"Another sweep is writing to {self.path}. Change output."
                ) from None
            self.ledger.folder.mkdir(exist_ok=True)
            stack.callback(self.release)
            with self.lock():
                write_json(self._owner, self.ledger.sweep_id)
            yield

    def release(self) -> None:
        with self.lock():
            self._owner.unlink(missing_ok=True)

    def require_owner(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if json.loads(self._owner.read_bytes()) == self.ledger.sweep_id:
                return
        raise SweepEnded

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """A job's turn to move its files in. The first one sets any earlier sweep aside."""
        with self.lock():
            self.require_owner()
            for path in (self.path / LEDGERS).glob("*/"):
                if path.name != self.ledger.sweep_id:
                    self._set_aside(Ledger(self.path, path.name))
            yield

    def publish_hydras_files(self) -> None:
        """Hydra works in the ledger's folder, where it can harm no other sweep."""
        for name in files_inside(self.ledger.folder, _HYDRAS_FILES):
            shutil.move(self.ledger.folder / name, self.path / name)

    def lock(self) -> FileLock:
        return FileLock(self.path / LEDGERS / "owner.lock")

    @property
    def _owner(self) -> Path:
        return self.path / LEDGERS / "owner.json"

    def _set_aside(self, ledger: Ledger) -> None:
        results = [
            entry.folder / name
            for entry in ledger.entries()
            if (run := Record.find(entry.folder)) and run.started == entry.started
            for name in run.files
        ]
        if not results:
            return
        # The ledger goes last, so that the next job can complete this after a kill.
        paths = [*results, *(self.path / n for n in _HYDRAS_FILES), *ledger.folder.glob("*.json")]
        needed = {path.resolve() for path in self.inputs}
        names = [str(p.relative_to(self.path)) for p in paths if p.resolve() not in needed]
        aside, names = free_subfolder(self.path / EARLIER), files_inside(self.path, names)
        move_all([(self.path / name, aside / name) for name in names])
        remove_empty_folders(self.path, results)
        console.say(f"This folder's earlier sweep is now in {console.short_path(aside)}.")
