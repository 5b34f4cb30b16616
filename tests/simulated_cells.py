"""A small reference and a query, as AnnData."""

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp


def simulated():
    """Log counts of three types, from the donors a and b in the reference and c in the query."""
    rng = np.random.default_rng(0)
    kinds, donors, kits = rng.integers([3, 3, 2], size=(450, 3)).T
    rates = np.exp(rng.normal(0, 1, (3, 120))[kinds] + rng.normal(0, 0.5, (3, 120))[donors])
    columns = {"type": np.array(list("TBN"))[kinds], "donor": np.array(list("abc"))[donors]}
    obs = pd.DataFrame(columns | {"kit": kits}, [f"cell{n}" for n in range(450)])
    counts, genes = sp.csr_matrix(rng.poisson(rates)), [f"G{n}" for n in range(120)]
    cells = anndata.AnnData(counts.log1p(), obs, pd.DataFrame(index=genes), layers={"n": counts})
    return cells[donors < 2].copy(), cells[donors == 2].copy()


REFERENCE, QUERY = simulated()
SHUFFLED = np.random.default_rng(0).permutation(120)
