"""Regularized spectral embeddings: the smallest eigenvectors of B = L - Σ λᵢ Rᵢ."""

from importlib.metadata import version

from hsicreg.embedding import RegularizedEmbedding
from hsicreg.errors import ConvergenceError, EmbeddingWarning, InputError, PluginError
from hsicreg.graph import NeighborGraph, Patches
from hsicreg.operators import LowRank, Operator, Squared
from hsicreg.path import weight_path
from hsicreg.problem import Problem
from hsicreg.projection import RegularizedProjection
from hsicreg.registry import hookimpl
from hsicreg.storage import load, save
from hsicreg.terms import LocalTerm, Regularizer
from hsicreg.tuning import RegularizedEmbeddingCV

__version__ = version("hsicreg")

__all__ = [
    "ConvergenceError",
    "EmbeddingWarning",
    "InputError",
    "LocalTerm",
    "LowRank",
    "NeighborGraph",
    "Operator",
    "Patches",
    "PluginError",
    "Problem",
    "RegularizedEmbedding",
    "RegularizedEmbeddingCV",
    "RegularizedProjection",
    "Regularizer",
    "Squared",
    "hookimpl",
    "load",
    "save",
    "weight_path",
]
