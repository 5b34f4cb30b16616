"""The compiled and the tiled products against NumPy's."""

from unittest import mock

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from hsicreg._cpu.threads import threads
from hsicreg.linalg import operators, products

sizes = given(n=st.integers(1, 90), width=st.integers(1, 20), n_jobs=st.sampled_from([1, 3]))


@sizes
def test_sparse_products(n, width, n_jobs):
    matrix = sp.random_array((n, 40), density=0.1, format="csr", rng=n)
    block = np.random.default_rng(n).normal(size=(width, 40)).T
    limits = {"_ENTRIES_WORTH_A_THREAD": 1, "_ENTRIES_WORTH_COMPILING": 0}
    with mock.patch.multiple(operators, **limits), threads(n_jobs):
        found = operators.WeightedSum([(1.0, matrix)]) @ block
    np.testing.assert_allclose(found, matrix.toarray() @ block, atol=1e-13)


@sizes
def test_dense_products(n, width, n_jobs):
    rng = np.random.default_rng(n)
    matrix, block = rng.normal(size=(30, n)).T, rng.normal(size=(30, width))
    limits = {"_BYTES_WORTH_A_THREAD": 1, "_TILE_ROWS": (2, 7), "_ROWS_A_SUM": 3}
    with mock.patch.multiple(products, **limits), threads(n_jobs):
        tall = products.tall_product(matrix, block)
        inner = products.inner_products(matrix, tall)
        wide = np.hstack([matrix, matrix])
        products.tall_product(wide[:, :30], block, out=wide[:, :width])
        products.subtract_product(wide[:, 30:], matrix[:, :1], block.T[:1])
    np.testing.assert_allclose(tall, matrix @ block, atol=1e-12)
    np.testing.assert_allclose(inner, matrix.T @ matrix @ block, atol=1e-10)
    np.testing.assert_allclose(wide[:, :width], matrix @ block, atol=1e-12)
    np.testing.assert_allclose(wide[:, 30:], matrix - np.outer(matrix[:, 0], block[:, 0]))
