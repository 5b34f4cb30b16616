"""Keep an SQLite store and its mlruns/ together when their folder is moved, renamed or copied.

MLflow records where artifacts are as absolute paths, and has no call that changes them.
"""

import contextlib
import re
import sqlite3
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hsicreg.experiments import console, record

ARTIFACT_FOLDER = "mlruns"
# Our experiments have the folder itself, and those that MLflow makes a numbered one in it.
_LOCAL_LOCATION = re.compile(rf"((?:file:|/).*/{ARTIFACT_FOLDER})(?:/\d+)?")
_COLUMNS_WITH_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move(store: Path) -> None:
    """Point the records at the mlruns/ beside `store`, if that is where their files have gone."""
    here = store.parent / ARTIFACT_FOLDER
    with contextlib.closing(sqlite3.connect(store)) as database:
        experiments = "SELECT experiment_id, artifact_location FROM experiments"
        for experiment, location in database.execute(experiments).fetchall():
            old = _LOCAL_LOCATION.fullmatch(location or "")
            if old and _has_moved(database, experiment, old[1], here):
                try:
                    with database:
                        _repoint(database, location, here.as_uri() + location.removeprefix(old[1]))
                except sqlite3.OperationalError as error:  # such as a store that may only be read
                    console.warn(f"{store} has moved, and cannot find its files ({error}).")


def _has_moved(database: sqlite3.Connection, experiment: int, old: str, here: Path) -> bool:
    before = _path(old)
    if before.resolve() == here.resolve():
        return False
    runs = database.execute(
        "SELECT artifact_uri, run_uuid IN (SELECT run_uuid FROM tags WHERE key = ?) "
        "FROM runs WHERE experiment_id = ?",
        (record.KIND_TAG, experiment),
    ).fetchall()
    folders = [_path(uri) for uri, _ in runs if uri.startswith(f"{old}/")]
    if any((here / folder.relative_to(before)).exists() for folder in folders):
        return True
    # Another program's experiment may be on a drive that is only unmounted.
    return bool(runs) and all(ours for _, ours in runs) and not before.parent.exists()


def _repoint(database: sqlite3.Connection, old: str, new: str) -> None:
    for table, column in _COLUMNS_WITH_PATHS:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
            {"old": old, "new": new},
        )


def _path(location: str) -> Path:
    return Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location)
