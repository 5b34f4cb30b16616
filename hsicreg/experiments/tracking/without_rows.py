"""What a store on another machine gets: settings, scores, diagnostics and the picture.

All else stays here, messages too, because they quote cells and labels.
"""

import re
import shlex
import shutil
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from omegaconf import OmegaConf

from hsicreg.experiments import record
from hsicreg.experiments.record import Record

ERROR = "The cause may quote the data, so it was printed and not sent. tracking.rows=true sends it."
_FILES = (record.CONFIG_FILE, record.METRICS_FILE, record.PICTURE_FILE, record.RECORD_FILE)
# In one word of a command: from the start of an absolute path to its last separator.
_FOLDERS = re.compile(
    r"""(?:^-cd|(?<![^=,\['"]))(?:\w+://|~\w*|[A-Za-z]:)?(?=[/\\])(?:(?!,['"]?[/~]).)*[/\\]""", re.S
)


def tags(given: dict[str, str]) -> dict[str, str]:
    sent = {tag: text for tag, text in given.items() if tag != record.FOLDER_TAG}
    if record.COMMAND_TAG in sent:
        words = shlex.split(sent[record.COMMAND_TAG])
        sent[record.COMMAND_TAG] = shlex.join(_FOLDERS.sub("…/", word) for word in words)
    if record.ERROR_TAG in sent:
        sent[record.ERROR_TAG] = ERROR
    return sent


def run(whole: Record) -> Record:
    """Built field by field, so that one added later stays here."""
    params = {key: _FOLDERS.sub("", _file_name(text)) for key, text in whole.params.items()}
    names = [whole.name, whole.short_name]
    for key, text in sorted(whole.params.items(), key=lambda item: -len(item[1])):
        names = [name.replace(text, params[key]) for name in names]
    return Record(
        name=names[0],
        short_name=names[1],
        params=params,
        tags=tags(whole.tags),
        started=whole.started,
        ended=whole.ended,
        status=whole.status,
        metrics=whole.metrics,
        scores=whole.scores,
        chosen=whole.chosen,
        warnings=[f"Warnings not sent: {len(whole.warnings)}."] if whole.warnings else [],
        diagnostics=whole.diagnostics,
        shape=whole.shape,
        files=[name for name in whole.files if name in _FILES],
        data_digest=whole.data_digest,
    )


def copy_run(folder: Path, target: Path) -> None:
    whole = Record.read(folder)
    sent = run(whole)
    for name in sent.files:
        shutil.copyfile(folder / name, target / name)
    sent.write(target)
    settings = OmegaConf.to_container(OmegaConf.load(folder / record.CONFIG_FILE))
    OmegaConf.save(_without_folders(settings), target / record.CONFIG_FILE)
    if whole.thumbnails and record.PICTURE_FILE in sent.files:
        from hsicreg.experiments.picture import write_without_thumbnails

        write_without_thumbnails(folder, target / record.PICTURE_FILE, sent.name)


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return _file_name(value) if isinstance(value, str) else value


def _file_name(text: str) -> str:
    paths = (PurePosixPath(text), PureWindowsPath(text))
    return next((path.name for path in paths if path.is_absolute() and path.name), text)
