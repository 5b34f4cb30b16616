"""How reading a CSV file scales, and how soon a file past the limit is refused.

python tests/benchmarks/reading.py [--rows 50000] [--columns 50] [--repeats 3]
"""

import argparse
import gzip
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from hsicreg.datasets import limits, read_dataset
from hsicreg.errors import InputError


def write_table(path, rows, columns, separator, decimal):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(separator.join(["id", *(f"x{at}" for at in range(columns)), "kind"]) + "\n")
        for row in range(rows):
            numbers = [f"{value:.6f}".replace(".", decimal) for value in rng.normal(size=columns)]
            file.write(separator.join([f"s{row}", *numbers, "abc"[row % 3]]) + "\n")


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def read_once(path, warm_up):
    read_dataset(warm_up, label="kind")
    before, start = peak_megabytes(), time.perf_counter()
    read_dataset(path, label="kind")
    return time.perf_counter() - start, peak_megabytes() - before, peak_megabytes()


def measure(path, warm_up, repeats):
    """Medians over new processes, since a process's peak memory never falls."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        runs = [pool.submit(read_once, path, warm_up).result() for _ in range(repeats)]
    return [statistics.median(values) for values in zip(*runs, strict=True)]


def scaling(folder, settings, separator, decimal):
    warm_up, path = folder / "small.csv", folder / "table.csv"
    write_table(warm_up, 20, 3, separator, decimal)
    results = []
    for rows in (settings.rows, 10 * settings.rows):
        write_table(path, rows, settings.columns, separator, decimal)
        seconds, added, peak = measure(path, warm_up, settings.repeats)
        results.append(np.array([seconds, added]))
        print(
            f"decimal {decimal!r}, {rows:,} rows, {path.stat().st_size / 1e6:.0f} MB: "
            f"{seconds:.2f} s, {added:.0f} MB added, {peak:.0f} MB peak"
        )
    print(
        "  ten times the rows: {:.1f}x the time, {:.1f}x the memory".format(
            *results[1] / results[0]
        )
    )


def refusals(folder):
    plain, bomb = folder / "huge.csv", folder / "bomb.csv.gz"
    with plain.open("wb") as file:
        file.truncate(limits.MAX_TEXT_BYTES + 1)
    # 100 GiB, as many copies of one gzip member.
    bomb.write_bytes(gzip.compress(b"0,0\n" * 2**24) * 1600)
    for path in (plain, bomb):
        start = time.perf_counter()
        try:
            read_dataset(path)
        except InputError as error:
            print(f"refused in {time.perf_counter() - start:.2f} s: {error}")
        else:
            sys.exit(f"{path.name} was not refused")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    settings = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for separator, decimal in (",.", ";,"):
            scaling(Path(name), settings, separator, decimal)
        refusals(Path(name))


if __name__ == "__main__":
    main()
