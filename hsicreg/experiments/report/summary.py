"""Pool runs over seeds and splits, and pair each regularized result with its plain method."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hsicreg.errors import InputError
from hsicreg.experiments import record
from hsicreg.experiments.report.runs import Run

LEADING = (record.DATA, record.PROTOCOL, record.METHOD, record.LOCAL, record.REGULARIZERS)
SEEDS = (record.SEED, "protocol.seed", "embedding.random_state", "data.random_state")
DEFAULT_METRICS = ("knn_accuracy", "knn_r2", "coordinate_r2", "trustworthiness")
_AT_DIMENSION = re.compile(r"(knn_\w+)_d(\d+)")


@dataclass
class Result:
    """One setting's scores, as {metric: {draw: value}}. A draw is seeds and a split."""

    params: dict[str, str]
    scores: dict[str, dict[tuple[Any, ...], float]] = field(default_factory=dict)
    run: Run | None = None
    plain: "Result | None" = None

    def values(self, metric: str) -> np.ndarray:
        return np.array(list(self.scores.get(metric, {}).values()))

    def gains(self, metric: str) -> np.ndarray:
        """The differences from the plain method, on the draws that both have."""
        theirs = self.plain.scores.get(metric, {}) if self.plain else {}
        own = self.scores.get(metric, {})
        return np.array([value - theirs[draw] for draw, value in own.items() if draw in theirs])


class Summary:
    """`results` in reading order, the parameters that `vary` among them, and all `metrics`."""

    def __init__(self, runs: list[Run]) -> None:
        self.results = _pool(runs)
        self.vary = _varying(self.results)
        self.results.sort(key=lambda result: [_order(result.params.get(k)) for k in self.vary])
        names = {name for result in self.results for name in result.scores}
        first = [name for name in DEFAULT_METRICS if name in names]
        self.metrics = first + sorted(names - set(first))
        _pair(self.results)

    def metric(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.metrics:
            raise InputError(
                f"These runs have no metric {wanted!r}. Set --metric to one of "
                f"{', '.join(self.metrics)}."
            )
        return wanted or self.metrics[0]

    def label(self, result: Result, without: tuple[str, ...] = ()) -> str:
        """The method, then whatever else tells this result from the others."""
        params = result.params
        others = [k for k in self.vary if k in params and k not in (*without, *LEADING[2:])]
        details = [params[k] if k in LEADING else f"{self.short(k)}={params[k]}" for k in others]
        return ", ".join([method_name(params), *details])

    def short(self, key: str) -> str:
        """The key's last part, where that is unambiguous."""
        if key == record.DIMENSION:
            return "d"
        last = key.rpartition(".")[2]
        return last if sum(k.rpartition(".")[2] == last for k in self.vary) <= 1 else key


def method_name(params: dict[str, str]) -> str:
    method = params[record.METHOD]
    if method not in record.OWN_METHODS:
        return "no reduction" if method == "none" else method
    terms = [params[record.LOCAL], *params[record.REGULARIZERS].split(record.JOINER)]
    name = " + ".join(term for term in terms if term != record.NO_TERM)
    return name if method == "spectral" else f"{name} ({method})"


def number(text: str | None) -> float | None:
    with contextlib.suppress(TypeError, ValueError):
        value = float(text)  # type: ignore[arg-type]
        return value if np.isfinite(value) else None
    return None


def _pool(runs: list[Run]) -> list[Result]:
    pooled: dict[frozenset[tuple[str, str]], Result] = {}
    fingerprints: dict[tuple[Any, ...], list[str | None]] = {}
    for run in runs:
        own = {
            key: text
            for key, text in run.params.items()
            if key not in (*SEEDS, record.EXPERIMENT) and not key.startswith(record.CHOSEN_PREFIX)
        }
        # A file that changed between two sweeps is other data, though its name is the same.
        source = tuple(sorted(item for item in run.params.items() if item[0].startswith("data")))
        versions = fingerprints.setdefault(source, [])
        if (fingerprint := run.tags.get(record.FINGERPRINT_TAG)) not in versions:
            versions.append(fingerprint)
        if version := versions.index(fingerprint):
            own[record.DATA] += f" (version {version + 1})"
        seeds = tuple(run.params.get(key) for key in SEEDS)
        for name, values in run.scores.items():
            at = _AT_DIMENSION.fullmatch(name)
            params = own | {record.DIMENSION: at[2]} if at else own
            result = pooled.setdefault(frozenset(params.items()), Result(params))
            result.run = result.run or (None if at else run)
            draws = result.scores.setdefault(at[1] if at else name, {})
            draws |= {(seeds, split): value for split, value in enumerate(values)}
    return list(pooled.values())


def _varying(results: list[Result]) -> list[str]:
    keys = {key for result in results for key in result.params}
    seen = {key: {r.params[key] for r in results if key in r.params} for key in keys}
    vary = {key for key in keys if len(seen[key]) > 1}
    if len(seen.get("data.path", ())) <= len(seen[record.DATA]):
        vary.discard("data.path")
    return [key for key in LEADING if key in vary] + sorted(vary - set(LEADING))


def _order(text: str | None) -> tuple[int, float, str]:
    if text in (None, record.NO_TERM, "spectral"):
        return (0, 0, text or "")
    value = number(text)
    return (2, 0, str(text)) if value is None else (1, value, "")


def _pair(results: list[Result]) -> None:
    def rest(result: Result) -> frozenset[tuple[str, str]]:
        return frozenset(i for i in result.params.items() if not i[0].startswith("regularizers"))

    own = [r for r in results if r.params[record.METHOD] in record.OWN_METHODS]
    plain = {rest(result): result for result in own if _is_plain(result.params)}
    for result in own:
        if not _is_plain(result.params):
            result.plain = plain.get(rest(result))


def _is_plain(params: dict[str, str]) -> bool:
    if params[record.REGULARIZERS] == record.NO_TERM:
        return True
    labels = params[record.REGULARIZERS].split(record.JOINER)
    weights = [number(params.get(f"regularizers.{label}.weight")) for label in labels]
    searched = params[record.METHOD] == "cv" or "weight" in params.get("protocol.search", "")
    return not searched and all(weight == 0 for weight in weights)
