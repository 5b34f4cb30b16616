"""One reader a module, chosen by the file's name and imported when first needed."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.limits import is_gzip
from hsicreg.datasets.options import COLUMN_KEYS, Options
from hsicreg.errors import InputError

RECORD_SETTINGS = (*COLUMN_KEYS, "categories", "day_first")
_NUMBERS = (*RECORD_SETTINGS, "decimal", "thousands", "skip_footer")
_GRID = (*_NUMBERS, "transpose", "header", "skip_rows")
_ARRAYS = (*COLUMN_KEYS, "array", "transpose")


class Format(NamedTuple):
    module: str
    kind: str
    name_pattern: str
    settings: tuple[str, ...]

    def read(self, path: Path, options: Options) -> Dataset:
        try:
            return import_module(f"{__name__}.{self.module}").read(path, options)
        except ImportError as error:
            extra = _EXTRAS.get(self.module)
            remedy = f"Install it, or hsicreg's extra: pip install 'hsicreg[{extra}]'."
            raise InputError(
                f"Reading this file needs the package {str(error.name).partition('.')[0]}. "
                + (remedy if extra else "Install hsicreg again.")
            ) from error


_EXTRAS = {"excel": "excel", "matlab": "hdf5", "h5ad": "anndata"}
_IMAGES = Format("images", "a folder of images", "", ())
_PARQUET = Format("parquet", "a Parquet file", r".*\.(parquet|pq)", _NUMBERS)
_MATRIX = Format("matrix_market", "a Matrix Market file", r".*\.mtx(\.gz)?", _ARRAYS)
_FILES = (
    Format("excel", "a workbook", r".*\.xls[xm]", (*_GRID, "sheet")),
    _PARQUET,
    _MATRIX,
    Format("numpy", "a NumPy file", r".*\.np[yz]", _ARRAYS),
    Format("matlab", "a MAT file", r".*\.mat", _ARRAYS),
    Format("h5ad", "an AnnData file", r".*\.h5ad", (*RECORD_SETTINGS, "array")),
    Format("idx", "an IDX file", r".*([.-]idx\d?(-\w+)?|-ubyte)(\.gz)?", _ARRAYS),
    Format(
        "text",
        "a text file",
        r"(.*\.(csv|tsv|tab|txt|dat|data)|[^.]*)(\.gz)?",
        (*_GRID, "separator"),
    ),
)


def format_of(path: Path) -> Format:
    if path.is_dir():
        return _format_of_folder(path)
    for file_format in _FILES:
        if re.fullmatch(file_format.name_pattern, path.name.lower()):
            return file_format
    raise InputError(
        f"Files that end in {''.join(path.suffixes[-2 if is_gzip(path) else -1 :])!r} cannot be "
        "read. Save the data as .csv, .tsv, .txt, .mtx (these also as .gz), .xlsx, .parquet, .npy, "
        ".npz, .mat, .h5ad or IDX, or give a folder of images."
    )


def _format_of_folder(folder: Path) -> Format:
    if any(re.fullmatch(_MATRIX.name_pattern, file.name) for file in folder.iterdir()):
        return _MATRIX
    # Parquet's readers pass over names that start with these marks, such as Spark's _SUCCESS.
    files = (file for file in folder.rglob("[!._]*") if file.is_file())
    is_parquet = (re.fullmatch(_PARQUET.name_pattern, file.name.lower()) for file in files)
    return _PARQUET if next(is_parquet, False) and all(is_parquet) else _IMAGES
