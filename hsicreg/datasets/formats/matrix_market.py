"""Matrix Market files, alone or with the names of genes and cells as 10x Genomics writes them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse

from hsicreg.datasets import limits
from hsicreg.datasets.columns.from_arrays import dataset_from_arrays, dataset_from_matrix
from hsicreg.datasets.dataset import Dataset
from hsicreg.datasets.options import Options, Trained
from hsicreg.errors import InputError
from hsicreg.estimators.genes import Genes

_GENES = "Gene Expression"


def read(path: Path, options: Options) -> Dataset:
    if path.is_dir():
        matrices = sorted(path.glob("*.mtx*"))
        if len(matrices) > 1:
            raise InputError(f"The folder has {len(matrices)} matrices. Set data.path to one.")
        path = matrices[0]
    limits.check_text(path)
    rows, columns, entries, *_ = io.mminfo(path)
    limits.check_values(max(rows, columns, entries))
    X = io.mmread(path, spmatrix=False)
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    if barcodes is None and features is None:
        return replace(dataset_from_arrays({path.name: X}, options), array=None)
    if barcodes is None or features is None:
        lacking = "barcodes.tsv" if barcodes is None else "features.tsv"
        raise InputError(f"There is no {lacking} beside {path.name}. Copy the whole folder.")
    options.refuse_all_but(("features", "exclude"), "a 10x folder, whose rows are its cells")
    if (len(features), len(barcodes)) != X.shape:
        raise InputError(
            f"{path.name} is {rows:,} x {columns:,}, but the files beside it name "
            f"{len(features):,} features and {len(barcodes):,} cells. Copy all from one run."
        )
    # Antibody and guide counts follow the genes, on another scale.
    kinds = features.get(2, pd.Series(_GENES, features.index))
    kept = ((kinds == _GENES) | (_GENES not in set(kinds))).to_numpy()
    kept |= options.features is not None or options.trained != Trained()
    titles = list(features.get(1, features[0])[kept])
    notes = [f"Left out, unless in data.features: {kind}." for kind in np.unique(kinds[~kept])]
    X = sparse.csr_array(X.T)[:, kept]
    dataset = dataset_from_matrix(X, "matrix", titles, {}, "column", options, notes)
    genes = Genes.of(dataset.X, dataset.feature_names or ())
    return replace(dataset, ids=list(barcodes[0]), id_name="barcode", array=None, genes=genes)


def _beside(matrix: Path, *stems: str) -> pd.DataFrame | None:
    """Downloads often put one prefix before the names of all three files."""
    prefix = matrix.name.rpartition("matrix.mtx")[0]
    for name in (f"{prefix}{stem}.tsv{ending}" for stem in stems for ending in (".gz", "")):
        if "matrix.mtx" in matrix.name and (path := matrix.with_name(name)).is_file():
            limits.check_text(path)
            return pd.read_csv(path, sep="\t", header=None, dtype=str, keep_default_na=False)
    return None
