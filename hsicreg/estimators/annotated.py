"""Embeds an AnnData in place, as scanpy's tools do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from hsicreg.errors import InputError
from hsicreg.estimators.embedding import RegularizedEmbedding


def embed(
    adata: Any,
    estimator: Any = None,
    *,
    use_rep: str | None = None,
    label: str | None = None,
    batch: str | None = None,
    key_added: str = "X_hsicreg",
    covariates: Sequence[str] = (),
) -> Any:
    """Fit on an AnnData, write the embedding to `obsm[key_added]` and return the fitted model.

    Parameters
    ----------
    estimator : by default `RegularizedEmbedding(10)`
    use_rep : None for `X`, "raw", or a key of `obsm` or `layers`
    label, batch, covariates : columns of `obs`. Labels shape the result only through a term that
        reads them; the model also keeps them for `predict_labels`.
    """
    if not (hasattr(adata, "obsm") and hasattr(adata, "obs")):
        raise InputError(
            f"embed takes an AnnData, not {type(adata).__name__}. Use `fit_transform`."
        )
    model = RegularizedEmbedding(10) if estimator is None else estimator
    if batch is not None and not has_fit_parameter(model, "batch"):
        raise InputError(
            f"{type(model).__name__} cannot line up sources. Use RegularizedEmbedding or "
            "RegularizedMap, or leave batch out."
        )
    others = {} if batch is None else {"batch": _column(adata, batch)}
    if names := [covariates] if isinstance(covariates, str) else list(covariates):
        others["covariates"] = {name: _column(adata, name) for name in names}
    y = None if label is None else _column(adata, label)
    adata.obsm[key_added] = np.asarray(model.fit_transform(_array(adata, use_rep), y, **others))
    return model


def _column(adata: Any, name: str) -> Any:
    if not isinstance(name, str) or name not in adata.obs:
        raise InputError(f"adata.obs has no column {name!r}. It has: {list(adata.obs)}.")
    return adata.obs[name]


def _array(adata: Any, use_rep: str | None) -> Any:
    holders = {"X": adata} | ({} if adata.raw is None else {"raw": adata.raw})
    for mapping in (adata.obsm, adata.layers):
        if use_rep is not None and use_rep in mapping:
            return mapping[use_rep]
    X = getattr(holders.get(use_rep or "X"), "X", None)
    if X is None:
        choices = [name for name in (*holders, *adata.obsm, *adata.layers) if name]
        raise InputError(f"adata has no array {use_rep or 'X'!r}. Set use_rep to one of {choices}.")
    # A backed file's array is read only now.
    return X[:] if adata.isbacked else X
