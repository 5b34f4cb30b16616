"""Files that are cut, altered, newer or foreign, and saves that do not finish."""

import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hsicreg import InputError, RegularizedEmbedding, load, save

X = np.random.default_rng(0).random((40, 3))


@pytest.fixture(scope="module")
def model():
    return RegularizedEmbedding().fit(X)


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "model.hsicreg")
    return tmp_path / "model.hsicreg"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


class Touch:
    """Unpickling it creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"model\.hsicreg: .* is truncated"):
        load(path)


@settings(max_examples=100)
@given(place=st.randoms(use_true_random=True))
def test_a_changed_byte_is_refused_or_harmless(model, tmp_path_factory, place):
    path = tmp_path_factory.getbasetemp() / "changed.hsicreg"
    save(model, path)
    content = bytearray(path.read_bytes())
    content[place.randrange(len(content))] ^= place.randrange(1, 256)
    path.write_bytes(content)
    try:
        loaded = load(path)
    except InputError:
        return
    assert np.array_equal(loaded.transform(X + 0.01), model.transform(X + 0.01))


def test_a_newer_file(path):
    rewrite(path, "model.json", lambda text: json.dumps(json.loads(text) | {"format_version": 99}))
    with pytest.raises(InputError, match=r"version 99.*newer.*Upgrade"):
        load(path)


def test_foreign_files_run_nothing(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "pickled").write_bytes(pickle.dumps(Touch(marker)))
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    np.savez(tmp_path / "arrays.npz", X)
    for path in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match="not an hsicreg model"):
            load(path)
    with pytest.raises(InputError, match="no such file"):
        load(marker)


def test_a_pickle_inside_the_archive_is_not_run(path):
    marker, payload = path.with_name("ran"), io.BytesIO()
    np.save(payload, np.array([Touch(marker)]))
    rewrite(path, "arrays/0.npy", lambda _: payload.getvalue())
    with pytest.raises(InputError, match="damaged"):
        load(path)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("NeighborMapping", "os.system"), ("embedding_", "__class__"), ("n_jobs", "memory")],
)
def test_a_file_can_name_only_what_is_listed(path, old, new):
    rewrite(path, "model.json", lambda text: text.decode().replace(f'"{old}"', f'"{new}"'))
    with pytest.raises(InputError, match=f"holds '{new}'"):
        load(path)


def test_a_failed_save_leaves_the_old_file_and_no_other(model, path, monkeypatch):
    def disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_kill_during_a_save_leaves_the_old_file(path):
    script = """
import sys, numpy, hsicreg.storage as storage
model = storage.load(sys.argv[1])
def stall(member, *args, **kwargs):
    member.write(bytes(100_000))
    print("writing", flush=True)
    sys.stdin.read()
numpy.lib.format.write_array = stall
storage.save(model, sys.argv[1])
"""
    before, pipe = path.read_bytes(), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=pipe, stdout=pipe) as saver:
        assert saver.stdout.readline().strip() == b"writing"
        saver.kill()
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes are POSIX's")
def test_saving_again_keeps_a_link_and_the_files_mode(model, path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o600)
    save(model, link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
