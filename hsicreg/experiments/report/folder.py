"""Put a report in the place of the last one, and leave every other file alone."""

from pathlib import Path

from hsicreg.experiments.folders import draft_folder, replace_files

LIST_FILE = ".hsicreg-report"
SWEEPS_FILE = ".hsicreg-report-sweeps"
EARLIER_REPORTS = "earlier"


def write_files(folder: Path, files: dict[str, bytes], sweep_ids: list[str]) -> Path | None:
    """If the last report was on other sweeps, it is kept. Return where."""
    files = files | {SWEEPS_FILE: "\n".join(sorted(sweep_ids)).encode()}
    earlier = [LIST_FILE, *_lines(folder / LIST_FILE)] if (folder / LIST_FILE).is_file() else []
    keep_in = None if _lines(folder / SWEEPS_FILE) == sorted(sweep_ids) else EARLIER_REPORTS
    with draft_folder(folder) as draft:
        for name, content in (files | {LIST_FILE: "\n".join(files).encode()}).items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
        return replace_files(folder, draft, earlier, LIST_FILE, keep_in)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
