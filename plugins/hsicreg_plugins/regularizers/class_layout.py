"""Places for C classes in d < C - 1 dimensions: well apart, with similar classes side by side."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from hsicreg import InputError

_STEPS = 200
# Pushing apart costs C² a step. Past this many classes the spectral start stands.
_MOST_PUSHED = 1_000
_MOST_CLASSES = 10_000


def class_layout(links: np.ndarray, d: int) -> np.ndarray:
    """C x d coordinates, from the C x C counts of neighbour links between classes."""
    if links.shape[0] > _MOST_CLASSES:
        raise InputError(
            f"y has {links.shape[0]:,} classes, and at most {_MOST_CLASSES:,} can be laid out. "
            "If y is not a column of ids, use LabelHSIC(kernel='delta')."
        )
    links = links.toarray() if sp.issparse(links) else links  # type: ignore[attr-defined]
    places = _spectral_start(links + links.T, d)
    if len(places) > _MOST_PUSHED:
        return places
    spacing = np.sqrt(d / len(places)) * len(places) ** (-1 / d)
    for step in np.linspace(0.3, 0.01, _STEPS) * spacing:
        # Near pairs push hardest, and each class moves at most one step.
        squares = cdist(places, places, "sqeuclidean") / spacing**2 + 1e-9
        np.fill_diagonal(squares, np.inf)
        pushes = (squares.min(axis=1, keepdims=True) / squares) ** (2 + d / 2)
        forces = pushes.sum(axis=1, keepdims=True) * places - pushes @ places
        scale = (pushes * np.sqrt(np.where(pushes > 0, squares, 0))).sum(axis=1, keepdims=True)
        places = _whitened(places + step * forces / (scale * spacing))
    return places


def _spectral_start(links: np.ndarray, d: int) -> np.ndarray:
    """The classes' own Laplacian eigenmap."""
    count = len(links)
    totals = links.sum(axis=1)
    # The root evens out strong and weak confusions, so that no one class takes an axis.
    affinity = np.sqrt(links / np.sqrt(np.outer(totals, totals)))
    laplacian = np.diag(affinity.sum(axis=1)) - affinity
    lifted = laplacian + 2 * (laplacian.diagonal().max() + 1) / count
    places = eigh(lifted, subset_by_index=(0, d - 1))[1]
    # Classes with no links to the rest can coincide, and then could not push each other.
    return _whitened(places + 1e-7 * np.random.default_rng(0).standard_normal(places.shape))


def _whitened(places: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(places - places.mean(axis=0), full_matrices=False)
    return left @ right
