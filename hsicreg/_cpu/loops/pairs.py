"""Forces on each point from a few hundred sources, as two small matrix products at any width.

A tile is `TILE` points. Its table has a row for each source, and holds 1 + c ‖point - source‖².
The table is then overwritten with factors f, which give Σ f · (point - source) for each point.
"""

import numpy as np

from hsicreg._cpu.compiling import compiled
from hsicreg._cpu.loops.simd import load, plus, store, zeros
from hsicreg._cpu.packing import LINE_BYTES

TILE = LINE_BYTES // 4
# The number of sources must be a multiple of this.
UNROLLED = 4


@compiled(inline=True)
def power(x: np.float32, exponent: np.float32) -> np.float32:
    """To within 0.1% for each unit of the exponent. Unlike `**`, it is vectorised."""
    bits = np.float32(x).view(np.int32)
    rest = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - np.float32(1)
    log = rest * (np.float32(1.4235) + rest * (np.float32(-0.5878) + rest * np.float32(0.1643)))
    log = max(exponent * (np.float32(np.int32((bits >> 23) - 127)) + log), np.float32(-60))
    whole = np.floor(log)
    rest = log - whole
    part = rest * (np.float32(0.6958) + rest * (np.float32(0.2251) + rest * np.float32(0.0791)))
    return np.int32((np.int32(whole) + 127) << 23).view(np.float32) * (np.float32(1) + part)


@compiled(inline=True)
def _multiply(
    left: np.ndarray,
    shape: tuple[int, int],
    strides: tuple[int, int],
    right: np.ndarray,
    product: np.ndarray,
) -> None:
    """`left` is flat. Its indices are unsigned, so that none is tested for counting backwards."""
    down = strides[0]
    for row in range(0, shape[0], UNROLLED):
        a = b = c = d = zeros(right)
        at = row * down
        for k in range(shape[1]):
            line = load(right, k)
            a = plus(a, left[np.uint64(at)], line)
            b = plus(b, left[np.uint64(at + down)], line)
            c = plus(c, left[np.uint64(at + 2 * down)], line)
            d = plus(d, left[np.uint64(at + 3 * down)], line)
            at += strides[1]
        store(product, row, a)
        store(product, row + 1, b)
        store(product, row + 2, c)
        store(product, row + 3, d)


@compiled(inline=True)
def _set_source(sources: np.ndarray, at: int, points: np.ndarray, row: int, d: int) -> None:
    square = np.float32(0)
    for axis in range(d):
        sources[at, axis] = points[row, axis]
        square += points[row, axis] * points[row, axis]
    sources[at, d], sources[at, d + 1] = 1, square


@compiled(fastmath=True)
def _fill_table(
    tile: np.ndarray, d: int, c: float, sources: np.ndarray, lines: np.ndarray, table: np.ndarray
) -> None:
    for t in range(len(tile)):
        square = np.float32(0)
        for axis in range(d):
            lines[axis, t] = np.float32(-2 * c) * tile[t, axis]
            square += tile[t, axis] * tile[t, axis]
        lines[d, t], lines[d + 1, t] = 1 + c * square, c
    _multiply(sources.ravel(), (len(sources), d + 2), (sources.shape[1], 1), lines, table)


@compiled(fastmath=True)
def _sum_forces(
    tile: np.ndarray,
    d: int,
    sources: np.ndarray,
    table: np.ndarray,
    lines: np.ndarray,
    forces: np.ndarray,
) -> None:
    _multiply(sources.ravel(), (d + 1, len(sources)), (1, sources.shape[1]), table, lines)
    for t in range(len(tile)):
        for axis in range(d):
            forces[t, axis] = tile[t, axis] * lines[d, t] - lines[axis, t]


