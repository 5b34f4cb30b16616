"""The jobs that gave no result, and why."""

from hsicreg.experiments import record
from hsicreg.experiments.privacy import message_without_folders
from hsicreg.experiments.report.runs import RecordedSweep, Run


def failures(runs: list[Run]) -> dict[str, list[str]]:
    """The jobs' names, by cause."""
    found: dict[str, list[str]] = {}
    for run in runs:
        if not run.succeeded:
            known = [*run.params.values(), *run.tags.values()]
            cause = run.tags.get(record.ERROR_TAG, f"The run's status is {run.status}.")
            jobs = found.setdefault(message_without_folders(cause, known), [])
            jobs.append(message_without_folders(run.name, known))
    return found


def nothing_finished(sweeps: list[RecordedSweep], runs: list[Run]) -> str:
    which = ", ".join(f"{sweep.id[:8]} ({sweep.name})" for sweep in sweeps)
    others = "For another sweep, see: hsicreg report --list"
    if not any(run.status == record.FAILED for run in runs):
        return (
            f"The sweep {which} has no finished job yet. Wait for it or, if it was stopped, give "
            f"its command again. {others}"
        )
    causes = [f"  {cause} ({len(jobs)} of {len(runs)})" for cause, jobs in failures(runs).items()]
    return "\n".join(
        [
            f"No job of the sweep {which} succeeded:",
            *causes,
            f"Correct that, and run the sweep again. Each job's {record.ERROR_FILE} has its "
            f"traceback. {others}",
        ]
    )
