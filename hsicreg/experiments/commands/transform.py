"""`hsicreg transform`: map new rows with a saved model."""

import argparse
import filecmp
import re
import warnings
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

import hsicreg
from hsicreg.datasets import (
    Dataset,
    ScaleWarning,
    read_dataset,
    read_new_rows,
    write_embedding,
    write_h5ad,
)
from hsicreg.errors import InputError, listed
from hsicreg.estimators.query import annotate
from hsicreg.experiments import console, record
from hsicreg.experiments.config.hydra_errors import plain_errors
from hsicreg.experiments.config.overrides import parse_values
from hsicreg.experiments.config.settings import checked_keys
from hsicreg.experiments.folders import draft_folder, refuse_to_replace_input, require_folder
from hsicreg.experiments.record import Record
from hsicreg.experiments.runs.anndata_copy import anndata_target


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    with plain_errors():
        values = parse_values(options.overrides)
    source, stored = Path(options.file).expanduser(), Path(options.model).expanduser()
    output, one_source = values.pop("output", None), values.pop("source", None)
    copy = anndata_target(output, source)
    named = Path(output or "").suffix.lower() == ".csv"
    target = copy or (_named_file(output, source) if named else _usual_file(output, source))
    if others := [key for key in values if not key.startswith("data.") or key == "data.path"]:
        raise InputError(
            f"transform has no setting {others[0]}. It takes output, source and data.*."
        )
    keys = {key.removeprefix("data."): value for key, value in values.items()}
    checked_keys(read_dataset, keys, "data")
    model = hsicreg.load(stored / record.MODEL_FILE if stored.is_dir() else stored)
    with warnings.catch_warnings(action="ignore", category=ScaleWarning):  # settled at the fit
        dataset = _read(source, model, keys)
    for note in dataset.notes:
        console.say(note)
    batch = _batch(dataset, model, one_source)
    Y, extra_columns, moves, notes = annotate(model, dataset.X, batch, dataset.remove)
    console.say_moves(moves)
    for note in notes:
        console.say(note)
    target.parent.mkdir(parents=True, exist_ok=True)
    if copy:
        write_h5ad(source, copy, Y, obs=extra_columns)
    elif named:
        write_embedding(target, Y, dataset, extra_columns)
    else:
        with draft_folder(target.parent) as draft:
            write_embedding(draft / target.name, Y, dataset, extra_columns)
            target = _move_to_free_name(draft / target.name, target)
    with_columns = f", with {', '.join(extra_columns)}" if extra_columns else ""
    print(f"Wrote {len(Y):,} rows to {target}{with_columns}")


def _batch(dataset: Dataset, model: Any, source: Any) -> Any:
    """Each row's source, if the model can use one or the user gives one."""
    alignment = getattr(model[-1] if isinstance(model, Pipeline) else model, "alignment_", None)
    if source is not None:
        return [source] * dataset.X.shape[0]
    if dataset.batch is None and alignment and len(alignment.sources) > 1:
        raise InputError(
            f"The model was fitted on several sources ({listed(alignment.sources)}), and this "
            "file does not name its own. Add data.batch=COLUMN or, if all its rows are from one "
            "source, fitted or new, source=NAME."
        )
    return dataset.batch


def _read(source: Path, model: Any, keys: dict[str, Any]) -> Dataset:
    if isinstance(model, Pipeline):
        return read_new_rows(source, model[0], **keys)
    dataset = read_new_rows(source, model, **keys)
    # The columns are in the model's order now, and scikit-learn would warn that they lack names.
    vars(model).pop("feature_names_in_", None)
    return dataset


def _named_file(output: str, source: Path) -> Path:
    target = Path(output).expanduser()
    require_folder(target.parent)
    refuse_to_replace_input(target, [source])
    if (run := Record.find(target.parent)) and target.name in run.files:
        raise InputError(f"{target} is the result of a run, and would be replaced. Change output.")
    return target


def _usual_file(folder: str | None, source: Path) -> Path:
    if folder:
        require_folder(Path(folder).expanduser())
        return Path(folder, record.EMBEDDING_FILE).expanduser()
    name = re.sub(r"\.(gz|bz2|xz|zip|zst)$", "", source.absolute().name, flags=re.IGNORECASE)
    return Path(f"{name if source.is_dir() else Path(name).stem}_{record.EMBEDDING_FILE}")


def _move_to_free_name(draft: Path, wanted: Path) -> Path:
    """NAME.csv, or else NAME_2.csv and so on. A file with the very same content counts as free."""
    target, number = wanted, 1
    while not (target.is_file() and filecmp.cmp(draft, target, shallow=False)):
        try:
            target.touch(exist_ok=False)  # takes the name before another process can
            return draft.replace(target)
        except FileExistsError:
            number += 1
            target = wanted.with_stem(f"{wanted.stem}_{number}")
    return target


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hsicreg transform", description="Map new rows. Columns are matched by name."
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help=f"a {record.MODEL_FILE} file, or the folder of a run")
    add("file", metavar="FILE", help="the new rows, in any format that data=file reads")
    add(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="keys such as data.sheet; source: the name of all the rows' source; or output: a .csv "
        "or .h5ad file, or a folder (default: NAME_embedding.csv, or the next free name)",
    )
    return parser