@compiled(fastmath=True)
def repel(
    points: np.ndarray,
    d: int,
    tail: float,
    strata: np.ndarray,
    draws: np.ndarray,
    leaf: int,
    first: int,
    last: int,
    forces: np.ndarray,
) -> float:
    """Σⱼ wᵢⱼ^(1 + 1/tail) (yᵢ - yⱼ) for the points of some leaves. Returns their Σ wᵢⱼ.

    A leaf's `strata` part all points into runs, and a random point stands for each run.
    """
    n_sources, one = strata.shape[1] - 1, np.float32(1)
    sources = np.zeros((n_sources, d + UNROLLED + 1), np.float32)
    lines = np.zeros((d + UNROLLED + 1, TILE), np.float32)
    table, masses = np.empty((n_sources, TILE), np.float32), np.empty((n_sources, TILE), np.float32)
    entries, mass, drawn = table.ravel(), masses.ravel(), np.empty(n_sources, np.int64)
    ones = np.ones((1, TILE), np.float32)
    total, exponent = 0.0, np.float32(-tail)
    for number in range(first, last):
        for s in range(n_sources):
            start, size = strata[number, s], strata[number, s + 1] - strata[number, s]
            drawn[s] = min(start + int(draws[number + s] * size), len(points) - 1)
            _set_source(sources, s, points, drawn[s], d)
            store(masses, s, plus(zeros(masses), size, load(ones, 0)))
        for start in range(number * leaf, min((number + 1) * leaf, len(points)), TILE):
            tile = points[start : start + TILE]
            _fill_table(tile, d, 1 / tail, sources, lines, table)
            # No point repels itself, and the last tile may have places to spare.
            for s in range(n_sources):
                if start <= drawn[s] < start + TILE:
                    table[s, drawn[s] - start] = 1e15
            for t in range(len(tile), TILE):
                for s in range(n_sources):
                    table[s, t] = 1e15
            sums = np.float32(0)
            if tail == 1:
                for e in range(len(entries)):
                    w = one / max(entries[e], one)
                    sums += mass[e] * w
                    entries[e] = mass[e] * w * w
            else:
                for e in range(len(entries)):
                    base = max(entries[e], one)
                    w = mass[e] * power(base, exponent)
                    sums += w
                    entries[e] = w / base
            total += float(sums)
            _sum_forces(tile, d, sources, table, lines, forces[start : start + TILE])
    return total


@compiled(fastmath=True)
def compare(
    points: np.ndarray,
    d: int,
    landmarks: np.ndarray,
    closeness: np.ndarray,
    mix: np.ndarray,
    forces: np.ndarray,
) -> tuple[float, float, float]:
    """Σⱼ (mix₀ aᵢⱼ + mix₁ kᵢⱼ + mix₂) kᵢⱼ² (yᵢ - yⱼ), for k = 1 / (1 + ‖yᵢ - yⱼ‖²).

    `closeness` has the table a of each tile. Returns Σ k, Σ k² and Σ a k.
    """
    sources = np.zeros((len(landmarks), d + UNROLLED + 1), np.float32)
    lines = np.zeros((d + UNROLLED + 1, TILE), np.float32)
    table = np.empty((len(landmarks), TILE), np.float32)
    entries, total, squares, products = table.ravel(), 0.0, 0.0, 0.0
    of_closeness, of_kernel, constant = mix[0], mix[1], mix[2]
    for s in range(len(landmarks)):
        _set_source(sources, s, landmarks, s, d)
    for start in range(0, len(points), TILE):
        tile, given = points[start : start + TILE], closeness[start // TILE].ravel()
        _fill_table(tile, d, 1.0, sources, lines, table)
        for t in range(len(tile), TILE):
            for s in range(len(landmarks)):
                table[s, t] = 1e12
        ks = kks = aks = np.float32(0)
        for e in range(len(entries)):
            k, a = np.float32(1) / entries[e], np.float32(given[e])
            ks, kks, aks = ks + k, kks + k * k, aks + a * k
            entries[e] = (of_closeness * a + of_kernel * k + constant) * k * k
        total, squares, products = total + float(ks), squares + float(kks), products + float(aks)
        _sum_forces(tile, d, sources, table, lines, forces[start : start + TILE])
    return total, squares, products


@compiled()
def falling_ranks(values: np.ndarray, edges: np.ndarray) -> None:
    """In place, -`edges.searchsorted(values)`. All values are sought in step, for speed."""
    lows = np.zeros(len(values), np.uint32)
    count = np.uint32(len(edges))
    while count > 1:
        half = np.uint32(count >> 1)
        for i in range(len(values)):
            lows[i] += half * np.uint32(edges[lows[i] + half] < values[i])
        count = np.uint32(count - half)
    for i in range(len(values)):
        values[i] = -np.float32(lows[i]) - np.float32(edges[lows[i]] < values[i])
