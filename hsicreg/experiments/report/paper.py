"""The table for a paper: methods by data sets and scores, each tested against a baseline."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hsicreg.errors import InputError
from hsicreg.experiments import record
from hsicreg.experiments.report.formats import BETTER, WORSE, Cell, ReportTable
from hsicreg.experiments.report.metric import Metric
from hsicreg.experiments.report.significance import LEVEL, PairedTest, adjust, paired_test
from hsicreg.experiments.report.summary import Result, Summary
from hsicreg.experiments.report.tables import statistics

# Shown only on request. Two repeat what trustworthiness tells, one is what the hsic term itself
# maximises, and a run's seconds depend on what the cache held.
SECONDARY = ("continuity", "neighbor_recall", "normalized_hsic", record.SECONDS)


@dataclass
class ScoreCell:
    """One cell. `values` has each seed's mean; the baseline has no `test`."""

    metric: Metric
    data: str
    method: str
    values: np.ndarray
    best: bool
    test: PairedTest | None

    @property
    def mark(self) -> str:
        if not (self.test and self.test.significant and self.metric.sign):
            return ""
        return BETTER if self.metric.sign * (self.test.difference or 0) > 0 else WORSE


class PaperTable:
    def __init__(self, summary: Summary, metrics: list[Metric], baseline: str | None) -> None:
        keys = summary.condition_keys
        self._label = {r: summary.label(r, keys) for r in summary.results if r.run}
        rows = sorted(
            self._label,
            key=lambda r: summary.names.order({k: v for k, v in r.params.items() if k not in keys}),
        )
        self.methods = list(dict.fromkeys(self._label[result] for result in rows))
        self.baseline = _chosen(baseline, self.methods)
        self.entries: list[ScoreCell] = []
        for metric in metrics:
            scored = [result for result in self._label if metric.name in result.scores]
            best = summary.best(metric, scored, keys)
            for data, column in summary.grouped(scored, keys).items():
                self._add_column(metric, data, column, best)
        self._tests = [entry.test for entry in self.entries if entry.test]
        adjust(self._tests)

    def _add_column(
        self, metric: Metric, data: str, column: list[Result], best: set[Result]
    ) -> None:
        scores = {self._label[result]: result.by_seed(metric.name) for result in column}
        for result, (method, own) in zip(column, scores.items(), strict=True):
            theirs = scores.get(self.baseline, {})
            test = None if method == self.baseline else paired_test(own, theirs)
            values = np.array(list(own.values()))
            self.entries.append(ScoreCell(metric, data, method, values, result in best, test))

    def table(self) -> ReportTable:
        seeds = Counter(len(entry.values) for entry in self.entries).most_common(1)[0][0]
        cells = {}
        for entry in self.entries:
            count = f" (n={len(entry.values)})" * (len(entry.values) != seeds)
            cell = Cell(entry.metric.text(entry.values) + count, entry.best, entry.mark)
            cells[entry.metric.title, entry.data, entry.method] = cell
        columns = list(dict.fromkeys(place[:2] for place in cells))
        rows = [
            [Cell(method), *(cells.get((*column, method), Cell()) for column in columns)]
            for method in self.methods
        ]
        caption = f"Mean ± sd over {seeds} seeds" if seeds > 1 else "Scores from one seed"
        header = ["method", *(data for _, data in columns)]
        return ReportTable(caption, header, rows, 1, [title for title, _ in columns])

    def explanation(self) -> str:
        made = sum(test.p is not None for test in self._tests)
        sentences = ["The best of each column is bold."]
        if made:
            sentences.append(
                f"{BETTER} is better and {WORSE} worse than {self.baseline} on that data set, by a "
                f"two-sided t-test paired by seed, at p < {LEVEL} after Holm's correction for "
                f"{made} test{'s' * (made > 1)}."
            )
        untested = Counter(test.why_untested for test in self._tests if test.why_untested)
        for why_untested, count in untested.items():
            cells = f"{count} cell{'s' * (count > 1)}"
            sentences.append(f"No test against {self.baseline} in {cells}: {why_untested}.")
        return " ".join(sentences)

    def unrounded(self) -> pd.DataFrame:
        header = ["method", "data", "metric", "mean", "std", "seeds", "best", "baseline"]
        header, rows = [*header, "difference", "pairs", "p", "p_holm", "not_tested"], []
        for entry in self.entries:
            test = entry.test or PairedTest(None, 0, why_untested="the baseline itself")
            row = [entry.method, entry.data, entry.metric.name, *statistics(entry.values)]
            row += [entry.best, self.baseline, test.difference, test.pairs]
            rows.append([*row, test.p, test.adjusted_p, test.why_untested])
        return pd.DataFrame(rows, columns=header)


def default_scores(summary: Summary, compared: Metric) -> list[Metric]:
    return [m for m in summary.metrics.values() if m == compared or m.name not in SECONDARY]


def _chosen(wanted: str | None, methods: list[str]) -> str:
    if wanted is None:
        return methods[0]
    spelt = "no reduction" if wanted == "none" else wanted
    for method in methods:
        if method.replace(" ", "") == spelt.replace(" ", ""):
            return method
    raise InputError(
        f"No row of the table is called {wanted!r}. Set --baseline to one of "
        f"{', '.join(map(repr, methods))}."
    )
