"""The cells of a Barnes-Hut tree, and the repulsion summed over them."""

import numpy as np

from hsicreg._cpu.compiling import compiled

# Larger leaves mean fewer walks but longer lists.
LEAF_POINTS = 48
# A cell acts as one point if its diagonal is below this share of its distance.
_OPENING = 0.85


@compiled(fastmath=True)
def split(points: np.ndarray, order: np.ndarray, cells: np.ndarray, stack: np.ndarray) -> int:
    """Halve each cell at the mean of its widest axis. A cell's first half comes right after it."""
    stack[0, 0], stack[0, 1] = 0, len(points)
    waiting, count = 1, 0
    while waiting:
        waiting -= 1
        start, stop = stack[waiting, 0], stack[waiting, 1]
        cells[count, 0], cells[count, 1] = start, stop
        count += 1
        if stop - start <= LEAF_POINTS:
            continue
        widest, axis, cut = -1.0, 0, 0.0
        for a in range(3):
            total, squares = 0.0, 0.0
            for i in range(start, stop):
                offset = points[i, a] - points[start, a]
                total += offset
                squares += offset * offset
            mean = total / (stop - start)
            if squares - total * mean > widest:
                widest, axis, cut = squares - total * mean, a, points[start, a] + mean
        middle = start
        for i in range(start, stop):
            is_below = points[i, axis] < cut
            order[i], order[middle] = order[middle], order[i]
            for a in range(3):
                points[i, a], points[middle, a] = points[middle, a], points[i, a]
            middle += is_below
        if not start < middle < stop:
            middle = (start + stop) // 2
        stack[waiting, 0], stack[waiting, 1] = middle, stop
        stack[waiting + 1, 0], stack[waiting + 1, 1] = start, middle
        waiting += 2
    for cell in range(count - 1, -1, -1):
        is_leaf = cells[cell, 1] - cells[cell, 0] <= LEAF_POINTS
        cells[cell, 2] = cell + 1 if is_leaf else cells[cells[cell + 1, 2], 2]
    return count


@compiled(fastmath=True)
def measure(points: np.ndarray, cells: np.ndarray, boxes: np.ndarray) -> None:
    """Each cell's mean, lowest and highest coordinates, and the square of its diagonal."""
    for cell in range(len(cells) - 1, -1, -1):
        start, stop = cells[cell, 0], cells[cell, 1]
        boxes[cell, 9] = 0
        for a in range(3):
            if cells[cell, 2] == cell + 1:
                total, low, high = 0.0, points[start, a], points[start, a]
                for i in range(start, stop):
                    total += points[i, a]
                    low, high = min(low, points[i, a]), max(high, points[i, a])
            else:
                left, right, middle = cell + 1, cells[cell + 1, 2], cells[cell + 1, 1]
                total = boxes[left, a] * (middle - start) + boxes[right, a] * (stop - middle)
                low = min(boxes[left, 3 + a], boxes[right, 3 + a])
                high = max(boxes[left, 6 + a], boxes[right, 6 + a])
            boxes[cell, a] = total / (stop - start)
            boxes[cell, 3 + a], boxes[cell, 6 + a] = low, high
            boxes[cell, 9] += (high - low) * (high - low)


@compiled(fastmath=True)
def repel(
    points: np.ndarray,
    order: np.ndarray,
    cells: np.ndarray,
    boxes: np.ndarray,
    first: int,
    last: int,
    sources: np.ndarray,
    forces: np.ndarray,
    sums: np.ndarray,
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for leaf in range(first, last):
        if cells[leaf, 2] != leaf + 1:
            continue
        count = cell = 0
        while cell < len(cells):
            # The kernel is flat within a distance of 1, so even a near cell may be small enough.
            reach = one
            for a in range(3):
                gap = max(boxes[leaf, 3 + a] - boxes[cell, a], boxes[cell, a] - boxes[leaf, 6 + a])
                reach += max(gap, zero) * max(gap, zero)
            start, stop = cells[cell, 0], cells[cell, 1]
            holds_leaf = cell <= leaf < cells[cell, 2]
            if boxes[cell, 9] < _OPENING * _OPENING * reach and not holds_leaf:
                for a in range(3):
                    sources[a, count] = boxes[cell, a]
                sources[3, count] = stop - start
                count += 1
                cell = cells[cell, 2]
                continue
            if cells[cell, 2] == cell + 1:
                for i in range(start, stop):
                    for a in range(3):
                        sources[a, count] = points[i, a]
                    sources[3, count] = one
                    count += 1
            cell += 1
        for i in range(cells[leaf, 0], cells[leaf, 1]):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            fx = fy = fz = total = zero
            for j in range(count):
                dx, dy, dz = x - sources[0, j], y - sources[1, j], z - sources[2, j]
                w = one / (one + dx * dx + dy * dy + dz * dz)
                mass = sources[3, j] * w
                total += mass
                fx, fy, fz = fx + mass * w * dx, fy + mass * w * dy, fz + mass * w * dz
            row = order[i]
            forces[row, 0], forces[row, 1], forces[row, 2] = fx, fy, fz
            sums[row] = total - one
