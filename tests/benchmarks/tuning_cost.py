"""What a weight path costs in single fits, and how long the search takes.

    python tests/benchmarks/tuning_cost.py mnist_5k.npz

Needs Fashion-MNIST. Run nothing else meanwhile.
"""

import sys
import time

import numpy as np
from bench_data import fashion, per_class_split
from scipy.linalg import subspace_angles
from sklearn.base import clone

from hsicreg import RegularizedEmbedding, RegularizedEmbeddingCV, weight_path
from hsicreg.datasets import read_dataset
from hsicreg.metrics import knn_score

WEIGHTS = np.geomspace(0.1, 10, 20)


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def path_cost():
    X = fashion(10_000)[0]
    model = RegularizedEmbedding(10, n_neighbors=15).fit(X)
    seconds, path = timed(weight_path, model, X, regularizer="hsic", weights=WEIGHTS)
    times, angles = [], []
    for weight, on_path in list(zip(WEIGHTS, path, strict=True))[::3]:
        single, alone = timed(clone(model).set_params(regularizers__hsic__weight=weight).fit, X)
        times.append(single)
        angles.append(subspace_angles(alone.embedding_, on_path.embedding_).max())
    print(
        f"Path of {len(WEIGHTS)}: {seconds:.1f} s, or {seconds / np.median(times):.1f} single fits "
        f"of {np.median(times):.1f} s. Largest angle to {len(times)} of them: {max(angles):.0e}."
    )


def search_cost(file):
    data = read_dataset(file)
    train, test = per_class_split(data.y, 200, 100, seed=0)
    model = RegularizedEmbeddingCV(10)
    seconds, Y = timed(model.fit_transform, data.X[train], data.y[train])
    score = knn_score(Y, data.y[train], model.transform(data.X[test]), data.y[test])
    print(f"Search on {len(train)} rows: {seconds:.1f} s. Test accuracy: {score:.1%}.")


if __name__ == "__main__":
    path_cost()
    search_cost(sys.argv[1])
