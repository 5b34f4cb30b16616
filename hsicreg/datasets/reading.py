"""Read a user's file, whatever its format."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.formats import format_of
from hsicreg.datasets.names import Names
from hsicreg.datasets.options import Options, Trained
from hsicreg.datasets.preprocessing.preprocessor import Preprocessor
from hsicreg.errors import InputError
from hsicreg.estimators.genes import Genes


def read_dataset(
    path: str | PathLike[str],
    *,
    label: str | int | None = None,
    id: str | int | None = None,
    batch: str | int | Sequence[str | int] | None = None,
    covariates: str | Sequence[str | int] | None = None,
    remove: str | Sequence[str | int] | None = None,
    features: str | Sequence[str | int] | None = None,
    exclude: str | Sequence[str | int] | None = None,
    array: str | None = None,
    label_path: str | PathLike[str] | None = None,
    transpose: bool = False,
    image_shape: Sequence[int] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    encoding: str = "utf-8",
    allow_missing: bool = False,
    encode: bool = False,
    categories: str | Sequence[str | int] | None = None,
    day_first: bool | None = None,
) -> Dataset:
    """Read a table, a file of arrays or a folder of images. The result's `notes` say how.

    Columns are given by name, in any letter case, or by number from 1 (-1 is the last).
    A setting left at None is found from the file; where that is ambiguous, the error names it.

    Parameters
    ----------
    label, id : a column, or an array in a file of several
    batch : likewise; each row's source, by one key or by several
    covariates : likewise; values for regularizers to read
    remove : likewise; the nuisances, which the result must not reveal
    features, exclude : columns to use and to leave out; `gene_*` matches many
    array : the array of samples in an NPZ or MAT file; a layer or `obsm` key in an .h5ad file
    label_path : a file that holds only labels, one for each row
    transpose : the samples are the file's columns
    image_shape : shape of a row as an image; images in a folder are resized to it
    sheet : the sheet of a workbook
    separator, decimal, thousands : the marks of a text file
    header : whether the table starts with column names
    skip_rows, skip_footer : how many rows to ignore at the top and at the end
    encoding : of a text file
    allow_missing : read empty cells as NaN, for `Preprocessor(impute=...)`
    encode : keep categories and dates, for `Preprocessor(encode=True)`. X is a data frame if
        the table has any.
    categories : columns that hold categories, whatever they look like
    day_first : whether 01/02/2024 is in February
    """
    settings = dict(locals())
    return _read(settings.pop("path"), Options(**settings))


def read_new_rows(path: str | PathLike[str], preprocessor: Any, **settings: Any) -> Dataset:
    """Read rows for a fitted model, with its columns in its order.

    Columns are matched by name where both files have names, and otherwise by position. Ids, labels
    and sources are carried where the file has them. `settings` are as for `read_dataset`. A model
    that has no `Preprocessor` can be passed in its place.
    """
    check_is_fitted(preprocessor)
    count, columns = preprocessor.n_features_in_, getattr(preprocessor, "feature_names_in_", None)
    array, genes = getattr(preprocessor, "array_", None), getattr(preprocessor, "genes_", None)
    trained = Trained(count, None if columns is None else list(columns), array=array)
    if isinstance(preprocessor, Preprocessor):
        names = (preprocessor.id_name_, preprocessor.label_name_, preprocessor.batch_name_)
        kinds = [encoding["kind"] for encoding in preprocessor.encodings_ or ()]
        layout: Any = array, kinds, preprocessor.image_shape_
        trained = Trained(count, preprocessor.columns_, *names, *layout)
        trained = replace(
            trained,
            first_year=preprocessor.first_year_,
            nuisance_names=preprocessor.nuisance_names_ or (),
        )
        settings.update(encode=bool(kinds), allow_missing=preprocessor.impute is not None)
    # The columns that the user lists are taken in that order.
    genes = genes if settings.get("features") is None else None
    if genes:
        trained = replace(trained, columns=None, array=array if genes.axes is None else "X")
    dataset = _read(path, Options(**settings, trained=trained))
    if genes and dataset.feature_names is not None:
        return _with_genes(dataset, genes, path)
    if dataset.X.shape[1] != count:
        raise InputError(
            f"{path}: The model takes {count:,} features, but this file gives "
            f"{dataset.X.shape[1]:,}. Check data.features, data.label, data.id and data.transpose."
        )
    if isinstance(dataset.X, pd.DataFrame):
        dataset.X.columns = getattr(preprocessor, "feature_names_in_", range(count))
    notes = list(dataset.notes)
    if trained.array and dataset.array and trained.array != dataset.array:
        notes.append(f"The model was fitted on array {trained.array!r}, not {dataset.array!r}.")
    if dataset.feature_names is None or trained.columns is None:
        notes.append("Columns are matched to the model by position, for lack of names.")
    return replace(dataset, notes=tuple(notes))


def _with_genes(dataset: Dataset, genes: Genes, path: str | PathLike[str]) -> Dataset:
    names = Names(dataset.feature_names or ())
    spelt = {names.get(name): name for name in genes.names}
    try:
        X = genes.matched(dataset.X, [spelt.get(at, name) for at, name in enumerate(names.names)])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(dataset, X=X, feature_names=genes.names if genes.axes is None else None)


def _read(path: str | PathLike[str], options: Options) -> Dataset:
    with _opening(path, "path") as source:
        file_format = format_of(source)
        options.refuse_all_but(file_format.settings, file_format.kind)
        dataset = file_format.read(source, options)
        if options.image_shape is not None:
            if math.prod(options.image_shape) != dataset.X.shape[1]:
                raise InputError(
                    f"data.image_shape is {list(options.image_shape)}, but a row has "
                    f"{dataset.X.shape[1]:,} values. Check it and data.transpose."
                )
            dataset = replace(dataset, image_shape=tuple(options.image_shape))
    if options.label_path is not None:
        from hsicreg.datasets.formats.label_files import with_labels

        with _opening(options.label_path, "label_path") as labels:
            dataset = with_labels(dataset, labels, options)
    return replace(dataset, name=source.absolute().name)


@contextmanager
def _opening(path: str | PathLike[str], key: str) -> Iterator[Path]:
    """Put the file's name on every failure."""
    source = Path(path).expanduser()
    try:
        if not str(path) or not source.exists():
            raise InputError(f"There is no such file or folder. Check data.{key}.")
        if source.is_file() and source.stat().st_size == 0:
            raise InputError("The file is empty. Export or copy it again.")
        yield source
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except PermissionError as error:
        raise InputError(f"{path}: You may not read {error.filename}.") from error
    except MemoryError as error:
        raise InputError(f"{path}: The data does not fit in memory. Use fewer rows.") from error
    except Warning:
        raise
    except Exception as error:
        # On a damaged file, the libraries behind the readers raise a dozen unrelated types.
        raise InputError(
            f"{path}: The file is damaged, cut short, or not what its name says "
            f"({type(error).__name__}: {str(error)[:200]}). Export or copy it again."
        ) from error
