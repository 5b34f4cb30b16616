"""The first half of a fit: rows → graph → the terms' matrices."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from hsicreg.cache import code_fingerprint, fingerprint
from hsicreg.fitting.lining_up import line_up
from hsicreg.fitting.neighborhoods import Neighborhoods
from hsicreg.fitting.rows import Rows
from hsicreg.fitting.stages import Stages
from hsicreg.kernels import KERNELS
from hsicreg.linalg.operators import Operator, Restricted
from hsicreg.linalg.rows import Matrix
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.build import GraphSettings
from hsicreg.neighbors.core_rows import CoreRows
from hsicreg.terms import output
from hsicreg.terms.base import LocalTerm, Regularizer, Term
from hsicreg.terms.problem import Problem
from hsicreg.terms.registry import registry

Value = TypeVar("Value")


@dataclass(frozen=True)
class Settings:
    """`search_width` is the longest neighbour list that the caller itself will ask for."""

    n_components: int
    local: LocalTerm | None
    regularizers: Mapping[str, Regularizer]
    graph: GraphSettings
    scaling: str = "relative"
    solver: str = "auto"
    seed: int = 0
    as_published: bool = False
    search_width: int = 0


class Parts:
    """Builds each part once, on first use. Regularizers see every row; L, the core rows."""

    def __init__(self, rows: Rows, settings: Settings, stages: Stages) -> None:
        self.given_X = rows.X
        rows, self.alignment = line_up(rows, settings.graph, stages)
        self.rows, self.settings, self.stages = rows, settings, stages
        k, terms = settings.graph.n_neighbors, [settings.local, *settings.regularizers.values()]
        width = max(k, settings.search_width, *(t.neighbors_needed(k) for t in terms if t))
        self.neighborhoods = Neighborhoods(rows, settings.graph, width, stages)
        self._operators: dict[str, Operator] = {}

    def with_regularizers(self, regularizers: Mapping[str, Regularizer]) -> Self:
        """A copy that shares all the work so far which no regularizer touches."""
        other = copy(self)
        other.settings = replace(self.settings, regularizers=regularizers)
        other._operators = {}
        return other

    @cached_property
    def core(self) -> CoreRows:
        graph = self.neighborhoods.graph() if self.settings.local else None
        return CoreRows.choose(self.neighborhoods.first_copy, graph)

    def core_graph(self, count: int | None = None) -> NeighborGraph:
        graph = self.neighborhoods.graph(count)
        return graph if self.core.is_everything else graph[self.core.rows]

    @cached_property
    def local(self) -> LocalTerm | None:
        """The local term in use, which the one that was set may have chosen from the data."""
        given = self.settings.local
        if given is None or type(given).choose is LocalTerm.choose:
            return given
        return self.stage(
            "local term", lambda: output.chosen_term(given, self.core_problem()), given, "choice"
        )

    def local_matrix(self) -> Matrix | None:
        """L on the core rows. It is large, so the caller decides how long to keep it."""
        if (term := self.local) is None:
            return None
        return self.stage(
            "local term", lambda: output.local_matrix(term, self.core_problem()), term
        )

    @cached_property
    def mass(self) -> np.ndarray | None:
        term = self.local
        if term is None or type(term).mass is LocalTerm.mass:
            return None
        return output.local_mass(term, self.core_problem())

    def operator(self, label: str) -> Operator:
        """R on all rows."""
        if label not in self._operators:
            term = self.settings.regularizers[label]
            problem = self._problem(self.rows, self.neighborhoods.graph)
            build = partial(output.regularizer_operator, term, problem)
            self._operators[label] = self.stage(label, build, term)
        return self._operators[label]

    def core_operator(self, label: str) -> Operator:
        operator = self.operator(label)
        return operator if self.core.is_everything else Restricted(operator, self.core.averaging())

    def stage(self, name: str, compute: Callable[[], Value], term: Term, also: Any = None) -> Value:
        """A stage that depends on the rows, the settings, the term and its code, and `also`."""

        def key() -> Any:
            code, fields = code_fingerprint(type(term)), term.get_params(deep=False)
            if isinstance(term, Regularizer):
                fields["weight"] = None
            if None in (code, self.neighborhoods.key) or any(map(_is_code, fields.values())):
                return None
            settings, rows = self.settings, self.rows
            targets = fingerprint(rows.y), [(k, fingerprint(v)) for k, v in rows.covariates.items()]
            fit = settings.n_components, settings.as_published, settings.seed, targets
            return name, self.neighborhoods.key, fit, code, fields, also

        return self.stages.run(name, key, compute)

    def core_problem(self) -> Problem:
        """What the local term sees."""
        rows, kept = replace(self.rows, graph=None), self.core.rows
        if self.core.is_everything:
            return self._problem(rows, self.core_graph)
        if rows.pairwise:
            return self._problem(rows.take(kept), self.core_graph)
        # X is by far the largest part, and most terms read it only through patches.
        others = replace(rows, X=rows.X[:, :0]).take(kept)
        return self._problem(replace(others, X=rows.X), self.core_graph, kept)

    def _problem(
        self, rows: Rows, graph: Callable[..., NeighborGraph], subset: np.ndarray | None = None
    ) -> Problem:
        X, settings = rows.X, self.settings
        if not sp.issparse(X):
            X = X.view()
            X.flags.writeable = False
        return Problem(
            X,
            rows.y,
            settings.n_components,
            n_neighbors=settings.graph.n_neighbors,
            metric=settings.graph.metric,
            random_state=settings.seed,
            covariates=rows.covariates,
            as_published=settings.as_published,
            find_graph=graph,
            subset=subset,
        )


def _is_code(setting: Any) -> bool:
    """Whether a setting stands for a function, whose name says nothing of its present code."""
    if isinstance(setting, str):
        return setting not in KERNELS and setting in registry().kernels
    return callable(setting)
