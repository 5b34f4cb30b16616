"""The factor against a product, and its separators against a matching."""

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from hsicreg import Problem
from hsicreg._cpu.threads import threads
from hsicreg.spectral.factorization.cholesky import Cholesky, Pattern
from hsicreg.spectral.factorization.dissection import dissect
from hsicreg.spectral.factorization.separators import separate
from hsicreg.spectral.regions import Regions
from hsicreg_plugins import LaplacianEigenmap


@given(
    n=st.integers(20, 2_500),
    features=st.integers(1, 4),
    k=st.integers(1, 8),
    n_regions=st.sampled_from([None, None, 300]),
    n_jobs=st.sampled_from([1, 2, 5]),
)
def test_the_factor_solves_any_graph(n, features, k, n_regions, n_jobs):
    rng = np.random.default_rng(n)
    X = rng.random((n, features))
    L = LaplacianEigenmap().matrix(Problem(X, n_neighbors=k))
    # Each entry is stored as two halves, as a plugin's matrix may have it.
    L = sp.csr_array((L.data.repeat(2) / 2, L.indices.repeat(2), 2 * L.indptr))
    with threads(n_jobs):
        found = Regions(L)
        # Thin slices make a deep tree with many empty fronts.
        labels = (
            (n_regions * X[:, 0]).astype(np.int32)
            if n_regions
            else found.labels[found.order.argsort()]
        )
        factor = Cholesky(Pattern(L, dissect(L, labels)), 0.1)
    pieces = connected_components(L)[1]
    assert (
        len(set(zip(pieces, found.pieces, strict=True)))
        == pieces.max() + 1
        == found.pieces.max() + 1
    )
    x = rng.normal(size=(n, 11))
    # The factor is stored in single precision.
    np.testing.assert_allclose(factor.solve((L + 0.1 * sp.eye_array(n)) @ x), x, atol=1e-4)


@given(n=st.integers(30, 2_000), k=st.integers(1, 8))
def test_a_separator_parts_the_halves_with_at_most_one_node_for_each_disjoint_link(n, k):
    points = np.random.default_rng(n).random((n, 2))
    L = LaplacianEigenmap().matrix(Problem(points, n_neighbors=k))
    halves = (points[:, 0] > 0.5).astype(np.int32)
    sides, heights = separate(L, halves, 1)
    left, right = ((sides == side) & (heights == 0) for side in (0, 1))
    assert L[left][:, right].nnz == 0
    links = L[halves == 0][:, halves == 1].toarray() != 0
    assert heights.sum() <= links[linear_sum_assignment(links, maximize=True)].sum()
