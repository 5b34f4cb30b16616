"""Which column is used for what, and what reaches embedding.csv."""

import csv

import numpy as np
import pandas as pd
import pytest

from hsicreg.datasets import (
    Dataset,
    Preprocessor,
    inert,
    read_dataset,
    read_new_rows,
    write_embedding,
)
from hsicreg.errors import InputError

A, B = [0.5, 2.5, 1.5, 9.5, 4.5, 3.5], [3, 1, 4, 1, 5, 9]


@pytest.fixture
def saved(tmp_path):
    def saved(columns, **settings):
        path = tmp_path / "résumé, [v2].CSV"
        pd.DataFrame(columns).to_csv(path, index=False, **settings)
        return path

    return saved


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
def test_a_numbering_becomes_the_ids_and_the_notes_say_so(saved, name, cells):
    path = saved({name: cells, "a": A, "b": B})
    data = read_dataset(path)
    assert (data.feature_names, data.ids) == (["a", "b"], list(map(str, cells)))
    assert any(name in note and "data.features" in note for note in data.notes)
    assert read_dataset(path, features=[1, "a"]).X[:, 0].tolist() == list(map(int, cells))


def test_row_numbers_are_noticed_after_sorting(saved):
    shuffled = read_dataset(saved({"n": np.random.default_rng(0).permutation(12), "a": A + A}))
    assert shuffled.feature_names == ["a"] and "(row numbers): 'n'" in " ".join(shuffled.notes)


@pytest.mark.parametrize("name", ["id", "plant"])
def test_ids_are_found_beside_chosen_features_unless_excluded(saved, name):
    path = saved({name: list("uvwxyz"), "a": A, "b": B})
    assert read_dataset(path, features="a").ids == list("uvwxyz")
    assert read_dataset(path, exclude=name).ids is None


def test_every_column_is_accounted_for(saved):
    columns = {"a": A, "day": ["2024-01-31"] * 6, "void": [None] * 6, "b": B, "class": B, "c": A}
    notes = " ".join(read_dataset(saved(columns), exclude="C").notes)
    assert "Features (2): 'a', 'b'" in notes and "'class' is taken for the label" in notes
    assert all(part in notes for part in ["(text): 'day'", "(empty): 'void'", "for): 'c'"])


def test_columns_are_picked_by_pattern_list_or_number(saved):
    path = saved({"Gene_1": A, "other": B, "gene_2": B, "2024": A})
    for pick in ["gene*", "gene 1, GENE_2", [1, 3], ["Gene_1", -2]]:
        assert read_dataset(path, features=pick).feature_names == ["Gene_1", "gene_2"]
    assert read_dataset(path, label=2024).label_name == "2024"


def test_true_and_false_are_one_and_zero(saved):
    assert read_dataset(saved({"a": A[:2], "ok": [True, False]})).X[:, 1].tolist() == [1, 0]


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
def test_a_wrong_setting_is_named(saved, settings, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved({"x": A, "X": B, "species": list("uvuvuv")}), **settings)


@pytest.mark.parametrize(
    ("written", "for_fit"),
    [
        (["1", "2.0", "", "2"], [1, 2, None, 2]),
        (["-1", "+1", "0", "1.0"], ["-1", "+1", "0", "+1"]),
        (["007", "7", "07", "7"], ["007", "7", "07", "7"]),
        (["-1", "1", "1", "-1"], ["-1", "1", "1", "-1"]),
        (["None", " a ", "", "a"], ["None", "a", None, "a"]),
        (["0.5", "NA", "2", "3"], [0.5, np.nan, 2, 3]),
    ],
)
def test_labels_are_typed_for_fit_and_kept_as_written(saved, written, for_fit):
    data = read_dataset(saved({"a": A[:4], "kind": written}), label="kind")
    np.testing.assert_equal(data.y.tolist(), for_fit)
    assert data.label_text == written


def test_measured_labels(saved):
    assert read_dataset(saved({"b": B, "t": A}, sep=";", decimal=","), label="t").y.tolist() == A
    with pytest.raises(InputError, match="row 7, column 't' holds 'high'"):
        read_dataset(saved({"b": B, "t": [*A[:5], "high"]}), label="t")


def test_labels_that_differ_in_case_are_pointed_out(saved):
    data = read_dataset(saved({"a": A[:3], "kind": ["Cat", "cat", "dog"]}), label="kind")
    assert "'Cat', 'cat'" in data.notes[-1] and len(set(data.y)) == 3


def test_ids_and_labels_reach_the_output_unchanged_but_inert(saved, tmp_path):
    ids = ["007", "1e5", "12345678901234567890", 'a,"b"\nc', "=1+1", "-3"]
    labels = ["NA", "1.10", "猫", "@SUM(A1)", "+cmd", "-"]
    data = read_dataset(saved({"=key": ids, "a": A, "dim_1": labels}), id=1, label="dim_1")
    write_embedding(tmp_path / "out.csv", data.X / 3, data)
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        id_column, label_column, axis = zip(*csv.reader(file), strict=True)
    assert id_column == ("'=key", *ids[:4], "'=1+1", "-3")
    assert label_column == ("input_dim_1", *labels[:3], "'@SUM(A1)", "'+cmd", "-")
    assert axis[0] == "dim_1" and list(map(float, axis[1:])) == [value / 3 for value in A]


@pytest.mark.parametrize("text", ["=A1", " =A1", "\t1", "\r1", "-1+2", "+1e", "@x"])
def test_formulas_are_made_inert(text):
    assert inert(text) == "'" + text


def test_an_embedding_of_other_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="3 rows"):
        write_embedding(tmp_path / "out.csv", np.zeros((2, 2)), Dataset(np.zeros((3, 2))))


@pytest.fixture
def fitted(saved):
    data = read_dataset(saved({"key": list("uvwxyz"), "a": A, "b": B, "kind": B}), label="kind")
    return Preprocessor().fit(data.X, dataset=data)


def test_new_rows_are_matched_by_name(saved, fitted):
    path = saved({"extra": [7], " B": [2], "KEY": ["007"], "A ": [0.25], "Kind": [1]})
    new = read_new_rows(path, fitted)
    assert (new.X.tolist(), new.ids, new.label_text) == ([[0.25, 2]], ["007"], ["1"])
    assert "'extra'" in " ".join(new.notes)


def test_a_models_column_is_used_even_if_it_counts_up(saved, fitted):
    new = read_new_rows(saved({"b": range(6), "a": A}), fitted)
    assert new.X[:, 1].tolist() == list(range(6)) and new.y is None


def test_new_rows_that_lack_a_column_are_refused(saved, fitted):
    with pytest.raises(InputError, match="lacks: 'b'"):
        read_new_rows(saved({"a": A, "c": B}), fitted)
    with pytest.raises(InputError, match="takes 2 features, but this file gives 3"):
        read_new_rows(saved({"a": A, "b": B, "c": B}, header=False), fitted)


def test_new_rows_without_names_go_by_position_with_a_note(fitted, tmp_path):
    np.save(tmp_path / "new.npy", np.c_[A, B])
    new = read_new_rows(tmp_path / "new.npy", fitted)
    assert new.X[:, 0].tolist() == A and "by position" in new.notes[-1]
