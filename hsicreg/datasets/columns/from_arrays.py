"""Choose the samples, labels and ids among a file's named arrays, and say what was chosen."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from hsicreg.datasets.cells.labels import cells_of, labels_from_array
from hsicreg.datasets.columns.checks import check_finite
from hsicreg.datasets.columns.companions import Companions, reserved_columns, split_roles
from hsicreg.datasets.columns.scales import check_scales
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.names import Names, folded, listed, made_unique
from hsicreg.datasets.options import Options
from hsicreg.errors import InputError

_USUAL_NAMES = {
    "array": {"x", "fea", "data", "features", "images"},
    "id": {"id", "ids"},
    "columns": {"feature names", "columns"},
}


def dataset_from_arrays(arrays: Mapping[str, Any], options: Options) -> Dataset:
    """Labels and the like are other arrays, or else columns of the samples."""
    notes: list[str] = []
    source = _samples_name(arrays, options)
    others = {name: value for name, value in arrays.items() if name != source}
    X = _numeric(arrays[source], source)
    of_arrays, of_columns = split_roles(options, Names(list(others), "array"), _titles(others))
    X = _transposed(X) if options.transpose else X

    roles = _companions(others, of_arrays, of_columns, X.shape, notes)
    vectors = {at: _vector(others[roles.names.names[at]]) for at in sorted(roles.positions())}
    length = X.shape[0] if roles.label is None else len(vectors[roles.label])
    if length != X.shape[0] and length == X.shape[-1] and not options.transpose:
        X = _transposed(X)
        notes.append(f"Transposed {source!r}: the {length:,} labels match its columns.")
    for at, vector in vectors.items():
        if len(vector) != X.shape[0] or (vector.ndim > 1 and at != roles.label):
            raise InputError(
                f"{roles.names.names[at]!r} has {' x '.join(map('{:,}'.format, vector.shape))} "
                f"entries, but {source!r} has {X.shape[0]:,} rows. Check that name, data.array "
                "and data.transpose."
            )
    heading = _usual(others, "columns", (math.prod(X.shape[1:]),))
    titles = None if heading is None else made_unique(_titles(others), notes)
    dataset = _from_matrix(X, source, titles, of_columns, roles.label is not None, notes)
    fields = _fields(roles, vectors, notes)
    is_described = vectors or titles or dataset.image_shape or dataset.y is not None
    if X.shape[0] < X.shape[1] and not (is_described or options.transpose):
        notes.append("If the samples are the columns, set data.transpose=true.")
    taken = [heading, *(roles.names.names[at] for at in vectors)]
    if unused := [name for name in others if name not in taken]:
        notes.append(f"Left out: {listed(unused)}.")
    return replace(dataset, notes=tuple(notes), **fields)


def _from_matrix(
    X: Any,
    source: str,
    titles: list[str] | None,
    options: Options,
    has_label: bool,
    notes: list[str],
) -> Dataset:
    image_shape = X.shape[1:] if X.ndim in (3, 4) else None
    X = sparse.csr_array(X) if sparse.issparse(X) else X.reshape(len(X), -1)
    names = Names(titles or [f"column {at + 1}" for at in range(X.shape[1])])
    roles = Companions.asked_for(names, options)
    dropped = set(names.find_all(options.exclude, "exclude"))
    # The columns of a sparse matrix are words or genes, among which "target" is one more.
    if titles and not sparse.issparse(X):
        reserved = reserved_columns(names, options)
        dropped.update(
            roles.find_label(
                lambda at: at not in reserved, has_label or options.label_path is not None, notes
            )
        )
    vectors = {at: _vector(X[:, [at]]) for at in roles.positions()}
    dropped |= set(vectors)
    used = [at for at in _wanted(names, titles is not None, options) if at not in dropped]
    if not used:
        raise InputError("No column is left to embed. Check data.features and data.exclude.")
    if omitted := sorted(set(range(X.shape[1])) - {*used, *vectors}):
        notes.append(f"Columns left out: {listed(names.names[at] for at in omitted)}.")
    if used != list(range(X.shape[1])):
        X, image_shape = X[:, used], None

    def where(row: int, column: int) -> str:
        return f"row {row + 1}, column {repr(titles[used[column]]) if titles else used[column] + 1}"

    check_finite(X, options, where, notes)
    check_scales(X, [names.names[at] for at in used], options)
    notes.append(f"Features: array {source!r}, as {X.shape[0]:,} rows of {X.shape[1]:,} values.")
    fields = _fields(roles, vectors, notes)
    if not titles:
        fields.update(id_name=None, label_name=None, batch_name=None)
    features = titles and [titles[at] for at in used]
    return Dataset(X, feature_names=features, image_shape=image_shape, array=source, **fields)


def _transposed(X: Any) -> Any:
    return X.T if sparse.issparse(X) else np.moveaxis(X, -1, 0)


def _titles(arrays: Mapping[str, Any]) -> list[str]:
    found = [name for name in arrays if folded(name) in _USUAL_NAMES["columns"]]
    return cells_of(_vector(arrays[found[0]])) if found else []


def _fields(roles: Companions, vectors: dict[int, np.ndarray], notes: list[str]) -> dict[str, Any]:
    targets = {}
    if roles.label is not None and vectors[roles.label].ndim == 2:
        name = roles.names.names[roles.label]
        notes.append(f"Labels: {name!r}.")
        y, text = labels_from_array(vectors[roles.label], notes)
        roles, targets = (
            replace(roles, label=None),
            {"y": y, "label_text": text, "label_name": name},
        )
    return roles.fields(lambda at: cells_of(vectors[at]), notes) | targets


def _samples_name(arrays: Mapping[str, Any], options: Options) -> str:
    if not arrays:
        raise InputError(
            "There is no array of numbers in the file. Save a table or an object as a matrix."
        )
    if options.array is not None:
        return list(arrays)[Names(list(arrays), "array").find(options.array, "array")]
    if options.trained.array in arrays:
        return str(options.trained.array)
    matrices = [
        name
        for name, value in arrays.items()
        if value.dtype.kind in "biufc"
        and not _is_vector(value)
        and folded(name) != folded(options.label)
    ]
    usual = [name for name in matrices or arrays if folded(name) in _USUAL_NAMES["array"]]
    # The usual name says nothing about which array is like the one that a model was fitted on.
    for found in (list(arrays), matrices, [] if options.trained.array else usual):
        if len(found) == 1:
            return found[0]
    shapes = ", ".join(
        f"{name!r} ({' x '.join(map(str, value.shape))})"
        for name, value in list(arrays.items())[:20]
    )
    raise InputError(f"Cannot tell which array holds the samples: {shapes}. Set data.array.")


def _numeric(X: Any, name: str) -> Any:
    if X.dtype.kind not in "biuf" or X.ndim == 0 or 0 in X.shape:
        raise InputError(
            f"Array {name!r} has type {X.dtype} and shape {X.shape}, but samples are rows of real "
            "numbers. Save them so, or choose another array with data.array."
        )
    if sparse.issparse(X):
        X = X.tocsr()
        X.check_format()
    return X.astype(np.uint8 if X.dtype.kind == "b" else X.dtype.newbyteorder("="), copy=False)


def _companions(
    others: Mapping[str, Any],
    options: Options,
    of_columns: Options,
    shape: tuple[int, ...],
    notes: list[str],
) -> Companions:
    names, values = Names(list(others), "array"), list(others.values())
    roles = Companions.asked_for(names, options)
    if options.label_path is not None:
        roles.label = None
    elif of_columns.label is None:
        lengths = (shape[0], shape[-1])
        roles.find_label(
            lambda at: _is_vector(values[at]) and math.prod(values[at].shape) in lengths,
            False,
            notes,
        )
    if roles.id is None and of_columns.id is None:
        spare = {name: others[name] for name in others if names.get(name) not in roles.positions()}
        roles.id = names.get(_usual(spare, "id", shape[:1]))
    return roles


def _usual(arrays: Mapping[str, Any], role: str, lengths: tuple[int, ...]) -> str | None:
    """The one vector with a customary name for its role and a fitting length."""
    found = [
        name
        for name, value in arrays.items()
        if folded(name) in _USUAL_NAMES[role]
        and _is_vector(value)
        and math.prod(value.shape) in lengths
    ]
    return found[0] if len(found) == 1 else None


def _wanted(names: Names, has_names: bool, options: Options) -> list[int]:
    if options.features is not None:
        return names.find_all(options.features, "features")
    if options.trained.columns is not None and has_names:
        return names.matching(options.trained.columns)
    return list(range(len(names.names)))


def _is_vector(value: Any) -> bool:
    return sum(side != 1 for side in value.shape) <= 1


def _vector(value: Any) -> np.ndarray:
    value = value.toarray() if sparse.issparse(value) else value
    return value.ravel() if _is_vector(value) else value.reshape(len(value), -1)
