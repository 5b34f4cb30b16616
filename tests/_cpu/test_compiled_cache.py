"""Each run is a new process, on a copy of the decorator with two small files of loops."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hsicreg

LOOP = """
from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.factor import FACTOR

@compiled()
def scaled(x):
    return FACTOR * x
"""
RUN = """
import pwd, sys, numba
pwd.getpwuid = {}.__getitem__  # A user whom the system does not list, as in many containers.
setting = numba.config.CACHE_DIR
from hsicreg._cpu.loop import scaled
print(*[scaled(eval(x)) for x in sys.argv[1:]], "compiled", len(scaled.stats.cache_misses))
assert numba.config.CACHE_DIR == setting, "Other libraries read this."
"""


@pytest.fixture
def start(tmp_path):
    source, package = Path(hsicreg.__file__).parent, tmp_path / "site" / "hsicreg"
    (package / "_cpu").mkdir(parents=True)
    (tmp_path / "work").mkdir()
    for name in ("atomic.py", "_cpu/compiling.py"):
        shutil.copy(source / name, package / name)
    (package / "__init__.py").touch()
    (package / "_cpu" / "loop.py").write_text(LOOP)
    (package / "_cpu" / "factor.py").write_text("FACTOR = 2")

    def start(*numbers, **settings):
        env = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
        env |= {"PYTHONPATH": str(package.parent), "HOME": str(tmp_path / "home")} | settings
        command = [sys.executable, "-B", "-c", RUN, *numbers]
        return subprocess.Popen(
            command, env=env, cwd=tmp_path / "work", text=True, stdout=subprocess.PIPE
        )

    return start


def said(run):
    output = run.communicate()[0]
    assert run.returncode == 0
    return output.strip()


def folders_with_code(root):
    return {path.relative_to(root).parts[0] for path in root.rglob("*scaled*")}


def test_simultaneous_first_runs_fill_a_cache_that_only_an_edit_to_the_loops_outdates(
    start, tmp_path
):
    runs = [start("3"), start("0.5"), start("3")]
    assert [said(run) for run in runs][1] == "1.0 compiled 1"
    (tmp_path / "site/hsicreg/other.py").touch()
    assert said(start("3", "0.5")) == "6 1.0 compiled 0"
    assert folders_with_code(tmp_path) == {"home"}
    (tmp_path / "site/hsicreg/_cpu/factor.py").write_text("FACTOR = 5")
    assert said(start("3")) == "15 compiled 1"


def test_a_chosen_folder_is_used_and_a_damaged_file_is_compiled_again(start, tmp_path):
    chosen = {"NUMBA_CACHE_DIR": str(tmp_path / "chosen")}
    said(start("3", **chosen))
    assert folders_with_code(tmp_path) == {"chosen"}
    (file,) = tmp_path.rglob("*scaled*")
    file.write_bytes(file.read_bytes()[:100])
    assert said(start("3", **chosen)) == "6 compiled 1"


@pytest.mark.parametrize("home", ["a file", "relative"])
def test_without_a_home_nothing_is_kept_not_even_in_the_working_folder(start, tmp_path, home):
    (tmp_path / "home").touch()
    (tmp_path / "work/.numba_config.yaml").write_text("cache_dir: planted")
    assert said(start("3", **({"HOME": "."} if home == "relative" else {}))) == "6 compiled 1"
    assert folders_with_code(tmp_path) == set()
