"""Sliced transport: moves each group's quantiles onto their mean, along one frame after another.

Each frame is turned towards the directions in which the groups differ most, as in the sliced
iterative normalising flows of Dai and Seljak (2021).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.linalg import polar
from scipy.special import ndtri

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import row_hashes
from hsicreg.removal.grid import on_grid

_LEVELS = (np.arange(16) + 0.5) / 16
# How far each step of the search turns a frame. Random frames need five times as many moves.
_TURNS = (0.6, 0.45, 0.3)
_TURNING_ROWS = 2_000
# The numbers of moves at which the result is offered, for each nuisance.
_STOPS = (1, 2, 4, 8, 20, 64, 200)
# A move is shrunk by this many times what chance would give, and then taken only in part. Moves
# that follow chance crease each group in its own way, and the creases give it away.
_CHANCE, _RATE = 2.0, 0.8


@dataclass(frozen=True, eq=False)
class Transport:
    """Move t is along the columns of `frames[t]`, for nuisance t mod their number.

    `quantiles[t]` holds those of its groups, groups x levels x axes, and `shifts[t]` how far each
    goes. Last comes Gaussian noise of length `blur`, which follows from the row's values.
    """

    frames: list[np.ndarray]
    quantiles: list[np.ndarray]
    shifts: list[np.ndarray]
    blur: float = 0.0

    def __call__(self, Z: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        def move(rows: slice) -> np.ndarray:
            part = Z[rows]
            for codes, *each in zip(cycle(groups), self.frames, self.quantiles, self.shifts):
                part = _moved(part, codes[rows], *each)
            return part + self.blur * _noise(Z[rows]) if self.blur else part

        return np.concatenate(map_threads(move, slices(len(Z), 1_024)))


def transports(
    Z: np.ndarray, groups: Sequence[np.ndarray], strength: float, rng: np.random.Generator
) -> Iterator[Transport]:
    """Ever longer ones. The rows come in random order, and begin with one of every group."""
    frames, quantiles, shifts = [], [], []
    for count in range(1, _STOPS[-1] + 1):
        for codes in groups:
            frames.append(_revealing_frame(Z[:_TURNING_ROWS], codes[:_TURNING_ROWS], rng))
            found, gaps = _quantiles(Z @ frames[-1], codes)
            quantiles.append(found)
            shifts.append(_RATE * strength * _shrunk(gaps, found, np.bincount(codes)))
            Z = _moved(Z, codes, frames[-1], found, shifts[-1])
        if count in _STOPS:
            yield Transport(frames.copy(), quantiles.copy(), shifts.copy())


def _quantiles(along: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's, and how far their mean over the groups lies from them."""
    sizes = np.bincount(codes)
    found = np.empty((len(sizes), len(_LEVELS), along.shape[1]))
    for group, size in enumerate(sizes):
        found[group] = np.sort(along[codes == group], axis=0)[(_LEVELS * size).astype(int)]
    return found, np.average(found, axis=0, weights=sizes) - found


def _shrunk(gaps: np.ndarray, quantiles: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By James and Stein's rule, along each axis."""
    evidence = sizes @ np.mean(gaps**2, axis=1)
    chance = _CHANCE * (len(sizes) - 1) * (quantiles + gaps)[0].var(axis=0)
    return gaps * (evidence - chance).clip(0) / evidence.clip(1e-300)


def _moved(
    Z: np.ndarray, codes: np.ndarray, frame: np.ndarray, quantiles: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    # Imported late, because it loads Numba.
    from hsicreg._cpu.loops.quantiles import interpolate

    return on_grid(Z + on_grid(interpolate(Z @ frame, codes, quantiles, shifts)) @ frame.T)


def _revealing_frame(Z: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Orthogonal axes: a few steps up the groups' sliced Wasserstein distance."""
    from hsicreg._cpu.loops.quantiles import interpolate

    frame = polar(rng.normal(size=(Z.shape[1], Z.shape[1])))[0]
    for turn in _TURNS:
        along = Z @ frame
        slopes = -Z.T @ interpolate(along, codes, *_quantiles(along, codes))
        slopes -= frame * np.sum(frame * slopes, axis=0)
        frame = polar(frame + turn * slopes / np.linalg.norm(slopes, axis=0).clip(1e-9))[0]
    return on_grid(frame)


def _noise(Z: np.ndarray) -> np.ndarray:
    """SplitMix64's output for each row's hash, as normal numbers with squares that sum to 1."""
    steps = np.arange(1, Z.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    words = row_hashes(Z)[:, None] + steps
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return ndtri(((words >> np.uint64(32)) + 0.5) / 2**32) / np.sqrt(Z.shape[1])
