"""Replace the files of a result, in a folder that may hold the user's files too."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from hsicreg.errors import InputError

EARLIER = ".earlier"


@contextlib.contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """An empty folder in which to write a result, on the disk where that result will stay."""
    require_folder(parent)
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=parent) as draft:
        yield Path(draft)


def replace_files(
    folder: Path, draft: Path, earlier: Collection[str], index: str, keep_in: str | None
) -> Path | None:
    """Move the `earlier` files out of `folder`, then those of `draft` in. Return where they went.

    They go to a numbered folder in `keep_in`; without it they are then deleted. The file `index`
    lists a result's files. It leaves last and arrives first, so after a kill it still names them.
    """
    new = [path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()]
    old = files_inside(folder, earlier)
    refuse_to_replace(folder, set(new) - set(old))
    for name in new:
        with (draft / name).open("rb+") as file:
            os.fsync(file.fileno())
    aside = free_subfolder(folder / (keep_in or EARLIER))
    leaving = [(folder / name, aside / name) for name in sorted(old, key=lambda n: n == index)]
    arriving = [(draft / name, folder / name) for name in sorted(new, key=lambda n: n != index)]
    move_all(leaving + arriving)
    if old and not keep_in:
        shutil.rmtree(aside)
    remove_empty_folders(folder, [aside, *(folder / name for name in old)])
    return aside if old and keep_in else None


def move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each file. An error or Ctrl-C puts them all back."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


def files_inside(folder: Path, names: Collection[str]) -> list[str]:
    """The names that are files in `folder`. A stranger's list may lead out of it."""
    return [
        name
        for name in dict.fromkeys(names)
        if stays_inside(name)
        and (folder / name).is_file()
        and (folder / name).parent.resolve().is_relative_to(folder.resolve())
    ]


def stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def free_subfolder(parent: Path) -> Path:
    paths = (parent / str(number) for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def remove_empty_folders(folder: Path, gone: Collection[Path]) -> None:
    """Remove the folders in `folder` that held the paths `gone`, and nothing else."""
    for path in gone:
        for parent in path.relative_to(folder).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()


def require_folder(folder: Path) -> None:
    if in_the_way := [path for path in (folder, *folder.parents) if path.is_file()]:
        raise InputError(f"The output is a folder, but a file is in the way: {in_the_way[0]}.")


def refuse_to_replace(folder: Path, names: Collection[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not from a run or report of hsicreg, and would be replaced. "
                "Move it, or change the output."
            )
