"""The map's forces on single-precision points of three coordinates, and a step along them."""

import numpy as np

from hsicreg._cpu.compiling import compiled

# Enough work to be worth a thread, and little enough that Ctrl-C is seen soon.
ROWS_A_TASK = 8_192
# t-SNE's usual rules for the momentum and the gains.
_MOMENTUM, _GAIN_RISE, _GAIN_FALL, _LEAST_GAIN = 0.8, 0.2, 0.8, 0.01
# No coordinate moves farther in a step, so that no weight can throw a row out of the map.
_LONGEST_MOVE = 5.0


# These sums are short and their points scattered, so they would lose by being vectorised.
@compiled(fastmath={"contract"})
def attract(
    points: np.ndarray,
    pointers: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    first: int,
    last: int,
    forces: np.ndarray,
) -> None:
    for i in range(first, last):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        fx = fy = fz = np.float32(0)
        for link in range(pointers[i], pointers[i + 1]):
            j = columns[link]
            dx, dy, dz = x - points[j, 0], y - points[j, 1], z - points[j, 2]
            pull = weights[link] / (np.float32(1) + dx * dx + dy * dy + dz * dz)
            fx, fy, fz = fx + pull * dx, fy + pull * dy, fz + pull * dz
        forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz


@compiled(fastmath=True)
def compare(points: np.ndarray, landmarks: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    """For each row, with a its table entries and g = -∇k / 8: Σ ag, Σ kg, Σ g, Σ k, Σ k², Σ ak."""
    one = np.float32(1)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        ax = ay = az = kx = ky = kz = gx = gy = gz = total = squares = products = np.float32(0)
        for j in range(landmarks.shape[1]):
            dx, dy, dz = x - landmarks[0, j], y - landmarks[1, j], z - landmarks[2, j]
            w = one / (one + dx * dx + dy * dy + dz * dz)
            k, a = (w * w) * (w * w), np.float32(table[i, j])
            dx, dy, dz = k * w * dx, k * w * dy, k * w * dz
            ax, ay, az = ax + a * dx, ay + a * dy, az + a * dz
            kx, ky, kz = kx + k * dx, ky + k * dy, kz + k * dz
            gx, gy, gz = gx + dx, gy + dy, gz + dz
            total, squares, products = total + k, squares + k * k, products + a * k
        for place, value in enumerate(
            (ax, ay, az, kx, ky, kz, gx, gy, gz, total, squares, products)
        ):
            sums[i, place] = value


@compiled(fastmath=True)
def take_step(
    points: np.ndarray, gradient: np.ndarray, moves: np.ndarray, gains: np.ndarray
) -> None:
    for i in range(len(points)):
        keeps_course = moves[i] * gradient[i] < 0
        gains[i] = (
            gains[i] + _GAIN_RISE if keeps_course else max(gains[i] * _GAIN_FALL, _LEAST_GAIN)
        )
        move = _MOMENTUM * moves[i] - gains[i] * gradient[i]
        moves[i] = min(max(move, -_LONGEST_MOVE), _LONGEST_MOVE)
        points[i] += moves[i]
