"""Time hsicreg, with its default regularizer, against peers that have none.

    python tests/benchmarks/speed.py [--only roll fashion] [--cap 400] [--output FOLDER]

Needs the `benchmark` extra and Fashion-MNIST. Jobs run in turn, each in its own process. Prints
Markdown tables, and writes speed.json and scaling.png. Run nothing else meanwhile.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import bench_data
import numpy as np
from matplotlib.figure import Figure

OURS, ARPACK, AMG, DENSE = "hsicreg", "sklearn arpack", "sklearn amg", "sklearn dense"
# data, rows, task, our tool, local term, peer
COMPARISONS = [
    ("roll", 20_000, "fit", OURS, "ltsa", ARPACK),
    ("roll", 20_000, "fit", OURS, "ltsa", "tapkee"),
    *[("roll", 100_000, "fit", OURS, local, ARPACK) for local in ("ltsa", "hlle", "lle")],
    ("roll", 100_000, "fit", OURS, "le", AMG),
    ("roll", 1_000_000, "fit", OURS, "ltsa", None),
    # On these images scikit-learn's LTSA fails with ARPACK: "Factor is exactly singular".
    *[("fashion", rows, "fit", OURS, "ltsa", DENSE) for rows in (2_500, 10_000)],
    # ARPACK is the quicker, and the dense solver is what scikit-learn chooses for d = 10.
    *[("fashion", 10_000, "fit", OURS, "lle", peer) for peer in (ARPACK, DENSE)],
    ("fashion", 10_000, "fit", OURS, "le", AMG),
    *[("fashion", 70_000, "fit", OURS, local, "umap") for local in ("ltsa", "le", "lle")],
    *[
        ("fashion", 70_000, "fit", "hsicreg plain", local, "umap")
        for local in ("ltsa", "le", "lle")
    ],
    ("fashion", 70_000, "transform", OURS, "ltsa", "umap"),
]


def run_job(path, data, tool, method, task, cap):
    """The repeats that finished within the cap, or a word on why none did."""
    command = [sys.executable, Path(__file__).with_name("speed_job.py"), path, data, tool]
    try:
        done = subprocess.run([*command, method, task], capture_output=True, timeout=cap)
        output, failure = done.stdout, "failed: " + done.stderr.decode().strip().split("\n")[-1]
    except subprocess.TimeoutExpired as stopped:
        output, failure = stopped.stdout or b"", f"over {cap} s"
    repeats = [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
    if not repeats:
        return {"failure": failure}
    if not all(repeat["fit"]["converged"] for repeat in repeats if repeat["fit"]):
        return {"failure": "not converged"}
    seconds = [repeat["seconds"] for repeat in repeats]
    return repeats[0] | {"seconds": median(seconds), "repeats": seconds}


def measure(comparisons, cap):
    jobs, results = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for data, rows, task, tool, local, peer in comparisons:
            path = Path(folder) / f"{data}{rows}.npz"
            if not path.exists():
                X, truth = getattr(bench_data, data)(rows)
                np.savez(path, X=X, truth=truth)
            result = {"data": data, "rows": rows, "task": task, "tool": tool, "local": local}
            for side, name in (("ours", tool), ("theirs", peer)):
                key = path, data, name, "" if name == "umap" else local, task
                if name and key not in jobs:
                    jobs[key] = run_job(*key, cap)
                    print(path.stem, *key[2:], *cells(jobs[key]), file=sys.stderr, flush=True)
                result[side] = jobs.get(key)
            results.append(result | {"peer": peer})
    return results


def cells(job):
    if job is None or "failure" in job:
        return [job["failure"] if job else "", "", ""]
    digits = 3 if job["quality"] <= 1 else 1
    return [f"{job['seconds']:.2f}", f"{job['gigabytes']:.2f}", f"{job['quality']:.{digits}f}"]


def work(result):
    extras = [", no regularizer"] * (result["tool"] != OURS)
    extras += [", `transform`"] * (result["task"] != "fit")
    return f"{result['data']} {result['rows']:,}, {result['local'].upper()}" + "".join(extras)


def tables(results):
    compared, stages = [], {}
    names = ["neighbors", "local term", "hsic", "scaling", "solve"]
    for result in results:
        ours, theirs = result["ours"], result["theirs"]
        both = "seconds" in ours and "seconds" in (theirs or {})
        ratio = f"**{theirs['seconds'] / ours['seconds']:.1f}x**" if both else ""
        compared.append([work(result), *cells(ours), result["peer"] or "", *cells(theirs), ratio])
        if "fit" in ours and result["task"] == "fit" and result["rows"] not in (2_500, 20_000):
            fit = ours["fit"]
            times = [f"{fit['seconds'].get(name, 0):.1f}" for name in names]
            how = f"{fit['solver']}, {fit['iterations']}", f"{fit['neighbor_recall']:.3f}"
            stages[work(result)] = [work(result), *times, *how]
    header = ["Work", "s", "GB", "Quality", "Peer", "s", "GB", "Quality", "Speed-up"]
    stage_header = ["Work", *names, "Solver, steps", "Recall"]
    return bench_data.markdown(header, compared), bench_data.markdown(
        stage_header, [*stages.values()]
    )


def plot(results, path):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    colours = {OURS: "C0", ARPACK: "C1", DENSE: "C1", "tapkee": "C2", "umap": "C3"}
    titles = {"roll": "Swiss roll, d = 2", "fashion": "Fashion-MNIST, d = 10"}
    for axes, (data, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        curves = {}
        for result in results:
            kind = result["data"], result["local"], result["task"], result["tool"]
            for name, job in ((OURS, result["ours"]), (result["peer"], result["theirs"])):
                if kind == (data, "ltsa", "fit", OURS) and "seconds" in (job or {}):
                    curves.setdefault(name, {})[result["rows"]] = job["seconds"]
        for name, points in curves.items():
            label = {OURS: "hsicreg LTSA with HSIC", "umap": "UMAP"}.get(name, f"{name} LTSA")
            axes.loglog(*zip(*points.items(), strict=True), "o-", color=colours[name], label=label)
        axes.set(title=title, xlabel="rows", ylabel="seconds to fit")
        sizes = sorted({rows for points in curves.values() for rows in points})
        axes.set_xticks(sizes, [f"{rows:,}" for rows in sizes])
        axes.set_yticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
        axes.minorticks_off()
        if curves:
            axes.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["roll", "fashion"])
    parser.add_argument("--cap", type=int, default=400, help="seconds a job")
    parser.add_argument("--output", type=Path, default=Path("outputs"))
    options = parser.parse_args()
    results = measure([row for row in COMPARISONS if row[0] in options.only], options.cap)
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "speed.json").write_text(json.dumps(results, indent=1))
    plot(results, options.output / "scaling.png")
    print(*tables(results), sep="\n\n")


if __name__ == "__main__":
    main()
