"""Sliced transport: moves each group's quantiles onto their mean, along one frame after another.

Each frame is turned towards the directions in which the groups differ most, as in the sliced
iterative normalising flows of Dai and Seljak (2021).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.linalg.rows import row_hashes
from hsicreg.removal.grid import on_grid

_LEVELS = (np.arange(16) + 0.5) / 16
# How far each step of the search turns a frame. Random frames need five times as many moves.
_TURNS = (0.6, 0.45, 0.3)
_TURNING_ROWS = 3_000
# The numbers of moves at which the result is offered, for each nuisance.
_STOPS = (2, 6, 16, 40, 80)
# A move is shrunk by this many times what chance would give, and then taken only in part. Moves
# that follow chance crease each group in its own way, and the creases give it away.
_CHANCE, _RATE = 2.0, 0.7


@dataclass(frozen=True, eq=False)
class Transport:
    """Move t is along `frames[t]`, for nuisance t mod their number.

    `quantiles[t]` holds those of its groups, groups x axes x levels, and `shifts[t]` how far
    each goes. Last comes Gaussian noise of length `blur`, which follows from the row's values.
    """

    frames: list[np.ndarray]
    quantiles: list[np.ndarray]
    shifts: list[np.ndarray]
    blur: float = 0.0

    def __call__(self, Z: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        def move(rows: slice) -> np.ndarray:
            part, members = Z[rows], [_members(codes[rows]) for codes in groups]
            for t, each in enumerate(zip(self.frames, self.quantiles, self.shifts, strict=True)):
                part = _moved(part, members[t % len(members)], *each)
            return part + self.blur * _noise(Z[rows]) if self.blur else part

        return np.concatenate(map_threads(move, slices(len(Z), 8_192)))


def transports(
    Z: np.ndarray, groups: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Transport]:
    """Ever longer ones. The rows come in random order, and include one of every group."""
    members = [_members(codes) for codes in groups]
    sampled = [_members(codes[:_TURNING_ROWS]) for codes in groups]
    frames, quantiles, shifts = [], [], []
    for count in range(1, _STOPS[-1] + 1):
        for own, sample in zip(members, sampled, strict=True):
            frames.append(_revealing_frame(Z[:_TURNING_ROWS], sample, rng))
            found, gaps = _quantiles(frames[-1] @ Z.T, own)
            quantiles.append(found)
            shifts.append(_RATE * _shrunk(gaps, found, own))
            Z = _moved(Z, own, frames[-1], found, shifts[-1])
        if count in _STOPS:
            yield Transport(frames.copy(), quantiles.copy(), shifts.copy())


def _members(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def _quantiles(along: np.ndarray, members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each group's, and how far their mean over the groups lies from them."""
    found = np.array(
        [np.sort(along[:, rows])[:, (_LEVELS * len(rows)).astype(int)] for rows in members]
    )
    return found, np.average(found, axis=0, weights=[len(rows) for rows in members]) - found


def _shrunk(gaps: np.ndarray, quantiles: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """By James and Stein's rule, along each axis."""
    evidence = np.array([len(rows) for rows in members]) @ np.mean(gaps**2, axis=2)
    chance = _CHANCE * (len(members) - 1) * (quantiles + gaps)[0].var(axis=1)
    return gaps * (1 - chance / evidence.clip(1e-300)).clip(0)[:, None]


def _noise(Z: np.ndarray) -> np.ndarray:
    """SplitMix64's output for each row's hash, as normal numbers with squares that sum to 1."""
    steps = np.arange(1, Z.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    words = row_hashes(Z)[:, None] + steps
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return ndtri(((words >> np.uint64(32)) + 0.5) / 2**32) / np.sqrt(Z.shape[1])


def _shifts(
    along: np.ndarray, members: list[np.ndarray], quantiles: np.ndarray, gaps: np.ndarray
) -> np.ndarray:
    shifts = np.empty(along.shape)
    # The last groups may have no rows here.
    for rows, *own in zip(members, quantiles, gaps, strict=False):
        axes = zip(along[:, rows], *own, strict=True)
        shifts[:, rows] = [np.interp(*axis) for axis in axes]
    return shifts


def _moved(
    Z: np.ndarray,
    members: list[np.ndarray],
    frame: np.ndarray,
    quantiles: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    return on_grid(Z + on_grid(_shifts(frame @ Z.T, members, quantiles, gaps)).T @ frame)


def _revealing_frame(
    Z: np.ndarray, members: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Orthogonal axes, as rows: a few steps up the groups' sliced Wasserstein distance."""
    frame = _orthogonal(rng.normal(size=(Z.shape[1], Z.shape[1])))
    for turn in _TURNS:
        along = frame @ Z.T
        slopes = -_shifts(along, members, *_quantiles(along, members)) @ Z
        slopes -= frame * np.sum(frame * slopes, axis=1, keepdims=True)
        lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
        frame = _orthogonal(frame + turn * slopes / lengths.clip(1e-9))
    return on_grid(frame)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
