"""Refuse an allocation that cannot fit, before it is tried."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from hsicreg.errors import InputError

_OWN_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller that a line of /proc/self/cgroup lists: the file with the limit, and the
# entries of memory.stat that count what the kernel cannot reclaim. Version 2 lists none.
_GROUP_FILES = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def available_bytes() -> int:
    return _tightest_room()[0]


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    available = available_bytes()
    if n_bytes > available:
        limit = _tightest_room()[1]
        raise InputError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free{limit and f' under {limit}'}. {remedy}"
        )


def _tightest_room() -> tuple[int, str]:
    """The bytes that can still be had, and the limit that says so, unless it is the machine."""
    process = psutil.Process()
    rooms = [(psutil.virtual_memory().available, "")]
    rooms += _ulimit_rooms(process)
    rooms += [(room, "the container's or job's limit (cgroup)") for room in _group_rooms()]
    if limit := _slurm_limit():
        rooms.append((limit - process.memory_info().rss, "Slurm's limit (--mem)"))
    room, name = min(rooms)
    return max(room, 0), name


def _ulimit_rooms(process: psutil.Process) -> Iterator[tuple[int, str]]:
    if not psutil.LINUX:
        return
    used = process.memory_info()
    for resource, taken, name in (
        (psutil.RLIMIT_AS, used.vms, "`ulimit -v`"),
        (psutil.RLIMIT_DATA, used.data, "`ulimit -d`"),
    ):
        if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken, name


def _group_rooms() -> Iterator[int]:
    """A limit on our control group binds, and so does one on any group around it."""
    for line in _read(_OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in _GROUP_FILES.keys() & controllers.split(","):
            limit_file, kept = _GROUP_FILES[controller]
            group = Path(path.lstrip("/"))
            # A container may see its own group as the root, and none of the folders below.
            for folder in (_GROUP_ROOT / controllers / each for each in (group, *group.parents)):
                if (limit := _read(folder / limit_file).strip()).isdigit():
                    used = dict(map(str.split, _read(folder / "memory.stat").splitlines()))
                    yield int(limit) - sum(int(used.get(name, 0)) for name in kept)


def _slurm_limit() -> int:
    """0 if there is none. Slurm may enforce it without a control group, by killing the job."""

    def number(name: str) -> int:
        value = os.environ.get(f"SLURM_{name}", "")
        return int(value) if value.isdigit() else 0

    return 2**20 * (number("MEM_PER_NODE") or number("MEM_PER_CPU") * number("CPUS_ON_NODE"))


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
