"""Give a sweep's parent run its best job, a table of all jobs and the report."""

from hsicreg.experiments import console, record
from hsicreg.experiments.objective import main_metric
from hsicreg.experiments.record import Record
from hsicreg.experiments.report.runs import Store
from hsicreg.experiments.sweeps.job_list import JobEntry
from hsicreg.experiments.tracking import Tracker


def log_overview(
    tracker: Tracker, parent_id: str, entries: list[JobEntry], metric: str | None, highest: bool
) -> None:
    """The best job has the highest or the lowest `metric`; None is the main metric."""
    results = {str(entry.run_id): run for entry in entries if (run := entry.result())}
    finished = {key: run for key, run in results.items() if run.status == record.FINISHED}
    tracker.log_overview(parent_id, results, _best(finished, metric, highest) if finished else None)


def log_report(tracker: Tracker, parent_id: str) -> None:
    # Matplotlib takes a second to import, which a mistyped command should not wait for.
    from hsicreg.experiments.report.page import Report

    try:
        store = Store(tracker.uri)
        files = Report(store, [store.sweep(parent_id)]).tables_and_page(links={})
    except Exception as error:  # the jobs have succeeded all the same
        console.warn(f"The sweep's run in MLflow has no report. {console.cause(error)}")
    else:
        tracker.log_report(parent_id, files)


def _best(runs: dict[str, Record], metric: str | None, highest: bool) -> str:
    """Among the jobs on the first data set, because scores on different data do not compare."""
    first = next(iter(runs.values()))
    metric = metric or main_metric(first.metrics)
    scores = {
        run_id: run.metrics[metric]
        for run_id, run in runs.items()
        if run.params[record.DATA] == first.params[record.DATA] and metric in run.metrics
    }
    return (max if highest else min)(scores, key=scores.__getitem__)
