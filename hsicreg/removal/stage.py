"""Rows with nuisances → rows that do not reveal them, on which the rest of the fit runs unchanged.

Whatever is computed from the moved rows alone is then as independent as they are.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsicreg.cache import fingerprint
from hsicreg.errors import InputError
from hsicreg.linalg.operators import centred
from hsicreg.linalg.rows import Matrix, first_copies
from hsicreg.neighbors.spaces import can_move_rows
from hsicreg.removal.audit import Probe, audit
from hsicreg.removal.features import Features
from hsicreg.removal.grid import on_grid
from hsicreg.removal.nuisances import Nuisance, require_same_names
from hsicreg.removal.pooling import Pooling, poolings
from hsicreg.removal.transport import Transport, transports
from hsicreg.rows import Rows, read_nuisances
from hsicreg.settings import Settings
from hsicreg.stages import Stages
from hsicreg.targets import Targets, read_targets

_AXES = 20
# A quarter of the rows is held out, up to this many. Of the rest, the moves learn from these.
_MOST_HELD, _MOST_LEARNT = 2_000, 12_000
_FEWEST_ROWS = 40
# Enough distinct rows to embed.
_FEWEST_CELLS = 24
_PROBED = 1_000
# In moves times rows. More moves need less blur, but on large data they would outlast the fit.
_MOST_WORK = 2_500_000
# In typical lengths of a row, each with its margin. Beyond these, pooling keeps more signal.
_BLURS = ((0.0, 1), (0.2, 1), (0.3, 0.5), (0.4, 0.5), (0.5, 0), (0.7, -1))
# Where a larger share of rows recurs, a probe that only recognises them beats any transport.
_RECURRING = 0.15


@dataclass(frozen=True, eq=False)
class Removal:
    """`slopes` is each number's linear effect, which goes first. Without a `move`, X is left alone.

    `held` names the fitted rows that the slopes and the move were not learnt from.
    """

    nuisances: list[Nuisance]
    held: np.ndarray
    features: Features
    slopes: np.ndarray
    move: Transport | Pooling | None

    def __call__(self, X: Matrix, values: Mapping[str, np.ndarray]) -> Matrix:
        groups = [nuisance.groups(values[nuisance.name]) for nuisance in self.nuisances]
        if self.move is None:
            return X
        Z = on_grid(self.features(X) - _numbers(self.nuisances, values)[:, 1:] @ self.slopes)
        return self.features.in_data_units(self.move(Z, groups))


def remove_nuisances(rows: Rows, settings: Settings, stages: Stages) -> tuple[Rows, Removal | None]:
    if not rows.remove:
        return rows, None
    _check(rows, settings)
    terms = settings.regularizers.values()
    wants_labels = rows.y is not None and any(t.needs_labels and t.weight > 0 for t in terms)
    targets = read_targets(rows.y) if wants_labels else None
    if targets is not None:
        targets.require_variety("A term")
    d, strength, seed = settings.n_components, settings.remove_strength, settings.seed
    count, cosine = max(_AXES, d), settings.graph.metric == "cosine"
    fewest = max(_FEWEST_CELLS, 2 * d, settings.graph.n_neighbors + 2)

    def key() -> Any:
        given = [(name, fingerprint(values)) for name, values in rows.remove.items()]
        labels = targets and fingerprint(rows.y)
        return "removal", fingerprint(rows.X), given, labels, count, cosine, strength, fewest, seed

    def compute() -> tuple[Removal, Matrix]:
        removal = _fit(rows, targets, count, cosine, strength, fewest, seed)
        return removal, removal(rows.X, rows.remove)

    removal, moved = stages.run("removal", key, compute)
    return replace(rows, X=moved), removal


def audit_fit(removal: Removal | None, Y: np.ndarray, rows: Rows, stages: Stages) -> dict[str, Any]:
    """What `diagnostics_` says of the removal, from the fitted rows' coordinates Y."""
    if removal is None:
        return {}
    held = {name: values[removal.held] for name, values in rows.remove.items()}
    cells = len(removal.move.centres) if isinstance(removal.move, Pooling) else None
    with stages.timed("audit"):
        found = audit(Y[removal.held], removal.nuisances, held)
    return {"nuisances": found, "moved": removal.move is not None, "pooled_cells": cells}


def remove_new(X: Matrix, given: Any, removal: Removal | None) -> Matrix:
    values = read_nuisances(given, X.shape[0])
    require_same_names([] if removal is None else removal.nuisances, values)
    return X if removal is None else removal(X, values)


