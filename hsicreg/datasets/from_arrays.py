"""Choose the samples, labels and ids among a file's named arrays, and say what was chosen."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.labels import cells_of, labels_from_array
from hsicreg.datasets.names import Names, folded, listed, made_unique
from hsicreg.datasets.options import Options
from hsicreg.datasets.values import check_finite, numbering_note
from hsicreg.errors import InputError

_USUAL_NAMES = {
    "array": {"x", "fea", "data", "features", "images"},
    "label": {"y", "gnd", "label", "labels", "target", "targets"},
    "id": {"id", "ids"},
    "columns": {"feature names", "columns"},
}


def dataset_from_arrays(arrays: Mapping[str, Any], options: Options) -> Dataset:
    """`label` and `id` name other arrays or, where the file has only one, its columns."""
    notes: list[str] = []
    source = _samples_name(arrays, options)
    others = {name: value for name, value in arrays.items() if name != source}
    X = _numeric(arrays[source], source)
    if options.transpose:
        X = X.T if sparse.issparse(X) else np.moveaxis(X, -1, 0)

    roles = {key: _companion(others, key, options, X.shape) for key in ("label", "id")}
    vectors = {key: _vector(others[name]) for key, name in roles.items() if name is not None}
    length = len(vectors["label"]) if "label" in vectors else X.shape[0]
    if length != X.shape[0] and length == X.shape[-1] and not options.transpose:
        X = X.T if sparse.issparse(X) else np.moveaxis(X, -1, 0)
        notes.append(f"Transposed {source!r}: the {length:,} labels match its columns.")
    for key, vector in vectors.items():
        if len(vector) != X.shape[0]:
            raise InputError(
                f"{roles[key]!r} has {len(vector):,} entries, but {source!r} has {X.shape[0]:,} "
                f"rows. Check data.array, data.{key} and data.transpose."
            )
    image_shape = X.shape[1:] if X.ndim in (3, 4) else None
    X = sparse.csr_array(X) if sparse.issparse(X) else X.reshape(len(X), -1)

    heading = _usual(others, "columns", X.shape[1:])
    titles = None if heading is None else made_unique(cells_of(_vector(others[heading])), notes)
    names = Names(titles or [f"column {at + 1}" for at in range(X.shape[1])])
    dropped = set(names.find_all(options.exclude, "exclude"))
    for key in roles:
        if not others and getattr(options, key) is not None:
            at = names.find(getattr(options, key), key)
            vectors[key] = _vector(X[:, [at]])
            notes.append(f"{key.capitalize()}s: {names.names[at]}.")
            dropped.add(at)
    used = [at for at in _wanted(names, titles is not None, options) if at not in dropped]
    if not used:
        raise InputError("No column is left to embed. Check data.features and data.exclude.")
    if used != list(range(X.shape[1])):
        if omitted := sorted(set(range(X.shape[1])) - set(used)):
            notes.append(f"Columns left out: {listed(names.names[at] for at in omitted)}.")
        X, image_shape = X[:, used], None

    def where(row: int, column: int) -> str:
        return f"row {row + 1}, column {repr(titles[used[column]]) if titles else used[column] + 1}"

    check_finite(X, options, where, notes)
    notes.append(f"Features: array {source!r}, as {X.shape[0]:,} rows of {X.shape[1]:,} values.")
    notes += [f"{key.capitalize()}s: {name!r}." for key, name in roles.items() if name is not None]
    if X.shape[0] < X.shape[1] and not (vectors or titles or options.transpose or image_shape):
        notes.append("If the samples are the columns, set data.transpose=true.")
    if unused := [name for name in others if name not in (*roles.values(), heading)]:
        notes.append(f"Left out: {listed(unused)}.")
    notes += numbering_note(_vector(X[:, [0]]).astype(float), names.names[used[0]])
    y, label_text = (
        labels_from_array(vectors["label"], notes) if "label" in vectors else (None,) * 2
    )
    return Dataset(
        X,
        y,
        ids=cells_of(vectors["id"]) if "id" in vectors else None,
        feature_names=titles and [titles[at] for at in used],
        label_name=roles["label"],
        id_name=roles["id"],
        label_text=label_text,
        image_shape=image_shape,
        notes=tuple(notes),
    )


def _samples_name(arrays: Mapping[str, Any], options: Options) -> str:
    if not arrays:
        raise InputError("There is no array of numbers in the file.")
    if options.array is not None:
        return list(arrays)[Names(list(arrays), "array").find(options.array, "array")]
    matrices = [
        name
        for name, value in arrays.items()
        if value.dtype.kind in "biufc"
        and not _is_vector(value)
        and folded(name) != folded(options.label)
    ]
    usual = [name for name in matrices or arrays if folded(name) in _USUAL_NAMES["array"]]
    for found in (list(arrays), matrices, usual):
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


def _companion(
    others: Mapping[str, Any], key: str, options: Options, shape: tuple[int, ...]
) -> str | None:
    if not others or (key == "label" and options.label_path is not None):
        return None
    position = Names(list(others), "array").role(key, options)
    if position is not None:
        return list(others)[position]
    return _usual(others, key, shape[:1] if key == "id" else (shape[0], shape[-1]))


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
