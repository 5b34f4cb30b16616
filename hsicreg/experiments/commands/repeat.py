"""`hsicreg repeat`: run again from a run's folder or its record in MLflow."""

import argparse
import re
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from hsicreg.errors import InputError
from hsicreg.experiments import console, record, upgrade
from hsicreg.experiments.config.hydra_errors import plain_errors
from hsicreg.experiments.config.nodes import Schema
from hsicreg.experiments.config.overrides import parse_values
from hsicreg.experiments.config.settings import input_files, read_settings, without_destinations
from hsicreg.experiments.config.untrusted import require_plain_values
from hsicreg.experiments.record import Record
from hsicreg.experiments.runs.anndata_copy import names_anndata_file
from hsicreg.experiments.runs.job import Job
from hsicreg.experiments.runs.single import run_single
from hsicreg.experiments.tracking import Tracker, open_client

_CHOICES = ("data", "method", "local", "regularizers", "protocol", "experiment")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hsicreg repeat", description="Run again with the settings of a recorded run."
    )
    parser.add_argument("run", metavar="RUN", help="an MLflow run id, or a run's folder")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as output=again or data.path=FILE"
    )
    options = parser.parse_args(argv)
    with plain_errors():
        overrides = parse_values(options.overrides)
        if chosen := [key for key in overrides if key in _CHOICES]:
            raise InputError(f"A repeat keeps its {chosen[0]}. To change that, start a new run.")
        config, earlier = _fetch(options.run, overrides.get("tracking.uri"))
        OmegaConf.set_struct(config, True)
        for key, value in overrides.items():
            OmegaConf.update(config, key, value)
        settings = read_settings(config, Path.cwd())
    _require_files(settings["data"])
    output = None if names_anndata_file(settings["output"]) else settings["output"]
    folder = output or datetime.now().strftime("outputs/%Y-%m-%d/%H-%M-%S-%f")
    command = console.command_line(["repeat", *argv])
    experiment = earlier.params.get(record.EXPERIMENT)
    job = Job(settings, Path(folder).expanduser().absolute(), command, experiment)
    run_single(job, Tracker.of(settings["tracking"]), repeated=earlier)


def _require_files(data: dict[str, Any]) -> None:
    for key, path in input_files(data).items():
        if not path.exists():
            raise InputError(
                f"There is no file {path}. Add data.{key}=FILE to say where it is. "
                "(A server is told only a file's name.)"
            )


def _fetch(run: str, uri: str | None) -> tuple[DictConfig, Record]:
    if Path(run).is_dir():
        return _read(Path(run))
    if not re.fullmatch(r"[0-9a-f]{32}", run):
        raise InputError(f"{run} is neither a folder nor an MLflow run id.")
    client = open_client(uri)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            tags = client.get_run(run).data.tags
        except Exception as error:
            raise InputError(f"MLflow has no run {run}. Check the id, and tracking.uri.") from error
        if tags.get(record.KIND_TAG) == record.SWEEP_KIND:
            raise InputError(
                f"{run} is a sweep. Name one of its runs, or give its command again: "
                f"{tags[record.COMMAND_TAG]}"
            )
        for name in (record.CONFIG_FILE, record.RECORD_FILE):
            client.download_artifacts(run, name, scratch)
        return _read(Path(scratch))


def _read(folder: Path) -> tuple[DictConfig, Record]:
    if (found := Record.find(folder)) is None:
        raise InputError(f"{folder} has no {record.RECORD_FILE}. Name the folder of one run.")
    recorded: Any = OmegaConf.to_container(OmegaConf.load(folder / record.CONFIG_FILE))
    require_plain_values(recorded, f"The run's {record.CONFIG_FILE}")
    config: Any = OmegaConf.merge(Schema, without_destinations(upgrade.settings(recorded)))
    return config, found
