"""Data and scores for the benchmarks."""

import os
from pathlib import Path

import numpy as np

from hsicreg.datasets import make_surface, read_dataset
from hsicreg.metrics import coordinate_r2, knn_score

# Where Debian's package dataset-fashion-mnist puts the IDX files.
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def fashion(n_rows):
    parts = [
        read_dataset(FASHION / f"{name}-images-idx3-ubyte.gz")
        for name in ("train", "t10k")[: 1 + (n_rows > 60_000)]
    ]
    X = np.concatenate([part.X[:n_rows].astype(np.uint8) for part in parts])
    return X[:n_rows], np.concatenate([part.y for part in parts])[:n_rows]


def roll(n_rows):
    # With seeds 0 and 1, one point in 100,000 is nobody's neighbour, and scikit-learn's LTSA fails.
    surface = make_surface("swiss_roll", n_rows, random_state=2)
    return surface.X, surface.coordinates


def quality(data, Y, truth):
    """The worse R² of the roll's two coordinates, or 3-NN accuracy on the last seventh of rows."""
    if data == "roll":
        return float(np.min(coordinate_r2(Y, truth)))
    cut = len(Y) * 6 // 7
    return 100 * knn_score(Y[:cut], truth[:cut], Y[cut:], truth[cut:])


def per_class_split(y, n_train, n_test, seed):
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    train = np.concatenate([rows[:n_train] for rows in shuffled])
    return train, np.concatenate([rows[n_train:][:n_test] for rows in shuffled])


def markdown(header, rows, text_columns=1):
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, rule, *rows])
