"""`output=x.h5ad`: a copy of the input with the embedding in it."""

from pathlib import Path

from hsicreg.errors import InputError
from hsicreg.experiments.folders import refuse_to_replace_input

SUFFIX = ".h5ad"


def names_anndata_file(output: str | None) -> bool:
    path = Path(output or "").expanduser()
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def anndata_target(output: str | None, source: str | Path | None) -> Path | None:
    """The file to write, if `output` names one. It is checked now, before the work."""
    if not names_anndata_file(output):
        return None
    target, source = Path(str(output)).expanduser(), Path(source or "").expanduser()
    if source.suffix.lower() != SUFFIX:
        raise InputError(
            f"The output {output} would be a copy of the input, which is no {SUFFIX} file. "
            "Name a folder instead."
        )
    refuse_to_replace_input(target, [source])
    return target
