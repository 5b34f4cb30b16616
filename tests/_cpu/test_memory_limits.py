"""The guard against each kind of limit. Control groups are folders made here."""

import numpy as np
import psutil
import pytest

from hsicreg import InputError, RegularizedEmbedding
from hsicreg._cpu import memory

MB = 2**20
V2 = {"memory.max": 300 * MB, "memory.stat": f"anon {90 * MB}\nfile {200 * MB}\nshmem {10 * MB}"}
V1 = {"memory.limit_in_bytes": 300 * MB, "memory.stat": f"rss 0\ntotal_rss {100 * MB}"}


@pytest.mark.parametrize(
    ("listed", "folders"),
    [
        ("0::/", {".": V2}),
        ("0::/job/step", {"job": V2, "job/step": {"memory.max": "max"}}),
        ("0::/job/step", {"job": {**V2, "memory.max": 900 * MB}, "job/step": V2}),
        ("5:cpu,cpuacct:/\n4:memory:/slurm/job\n0::/", {"memory/slurm/job": V1}),
        ("4:memory:/docker/unseen", {"memory": V1}),
    ],
    ids=["container", "outer", "inner", "version 1", "version 1 container"],
)
def test_a_control_groups_limit_less_what_it_cannot_reclaim(listed, folders, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(listed + "\n")
    for folder, files in folders.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / folder / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUP_ROOT", tmp_path)
    assert memory.available_bytes() == 200 * MB
    with pytest.raises(InputError, match=r"0\.2 GB is free under .*cgroup"):
        memory.require_memory(201 * MB, "This", "")


@pytest.mark.parametrize(("variable", "shares"), [("NODE", 1), ("CPU", 4)])
def test_slurms_limit(variable, shares, monkeypatch):
    megabytes = psutil.Process().memory_info().rss // MB + 200
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    monkeypatch.setenv(f"SLURM_MEM_PER_{variable}", str(megabytes // shares))
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    memory.require_memory(150 * MB, "This", "")
    with pytest.raises(InputError, match="Slurm"):
        memory.require_memory(250 * MB, "This", "")


def test_slurms_zero_means_the_whole_node(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert memory.available_bytes() > 100 * MB


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces it")
def test_a_fit_under_ulimit_is_refused_before_it_allocates():
    process, X = psutil.Process(), np.random.default_rng(1).random((9_000, 3))
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2**30, before[1]))
    try:
        with pytest.raises(InputError, match="under `ulimit -v`"):
            RegularizedEmbedding(local="le", solver="dense").fit(X)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
