"""How many tangent directions a patch gets."""

from collections.abc import Callable

from hsicreg import InputError, Problem
from hsicreg.checks import check_count


def choose_tangent_dim(
    wanted: int | None, problem: Problem, method: str, neighbors_needed: Callable[[int], int]
) -> int:
    """`wanted` if it is set. Otherwise d if the patch can carry it, else a value that it can."""
    k = problem.graph.n_neighbors
    if wanted is None:
        wanted = min(problem.n_components, problem.n_features or problem.n_components)
        if neighbors_needed(wanted) > k:
            # With nearly all of a patch's directions free, too little is left to align.
            roomy = (t for t in range(1, k) if 2 * neighbors_needed(t) <= k + 2)
            wanted = max(roomy, default=1)
    check_count("tangent_dim", wanted)
    if neighbors_needed(wanted) > k:
        raise InputError(
            f"{method} with tangent_dim={wanted} needs n_neighbors of at least "
            f"{neighbors_needed(wanted)}, but n_neighbors={k}. Raise n_neighbors"
            + (", or lower tangent_dim." if wanted > 1 else ".")
        )
    return wanted
