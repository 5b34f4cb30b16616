"""Time a 24-job sweep on Fashion-MNIST with the cache off and on, and compare its numbers.

    python tests/benchmarks/sweep_cache.py [--rows 10000]

Each sweep is the whole command in an empty folder: start-up, scores, pictures, saved models and
MLflow are all timed, and the cache starts empty.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bench_data import fashion

SWEEP = [
    "local=lle,ltsa,le",
    "regularizers.hsic.weight=0.1,0.2,0.3,0.5,1,2,3,10",
    "embedding.n_components=10",
    "embedding.n_neighbors=15",
]
JOBS = 24


def run_sweep(data, folder, cached):
    folder.mkdir()
    command = [sys.executable, "-m", "hsicreg.experiments", "-m", f"data.path={data}", *SWEEP]
    command += [f"cache.enabled={cached}", "tracking.uri=mlflow.db", "output=out"]
    command += ["cache.folder=cache"]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    jobs = [folder / "out" / str(number) for number in range(JOBS)]
    metrics = [json.loads((job / "metrics.json").read_text()) for job in jobs]
    evaluating = sum(job.pop("seconds") for job in metrics)
    print(
        f"cache {'on' if cached else 'off'}: {seconds:.1f} s, {evaluating:.1f} s in fits and scores"
    )
    tables = [np.loadtxt(job / "embedding.csv", delimiter=",", skiprows=1) for job in jobs]
    return seconds, metrics, np.array(tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000)
    options = parser.parse_args()
    X, y = fashion(options.rows)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "fashion.npz"
        np.savez(data, X=X, y=y)
        slow, slow_metrics, slow_tables = run_sweep(data, Path(scratch) / "off", cached=False)
        fast, fast_metrics, fast_tables = run_sweep(data, Path(scratch) / "on", cached=True)
    difference = np.abs(slow_tables - fast_tables).max()
    print(f"time with the cache over time without: {fast / slow:.2f} (target: at most 0.5)")
    print(
        f"scores equal: {slow_metrics == fast_metrics}; largest coordinate change: {difference:g}"
    )
    return int(fast > slow / 2 or slow_metrics != fast_metrics)


if __name__ == "__main__":
    sys.exit(main())
