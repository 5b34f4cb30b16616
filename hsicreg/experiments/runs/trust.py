"""Says where a run's embedding is least true to the data."""

import pandas as pd

from hsicreg.datasets import Dataset
from hsicreg.targets import read_targets

_NAMED = 3
# The mean of fewer rows would be low or high by chance.
_LEAST_ROWS = 5


def worst_classes(scores: pd.DataFrame, dataset: Dataset) -> list[str]:
    """For each of the rows' scores, a sentence that names the classes with the lowest mean."""
    targets = None if dataset.y is None else read_targets(dataset.y)
    if targets is None or targets.kind != "classes":
        return []
    labels = pd.Series(dataset.label_text or dataset.y).astype(str).where(targets.known)
    classes = scores.groupby(labels)
    means = classes.mean()[classes.size() >= _LEAST_ROWS]
    if len(means) < 2:
        return []
    return [
        f"{what} are kept worst in these classes: "
        + ", ".join(
            f"{name} ({value:.2f})"
            for name, value in means[column].nsmallest(min(_NAMED, len(means) - 1)).items()
        )
        + f". The mean {column} score of all rows is {scores[column].mean():.2f}."
        for what, column in (("Neighbours", "recall"), ("Distances", "distance"))
    ]
