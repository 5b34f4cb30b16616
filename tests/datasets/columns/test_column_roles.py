"""Which column is used for what."""

import numpy as np
import pytest

from hsicreg.datasets import (
    read_dataset,
)
from hsicreg.errors import InputError

A, B = [0.5, 2.5, 1.5, 9.5, 4.5, 3.5], [3, 1, 4, 1, 5, 9]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", range(6)),
        ("n", range(101, 107)),
        ("", [9, 2, 7, 4, 30, 1]),
        ("Unnamed: 0", [9, 2, 7, 4, 30, 1]),
        ("PatientID", [9, 2, 7, 4, 30, 1]),
        ("sample_id", [9, 9, 7, 7, 30, 1]),
        ("code", ["009", "002", "007", "004", "030", "001"]),
    ],
)
def test_a_numbering_becomes_the_ids_and_the_notes_say_so(as_csv, name, cells):
    path = as_csv({name: cells, "a": A, "b": B})
    data = read_dataset(path)
    assert (data.feature_names, data.ids) == (["a", "b"], list(map(str, cells)))
    assert any(name in note and "data.features" in note for note in data.notes)
    assert read_dataset(path, features=[1, "a"]).X[:, 0].tolist() == list(map(int, cells))


def test_row_numbers_are_noticed_after_sorting(as_csv):
    shuffled = read_dataset(as_csv({"n": np.random.default_rng(0).permutation(12), "a": A + A}))
    assert shuffled.feature_names == ["a"] and "(row numbers): 'n'" in " ".join(shuffled.notes)


@pytest.mark.parametrize("name", ["id", "plant"])
def test_ids_are_found_beside_chosen_features_unless_excluded(as_csv, name):
    path = as_csv({name: list("uvwxyz"), "a": A, "b": B})
    assert read_dataset(path, features="a").ids == list("uvwxyz")
    assert read_dataset(path, exclude=name).ids is None


def test_every_column_is_accounted_for(as_csv):
    columns = {"a": A, "day": ["2024-01-31"] * 6, "void": [None] * 6, "b": B, "class": B, "c": A}
    notes = " ".join(read_dataset(as_csv(columns), exclude="C").notes)
    assert "Features (2): 'a', 'b'" in notes and "'class' is taken for the label" in notes
    assert all(part in notes for part in ["(text): 'day'", "(empty): 'void'", "for): 'c'"])


def test_columns_are_picked_by_pattern_list_or_number(as_csv):
    path = as_csv({"Gene_1": A, "other": B, "gene_2": B, "2024": A})
    for pick in ["gene*", "gene 1, GENE_2", [1, 3], ["Gene_1", -2]]:
        assert read_dataset(path, features=pick).feature_names == ["Gene_1", "gene_2"]
    assert read_dataset(path, label=2024).label_name == "2024"


def test_true_and_false_are_one_and_zero(as_csv):
    assert read_dataset(as_csv({"a": A[:2], "ok": [True, False]})).X[:, 1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "speceis"}, "Did you mean 'species'"),
        ({"label": "X "}, "could mean any of 'x', 'X'"),
        ({"id": 9}, "data.id is 9"),
        ({"features": "species"}, "row 2, column 'species'"),
        ({"sheet": "one"}, "data.sheet does not apply"),
        ({"separator": "::"}, "data.separator is"),
        ({"decimal": ";"}, "data.decimal is"),
        ({"skip_rows": -1}, "data.skip_rows is"),
        ({"encoding": "klingon"}, "data.encoding is"),
        ({"image_shape": [2, 2]}, "data.image_shape is"),
    ],
)
def test_a_wrong_setting_is_named(as_csv, settings, message):
    with pytest.raises(InputError, match=message):
        read_dataset(as_csv({"x": A, "X": B, "species": list("uvuvuv")}), **settings)
