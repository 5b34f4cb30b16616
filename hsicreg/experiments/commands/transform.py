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
from hsicreg.errors import InputError
from hsicreg.experiments import console, record
from hsicreg.experiments.config.hydra_errors import plain_errors
from hsicreg.experiments.config.overrides import parse_values
from hsicreg.experiments.config.settings import checked_keys
from hsicreg.experiments.folders import draft_folder, refuse_to_replace_input, require_folder
from hsicreg.experiments.record import Record
from hsicreg.experiments.runs.anndata_copy import anndata_target
from hsicreg.hooks.arguments import named_parameters


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    with plain_errors():
        values = parse_values(options.overrides)
    source, stored = Path(options.file).expanduser(), Path(options.model).expanduser()
    output = values.pop("output", None)
    copy = anndata_target(output, source)
    named = Path(output or "").suffix.lower() == ".csv"
    target = copy or (_named_file(output, source) if named else _usual_file(output, source))
    if others := [key for key in values if not key.startswith("data.") or key == "data.path"]:
        raise InputError(f"transform has no setting {others[0]}. It takes output and data.* keys.")
    keys = {key.removeprefix("data."): value for key, value in values.items()}
    checked_keys(read_dataset, keys, "data")
    model = hsicreg.load(stored / record.MODEL_FILE if stored.is_dir() else stored)
    with warnings.catch_warnings(action="ignore", category=ScaleWarning):  # settled at the fit
        dataset = _read(source, model, keys)
    for note in dataset.notes:
        console.say(note)
    Y, extra_columns = _mapped(model, dataset)
    target.parent.mkdir(parents=True, exist_ok=True)
    if copy:
        write_h5ad(source, copy, Y, obs=extra_columns)
    elif named:
        write_embedding(target, Y, dataset, extra_columns)
    else:
        with draft_folder(target.parent) as draft:
            write_embedding(draft / target.name, Y, dataset, extra_columns)
            target = _move_to_free_name(draft / target.name, target)
    with_columns = f", with {' and '.join(extra_columns)}" if extra_columns else ""
    print(f"Wrote {len(Y):,} rows to {target}{with_columns}")


def _mapped(model: Any, dataset: Dataset) -> tuple[Any, dict[str, Any]]:
    """The rows' coordinates, and their novelty and predicted labels where the model can tell."""
    X = dataset.X
    if isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    takes_batch = dataset.batch is not None and "batch" in named_parameters(model.transform)
    batch = {"batch": dataset.batch} if takes_batch else {}
    given = batch | ({} if dataset.remove is None else {"remove": dataset.remove})
    Y, columns = model.transform(X, **given), {}
    if hasattr(model, "novelty"):
        try:
            columns["novelty"] = model.novelty(X, **batch)
        except InputError as error:  # not every model holds what this needs
            console.say(f"Novelty is left out. {error}")
    if getattr(model, "labels_", None) is not None:
        labels = model.predict_labels(X, **given).reshape(len(Y), -1).T
        endings = [f"_{at + 1}" for at in range(len(labels))] if len(labels) > 1 else [""]
        columns |= {
            f"predicted_label{end}": part for end, part in zip(endings, labels, strict=True)
        }
    return Y, columns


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
        help="keys such as data.sheet, or output: a .csv or .h5ad file, or a folder "
        "(default: NAME_embedding.csv, or the next free name)",
    )
    return parser
