"""Sliced transport: moves each group's quantiles onto their mean, along one frame after another.

Each frame is turned towards the directions in which the groups differ most, as in the sliced
iterative normalising flows of Dai and Seljak (2021).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hsicreg._cpu.threads import map_threads, slices
from hsicreg.removal.grid import on_grid

_LEVELS = (np.arange(16) + 0.5) / 16
# How far each step of the search turns a frame. Random frames need five times as many moves.
_TURNS = (0.6, 0.45, 0.3)
_TURNING_ROWS = 3_000
# The numbers of moves at which the result is offered, for each nuisance.
_STOPS = (2, 4, 8, 16, 32, 64, 128)


@dataclass(frozen=True, eq=False)
class Transport:
    """Move t is along `frames[t]`, for nuisance t mod their number.

    `quantiles[t]` holds those of its groups, groups x axes x levels, and `targets[t]` their mean.
    """

    frames: list[np.ndarray]
    quantiles: list[np.ndarray]
    targets: list[np.ndarray]

    def __call__(self, Z: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        def move(rows: slice) -> np.ndarray:
            part, members = Z[rows], [_members(codes[rows]) for codes in groups]
            for t, each in enumerate(zip(self.frames, self.quantiles, self.targets, strict=True)):
                part = _moved(part, members[t % len(members)], *each)
            return part

        return np.concatenate(map_threads(move, slices(len(Z), 8_192)))


def transports(
    Z: np.ndarray, groups: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Transport]:
    """Ever longer ones. The rows come in random order, and include one of every group."""
    members = [_members(codes) for codes in groups]
    sampled = [_members(codes[:_TURNING_ROWS]) for codes in groups]
    frames, quantiles, targets = [], [], []
    for count in range(1, _STOPS[-1] + 1):
        for own, sample in zip(members, sampled, strict=True):
            frames.append(_revealing_frame(Z[:_TURNING_ROWS], sample, rng))
            found, target = _quantiles(frames[-1] @ Z.T, own)
            quantiles.append(found)
            targets.append(target)
            Z = _moved(Z, own, frames[-1], found, target)
        if count in _STOPS:
            yield Transport(frames.copy(), quantiles.copy(), targets.copy())


def _members(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def _quantiles(along: np.ndarray, members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    found = np.array(
        [np.sort(along[:, rows])[:, (_LEVELS * len(rows)).astype(int)] for rows in members]
    )
    return found, np.average(found, axis=0, weights=[len(rows) for rows in members])


def _shifts(
    along: np.ndarray, members: list[np.ndarray], quantiles: np.ndarray, target: np.ndarray
) -> np.ndarray:
    shifts = np.empty(along.shape)
    for rows, own in zip(members, quantiles, strict=False):
        axes = zip(along[:, rows], own, target - own, strict=True)
        shifts[:, rows] = [np.interp(*axis) for axis in axes]
    return shifts


def _moved(
    Z: np.ndarray,
    members: list[np.ndarray],
    frame: np.ndarray,
    quantiles: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    return on_grid(Z + on_grid(_shifts(frame @ Z.T, members, quantiles, target)).T @ frame)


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
