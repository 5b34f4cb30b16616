"""Start many commands at once in one empty folder, and check that the new store has every run.

python tests/benchmarks/parallel_starts.py [--starts 20]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hsicreg.experiments.tracking import open_client


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--starts", type=int, default=20)
    starts = parser.parse_args().starts
    command = [sys.executable, "-m", "hsicreg.experiments", "data=swiss_roll", "data.n_samples=200"]
    command += ["tracking.uri=mlflow.db", "embedding.verbose=false"]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        processes = [
            subprocess.Popen([*command, f"seed={seed}"], cwd=folder, stdout=subprocess.DEVNULL)
            for seed in range(starts)
        ]
        failures = sum(process.wait() != 0 for process in processes)
        seconds = time.perf_counter() - started
        client = open_client(str(Path(folder) / "mlflow.db"))
        runs = client.search_runs([client.get_experiment_by_name("hsicreg").experiment_id])
        logged = {run.data.params["seed"] for run in runs if run.info.status == "FINISHED"}
        folders = len(list(Path(folder).glob("outputs/*/*/metrics.json")))
    print(f"{starts} starts in {seconds:.0f} s: {failures} failed")
    print(f"{len(logged)} finished runs in MLflow, {folders} folders of results")
    return int(failures > 0 or not starts == len(logged) == folders)


if __name__ == "__main__":
    sys.exit(main())
