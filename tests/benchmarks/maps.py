"""RegularizedMap against openTSNE and UMAP, all with nothing set: scores, new rows and pictures.

    python tests/benchmarks/maps.py DATA_FOLDER [--out FOLDER] [--cache FOLDER] [--readme]

It prints Markdown tables, and ends with status 1 if the map misses a target.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from bench_data import per_class_split, roll
from comparing import TSNE, UMAP, draw, show, start
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from suite import CHECKS, SUITE, Judge, load

from hsicreg import RegularizedMap
from hsicreg.datasets import read_dataset

OURS, PLAIN = "RegularizedMap", "regularizers=[]"
SCORES = ("accuracy", "recall", "global", "centroids")
# The least that our mean over the suite may be above openTSNE's.
MARGINS = {"accuracy": -0.5, "recall": -0.5, "global": 12, "centroids": 0}
README_PICTURE = Path(__file__).parents[2] / "docs" / "images" / "readme.png"


def all_maps(X, run_peer):
    return {
        OURS: RegularizedMap().fit_transform(X),
        PLAIN: RegularizedMap(regularizers=[]).fit_transform(X),
        TSNE: run_peer(TSNE, X)[0],
        UMAP: run_peer(UMAP, X)[0],
    }


def centroid_score(X, Y, y):
    """Spearman's correlation of the distances between class means. Two classes have none."""
    if y.max() < 2:
        return np.nan
    means = [np.vstack([A[y == label].mean(axis=0) for label in np.unique(y)]) for A in (X, Y)]
    return 100 * spearmanr(*map(pdist, means)).statistic


def compare_sets(folder, out, run_peer):
    """A table of scores, by data set and method."""
    scores = {}
    for name in SUITE | CHECKS:
        X, y = load(folder, name)
        judge, maps = Judge(X, y), all_maps(X, run_peer)
        for method, Y in maps.items():
            scores[name, method] = judge(Y) | {"centroids": centroid_score(X, Y, y)}
        draw([(f"{name}: {method}", Y, y) for method, Y in maps.items()], out / f"{name}.png", 4)
    return pd.DataFrame(scores).T[list(SCORES)]


def compare_rolls(out, run_peer):
    """How well each map keeps the distances along the Swiss roll's surface."""
    X, flat = roll(2_000)
    maps = all_maps(X, run_peer)
    draw([(f"Swiss roll: {name}", Y, flat[:, 0]) for name, Y in maps.items()], out / "roll.png", 4)
    return {name: 100 * spearmanr(pdist(flat), pdist(Y)).statistic for name, Y in maps.items()}


def compare_new_rows(folder, out, run_peer):
    """3-NN accuracy of 4,000 fitted MNIST rows (10-fold) and of 1,000 that are mapped in."""
    data = read_dataset(folder / "mnist_5k.npz")
    X, y = data.X.astype(float), np.asarray(data.y)
    train, test = per_class_split(y, 400, 100, seed=0)

    def ours(**settings):
        model = RegularizedMap(**settings).fit(X[train], y[train])
        return model.embedding_, model.transform(X[test])

    maps = {
        OURS: ours(),
        TSNE: run_peer(TSNE, X[train], None, X[test]),
        UMAP: run_peer(UMAP, X[train], None, X[test]),
        "label_hsic": ours(regularizers=["label_hsic"]),
        "supervised UMAP": run_peer(UMAP, X[train], y[train], X[test]),
    }
    panels = [(f"{name}: fitted", Y, y[train]) for name, (Y, _) in maps.items()]
    panels += [(f"{name}: new", new, y[test]) for name, (_, new) in maps.items()]
    draw(panels, out / "new_rows.png", len(maps))
    vote = KNeighborsClassifier(3)
    return {
        name: (
            100 * cross_val_score(vote, Y, y[train], cv=10).mean(),
            100 * vote.fit(Y, y[train]).score(new, y[test]),
        )
        for name, (Y, new) in maps.items()
    }


def draw_readme(folder, run_peer):
    X, y = load(folder, "digits")
    maps, judge = all_maps(X, run_peer), Judge(X, y)
    caption = "{}\nneighbours kept {recall:.0f}%, global layout {global:.0f}%"
    names = {OURS: OURS, TSNE: "t-SNE", UMAP: UMAP}
    panels = [(caption.format(names[key], **judge(maps[key])), maps[key], y) for key in names]
    draw(panels, README_PICTURE, 3, inches=3.8)


def main():
    options, run_peer = start(__doc__, "maps", "--readme", "also redraw the README's picture")
    scores = compare_sets(options.folder, options.out, run_peer)
    rows = [(f"{name}, {method}", row) for (name, method), row in scores.iterrows()]
    show("Each data set", ["", *SCORES], rows)
    suite, checks = (
        scores.loc[list(s)].groupby(level=1, sort=False).mean() for s in (SUITE, CHECKS)
    )
    show("Means over the suite", ["", *SCORES], suite.iterrows())
    show("Means over the other sets", ["", *SCORES], checks.iterrows())
    rolls = compare_rolls(options.out, run_peer)
    show("Swiss roll", ["", "distances along it"], [(name, [v]) for name, v in rolls.items()])
    new = compare_new_rows(options.folder, options.out, run_peer)
    show("New MNIST rows", ["", "fitted", "new"], new.items())
    if options.readme:
        draw_readme(options.folder, run_peer)

    lead = suite.loc[OURS] - suite.loc[TSNE]
    targets = {f"{name} over openTSNE's": (lead[name], least) for name, least in MARGINS.items()}
    targets["new rows over fitted ones"] = new[OURS][1] - new[OURS][0], -2
    targets["new rows over supervised UMAP's"] = new["label_hsic"][1] - new["supervised UMAP"][1], 0
    show("Targets", ["", "found", "at least"], targets.items())
    return any(found < least for found, least in targets.values())


if __name__ == "__main__":
    sys.exit(main())
