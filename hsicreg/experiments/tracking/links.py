"""Addresses of MLflow's pages that show runs. Its bare address opens one about language models."""

from typing import Any
from urllib.parse import quote, urlencode

from hsicreg.experiments import record
from hsicreg.experiments.objective import main_metric
from hsicreg.experiments.tracking import store


def links_to_runs(client: Any, site: str) -> str:
    """A line for the latest sweep, and one for all runs."""
    experiments = [found.experiment_id for found in store.pages(client.search_experiments)]
    lines = []
    if sweeps := list(store.tagged(client, experiments, record.KIND_TAG, record.SWEEP_KIND)):
        # A resumed sweep keeps its start.
        sweep = max(sweeps, key=lambda run: max(run.info.start_time, run.info.end_time or 0))
        jobs = store.tagged(client, experiments, record.PARENT_TAG, sweep.info.run_id)
        metric = main_metric({name for job in jobs for name in job.data.metrics})
        # Sorted by anything but their start, runs are not folded into their parent.
        search = store.tag_filter(record.PARENT_TAG, sweep.info.run_id)
        table = _table(site, sweep, searchFilter=search, orderByKey=f"metrics.`{metric}`")
        lines.append(f"The latest sweep: {table}")
    if latest := next(store.tagged(client, experiments, record.KIND_TAG, record.RUN_KIND), None):
        lines.append(f"All runs: {_table(site, latest)}")
    return "\n".join(lines) or f"There are no runs yet: {site}"


def _table(site: str, run: Any, **view: str) -> str:
    query = urlencode({"workflowType": "machine_learning", **view}, quote_via=quote)
    return f"{site}/#/experiments/{run.info.experiment_id}/runs?{query}"
