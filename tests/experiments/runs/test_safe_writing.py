import json
from pathlib import Path

import pandas as pd
import pytest

from hsicreg.experiments import record

RUN = ["data=swiss_roll", "data.n_samples=60", "cache.enabled=false", "output=out"]


@pytest.fixture
def earlier(hsicreg):
    hsicreg.untracked(*RUN)
    Path("out/notes.txt").write_text("mine")
    return hsicreg.contents("out")


def test_the_same_data_replaces_a_result_and_other_data_keeps_it(hsicreg, earlier):
    hsicreg.untracked(*RUN, "method=pca")
    second = hsicreg.contents("out")
    assert earlier.keys() - second.keys() == {record.MODEL_FILE}
    assert not Path("out/.earlier").exists()

    assert "out/.earlier/1" in hsicreg.untracked(*RUN, "method=pca", "data.n_samples=50").err
    assert hsicreg.contents("out/.earlier/1") | {"notes.txt": b"mine"} == second
    assert len(hsicreg.rows("out/embedding.csv")) == 50
    assert Path("out/notes.txt").read_text() == "mine"


def test_transform_never_replaces_a_file_that_it_named_itself(hsicreg, cells):
    hsicreg.untracked(*cells, "local=le", "output=le")
    hsicreg.untracked(*cells, "local=lle", "output=lle")
    table, written = pd.read_csv("cells.csv"), {}
    Path("b").mkdir()
    Path("mine_embedding.csv").write_text("mine")
    for rows, (name, keys, target) in enumerate(
        [
            ("new.2024-01.csv", [], "new.2024-01_embedding.csv"),
            ("new.2024-02.csv.gz", [], "new.2024-02_embedding.csv"),
            ("new.csv", [], "new_embedding.csv"),
            ("b/new.csv", [], "new_embedding_2.csv"),
            ("new.txt", [], "new_embedding_3.csv"),
            ("mine.csv", [], "mine_embedding_2.csv"),
            ("one.csv", ["output=both"], "both/embedding.csv"),
            ("two.csv", ["output=both"], "both/embedding_2.csv"),
            ("two.csv", ["output=le"], "le/embedding_2.csv"),
        ],
        start=3,
    ):
        table[:rows].to_csv(name, index=False)
        assert f"{rows} rows to {target}" in hsicreg("transform", "le", name, *keys).out
        written[target] = rows
    assert "to new_embedding_4.csv" in hsicreg("transform", "lle", "new.csv").out
    assert "to new_embedding_2.csv" in hsicreg("transform", "le", "b/new.csv").out
    assert {target: len(hsicreg.rows(target)) for target in written} == written
    assert Path("mine_embedding.csv").read_text() == "mine"
    hsicreg("transform", "le", "one.csv", "output=new_embedding.csv")
    assert len(hsicreg.rows("new_embedding.csv")) == written["both/embedding.csv"]


def test_a_full_disk_or_ctrl_c_spares_the_earlier_result(hsicreg, pictures, earlier, monkeypatch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for name in (record.EMBEDDING_FILE, record.PICTURE_FILE):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier[name]) * 3 // 4, limits[1]))
        try:
            outcome = hsicreg.untracked(*RUN, "seed=1", status=1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "could not be written" in outcome.err
        assert hsicreg.contents("out") == earlier

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(record.Record, "write", interrupt)
    hsicreg.untracked(*RUN, "seed=1", status=130)
    assert hsicreg.contents("out") == earlier
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(earlier)


def test_only_a_runs_own_files_are_replaced(hsicreg, cells):
    hsicreg.untracked(*RUN, "method=pca")
    # As 704d325 wrote it: no list of files, and fewer of them.
    content = hsicreg.json("out/run.json")
    del content["files"]
    content["tags"][record.FORMAT_TAG] = "1"
    Path("out/run.json").write_text(json.dumps(content))
    for name in (record.PAGE_FILE, record.AXES_FILE, record.ROW_SCORES_FILE):
        Path("out", name).unlink()
    for name in (record.MODEL_FILE, record.ERROR_FILE):
        Path("out", name).write_text("mine")
    hsicreg.untracked(*RUN, "method=pca")
    assert "model.hsicreg is not from a run" in hsicreg.untracked(*RUN, status=1).err
    named = "output=out/embedding.csv"
    assert "result of a run" in hsicreg("transform", "m", "cells.csv", named, status=1).err
    assert {Path("out", name).read_text() for name in (record.MODEL_FILE, record.ERROR_FILE)} == {
        "mine"
    }
