import numpy as np
import pandas as pd

from hsicreg.datasets import Dataset
from hsicreg.experiments.runs.trust import worst_classes


def test_the_classes_with_the_lowest_means_are_named_and_no_tiny_one():
    y = np.repeat(["ant", "bee", "cat"], [10, 10, 2])
    scores = pd.DataFrame(
        {"recall": np.repeat([0.9, 0.4, 0], [10, 10, 2]), "distance": np.linspace(0, 1, 22)}
    )
    neighbours, distances = worst_classes(scores, Dataset(np.zeros((22, 1)), y))
    assert "classes: bee (0.40)." in neighbours and "classes: ant (0.21)." in distances
    assert worst_classes(scores, Dataset(np.zeros((22, 1)), np.linspace(0, 1, 22))) == []
