"""Run a protocol: split, choose settings on training labels, then score held-out labels."""

import sys
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.pipeline import Pipeline

from hsicreg.errors import EmbeddingWarning, InputError
from hsicreg.experiments.evaluation.candidates import candidates, last_step, reads_labels
from hsicreg.experiments.evaluation.protocol import Protocol, Split, split_groups
from hsicreg.experiments.evaluation.scores import label_score, registered_scores
from hsicreg.experiments.evaluation.trial import Trial, configured, run_trial
from hsicreg.fitting.known_labels import KnownLabels
from hsicreg.fitting.rows import Rows
from hsicreg.hooks.arguments import named_parameters
from hsicreg.targets import Targets, read_targets

if TYPE_CHECKING:
    from hsicreg.datasets import Dataset

# Of a split's training rows, a search fits on this share and chooses on the rest.
INNER_TRAIN_SHARE = 0.75


@dataclass
class Evaluation:
    """A fitted model and its embedding of all rows, with the scores of held-out fits.

    metrics: one number by name. The label score, `knn_accuracy` or `knn_r2`, is the mean over the
        splits; `_std` is its spread, and `_d10` its mean on the leading 10 columns.
    scores: for each label score, its value in each split.
    chosen: for each label score, the settings that each split chose; empty without a search.
    """

    model: Any
    embedding: np.ndarray
    metrics: dict[str, float]
    scores: dict[str, list[float]] = field(default_factory=dict)
    chosen: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def evaluate(model: Any, dataset: "Dataset", protocol: Protocol | None = None) -> Evaluation:
    """Fit copies of a transformer or Pipeline. No scored label reaches a fit or a choice."""
    protocol = protocol or Protocol()
    rows = Rows.checked(dataset.X, dataset.y, dataset.covariates, dataset.batch)
    _mind_limits(last_step(model), rows, protocol)
    targets = None if rows.y is None else read_targets(rows.y)
    splits = [] if targets is None else _label_splits(targets, protocol)
    if targets is not None and splits:
        result = _Study(model, rows, protocol, targets, splits).run()
    else:
        result = _without_label_scores(model, rows, protocol)
    # The steps inside a baseline that is itself a Pipeline are part of what is judged.
    has_steps = isinstance(model, Pipeline) and len(model) > 1
    X = result.model[:-1].transform(dataset.X) if has_steps else dataset.X
    memory = getattr(last_step(model), "memory", None)
    inputs = {
        "labels": dataset.y,
        "y": dataset.y,
        "batch": dataset.batch,
        "covariates": dataset.covariates,
        "coordinates": dataset.coordinates,
        "random_state": protocol.seed,
    }
    result.metrics |= registered_scores(X, result.embedding, inputs, memory)
    saw_part = protocol.kind == "inductive" or (splits and reads_labels(result.model))
    if protocol.refit and saw_part:
        final = _evaluation_of(run_trial(result.model, rows, np.arange(len(rows)), None), rows)
        result.model, result.embedding = final.model, final.embedding
    return result


def _mind_limits(estimator: Any, rows: Rows, protocol: Protocol) -> None:
    name = type(estimator).__name__
    if protocol.kind == "inductive" and not hasattr(estimator, "transform"):
        raise InputError(f"{name} cannot map new rows. Use the transductive protocol.")
    is_ours = hasattr(estimator, "regularizers")
    if is_ours and rows.batch is not None and "batch" not in named_parameters(estimator.fit):
        warnings.warn(
            f"{name} does not line up sources, so the batch is only scored and drawn. "
            "To line them up, use method=spectral or method=map.",
            EmbeddingWarning,
            stacklevel=3,
        )
    if getattr(estimator, "metric", None) != "precomputed":
        return
    if protocol.kind == "inductive":
        raise InputError(
            "The inductive protocol splits rows of features, but metric='precomputed' makes X a "
            "matrix of distances. Use the transductive protocol."
        )
    warnings.warn(
        "With metric='precomputed', trustworthiness and the other scores that need no labels take "
        "each row of distances for that sample's features, so they are only a rough guide.",
        EmbeddingWarning,
        stacklevel=3,
    )


def _groups(targets: Targets, rows: np.ndarray) -> np.ndarray:
    return targets.values[rows] if targets.kind == "classes" else np.zeros(len(rows), dtype=int)


def _label_splits(targets: Targets, protocol: Protocol) -> list[Split]:
    rows = np.flatnonzero(targets.known)
    groups = _groups(targets, rows)
    splits = [
        split_groups(rows, groups, protocol.train_size, protocol.test_size, [protocol.seed, repeat])
        for repeat in range(protocol.repeats)
    ]
    one_class = targets.kind == "classes" and len(np.unique(groups)) < 2
    if not one_class and min(map(len, splits[0])) >= 2:
        return splits
    if protocol.train_size >= 1 and not one_class:
        raise InputError(
            f"train_size={protocol.train_size} leaves {len(splits[0].test)} rows to test on: the "
            f"largest class has {np.bincount(groups).max()} rows. Lower the protocol's train_size."
        )
    warnings.warn(
        "The labels are not scored: that needs two classes, and enough rows that share a label to "
        "hold some out. Check that the right column is the label.",
        EmbeddingWarning,
        stacklevel=3,
    )
    return []


