"""The kernel matrix of N rows as an operator, without N x N memory where N is large.

Large kernels are K ≈ F Fᵀ + S. F is Nyström's factor on landmarks, doubled in number until the
error on other rows is small, then cut to the principal axes that keep it so. A narrow kernel
never gets there, so S then holds what F misses between near neighbours. Thin rows get
an expansion in place of F Fᵀ.
"""

import warnings
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from hsicreg.checks import check_count, check_positive
from hsicreg.errors import EmbeddingWarning
from hsicreg.graph.build import GraphSettings, make_search
from hsicreg.kernels.functions import Kernel, KernelChoice, median_of_squares
from hsicreg.kernels.thin import FirstOrder
from hsicreg.numeric.matrix_rows import (
    EXACT_LIMIT,
    Matrix,
    dense,
    double,
    error_share,
    is_thin,
    representative_order,
    rough_centre,
    row_bytes,
    rows_to_csr,
    single_precision,
    squared_norms,
)
from hsicreg.numeric.memory import require_memory
from hsicreg.numeric.operators import CompactLowRank, LowRank, Operator, WeightedSum
from hsicreg.numeric.parallel import batches, map_threads, single_blas, slices
from hsicreg.numeric.products import inner_products

# Errors are ‖C (K - approximation) C‖ / ‖C K C‖ in the Frobenius norm, off the diagonal.
TARGET_ERROR = 0.02
# A near field costs a search, which a narrow miss of the target does not repay.
_NEAR_FIELD_ERROR = 0.03
# Beyond this the approximation misses about as much as it holds.
_WARNING_ERROR = 0.5
# From this many times the target, one doubling seldom gets there, so two are made at once.
_FAR_OFF = 2.5
# Enough rows to measure an error within a tenth, and to find the leading directions.
_PROBE_ROWS, _AXIS_ROWS = 600, 1_500
# Fewer landmarks save nothing, and more take seconds to whiten.
_FIRST_RANK, _LAST_RANK = 32, 2_048
# Rows times landmarks. More would take longer than finding the neighbours does.
_LANDMARK_PAIRS = 10**9
# Landmarks that lose to the expansion for thin rows at this number do not catch up.
_RIVAL_RANK = 256
# A larger factor would outweigh the rest of a fit. From the second size, it is single precision.
_FACTOR_ENTRIES, _COMPACT_ENTRIES = 125_000_000, 25_000_000
# They hold most of what a narrow kernel's factor misses, and still make a sparse matrix.
_NEAR_NEIGHBORS = 48
# On many rows, a near field that leaves more than this share of the error is not worth its search.
_LEFT_BY_NEAR_FIELD = 0.95
_REMEDY = "Lower the term's `rank`, or use a smaller `reference`."


def kernel_operator(X: Matrix, kernel: Kernel, rank: int | None = None, least: int = 1) -> Operator:
    """K for the rows of X: exact if it is small or linear, else of rank `least` or more."""
    if rank is not None:
        check_count("rank", rank)
    elif kernel.name in ("linear", "cosine"):
        features = kernel.features(X)
        # C removes any offset; taking it out first keeps the digits.
        return LowRank(features if sp.issparse(features) else features - rough_centre(features))
    elif X.shape[0] <= EXACT_LIMIT:
        return kernel(X, X)
    return _approximation(X, kernel, rank, least)


