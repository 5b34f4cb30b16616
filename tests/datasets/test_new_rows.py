"""New rows are read with the columns of the model, in its order."""

import numpy as np
import pytest

from hsicreg.datasets import Preprocessor, read_dataset, read_new_rows
from hsicreg.errors import InputError

A, B = [0.5, 2.5, 1.5, 9.5, 4.5, 3.5], [3, 1, 4, 1, 5, 9]


@pytest.fixture
def fitted(as_csv):
    data = read_dataset(as_csv({"key": list("uvwxyz"), "a": A, "b": B, "kind": B}), label="kind")
    return Preprocessor().fit(data.X, dataset=data)


def test_new_rows_are_matched_by_name(as_csv, fitted):
    path = as_csv({"extra": [7], " B": [2], "KEY": ["007"], "A ": [0.25], "Kind": [1]})
    new = read_new_rows(path, fitted)
    assert (new.X.tolist(), new.ids, new.label_text) == ([[0.25, 2]], ["007"], ["1"])
    assert "'extra'" in " ".join(new.notes)


def test_a_models_column_is_used_even_if_it_counts_up(as_csv, fitted):
    new = read_new_rows(as_csv({"b": range(6), "a": A}), fitted)
    assert new.X[:, 1].tolist() == list(range(6)) and new.y is None


def test_new_rows_that_lack_a_column_are_refused(as_csv, fitted):
    with pytest.raises(InputError, match="lacks: 'b'"):
        read_new_rows(as_csv({"a": A, "c": B}), fitted)
    with pytest.raises(InputError, match="takes 2 features, but this file gives 3"):
        read_new_rows(as_csv({"a": A, "b": B, "c": B}, header=False), fitted)


def test_new_rows_without_names_go_by_position_with_a_note(fitted, tmp_path):
    np.save(tmp_path / "new.npy", np.c_[A, B])
    new = read_new_rows(tmp_path / "new.npy", fitted)
    assert new.X[:, 0].tolist() == A and "by position" in new.notes[-1]
