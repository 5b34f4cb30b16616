"""Categories and dates, from a file or a data frame to numbers, and again for new rows."""

import numpy as np
import pandas as pd
import pytest

import hsicreg
from hsicreg.datasets import Preprocessor, read_dataset, read_new_rows
from hsicreg.errors import EmbeddingWarning, InputError

DAYS = pd.to_datetime(["2024-01-02", "2024-01-31", "2024-03-01", "2023-12-05"])
FRAME = pd.DataFrame({"plan": ["b", "a", None, "b"], "spend": [1.5, 0.5, 4, 2], "joined": DAYS})
ELAPSED = np.array([0, 29, 59, -28])
ENCODED = np.c_[
    FRAME.spend, [0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 1], (ELAPSED - 15) / ELAPSED.std()
]


@pytest.fixture
def read(tmp_path):
    def read(frame, model=None, **settings):
        pd.DataFrame(frame).to_csv(tmp_path / "t.csv", index=False)
        if model is not None:
            return read_new_rows(tmp_path / "t.csv", model, **settings)
        return read_dataset(tmp_path / "t.csv", **{"encode": True, **settings})

    return read


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype({"plan": "category", "joined": str, "spend": object}),
        FRAME.assign(joined=DAYS.tz_localize("Asia/Tokyo")),
        FRAME.assign(joined=DAYS.date),
        FRAME.assign(joined=DAYS - DAYS[0]),
        FRAME.set_axis([7, 7, 1, 0]),
    ],
)
def test_a_frame_is_encoded_whatever_its_types(frame):
    step = Preprocessor(encode=True).set_output(transform="pandas")
    result = step.fit_transform(frame)
    assert list(result) == ["spend", "plan_", "plan_a", "plan_b", "joined"]
    np.testing.assert_allclose(result, ENCODED)
    np.testing.assert_allclose(step.transform(frame.to_numpy()), ENCODED)


def test_only_numbers_are_standardised_and_logged():
    result = Preprocessor(encode=True, log1p=True, standardize=True).fit_transform(FRAME)
    logs = np.log1p(FRAME.spend.to_numpy())
    np.testing.assert_allclose(result, np.c_[(logs - logs.mean()) / logs.std(), ENCODED[:, 1:]])
    no_numbers = Preprocessor(True, impute="mean", encode=True).fit_transform(FRAME[["plan"]])
    np.testing.assert_allclose(no_numbers, ENCODED[:, 1:4])


@pytest.mark.parametrize("suffix", ["csv", "excel", "parquet"])
def test_a_file_gives_the_same_and_so_does_the_saved_model(tmp_path, suffix):
    path = tmp_path / f"t.{suffix.replace('excel', 'xlsx')}"
    getattr(FRAME.assign(who=list("wxyz")), f"to_{suffix}")(path, index=False)
    data = read_dataset(path, encode=True)
    hsicreg.save(Preprocessor(encode=True).fit(data.X, dataset=data), tmp_path / "model")
    model = hsicreg.load(tmp_path / "model")
    np.testing.assert_allclose(model.transform(read_new_rows(path, model).X), ENCODED)
    assert "Left out (text that rarely repeats): 'who'." in data.notes


def test_without_encode_the_columns_and_the_setting_are_named(read):
    assert "'plan', 'joined'. To use categories and dates, set preprocess.encode=true" in " ".join(
        read(FRAME, encode=False).notes
    )
    with pytest.raises(InputError, match=r"column 'joined'.*preprocess\.encode=true"):
        read(FRAME, encode=False, features="spend,joined")
    with pytest.raises(InputError, match=r"'plan', 'joined'.*encode=True"):
        Preprocessor().fit(FRAME)


def test_new_rows_take_the_models_kinds_and_may_have_unseen_categories(read):
    data = read({"zone": [7, 9, 7, 9], "spend": FRAME.spend}, categories="zone")
    model = Preprocessor(encode=True).fit(data.X, dataset=data)
    with pytest.warns(EmbeddingWarning, match="'zone'.*'8'"):
        result = model.transform(read({"SPEND": [3, 1], "Zone": [9, 8]}, model).X)
    assert result.tolist() == [[3, 0, 1], [1, 0, 0]]
    with pytest.raises(InputError, match="row 2, column 'spend'"):
        read({"spend": ["much"], "zone": [9]}, model)


def test_text_that_rarely_repeats_is_left_out(read):
    names = [f"name {at % 50}" for at in range(60)]
    assert read({"a": np.linspace(0, 1, 60), "who": names}).feature_names == ["a"]


def test_categories_that_look_alike_are_pointed_out(read):
    data = read({"c": ["café", "cafe\u0301 ", "Café", "café"], "a": FRAME.spend})
    assert list(data.X.c.cat.codes) == [1, 1, 0, 1] and "'Café', 'café'" in data.notes[-1]


def test_days_without_a_year_are_not_numbers_with_units(read):
    data = read({"a": [0.5, 1.5], "day": ["3 May", "21 June"]}, encode=False)
    assert data.feature_names == ["a"] and "(text): 'day'" in data.notes[1]


def test_what_cannot_be_encoded_is_named(tmp_path):
    frame = FRAME.assign(tags=[[1], [1, 2], [1], [1]])
    with pytest.raises(InputError, match="'tags' holds lists"):
        Preprocessor(encode=True).fit(frame)
    frame.to_parquet(tmp_path / "t.parquet")
    notes = read_dataset(tmp_path / "t.parquet", encode=True).notes
    assert "Left out (lists of unequal length): 'tags'." in notes
    with pytest.raises(InputError, match="CountVectorizer"):
        Preprocessor(tfidf=True).fit(["a cat", "a dog"])


def test_a_column_of_names_cannot_widen_the_result_without_bound():
    frame = pd.DataFrame({"town": ["z"] * 9 + [f"t{at}" for at in range(500)]})
    result = Preprocessor(encode=True).fit_transform(frame)
    assert result.shape == (509, 100) and result[:9, -1].all()