def _without_label_scores(model: Any, rows: Rows, protocol: Protocol) -> Evaluation:
    if protocol.search or protocol.dimensions:
        raise InputError(
            "The protocol's search and dimensions need labels to score, and this data has none. "
            "Name them with data.label, or let RegularizedEmbeddingCV choose without labels."
        )
    every = np.arange(len(rows))
    fitted = None
    if protocol.kind == "inductive":
        fitted = split_groups(every, 0 * every, protocol.train_size, None, [protocol.seed, 0]).train
    trial = run_trial(model, rows, every, fitted)
    return _evaluation_of(trial, rows)


def _evaluation_of(trial: Trial, rows: Rows) -> Evaluation:
    trial.release_warnings()
    estimator = last_step(trial.model)
    if rows.y is not None and getattr(estimator, "labels_", ...) is None:
        # The fit needed no labels and was shown none, but `predict_labels` can use them.
        estimator.labels_ = KnownLabels.of(
            rows.y if trial.fitted is None else rows.take(trial.fitted).y
        )
    return Evaluation(trial.model, trial.embedding, {})


@dataclass
class _Pick:
    """The best candidate so far for one split and one number of columns."""

    merit: float = -np.inf
    setting: dict[str, Any] = field(default_factory=dict)
    score: float = np.nan


class _Study:
    def __init__(
        self,
        model: Any,
        rows: Rows,
        protocol: Protocol,
        targets: Targets,
        splits: list[Split],
    ) -> None:
        self.model, self.rows, self.protocol = model, rows, protocol
        self.targets, self.splits = targets, splits
        self.settings = candidates(model, protocol.search)
        # None stands for all columns.
        self.widths: list[int | None] = [None, *(protocol.dimensions or ())]
        self.picks = [{width: _Pick() for width in self.widths} for _ in splits]
        self.kept: Trial

    def run(self) -> Evaluation:
        models = [configured(self.model, setting) for setting in self.settings]
        if self.protocol.kind == "transductive" and not any(map(reads_labels, models)):
            self._share_fits_between_splits(models)
        else:
            for repeat in range(len(self.splits)):
                self._fit_for_split(repeat, models)
        return self._summary()

    def _share_fits_between_splits(self, models: list[Any]) -> None:
        """A fit without labels serves every split, and leave-one-out scores it fairly."""
        for setting, model in zip(self.settings, models, strict=True):
            self._announce(setting)
            trial = run_trial(model, self.rows, np.arange(0), None)
            for repeat, (train, _) in enumerate(self.splits):
                for width, pick in self.picks[repeat].items():
                    merit = self._score(trial, width, train, None) if len(models) > 1 else 0.0
                    if merit > pick.merit:
                        pick.merit, pick.setting = merit, setting
                        self._test(trial, repeat, width)

    def _fit_for_split(self, repeat: int, models: list[Any]) -> None:
        """These fits know their training rows, so part of those rows is held out to choose."""
        train, picks = self.splits[repeat].train, self.picks[repeat]
        groups, seed = _groups(self.targets, train), [self.protocol.seed, repeat, 1]
        inner = split_groups(train, groups, INNER_TRAIN_SHARE, None, seed)
        if len(models) > 1 and len(inner.test) < 2:
            raise InputError(
                "The search has too few training labels to hold some out. Raise the protocol's "
                "train_size, or search nothing."
            )
        for setting, model in zip(self.settings, models, strict=True):
            self._announce(setting)
            trial = self._fit(model, inner.train) if len(models) > 1 else None
            for width, pick in picks.items():
                merit = self._score(trial, width, *inner) if trial else 0.0
                if merit > pick.merit:
                    pick.merit, pick.setting = merit, setting
        for setting, model in zip(self.settings, models, strict=True):
            if widths := [width for width, pick in picks.items() if pick.setting is setting]:
                final = self._fit(model, train)
                for width in widths:
                    self._test(final, repeat, width)

    def _fit(self, model: Any, train: np.ndarray) -> Trial:
        inductive = self.protocol.kind == "inductive"
        fitted = np.union1d(train, np.flatnonzero(~self.targets.known)) if inductive else None
        return run_trial(model, self.rows, train, fitted)

    def _test(self, trial: Trial, repeat: int, width: int | None) -> None:
        self.picks[repeat][width].score = self._score(trial, width, *self.splits[repeat])
        if repeat == 0 and width is None:
            self.kept = trial

    def _score(
        self, trial: Trial, width: int | None, train: np.ndarray, test: np.ndarray | None
    ) -> float:
        asked = getattr(last_step(trial.model), "n_components", None)
        if width and asked and width > asked:
            raise InputError(
                f"The protocol's dimensions include {width}, but the embedding has {asked} "
                "columns. Raise n_components."
            )
        # The baseline without reduction keeps all its columns at every d.
        Y = trial.embedding[:, :width] if asked else trial.embedding
        return label_score(Y, self.targets, train, test, self.protocol.n_neighbors)

    def _announce(self, setting: dict[str, Any]) -> None:
        if len(self.settings) > 1 and getattr(last_step(self.model), "verbose", False):
            place = self.settings.index(setting) + 1
            print(f"candidate {place} of {len(self.settings)}: {setting}", file=sys.stderr)

    def _summary(self) -> Evaluation:
        result = _evaluation_of(self.kept, self.rows)
        base = "knn_r2" if self.targets.kind == "continuous" else "knn_accuracy"
        for width in self.widths:
            name = base if width is None else f"{base}_d{width}"
            result.scores[name] = [picks[width].score for picks in self.picks]
            result.metrics[name] = float(np.mean(result.scores[name]))
            if width is None and len(self.picks) > 1:
                result.metrics[f"{name}_std"] = float(np.std(result.scores[name], ddof=1))
            if self.settings != [{}]:
                result.chosen[name] = [picks[width].setting for picks in self.picks]
        return result
