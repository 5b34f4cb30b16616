import contextlib
import itertools

import pytest

from hsicreg import InputError
from hsicreg.experiments.folders import draft_folder, replace_files

OLD = {"a": "old", "list": "old", "gone": "old", "sub/gone": "old"}
NEW = {"a": "new", "list": "new", "b": "new", "deep/c": "new"}
MINE = {"notes.txt": "mine"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def replace(folder, files, earlier):
    with draft_folder(folder) as draft:
        put(draft, files)
        replace_files(folder, draft, earlier, "list", None)


def visible(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_text() for name in names if not name.startswith(".")}


def test_a_kill_at_any_step_would_mix_nothing_and_lose_nothing(tmp_path, watching_files):
    """A kill leaves the folder as it is, so look at it before each call that could change it."""
    put(tmp_path, OLD | MINE)
    seen = []
    with watching_files(
        lambda _: seen.append((visible(tmp_path), visible(tmp_path / ".earlier/1")))
    ):
        replace(tmp_path, NEW, OLD)
    for shown, aside in seen:
        assert shown.pop("notes.txt") == "mine"
        assert all(text == shown["list"] for text in shown.values())
        assert shown == NEW or aside | {k: v for k, v in shown.items() if v == "old"} == OLD
    assert {shown.get("list") for shown, _ in seen} == {"old", None, "new"}
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b", "deep", "list", "notes.txt"}


@pytest.mark.parametrize("stop", [KeyboardInterrupt, OSError])
def test_an_error_at_any_step_leaves_one_whole_result(tmp_path, stop, watching_files):
    outcomes = set()
    for step in itertools.count():
        folder, calls = tmp_path / str(step), itertools.count()

        def look(_, step=step, calls=calls):
            if next(calls) == step:
                raise stop

        put(folder, OLD | MINE)
        with contextlib.suppress(stop), watching_files(look):
            replace(folder, NEW, OLD)
        if next(calls) <= step:
            break
        outcomes.add([OLD | MINE, NEW | MINE].index(visible(folder)))
    assert outcomes == {0, 1}


def test_other_files_are_neither_replaced_nor_deleted(tmp_path):
    put(tmp_path, {"out/b": "mine", "outside": "mine"})
    with pytest.raises(InputError, match="b is not from a run"):
        replace(tmp_path / "out", NEW, OLD)
    with pytest.raises(InputError, match="a file is in the way"):
        replace(tmp_path / "outside", NEW, ())
    (tmp_path / "out/link").symlink_to(tmp_path)
    replace(tmp_path / "out", {}, ["../outside", "link/outside", str(tmp_path / "outside")])
    assert visible(tmp_path) == {"out/b": "mine", "outside": "mine"}
