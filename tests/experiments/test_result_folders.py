import itertools
import os
import shutil
import signal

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


def stopped_at(step, stop, work, watching_files):
    """Do the work, and stop it before its step-th call on the file system. Whether it got there."""
    steps, child = itertools.count(), os.fork() if stop is kill else None
    if child:
        return os.waitpid(child, 0)[1] != 0
    try:
        with watching_files(lambda _: next(steps) == step and stop()):
            work()
    except (KeyboardInterrupt, OSError):
        pass
    finally:
        if child == 0:
            os._exit(0)
    return next(steps) > step


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt():
    raise KeyboardInterrupt


def starve():
    raise OSError("No space left on device")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("stop", [kill, interrupt, starve])
def test_a_stop_at_any_step_mixes_nothing_and_loses_nothing(tmp_path, stop, watching_files):
    folder, outcomes = tmp_path / "out", set()
    for step in itertools.count():
        put(folder, OLD | MINE)
        if not stopped_at(step, stop, lambda: replace(folder, NEW, OLD), watching_files):
            break
        shown = visible(folder)
        assert shown.pop("notes.txt") == "mine"
        if stop is not kill:
            assert shown in (OLD, NEW)
        elif shown != NEW:
            old = {name: text for name, text in shown.items() if text == "old"}
            assert visible(folder / ".earlier/1") | old == OLD
        # The list is there, and is of the same result as every other file.
        assert all(text == shown["list"] for text in shown.values())
        outcomes.add(shown.get("list"))
        shutil.rmtree(folder)
    assert outcomes >= {"old", "new"}
    assert {path.name for path in folder.iterdir()} == {"a", "b", "deep", "list", "notes.txt"}


def test_other_files_are_neither_replaced_nor_deleted(tmp_path):
    put(tmp_path, {"out/b": "mine", "outside": "mine"})
    with pytest.raises(InputError, match="b is not from a run"):
        replace(tmp_path / "out", NEW, OLD)
    with pytest.raises(InputError, match="a file is in the way"):
        replace(tmp_path / "outside", NEW, ())
    (tmp_path / "out/link").symlink_to(tmp_path)
    replace(tmp_path / "out", {}, ["../outside", "link/outside", str(tmp_path / "outside")])
    assert visible(tmp_path) == {"out/b": "mine", "outside": "mine"}
