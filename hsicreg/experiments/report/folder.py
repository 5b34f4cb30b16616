"""Put a report in the place of the last one, and leave every other file alone."""

from pathlib import Path

from hsicreg.experiments.folders import draft_folder, replace_files

LIST_FILE = ".hsicreg-report"
EARLIER_REPORTS = "earlier"


def write_files(folder: Path, files: dict[str, bytes], sweep_ids: list[str]) -> Path | None:
    """If the last report was on other sweeps, it is kept. Return where."""
    heading, path = " ".join(["#", *sorted(sweep_ids)]), folder / LIST_FILE
    earlier = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    keep_in = None if heading in earlier else EARLIER_REPORTS
    with draft_folder(folder) as draft:
        for name, content in (files | {LIST_FILE: "\n".join([heading, *files]).encode()}).items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
        return replace_files(folder, draft, [*earlier, LIST_FILE], LIST_FILE, keep_in)
