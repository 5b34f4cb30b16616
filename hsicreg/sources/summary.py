"""What `diagnostics_` says about the sources: how far each moved, and what is left unmixed."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from hsicreg.linalg.rows import Matrix, representative_order, rows_to_csr
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.batch import Sources, read_batch
from hsicreg.transform.known_labels import KnownLabels

# Clusters are sought in a sample of this many rows, by this many neighbours of each.
_SAMPLE_ROWS, _NEIGHBORS = 3_000, 15
# A row is unmixed with less than this share of the other sources' rows that it should have near.
_UNMIXED = 0.2
_SHOWN_ROWS = 5


def describe_sources(
    alignment: Alignment, X: Matrix, batch: Any, labels: KnownLabels | None
) -> dict[str, Any]:
    """X holds the lined-up rows."""
    by_key = {
        f"{key}={name}": shift
        for key, shifts in alignment.by_key.items()
        for name, shift in shifts.items()
    }
    sources = read_batch(batch, X.shape[0])
    sample = representative_order(X)[:_SAMPLE_ROWS]
    points = X[sample] if alignment.mean is None else alignment.reduction(X[sample])
    near = NeighborIndex(points).among_points(min(_NEIGHBORS, len(sample) - 1))[0]
    clusters = [
        {
            "source": f"{key}={name}" if key else name,
            "label": _commonest_label(labels, sample[members]),
            "size": round(len(members) * X.shape[0] / len(sample)),
            "some_rows": np.sort(sample[members])[:_SHOWN_ROWS].tolist(),
        }
        for key, each in (sources.keys or {"": sources}).items()
        for name, members in _unmixed(near, Sources(each.codes[sample], each.names))
    ]
    return {
        "source_moves": alignment.distances(by_key | alignment.sources),
        "doubtful_sources": [name for name, one in alignment.sources.items() if one.is_doubtful],
        "unmixed_clusters": sorted(clusters, key=lambda cluster: -cluster["size"]),
    }


def _unmixed(near: np.ndarray, sources: Sources) -> list[tuple[str, np.ndarray]]:
    """The connected groups of rows that have hardly any other source around them."""
    codes, (n_rows, count) = sources.codes, near.shape
    is_foreign, expected = codes[near] != codes[:, None], 1 - sources.sizes[codes] / n_rows
    # Beside a source of a few rows, all others would count as unmixed.
    is_unmixed = (is_foreign.mean(axis=1)[near].mean(axis=1) < _UNMIXED * expected) & (
        count * expected > 1
    )
    links = rows_to_csr(is_unmixed[:, None] & is_unmixed[near] & ~is_foreign, near.copy(), n_rows)
    links.eliminate_zeros()
    groups = connected_components(links, directed=False)[1]
    found = (np.flatnonzero(groups == at) for at in np.flatnonzero(np.bincount(groups) > count))
    return [(sources.names[codes[members[0]]], members) for members in found]


def _commonest_label(labels: KnownLabels | None, rows: np.ndarray) -> str | None:
    if labels is None or labels.classes is None:
        return None
    values = labels.values[np.isin(labels.rows, rows)]
    return str(labels.classes[np.bincount(values).argmax()]) if len(values) else None
