"""Addresses of MLflow's pages that show runs. Its bare address opens one about language models."""

from urllib.parse import quote, urlencode

from hsicreg.experiments import record
from hsicreg.experiments.objective import main_metric
from hsicreg.experiments.report.runs import Store
from hsicreg.experiments.tracking.store import tag_filter


def links_to_runs(store: Store, site: str) -> str:
    """A line for the latest sweep, and one for all runs."""
    lines = []
    for sweep in store.sweeps()[:1]:
        jobs = store.tagged(record.PARENT_TAG, sweep.id)
        metric = main_metric({name for job in jobs for name in job.data.metrics})
        # Sorted by anything but their start, runs are not folded into their parent.
        view = {"searchFilter": tag_filter(record.PARENT_TAG, sweep.id)}
        table = _table(site, sweep.experiment_id, **view, orderByKey=f"metrics.`{metric}`")
        lines.append(f"The latest sweep: {table}")
    if latest := next(store.tagged(record.KIND_TAG, record.RUN_KIND), None):
        lines.append(f"All runs: {_table(site, latest.info.experiment_id)}")
    return "\n".join(lines) or f"There are no runs yet: {site}"


def _table(site: str, experiment_id: str, **view: str) -> str:
    query = urlencode({"workflowType": "machine_learning", **view}, quote_via=quote)
    return f"{site}/#/experiments/{experiment_id}/runs?{query}"
