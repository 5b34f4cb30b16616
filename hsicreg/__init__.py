"""Regularized spectral embeddings: the smallest eigenvectors of B = L - Σ λᵢ Rᵢ."""

import importlib
import importlib.metadata
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsicreg.errors import ConvergenceError as ConvergenceError
    from hsicreg.errors import EmbeddingWarning as EmbeddingWarning
    from hsicreg.errors import InputError as InputError
    from hsicreg.errors import PluginError as PluginError
    from hsicreg.estimators.annotated import embed as embed
    from hsicreg.estimators.embedding import RegularizedEmbedding as RegularizedEmbedding
    from hsicreg.estimators.explain import explain as explain
    from hsicreg.estimators.map import RegularizedMap as RegularizedMap
    from hsicreg.estimators.path import weight_path as weight_path
    from hsicreg.estimators.projection import RegularizedProjection as RegularizedProjection
    from hsicreg.estimators.tuning import RegularizedEmbeddingCV as RegularizedEmbeddingCV
    from hsicreg.hooks.interfaces import NeighborSearch as NeighborSearch
    from hsicreg.hooks.interfaces import Solver as Solver
    from hsicreg.hooks.registry import hookimpl as hookimpl
    from hsicreg.hooks.score import Score as Score
    from hsicreg.linalg.operators import LowRank as LowRank
    from hsicreg.linalg.operators import Operator as Operator
    from hsicreg.linalg.operators import Squared as Squared
    from hsicreg.neighbors import NeighborGraph as NeighborGraph
    from hsicreg.patches import Patches as Patches
    from hsicreg.storage import load as load
    from hsicreg.storage import save as save
    from hsicreg.terms.base import LocalTerm as LocalTerm
    from hsicreg.terms.base import Regularizer as Regularizer
    from hsicreg.terms.base import Reward as Reward
    from hsicreg.terms.problem import Problem as Problem

# A name is imported at its first use, so that `hsicreg --help` need not wait for scikit-learn.
_MODULES = {
    "ConvergenceError": "errors",
    "EmbeddingWarning": "errors",
    "InputError": "errors",
    "LocalTerm": "terms.base",
    "LowRank": "linalg.operators",
    "NeighborGraph": "neighbors",
    "NeighborSearch": "hooks.interfaces",
    "Operator": "linalg.operators",
    "Patches": "patches",
    "PluginError": "errors",
    "Problem": "terms.problem",
    "RegularizedEmbedding": "estimators.embedding",
    "RegularizedEmbeddingCV": "estimators.tuning",
    "RegularizedMap": "estimators.map",
    "RegularizedProjection": "estimators.projection",
    "Regularizer": "terms.base",
    "Reward": "terms.base",
    "Score": "hooks.score",
    "Solver": "hooks.interfaces",
    "Squared": "linalg.operators",
    "embed": "estimators.annotated",
    "explain": "estimators.explain",
    "hookimpl": "hooks.registry",
    "load": "storage",
    "save": "storage",
    "weight_path": "estimators.path",
}

__all__ = list(_MODULES)
__version__ = importlib.metadata.version("hsicreg")

# Hidden from type checkers, which would take any misspelt name for valid.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            globals()[name] = getattr(importlib.import_module(f"hsicreg.{_MODULES[name]}"), name)
            return globals()[name]
        if name.isidentifier() and importlib.util.find_spec(f"hsicreg.{name}"):
            return importlib.import_module(f"hsicreg.{name}")
        raise AttributeError(f"module 'hsicreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
