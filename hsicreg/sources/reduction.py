"""The coordinates in which sources are lined up: X's own if they are few, else principal ones."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hsicreg.linalg.rows import Matrix, dense, squared_norms

# Up to this many features are kept. The work on each neighbourhood grows with their cube.
KEPT_FEATURES = 64
# Of more, this many axes of the variation within sources: later ones hold mostly noise.
WITHIN_AXES = 50
# And this many of the sources' means, without which a source of one new type would lose it.
BETWEEN_AXES = 8
# Spare axes and rounds of the subspace iteration, without which the axes of text are rough.
_SPARE_AXES, _ROUNDS = 14, 4
# Far above the rounding of a product, and far below any distance that matters.
_GRID = 2.0**-20
# One row in this many is held out, to see how new rows lie along the axes.
_HELD_OUT = 10


@dataclass(eq=False)
class Reduction:
    """x ↦ x · `axes`, rounded to multiples of `step`. Without axes, x itself.

    With `unit_rows`, for the cosine metric, x is first scaled to length 1.

    The last digits of a product depend on how many rows are in it. The rounding removes them, so
    that a training row is recognised when it comes again.
    """

    axes: np.ndarray | None = None
    step: float = 1.0
    unit_rows: bool = False
    shrinkage: np.ndarray | None = None

    @classmethod
    def fit(cls, sample: Matrix, codes: np.ndarray, unit_rows: bool, n_rows: int) -> "Reduction":
        """From a `sample` of the `n_rows` training rows."""
        if sample.shape[1] <= KEPT_FEATURES:
            return cls(unit_rows=unit_rows)
        sample = normalize(sample) if unit_rows else sample
        axes, means = _within_axes(sample, codes, WITHIN_AXES)
        spread = np.sqrt(np.median(squared_norms(sample @ axes - (means @ axes)[codes])))
        loss = (1 - shrinkage(sample, codes, axes.shape[1])) * len(codes) / n_rows
        between = _leading_axes(means - means @ axes @ axes.T, BETWEEN_AXES)
        axes = np.linalg.qr(np.hstack([axes, between]))[0]
        step = float(np.exp2(np.frexp(spread)[1]) * _GRID)
        return cls(axes, step, unit_rows, np.r_[1 - loss, np.ones(axes.shape[1] - len(loss))])

    def __call__(self, X: Matrix) -> np.ndarray:
        X = normalize(X) if self.unit_rows else X
        if self.axes is None:
            return dense(X)
        return np.round(X @ self.axes / self.step) * self.step


def shrinkage(sample: Matrix, codes: np.ndarray, count: int) -> np.ndarray:
    """How far new rows spread along each principal axis, beside the rows that chose the axes.

    The axes follow those rows' noise too, which new rows do not share.
    """
    is_held = np.arange(len(codes)) % _HELD_OUT == _HELD_OUT - 1
    is_held[np.unique(codes, return_index=True)[1]] = False
    if not is_held.any():
        return np.ones(count)
    axes, means = _within_axes(sample[~is_held], codes[~is_held], count)
    scores = (sample @ axes - (means @ axes)[codes]) ** 2
    ratios = np.sqrt(scores[is_held].mean(axis=0) / scores[~is_held].mean(axis=0)).clip(None, 1)
    return np.pad(ratios, (0, count - len(ratios)), constant_values=1)


def _within_axes(sample: Matrix, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The principal axes of the variation within sources, and the sources' means."""
    members = sp.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    means = dense(members @ sample) / np.bincount(codes)[:, None]

    def within(axes: np.ndarray) -> np.ndarray:
        return sample @ axes - (means @ axes)[codes]

    axes = np.random.default_rng(0).normal(size=(sample.shape[1], count + _SPARE_AXES))
    for _ in range(_ROUNDS):
        scores = within(axes)
        axes = np.linalg.qr(sample.T @ scores - means.T @ (members @ scores))[0]
    return axes @ _leading_axes(within(axes), count), means


def _leading_axes(rows: np.ndarray, count: int) -> np.ndarray:
    _, sizes, axes = np.linalg.svd(rows, full_matrices=False)
    return axes[:count][sizes[:count] > 1e-8 * sizes[0]].T
