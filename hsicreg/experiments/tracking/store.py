"""Find, create and open an MLflow store."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from filelock import FileLock

from hsicreg.atomic import draft_of
from hsicreg.errors import InputError
from hsicreg.experiments import console
from hsicreg.experiments.privacy import without_passwords
from hsicreg.experiments.tracking.relocation import follow_move

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_STORE = "mlflow.db"
_SQLITE = "sqlite:///"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # MLflow's own defaults wait minutes for a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # Saving a model would copy the files of a uv project in the working folder into it.
    "MLFLOW_UV_AUTO_DETECT": "false",
    # The server then starts in half the time.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def import_mlflow() -> Any:
    """MLflow, with our defaults for the variables that the user has not set."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import mlflow

    return mlflow


def store_uri(given: str | None = None) -> str:
    """The store's full address. A name that ends in .db is taken for an SQLite file."""
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_STORE
    if "://" not in uri and uri.endswith(".db"):
        return _sqlite_uri(Path(uri).expanduser().absolute())
    path = sqlite_path(uri)
    return _sqlite_uri(path.absolute()) + "".join(uri.partition("?")[1:]) if path else uri


def is_on_this_disk(uri: str) -> bool:
    """For the address of a store, or of an experiment's artifacts."""
    return sqlite_path(uri) is not None or re.match(r"(file:(//)?)?/(?!/)", uri) is not None


def sqlite_path(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE):
        return None
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))


def address(uri: str) -> str:
    path = sqlite_path(uri)
    return console.short_path(path) if path else without_passwords(uri)


def one_writer(uri: str) -> contextlib.AbstractContextManager[Any]:
    """Take turns at an SQLite store: two processes that create one can break it for good."""
    path = sqlite_path(uri)
    if path is None:
        return contextlib.nullcontext()
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f"{path.name}.lock"), is_singleton=True)


def open_client(uri: str | None = None, create: bool = False) -> "MlflowClient":
    """A client of a store that has answered."""
    uri = store_uri(uri)
    path = sqlite_path(uri)
    if path and not (create or path.exists()):
        raise InputError(
            f"There are no runs yet: {path} does not exist. Run hsicreg first, change to the "
            "folder where it ran, or set MLFLOW_TRACKING_URI."
        )
    mlflow = import_mlflow()
    try:
        if path and not path.exists():
            with one_writer(uri):
                _create_whole(path)
        client = mlflow.MlflowClient(uri)
        client.search_experiments(max_results=1)
        if path:
            follow_move(path.absolute())
    except Exception as error:
        raise InputError(
            f"MLflow at {address(uri)} cannot be used ({root_cause(error)})."
        ) from error
    return client


def pages(search: Any, *arguments: Any) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page


def tagged(client: Any, experiments: list[str], tag: str, value: str) -> Iterator[Any]:
    """The runs that have that tag, the latest first."""
    return pages(client.search_runs, experiments, tag_filter(tag, value))


def tag_filter(tag: str, value: str) -> str:
    return f"tags.`{tag}` = '{value}'"


def root_cause(error: BaseException) -> str:
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    return console.cause(error)


def _create_whole(path: Path) -> None:
    """Build the store elsewhere and move it in, so that a kill cannot leave half a schema."""
    if path.exists():
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch) / DEFAULT_STORE
        import_mlflow().MlflowClient(_sqlite_uri(draft)).search_experiments(max_results=1)
        with draft_of(path) as copy:
            shutil.copyfile(draft, copy)


def _sqlite_uri(path: Path) -> str:
    return _SQLITE + quote(path.as_posix(), safe="/:")
