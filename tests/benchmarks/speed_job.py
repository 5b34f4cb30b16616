"""One timed job in a process of its own. Started by speed.py; prints a line of JSON a repeat."""

import json
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from bench_data import quality

SIZES = {"roll": (2, 12), "fashion": (10, 15)}
SKLEARN_METHODS = {"lle": "standard", "ltsa": "ltsa", "hlle": "hessian"}
# A job is repeated up to three times, while it has taken less than this. A first fit is slower
# than later ones, so the limit lets our largest roll repeat like the one it is compared with.
REPEAT_SECONDS = 150


class Tapkee:
    def __init__(self, method, d, k):
        self.settings = {"method": method, "target_dimension": d, "num_neighbors": k}

    def fit_transform(self, X):
        import tapkee

        return tapkee.embed(np.asfortranarray(X.T), **self.settings)


def make_model(tool, method, d, k):
    if tool.startswith("hsicreg"):
        from hsicreg import RegularizedEmbedding

        return RegularizedEmbedding(d, method, [] if tool == "hsicreg plain" else ["hsic"], k)
    if tool == "tapkee":
        return Tapkee(method, d, k)
    if tool == "umap":
        from umap import UMAP

        return UMAP(n_components=d, n_neighbors=k)
    from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding

    shared = {"n_components": d, "n_neighbors": k, "n_jobs": -1, "random_state": 0}
    shared["eigen_solver"] = tool.removeprefix("sklearn ")
    if method == "le":
        return SpectralEmbedding(**shared)
    return LocallyLinearEmbedding(method=SKLEARN_METHODS[method], **shared)


def timed(model, X, task):
    if task == "fit":
        start = time.perf_counter()
        Y = model.fit_transform(X)
        return time.perf_counter() - start, Y
    cut = len(X) * 6 // 7
    fitted = model.fit_transform(X[:cut])
    start = time.perf_counter()
    mapped = model.transform(X[cut:])
    return time.perf_counter() - start, np.concatenate([fitted, mapped])


def peak_gigabytes():
    # Linux carries ru_maxrss over from the parent process; its own count starts afresh.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def main(path, data, tool, method, task):
    warnings.simplefilter("ignore")
    X, truth = (np.load(path)[name] for name in ("X", "truth"))
    if not tool.startswith("hsicreg"):
        X = X.astype(np.float32 if tool == "umap" else np.float64)
    if tool == "umap":
        # Large enough to compile the approximate search too.
        timed(make_model(tool, method, *SIZES[data]), X[:5_000], task)
    began = time.perf_counter()
    for _ in range(3):
        model = make_model(tool, method, *SIZES[data])
        seconds, Y = timed(model, X, task)
        result = {"seconds": seconds, "gigabytes": peak_gigabytes()}
        result |= {"quality": quality(data, Y, truth), "fit": getattr(model, "diagnostics_", None)}
        print(json.dumps(result), flush=True)
        del model, Y
        if time.perf_counter() - began > REPEAT_SECONDS:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