def _check(rows: Rows, settings: Settings) -> None:
    graph = settings.graph
    if not can_move_rows(graph.metric, graph.metric_params):
        raise InputError(
            f"remove cannot be used with metric={graph.metric!r} or with metric_params: it moves "
            "the rows' features. Pass features, with metric='euclidean' or 'cosine'."
        )
    if rows.graph is not None:
        raise InputError("A given graph would reveal what remove hides. Leave graph out.")
    if len(rows) < _FEWEST_ROWS:
        raise InputError(f"remove needs at least {_FEWEST_ROWS} rows, and X has {len(rows)}.")


def _fit(
    rows: Rows,
    targets: Targets | None,
    count: int,
    cosine: bool,
    strength: float,
    fewest: int,
    seed: int,
) -> Removal:
    rng = np.random.default_rng(seed)
    features = Features.fit(rows.X, targets, count, cosine)
    Z = features(rows.X)
    nuisances = [Nuisance.fit(name, values, Z) for name, values in rows.remove.items()]
    groups = [nuisance.groups(rows.remove[nuisance.name]) for nuisance in nuisances]
    learnt, held = _split(groups, rng)
    numbers = _numbers(nuisances, rows.remove)
    slopes = np.linalg.lstsq(numbers[learnt], Z[learnt])[0][1:]

    def is_hidden(part: np.ndarray, Y: Matrix, margin: float) -> bool:
        """Whether every probe stays `margin` standard errors under what the strength allows."""
        # A label term sharpens the classes again, and with them what they say of a nuisance.
        margin += targets is not None
        return all(
            advantage <= probe.slack * (1 - strength) - margin * probe.error
            for each in nuisances
            for probe in Probe.all_of(each, rows.remove[each.name][part]).values()
            for advantage in probe.advantages(Y)
        )

    # Moves cost signal even where there is nothing to hide, and can leave traces of the groups.
    some = np.r_[learnt[: _PROBED * 2], held[:_PROBED]]
    if strength == 0 or all(is_hidden(some, Y[some], 1) for Y in (Z, rows.X)):
        return Removal(nuisances, held, features, slopes, None)

    Z = on_grid(Z - numbers[:, 1:] @ slopes)

    def hides(move: Transport | Pooling, margin: float) -> bool:
        # The rows that were learnt from must be hidden too, and where few are held they show more.
        for part in (held, learnt[:_PROBED]):
            Y = move(Z[part], [codes[part] for codes in groups])
            # Along principal axes, trees also see thin directions, which a projection magnifies.
            if not is_hidden(part, Y @ np.linalg.svd(centred(Y), full_matrices=False).Vh.T, margin):
                return False
        return True

    def moves() -> Iterator[tuple[Transport | Pooling, float]]:
        """From the gentlest on. Where going on costs little, stopping takes stronger evidence."""
        seen = Z[learnt], [codes[learnt] for codes in groups]
        if _recurring_share(*seen) < _RECURRING:
            for transport in transports(*seen, strength, rng):
                yield transport, 2
                if len(transport.frames) * len(Z) > _MOST_WORK:
                    break
            for blur, margin in _BLURS:
                yield replace(transport, blur=blur), margin
        yield from ((pooling, 0) for pooling in poolings(*seen, strength, fewest))

    for move, margin in moves():
        if hides(move, margin):
            break
    return Removal(nuisances, held, features, slopes, move)


def _split(groups: list[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to learn from, which begin with one of every group, and the held-out ones."""
    order = rng.permutation(len(groups[0]))
    is_first = np.zeros(len(order), bool)
    for codes in groups:
        is_first[np.unique(codes[order], return_index=True)[1]] = True
    order = np.r_[order[is_first], order[~is_first]]
    learnt, held = np.split(order, [-min(len(order) // 4, _MOST_HELD)])
    return learnt[:_MOST_LEARNT], np.sort(held)


def _numbers(nuisances: list[Nuisance], values: Mapping[str, np.ndarray]) -> np.ndarray:
    """A column of ones, and each nuisance that is a number, from -½ to ½."""
    columns = [np.ones(len(values[nuisances[0].name]))]
    for each in nuisances:
        if each.edges is not None:
            columns.append((each.numbers(values[each.name]) - each.edges[0]) / np.ptp(each.edges))
            columns[-1] -= 0.5
    return np.column_stack(columns)


def _recurring_share(Z: np.ndarray, groups: list[np.ndarray]) -> float:
    firsts = first_copies(np.column_stack([Z, *groups]))
    return float(np.mean(np.bincount(firsts)[firsts] > 1))
