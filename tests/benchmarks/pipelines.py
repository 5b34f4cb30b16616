"""Accuracy before `LogisticRegression`, with nothing set but 10 axes, beside PCA.

    python tests/benchmarks/pipelines.py DATA_FOLDER

Each set is split once: three quarters to fit, and a quarter to score. It prints a Markdown table,
and ends with status 1 if a mean over the suite is more than 2 points below PCA's.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd
from comparing import show
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from suite import CHECKS, SUITE, load

from hsicreg import RegularizedEmbedding, RegularizedEmbeddingCV, RegularizedProjection

STEPS = PCA, RegularizedEmbedding, RegularizedProjection, RegularizedEmbeddingCV
MARGIN = 2


def accuracies(X, y):
    X_fit, X_new, y_fit, y_new = train_test_split(X, y, stratify=y, random_state=0)
    pipelines = {
        step.__name__: make_pipeline(step(10, random_state=0), LogisticRegression(max_iter=1000))
        for step in STEPS
    }
    return {name: 100 * p.fit(X_fit, y_fit).score(X_new, y_new) for name, p in pipelines.items()}


def main():
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    table = pd.DataFrame({name: accuracies(*load(folder, name)) for name in SUITE | CHECKS}).T
    suite, others = (table.loc[list(names)].mean() for names in (SUITE, CHECKS))
    show("Accuracy", ["", *table], [*table.iterrows(), ("Suite", suite), ("Others", others)])
    return bool(suite.min() < suite["PCA"] - MARGIN)


if __name__ == "__main__":
    sys.exit(main())