def radial_matrix(
    squares: np.ndarray, name: KernelChoice, sigma: float | None, width: float
) -> np.ndarray:
    """K from all the squared distances, written over them. They serve for the median too."""
    check_positive("width", width)
    if sigma is None:
        step = -(-len(squares) // 30)
        # Near-copies count as copies, which the median leaves out.
        squares[squares < 1e-15 * np.median(squares[::step, ::step])] = 0
        sigma = width * median_of_squares(squares)
    return Kernel(name, sigma).of_squared_distances(squares)


@single_blas()
def _approximation(X: Matrix, kernel: Kernel, rank: int | None, least: int) -> Operator:
    order = representative_order(X)
    probes = order[-_PROBE_ROWS:]
    measure = _ErrorMeasure(kernel(X[probes], X[probes]))
    expansion = None
    if rank is None and kernel.is_radial and is_thin(X[probes]):
        expansion = FirstOrder(X, kernel, probes)
        reference = X[order[:_RIVAL_RANK]]
        rival = kernel(X[probes], reference) @ _whitener(kernel, reference)
        if measure(rival @ rival.T) < measure(expansion.among(probes)):
            expansion = None
    explained: Callable[[np.ndarray, np.ndarray], np.ndarray]
    parts: list[tuple[float, Operator]]
    if expansion is None:
        factor, sample = _nystrom(X, kernel, order, measure, rank, least)
        kind = LowRank if factor.dtype == np.float64 else CompactLowRank
        parts, rank_used = [(1.0, kind(factor))], factor.shape[1]
        estimate, explained = sample @ sample.T, partial(_factor_entries, factor)
    else:
        parts, rank_used = [(1.0, expansion)], min(X.shape[0], X.shape[1] + 1)
        estimate, explained = expansion.among(probes), expansion.at
    error = measure(estimate)
    # On many thin rows the search for a near field would double the time of a fit.
    is_cheap = expansion is None or error_share(len(order)) < 1
    tolerated = _NEAR_FIELD_ERROR if is_cheap else _WARNING_ERROR
    has_near_field = rank is None and error > tolerated and kernel.is_radial
    if has_near_field and error_share(len(order)) == 1:
        left = measure.without_largest(estimate, _NEAR_NEIGHBORS / len(order))
        has_near_field = left < _LEFT_BY_NEAR_FIELD * error
    if has_near_field:
        near = _near_field(X, kernel, explained)
        parts.append((1.0, near))
        error = measure(estimate + dense(near[probes][:, probes]))
    if rank is None and error > _WARNING_ERROR:
        warnings.warn(
            f"The {kernel.name} kernel could be approximated only with an error of {error:.0%}. "
            "Widen it (`width`), or set a larger `rank`.",
            EmbeddingWarning,
            stacklevel=2,
        )
    return WeightedSum(parts, {"rank": rank_used, "near_field": has_near_field, "error": error})


def _nystrom(
    X: Matrix,
    kernel: Kernel,
    order: np.ndarray,
    measure: Callable[[np.ndarray], float],
    rank: int | None,
    least: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The factor, and its rows for the probes."""
    n_rows, probes = X.shape[0], X[order[-_PROBE_ROWS:]]
    # Just above the limit the target is halved. A lower one would cost more than the exact kernel.
    target = TARGET_ERROR * float(np.clip(2 * error_share(n_rows), 0.5, 1))
    counts = [min(rank, n_rows)] if rank else _ranks(n_rows, least)
    while counts:
        count = counts.pop(0)
        reference = X[order[:count]]
        whitener = _whitener(kernel, reference)
        sample = kernel(probes, reference) @ whitener
        error = measure(sample @ sample.T)
        if error <= target:
            break
        if error > _FAR_OFF * target and len(counts) > 1:
            del counts[0]
    widest = min(sample.shape[1], max(_FACTOR_ENTRIES // n_rows, least, _FIRST_RANK))
    if rank is None and (narrower := range(max(least, _FIRST_RANK), sample.shape[1], 8)):
        # Many landmarks find the leading directions, but far fewer directions will do.
        others = X[order[:-_PROBE_ROWS][: count + max(count, _AXIS_ROWS)]]
        axes = _leading_axes(_features(others, reference, kernel, whitener, approximate=True))
        sample = (sample @ axes)[:, :widest]
        allowed = max(target, 1.1 * measure(sample @ sample.T))

        def will_do(width: int) -> bool:
            return measure(sample[:, :width] @ sample[:, :width].T) <= allowed

        width = min(widest, [*narrower, widest][bisect_left(narrower, True, key=will_do)])
        sample, whitener = sample[:, :width], whitener @ axes[:, :width]
    return _features(X, reference, kernel, whitener, approximate=rank is None), sample


def landmarks(X: Matrix, count: int) -> Matrix:
    """A fair sample of X's rows that does not depend on their order."""
    return X[representative_order(X)[:count]]


def surrogate_factor(X: Matrix, reference: Matrix, kernel: Kernel, ridge: float) -> np.ndarray:
    """F such that F Fᵀ = K_XS (K_SS + ridge·I)⁻¹ K_SX, for the reference set S."""
    return _features(X, reference, kernel, _whitener(kernel, reference, ridge))


def _ranks(n_rows: int, least: int) -> list[int]:
    last = min(_LAST_RANK, _LANDMARK_PAIRS // n_rows, n_rows - _PROBE_ROWS)
    ranks = [min(max(_FIRST_RANK, least), n_rows)]
    while 2 * ranks[-1] <= last:
        ranks.append(2 * ranks[-1])
    return ranks


def _whitener(kernel: Kernel, reference: Matrix, ridge: float = 0.0) -> np.ndarray:
    """W such that W Wᵀ inverts the landmarks' kernel, but for what is lost in rounding."""
    count = reference.shape[0]
    require_memory(40 * count**2, f"A kernel on {count:,} landmarks", _REMEDY)
    matrix = kernel(reference, reference)
    if kernel.is_radial and not ridge:
        # That kernel is positive semi-definite, and its factor takes a tenth of the time.
        root, pivots, rank, _ = lapack.dpstrf(matrix, tol=1e-13 * count)
        whitener = np.zeros((count, rank))
        whitener[pivots[:rank] - 1] = np.triu(lapack.dtrtri(root[:rank, :rank])[0])
        return whitener
    values, vectors = np.linalg.eigh(matrix)
    values += ridge
    kept = values > 1e-13 * values[-1]
    return np.ascontiguousarray((vectors[:, kept] / np.sqrt(values[kept]))[:, ::-1])


def _leading_axes(factor: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(inner_products(factor, factor))[1][:, ::-1]


def _features(
    X: Matrix, reference: Matrix, kernel: Kernel, whitener: np.ndarray, approximate: bool = False
) -> np.ndarray:
    shape = X.shape[0], whitener.shape[1]
    is_compact = approximate and shape[0] * shape[1] > _COMPACT_ENTRIES
    require_memory(
        (4 if is_compact else 8) * shape[0] * shape[1],
        f"A kernel of rank {shape[1]:,} on {shape[0]:,} rows",
        _REMEDY,
    )
    factor = np.empty(shape, np.float32 if is_compact else np.float64)
    reference = double(reference)
    if approximate and _single_precision_suffices(reference, kernel, whitener):
        values, whitener = _single_gaussian(reference, kernel.sigma), whitener.astype(np.float32)
    else:
        values = partial(kernel, B=reference)

    def fill(rows: slice) -> None:
        factor[rows] = values(X[rows]) @ whitener

    map_threads(fill, slices(shape[0], max(512, 2**18 // reference.shape[0])))
    return factor


def _single_gaussian(reference: np.ndarray, sigma: float) -> Callable[[Matrix], np.ndarray]:
    centre = reference.mean(axis=0)
    right = single_precision(reference, centre, sigma)
    halves = squared_norms(right) / 2

    def values(rows: Matrix) -> np.ndarray:
        left = single_precision(dense(rows), centre, sigma)
        exponents = left @ right.T
        exponents -= halves
        exponents -= squared_norms(left)[:, None] / 2
        # Tinier values change nothing, and their products are denormal, which is very slow.
        return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)

    return values


def _single_precision_suffices(reference: Matrix, kernel: Kernel, whitener: np.ndarray) -> bool:
    """Whether rounding, as the kernel and the whitener magnify it, stays far below the target."""
    if sp.issparse(reference) or kernel.name != "gaussian":
        return False
    spread = 1 + reference.var(axis=0).sum() / kernel.sigma**2
    return bool(1e-7 * spread * np.linalg.norm(whitener, axis=0).max() < 1e-4)


def _factor_entries(factor: np.ndarray, indices: np.ndarray, _: np.ndarray) -> np.ndarray:
    single = factor.astype(np.float32, copy=False)

    def entries(rows: slice) -> np.ndarray:
        return (single.take(indices[rows], axis=0) @ single[rows, :, None])[:, :, 0]

    parts = batches(len(indices), indices.shape[1] * row_bytes(single))
    return np.concatenate(map_threads(entries, parts))


def _near_field(
    X: Matrix, kernel: Kernel, explained: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Matrix:
    """What the approximation misses of K, on the diagonal and between near neighbours."""
    n_rows, count = X.shape[0], _NEAR_NEIGHBORS + 1
    indices, distances = make_search(X, GraphSettings(_NEAR_NEIGHBORS)).among_points(count - 1)
    indices = np.column_stack([np.arange(n_rows, dtype=np.int32), indices])
    distances = np.column_stack([np.zeros(n_rows), distances])
    missed = kernel.of_squared_distances(distances**2) - explained(indices, distances)
    # The mean over the lists that hold a pair, which may be one or both.
    for rows in batches(n_rows, 4 * count**2):
        missed[rows] /= 1 + (indices[indices[rows]] == indices[rows, :1, None]).any(axis=2)
    values = rows_to_csr(missed, indices, n_rows)
    return values + values.T


class _ErrorMeasure:
    def __init__(self, truth: np.ndarray) -> None:
        self._truth = truth
        self._size = max(self._norm(truth), 1e-12 * np.abs(truth).max(), 1e-300)

    def __call__(self, estimate: np.ndarray) -> float:
        return float(self._norm(self._truth - estimate) / self._size)

    def without_largest(self, estimate: np.ndarray, share: float) -> float:
        """The error if that share of the entries off the diagonal, the largest, were exact."""
        least = np.quantile(self._truth, 1 - share - 1 / len(estimate))
        return self(np.where(self._truth >= least, self._truth, estimate))

    @staticmethod
    def _norm(matrix: np.ndarray) -> float:
        means = matrix.mean(axis=0)
        both_centred = matrix - means
        both_centred -= (means - means.mean())[:, None]
        np.fill_diagonal(both_centred, 0)
        return float(np.linalg.norm(both_centred))
