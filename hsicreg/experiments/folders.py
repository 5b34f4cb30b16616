"""Replace the files of a result, in a folder that may hold the user's files too."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from hsicreg.errors import InputError
from hsicreg.experiments import console

EARLIER = ".earlier"


@contextlib.contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """An empty folder in which to write a result, on the disk where that result will stay."""
    require_folder(parent)
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=parent) as draft:
        yield Path(draft)


def replace_files(
    folder: Path, draft: Path | None, earlier: Collection[str], index: str, keep_in: str | None
) -> Path | None:
    """Move the `earlier` files out of `folder`, then those of `draft` in. Return where they went.

    They go to a numbered folder in `keep_in`; without it they are then deleted. The file `index`
    lists a result's files. It leaves last and arrives first, so after a kill it still names them.
    """
    drafts = filter(Path.is_file, draft.rglob("*")) if draft else ()
    new = {path.relative_to(draft or "").as_posix(): path for path in drafts}
    old = files_inside(folder, earlier)
    refuse_to_replace(folder, new.keys() - old)
    for path in new.values():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    numbered = (folder / (keep_in or EARLIER) / str(number) for number in itertools.count(1))
    aside = next(path for path in numbered if not os.path.lexists(path))
    leaving = [(folder / name, aside / name) for name in sorted(old, key=lambda n: n == index)]
    arriving = [(new[name], folder / name) for name in sorted(new, key=lambda n: n != index)]
    _move_all(leaving + arriving)
    if old and keep_in:
        console.say(f"This folder's earlier result is now in {console.short_path(aside)}.")
    elif old:
        shutil.rmtree(aside)
    for gone in (aside.relative_to(folder), *map(Path, old)):
        for parent in gone.parents[:-1]:
            with contextlib.suppress(OSError):  # it holds something else
                (folder / parent).rmdir()
    return aside if old and keep_in else None


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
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


def is_input(path: Path, inputs: Iterable[Path]) -> bool:
    return path.exists() and any(each.exists() and path.samefile(each) for each in inputs)


def refuse_to_replace_input(path: Path, inputs: Iterable[Path]) -> None:
    if is_input(path, inputs):
        raise InputError(f"The result would replace the input, {path}. Change output.")
