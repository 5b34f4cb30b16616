"""3-NN accuracy on held-out labels, beside UMAP and the plain methods.

    python tests/benchmarks/held_out.py FOLDER [SECTION ...]

FOLDER holds mnist_5k.npz, YaleB_32x32.mat and MNIST_vs_USPS.mat. Needs the `benchmark` extra and
Fashion-MNIST. Prints a Markdown table for each section.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from bench_data import fashion, markdown, per_class_split
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from hsicreg import RegularizedEmbedding, RegularizedEmbeddingCV, Regularizer
from hsicreg.cache import MemoryCache
from hsicreg.datasets import read_dataset
from hsicreg.kernels import Kernel
from hsicreg.metrics import knn_score
from hsicreg_plugins import HSIC, SurrogateHSIC

SEEDS = range(4)
# The file, and the training and test rows of each class.
SETS = {"MNIST": ("mnist_5k.npz", 200, 100), "YaleB": ("YaleB_32x32.mat", 50, 99)}


def splits(folder, name):
    """X, y, training rows and test rows, for each seed."""
    file, n_train, n_test = SETS[name]
    data = read_dataset(folder / file)
    for seed in SEEDS:
        train, test = per_class_split(data.y, n_train, n_test, seed)
        rows = np.concatenate([train, test])
        X, y = data.X[rows].astype(float), data.y[rows].astype(int)
        yield X, y, *np.split(np.arange(len(rows)), [len(train)])


def accuracy(Y, y, train, test):
    return 100 * knn_score(Y[train], y[train], Y[test], y[test])


def spread(scores):
    return f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def umap(d):
    from umap import UMAP

    return UMAP(n_components=d, random_state=0)


def defaults(folder):
    """All MNIST rows embedded at once, without labels."""
    rows = []
    for d in (10, 20):
        for local in ("lle", "ltsa", "le"):
            scores = []
            for X, *split in splits(folder, "MNIST"):
                cache = MemoryCache()
                models = [RegularizedEmbedding(d, local, R, memory=cache) for R in ([], ["hsic"])]
                scores.append([accuracy(model.fit_transform(X), *split) for model in models])
            plain, with_hsic = np.transpose(scores)
            rows.append([d, local, spread(plain), spread(with_hsic), spread(with_hsic - plain)])
    return markdown(["d", "Local term", "Plain", "With `hsic`", "Gain"], rows)


def supervised(folder, name):
    """Fitted on the training rows, with the test rows mapped by `transform`."""

    def with_labels(d, **settings):
        return RegularizedEmbedding(d, regularizers=["label_hsic"], **settings)

    models = {"Raw pixels": FunctionTransformer()}
    for d in (10, 2):
        models[f"Supervised UMAP, d = {d}"] = umap(d)
        models[f"`label_hsic`, d = {d}"] = with_labels(d)
    models["`label_hsic`, `labels` mapping, d = 2"] = with_labels(2, out_of_sample="labels")
    models["`RegularizedEmbeddingCV`, d = 10"] = RegularizedEmbeddingCV(10)
    rows = []
    for label, model in models.items():
        scores = []
        for X, y, train, test in splits(folder, name):
            Y = np.concatenate([model.fit_transform(X[train], y[train]), model.transform(X[test])])
            scores.append(accuracy(Y, y, train, test))
        rows.append([label, spread(scores)])
    return markdown(["Method", name], rows)


def few_labels(folder):
    """3,000 MNIST rows at d = 10, scored on those whose labels the fit did not get."""
    scores = {count: [] for count in (3, 10, 50, 200)}
    for seed, (X, y, *_) in enumerate(splits(folder, "MNIST")):
        unsupervised = RegularizedEmbedding(10).fit_transform(X)
        model = RegularizedEmbedding(10, regularizers=["label_hsic"])
        for count, found in scores.items():
            known, unknown = per_class_split(y, count, len(y), seed)
            given = y.copy()
            given[unknown] = -1
            embeddings = [unsupervised, model.fit_transform(X, given)]
            embeddings += [umap(10).fit_transform(X, given)] if count == 10 else []
            found.append([accuracy(Y, y, known, unknown) for Y in embeddings])
    rows = [[count, *map(spread, np.transpose(found)), ""][:4] for count, found in scores.items()]
    return markdown(["Labels a class", "No labels", "`label_hsic`", "UMAP with labels"], rows)


class ExactHSIC(Regularizer):
    width: float = 1.0

    def operator(self, problem):
        return Kernel.fit(problem.X, width=self.width)(problem.X, problem.X)


def approximation(folder):
    """10,000 Fashion-MNIST images at d = 10, k = 15; ten folds."""
    X, y = fashion(10_000)
    rows = []
    for local in ("ltsa", "le"):
        for width in (1.0, 0.1):
            large = RegularizedEmbedding(10, local, [HSIC(width=width)], 15).fit(X)
            exact = RegularizedEmbedding(10, local, [ExactHSIC(width=width)], 15, neighbors="exact")
            scores = [
                100 * cross_val_score(KNeighborsClassifier(3), Y, y, cv=10).mean()
                for Y in (exact.fit_transform(X), large.embedding_)
            ]
            kernel = large.diagnostics_["kernels"]["hsic"]
            cells = [f"{score:.2f}" for score in scores]
            rows.append([local, width, *cells, kernel["rank"], f"{kernel['error']:.1%}"])
    return markdown(["Local term", "Width", "Exact", "Large-data path", "Rank", "Error"], rows)


def reference_sets(folder):
    """Each set of digits at d = 10, with the other as the reference; 100 training rows a class."""
    path = folder / "MNIST_vs_USPS.mat"
    mnist, usps = (read_dataset(path, array=f"X{s}", label=f"Y{s}") for s in "st")
    rows = []
    for name, data, other in (("USPS", usps, mnist), ("MNIST", mnist, usps)):
        terms = [], ["hsic"], ["surrogate_hsic"], [SurrogateHSIC(reference=other.X)]
        embeddings = [RegularizedEmbedding(10, "ltsa", R).fit_transform(data.X) for R in terms]
        parts = [per_class_split(data.y, 100, 999, seed) for seed in SEEDS]
        rows.append([name, *(spread([accuracy(Y, data.y, *p) for p in parts]) for Y in embeddings)])
    return markdown(["Embedded", "Plain", "`hsic`", "Own landmarks", "The other set"], rows)


SECTIONS = {
    "defaults": defaults,
    "mnist": lambda folder: supervised(folder, "MNIST"),
    "yaleb": lambda folder: supervised(folder, "YaleB"),
    "few_labels": few_labels,
    "approximation": approximation,
    "reference_sets": reference_sets,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in sys.argv[2:] or SECTIONS:
        print(f"\n{section}\n\n{SECTIONS[section](Path(sys.argv[1]))}", flush=True)
