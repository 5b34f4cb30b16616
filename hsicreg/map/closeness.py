"""How close a regularizer's R holds each row to each landmark, from products with R alone."""

import numpy as np

from hsicreg._cpu.loops.pairs import falling_ranks
from hsicreg._cpu.threads import batches, map_threads, slices
from hsicreg.linalg.operators import Operator, centred

# Columns of R asked for at once. More would only take memory.
_BLOCK = 8
# R's diagonal counts as constant if it varies by less than this share of the squared distances.
_LEVEL_DIAGONAL = 0.15
# Eigenvalues below this share of the largest are single precision's rounding.
_ROUNDING = 1e-5
# Ranks are read off this many rows' distances, in this many steps.
_RANKED_ROWS, _RANKS = 512, 250
# The row means' variance, over the rest's. With more, a table with long tails, such as UCI's
# spambase, is drawn as one crowded centre with a halo.
_MOST_IN_MEANS = 0.6
# A table is stored in single bytes.
_LARGEST = 127


def closeness(
    operator: Operator, rows: np.ndarray, landmarks: np.ndarray, is_centred: bool
) -> np.ndarray:
    """A table of `rows` by `rows[landmarks]`, in any unit: falling ranks of R's own distances.

    Ranks make the table free of R's units, and keep an outlier from counting for more than any
    other far row. HSIC takes out the row and column means, and with them that some clusters are
    far from all others. Unless `is_centred`, only their excess is taken out.
    """
    squares = _squared_distances(operator, rows, landmarks)
    sample = squares[:: -(-len(rows) // _RANKED_ROWS)]
    steps = np.quantile(sample, (np.arange(_RANKS) + 0.5) / _RANKS)
    # Distances that differ by rounding alone, as those between classes do, share a rank.
    slack = _ROUNDING * np.abs(steps).max()
    edges = np.sort(np.r_[steps - slack, steps + slack]).astype(np.float32)
    map_threads(
        lambda part: falling_ranks(squares[part].ravel(), edges),
        batches(len(rows), 64 * len(landmarks)),
    )
    _centre(squares, is_centred)
    squares *= _LARGEST / (max(squares.max(), -squares.min()) or 1)
    return np.rint(squares, out=squares).astype(np.int8)


def _centre(table: np.ndarray, wholly: bool) -> None:
    table -= float(table.mean(dtype=np.float64))
    rows, columns = table.mean(axis=1), table.mean(axis=0, dtype=np.float64).astype(np.float32)
    rest = np.einsum("ij,ij->i", table, table).mean() / len(columns) - rows.var() - columns.var()
    allowed = 0 if wholly else _MOST_IN_MEANS * max(rest, 0)
    share = 1 - np.sqrt(allowed / rows.var()) if rows.var() > allowed else 0
    table -= share * columns
    table -= share * rows[:, None]


def _squared_distances(operator: Operator, rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Rᵢᵢ + Rⱼⱼ - 2 Rᵢⱼ, in any unit. Centring R leaves it as it is, and keeps the digits."""
    n_rows, marked = operator.shape[0], rows[landmarks]
    columns, unit = np.empty((len(rows), len(landmarks)), np.float32), 0.0
    for part in slices(len(landmarks), _BLOCK):
        picks = np.full((n_rows, part.stop - part.start), -1 / n_rows)
        picks[marked[part], np.arange(picks.shape[1])] += 1
        images = centred(operator @ picks)
        unit = unit or float(np.abs(images).max())
        columns[:, part] = images.take(rows, axis=0) / (unit or 1)
    means = centred(operator @ np.full((n_rows, 1), 1 / n_rows))[rows, 0] / (unit or 1)
    diagonal = _diagonal(columns, landmarks, means).astype(np.float32)
    columns *= -2
    columns += diagonal[:, None]
    columns += diagonal[landmarks]
    return columns


def _diagonal(columns: np.ndarray, landmarks: np.ndarray, means: np.ndarray) -> np.ndarray:
    """That of C R C. An operator shows it only at the landmarks, so the rest is inferred."""
    block = columns[landmarks].astype(np.float64)
    uncentred = block.diagonal() + 2 * means[landmarks]
    if uncentred.std() <= _LEVEL_DIAGONAL * 2 * (block.diagonal().mean() - block.mean()):
        return uncentred.mean() - 2 * means
    # Nyström's formula, which is exact if the landmarks span R.
    values, vectors = np.linalg.eigh(block)
    kept = np.abs(values) > _ROUNDING * np.abs(values).max()
    parts = batches(len(columns), 8 * len(landmarks))
    return np.concatenate(
        map_threads(
            lambda part: (columns[part] @ vectors[:, kept]) ** 2 @ (1 / values[kept]), parts
        )
    )
