"""What a run in MLflow holds: a job's values and files, or the overview of a sweep."""

import csv
import io
import json
import re
import tempfile
import time
from pathlib import Path
from typing import Any

from hsicreg.datasets.export import inert
from hsicreg.experiments import record
from hsicreg.experiments.record import Record
from hsicreg.experiments.tracking import store

PYFUNC_LOADER = "hsicreg.experiments.tracking.pyfunc"
# MLflow cuts long values itself, but one longer name would lose the whole batch.
_LONGEST_NAME = 250


def log_job(client: Any, run_id: str, run: Record, folder: Path) -> None:
    _log_values(client, run_id, run.params, run.metrics, run.scores)
    _log_inputs(client, run_id, [run])
    for name in run.files:
        if name == record.MODEL_FILE:
            _log_model(client, run_id, run, folder / name)
        else:
            client.log_artifact(run_id, str(folder / name))


def log_overview(client: Any, sweep_id: str, runs: list[Record], best: Record | None) -> None:
    """Give the parent each parameter's values, the best job's metrics and a table of the jobs."""
    values: dict[str, dict[str, None]] = {}
    for run in runs:
        for key, text in run.params.items():
            values.setdefault(key, {})[text] = None
    # A parameter cannot be changed, so a resumed sweep keeps those that it has.
    logged = client.get_run(sweep_id).data.params
    params = {
        key: ",".join(texts)
        for key, texts in values.items()
        if valid_name(key) not in logged and not key.startswith(record.CHOSEN_PREFIX)
    }
    _log_values(client, sweep_id, params, best.metrics if best else {}, {})
    _log_inputs(client, sweep_id, runs)
    varying = [key for key, texts in values.items() if len(texts) > 1]
    client.log_text(sweep_id, _table_of_jobs(runs, varying), record.JOBS_FILE)


def valid_tags(tags: dict[str, str]) -> dict[str, str]:
    return {valid_name(tag): text for tag, text in tags.items()}


def valid_name(name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", name)[:_LONGEST_NAME]


def valid_title(title: str) -> str:
    return title[:_LONGEST_NAME]


def milliseconds(seconds: float) -> int:
    return int(seconds * 1000)


def _log_values(
    client: Any,
    run_id: str,
    params: dict[str, str],
    metrics: dict[str, float],
    by_split: dict[str, list[float]],
) -> None:
    from mlflow.entities import Metric, Param

    series = {name: [value] for name, value in metrics.items()}
    series |= {name + record.REPEATS_SUFFIX: values for name, values in by_split.items()}
    now = milliseconds(time.time())
    client.log_batch(
        run_id,
        [
            Metric(valid_name(name), value, now, step)
            for name, values in series.items()
            for step, value in enumerate(values)
        ],
        [Param(valid_name(key), text) for key, text in params.items()],
    )


def _log_inputs(client: Any, run_id: str, runs: list[Record]) -> None:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    inputs = {}
    for run in runs:
        if digest := run.tags.get(record.FINGERPRINT_TAG):
            name, path = run.params[record.DATA], run.params.get("data.path")
            source: dict[str, Any] = {"uri": path} if path else {"tags": {}}
            kind = "local" if path else "code"
            profile = dict(zip(("num_rows", "num_features"), run.shape, strict=False))
            dataset = Dataset(name, digest, kind, json.dumps(source), profile=json.dumps(profile))
            context = InputTag("mlflow.data.context", "training")
            inputs[name, digest] = DatasetInput(dataset, [context])
    client.log_inputs(run_id, list(inputs.values()))


def _log_model(client: Any, run_id: str, run: Record, path: Path) -> None:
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
            data_path=str(path),
            pip_requirements=[f"{name}=={v}" for name, v in versions.items() if name != "python"],
        )
        client.log_artifacts(run_id, str(model), record.PYFUNC_FOLDER)


def _table_of_jobs(runs: list[Record], keys: list[str]) -> str:
    metrics = list(dict.fromkeys(name for run in runs for name in run.metrics))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, ["job", "status", *keys, *metrics, "error"]))
    for run in runs:
        settings = [run.name, run.status, *(run.params.get(key, "") for key in keys)]
        scores = [run.metrics.get(name, "") for name in metrics]
        writer.writerow([*map(inert, settings), *scores, inert(run.tags.get(record.ERROR_TAG, ""))])
    return text.getvalue()
