"""The arguments of `hsicreg report`."""

import argparse
from datetime import datetime
from pathlib import Path

from hsicreg.experiments import console


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hsicreg report", description="Write a page, tables and figures from a sweep."
    )
    add = parser.add_argument
    add("sweeps", nargs="*", metavar="SWEEP", help="ids, or their first letters; default: the last")
    add("--metric", help="the score to compare; default: the label score, or trustworthiness")
    add("--output", "-o", type=Path, default=Path("report"), help="a folder; default: report")
    add("--tracking-uri", help="default: MLFLOW_TRACKING_URI, or mlflow.db")
    add("--list", action="store_true", help="list the sweeps, the newest first")
    options = parser.parse_args(argv)

    from hsicreg.experiments.report.page import write_report
    from hsicreg.experiments.report.runs import Store

    store = Store(options.tracking_uri)
    if options.list:
        for sweep in store.sweeps():
            started = datetime.fromtimestamp(sweep.started)
            print(f"{sweep.id[:8]}  {started:%Y-%m-%d %H:%M}  {sweep.status:8}  {sweep.name}")
        return
    for path in write_report(store, store.find(options.sweeps), options.metric, options.output):
        print(console.short_path(path))
