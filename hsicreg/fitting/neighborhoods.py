"""Rows → graph: who is whose copy or neighbour, each found on first use."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hsicreg.cache import fingerprint
from hsicreg.fitting.rows import Rows
from hsicreg.fitting.stages import Stages
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.approximate import Index, Plan
from hsicreg.neighbors.build import GraphSettings, adopt_graph, find_neighbors, make_search
from hsicreg.neighbors.copies import find_copies
from hsicreg.neighbors.index import NeighborIndex


class Neighborhoods:
    """One search finds `width` neighbours a row, and serves every list up to that length."""

    def __init__(self, rows: Rows, settings: GraphSettings, width: int, stages: Stages) -> None:
        self._rows, self._settings, self.width, self._stages = rows, settings, width, stages
        self._given = getattr(rows.graph, "wider", None) or rows.graph
        self._found: dict[int, tuple[NeighborGraph, Plan | None]] = {}
        # The index that found the graph, if that did not come from the cache.
        self._index: Index | None = None

    @property
    def metric(self) -> Any:
        return self._settings.metric

    @cached_property
    def first_copy(self) -> np.ndarray:
        """For each row, the first row that the metric cannot tell from it."""
        return find_copies(self._rows.X, self._settings.metric, self._settings.metric_params)

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.flatnonzero(self.first_copy == np.arange(len(self._rows)))

    @cached_property
    def key(self) -> Any:
        """What the graph depends on. A function's name says nothing of its present code."""
        if callable(self._settings.metric):
            return None
        return fingerprint(self._rows.X), self._settings, self.width, self._given

    @property
    def found(self) -> NeighborGraph | None:
        """The graph, with the longest lists needed so far, if anything has needed one."""
        if not self._found:
            return None
        graph, widest = self.graph(), self._found[max(self._found)][0]
        return graph if graph is widest else replace(graph, wider=widest)

    def graph(self, count: int | None = None) -> NeighborGraph:
        """`n_neighbors` a row, or else `count` as far as the rows or a given graph allow."""
        count = count or self._settings.n_neighbors
        width = self._possible(max(count, self.width))
        if width not in self._found:
            self._found[width] = self._find(replace(self._settings, n_neighbors=width))
        return self._found[width][0].nearest(count)

    def search(self, points: Matrix) -> NeighborIndex:
        """A search among the distinct rows, `points`, that reuses the graph's index."""
        settings = self._settings
        if not self._found or self._given is not None:
            search = make_search(points, settings)
            # A metric that cannot be used should fail now, not at the first `transform`.
            search.query(points[:1], 1)
            return search
        plan = self._found[max(self._found)][1]
        search = NeighborIndex(points, settings.metric, settings.metric_params, plan)
        search.adopt(self._index if self._index and self._index.plan is plan else None)
        return search

    def _possible(self, width: int) -> int:
        listed = self._given
        if listed is None and self._rows.pairwise:
            listed = self._rows.X
        most = len(self.distinct) - 1
        if isinstance(listed, NeighborGraph):
            most = listed.n_neighbors
        elif sp.issparse(listed):
            rows, columns = sp.coo_array(listed).coords
            most = int(np.bincount(rows[rows != columns], minlength=listed.shape[0]).min())
        # Too few for `n_neighbors` is an error, which the search words.
        return max(self._settings.n_neighbors, min(width, most))

    def _find(self, settings: GraphSettings) -> tuple[NeighborGraph, Plan | None]:
        if self._given is not None:
            return adopt_graph(self._given, len(self._rows), settings.n_neighbors), None

        def find() -> tuple[NeighborGraph, Plan | None]:
            graph, self._index = find_neighbors(self._rows.X, self.first_copy, settings)
            return graph, self._index.plan if self._index else None

        return self._stages.run("neighbors", lambda: self.key and (self.key[0], settings), find)
