"""A third-party package of terms. The entry point in pyproject.toml names this module."""

from hsicreg import LocalTerm, Regularizer, hookimpl
from hsicreg_example.covariate import Covariate
from hsicreg_example.modified_lle import ModifiedLLE

__all__ = ["Covariate", "ModifiedLLE"]


@hookimpl
def hsicreg_local_terms() -> dict[str, type[LocalTerm]]:
    return {"mlle": ModifiedLLE}


@hookimpl
def hsicreg_regularizers() -> dict[str, type[Regularizer]]:
    return {"covariate": Covariate}
