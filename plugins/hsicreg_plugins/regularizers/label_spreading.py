"""Fills in missing labels from the neighbour graph.

Zero rows for unlabelled points would reward spikes on the labelled ones. Labels diffuse as in
Zhou et al. (2004). Classes are then sharpened and smoothed in turn, as in threshold dynamics.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from hsicreg import Problem
from hsicreg.targets import Targets

_DAMPING, _DIFFUSION_STEPS = 0.9, 40
_ROUNDS, _BALANCING_STEPS, _SMOOTHING_STEPS = 3, 20, 4


def spread_classes(targets: Targets, problem: Problem) -> np.ndarray:
    """N x C class memberships, each row summing to 1. Given labels stay as they are."""
    links, given = _links(problem), targets.columns()
    memberships = _diffused(links, given, targets.known)
    # Not the given labels' shares: ten labels a class says nothing of the classes' sizes.
    sizes = _unit_rows(memberships**3).sum(axis=0)
    for _ in range(_ROUNDS):
        memberships = _unit_rows(memberships**3)
        # A class with dense neighbourhoods would otherwise flood the others, as on MNIST with
        # three labels a digit.
        for _ in range(_BALANCING_STEPS):
            memberships = _unit_rows(memberships * (sizes / memberships.sum(axis=0)))
        memberships = _smoothed(links, memberships, given, targets.known)
    return _unit_rows(memberships**3)


def spread_values(targets: Targets, problem: Problem) -> np.ndarray:
    """N x m numeric targets, the missing ones averaged from labelled rows nearby."""
    links, given = _links(problem), targets.columns()
    estimate = _diffused(links, given, targets.known)
    for _ in range(_ROUNDS):
        estimate = _smoothed(links, estimate, given, targets.known)
    return estimate


def _links(problem: Problem) -> sp.csr_array:
    """Symmetric weights that favour each point's nearest neighbours, and those that rebuild it."""
    graph = problem.graph
    beyond_nearest = graph.distances - graph.distances[:, :1]
    weights = _unit_rows(np.exp(-3 * beyond_nearest / beyond_nearest[:, -1:].clip(1e-300)))
    if problem.n_features is not None:
        rebuilding = graph.map_patches(lambda patches: patches.barycentric_weights(1e-2))
        weights += _unit_rows(rebuilding.clip(0))
    links = graph.sparse(weights)
    return links + links.T


def _diffused(links: sp.csr_array, given: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each row's mean of the given labels, weighted by how much of each reaches it."""
    scaling = sp.diags_array(links.sum(axis=1) ** -0.5)
    step = _DAMPING * (scaling @ links @ scaling)
    sources = np.column_stack([given, known])
    reached = sources
    for _ in range(_DIFFUSION_STEPS):
        reached = sources + step @ reached
    far = reached[:, -1] == 0
    estimate = reached[:, :-1] / np.where(far, 1, reached[:, -1])[:, None]
    if far.any():
        starts = np.flatnonzero(known)
        nearest = dijkstra(
            links, indices=starts, unweighted=True, min_only=True, return_predecessors=True
        )[2][far]
        # A piece of the graph with no label at all stays neutral.
        estimate[far] = np.where(
            nearest[:, None] >= 0, given[nearest.clip(0)], given[known].mean(0)
        )
    return estimate


def _smoothed(
    links: sp.csr_array, values: np.ndarray, given: np.ndarray, known: np.ndarray
) -> np.ndarray:
    degrees = links.sum(axis=1)[:, None]
    values[known] = given[known]
    for _ in range(_SMOOTHING_STEPS):
        values = links @ values / degrees
        values[known] = given[known]
    return values


def _unit_rows(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=1, keepdims=True)
