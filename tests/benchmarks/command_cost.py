"""What the command costs beside a script that does its core: read a CSV, fit, save a picture.

Usage: python tests/benchmarks/command_cost.py [--repeats 5]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_blobs

ROWS, COLUMNS = 2000, 30
SCRIPT = """
import matplotlib.pyplot as plt
import pandas as pd
from hsicreg import RegularizedEmbedding

table = pd.read_csv("cells.csv")
Y = RegularizedEmbedding().fit_transform(table.drop(columns="type"))
plt.scatter(*Y.T, c=pd.factorize(table["type"])[0], s=4)
plt.savefig("script.png")
"""
COMMAND = [sys.executable, "-m", "hsicreg.experiments"]
RUN = [
    "data=file",
    "data.path=cells.csv",
    "data.label=type",
    "tracking.enabled=false",
    "cache.folder=cache",
]
PROGRAMS = {
    "script": [sys.executable, "-c", SCRIPT],
    "command": [*COMMAND, *RUN],
    "--help": [*COMMAND, "--help"],
}


def measure(program, table):
    """Wall and CPU seconds, in a new folder, so that no run finds another's cache."""
    # As on a user's machine, Python keeps the modules that it has compiled.
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "cells.csv", index=False)
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(program, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    X, y = make_blobs(ROWS, COLUMNS, centers=5, cluster_std=8, random_state=0)
    table = pd.DataFrame(X.round(4)).add_prefix("gene_").assign(type=[f"type {k}" for k in y])
    # In turns, so that a busy spell slows all alike.
    times = [
        (name, *measure(program, table))
        for _ in range(parser.parse_args().repeats)
        for name, program in PROGRAMS.items()
    ]
    least = pd.DataFrame(times, columns=["program", "wall", "cpu"]).groupby("program").min()
    ratios = (least / least.loc["script"]).add_suffix(" / script")
    print(least.join(ratios).round(2).to_string())
    print("Targets: the command within 2 times the script, and --help within 1 s.")


if __name__ == "__main__":
    main()
