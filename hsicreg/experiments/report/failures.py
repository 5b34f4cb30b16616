"""The jobs that gave no result, and why."""

from hsicreg.experiments import record
from hsicreg.experiments.privacy import message_without_folders
from hsicreg.experiments.report.names import SettingNames
from hsicreg.experiments.report.runs import RecordedSweep, Run
from hsicreg.experiments.report.summary import setting_of

# An error message stays short; MLflow has every job's cause.
MAX_CAUSES = 5


def failures(runs: list[Run]) -> dict[str, list[str]]:
    """The jobs' names, by cause."""
    # A run that is still being logged has no parameters yet.
    names = SettingNames([setting_of(run) for run in runs if run.params])
    several_seeds = len({run.params[record.SEED] for run in runs if run.params}) > 1
    found: dict[str, list[str]] = {}
    for run in runs:
        if not run.succeeded:
            known = [*run.params.values(), *run.tags.values()]
            name = (
                names.label(run.params) if run.params else message_without_folders(run.name, known)
            )
            name += f", seed={run.params[record.SEED]}" if run.params and several_seeds else ""
            cause = run.tags.get(record.ERROR_TAG, f"The run's status is {run.status}.")
            found.setdefault(message_without_folders(cause, known), []).append(name)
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
            *causes[:MAX_CAUSES],
            f"Correct that, and run the sweep again. Each job's {record.ERROR_FILE} has its "
            f"traceback. {others}",
        ]
    )
