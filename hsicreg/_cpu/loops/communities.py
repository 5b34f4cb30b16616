"""The inner loop of the Louvain method."""

import numpy as np

from hsicreg._cpu.compiling import compiled


@compiled()
def move_nodes(
    pointers: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    penalty: float,
    queue: np.ndarray,
    groups: np.ndarray,
) -> None:
    """Move nodes to the group that gains most modularity, until none gains by moving.

    `penalty` is the resolution over the sum of the degrees. `queue` lists every node, and a node
    joins it again when a neighbour has moved (Traag, 2015).
    """
    n_nodes = len(degrees)
    volumes, pulls = np.zeros(n_nodes), np.zeros(n_nodes)
    is_queued = np.ones(n_nodes, np.bool_)
    for node in range(n_nodes):
        volumes[groups[node]] += degrees[node]
    head, waiting = 0, n_nodes
    while waiting:
        node = queue[head]
        head, waiting, is_queued[node] = (head + 1) % n_nodes, waiting - 1, False
        first, last, own = pointers[node], pointers[node + 1], groups[node]
        for link in range(first, last):
            pulls[groups[others[link]]] += weights[link] * (others[link] != node)
        volumes[own] -= degrees[node]
        cost = penalty * degrees[node]
        # A gain within rounding could move a node back and forth for ever.
        best, gain = own, pulls[own] - cost * volumes[own] + 1e-9 * degrees[node]
        for link in range(first, last):
            group = groups[others[link]]
            if pulls[group] - cost * volumes[group] > gain:
                best, gain = group, pulls[group] - cost * volumes[group]
            pulls[group] = 0
        volumes[best] += degrees[node]
        groups[node] = best
        for link in range(first, last if best != own else first):
            other = others[link]
            if groups[other] != best and not is_queued[other]:
                queue[(head + waiting) % n_nodes], is_queued[other] = other, True
                waiting += 1
