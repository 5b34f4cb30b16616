"""The one engine that chooses settings: it scores each candidate once, and names the best."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hsicreg.errors import InputError, PluginError

Params = dict[str, Any]


class Search:
    """`score` gives an array for a candidate: a row for each split, and a column for each use.

    A use is a way to map new rows, or a number of leading axes.
    """

    def __init__(self, score: Callable[[Params], Any], say: Callable[[str], None]) -> None:
        self._score, self._say = score, say
        self.candidates: list[Params] = []
        self._scores: list[np.ndarray] = []
        self.failed: list[tuple[Params, InputError]] = []

    def try_each(self, candidates: Iterable[Params]) -> None:
        """One that cannot be fitted is passed over."""
        for params in candidates:
            if params in self.candidates or any(params == other for other, _ in self.failed):
                continue
            self._say(f"trying {params}")
            try:
                self._scores.append(np.asarray(self._score(params), float))
            except PluginError:
                raise
            except InputError as error:
                self.failed.append((params, error))
            else:
                self.candidates.append(params)

    @property
    def scores(self) -> np.ndarray:
        """By candidate, split and use."""
        if not self._scores:
            raise self.failed[0][1]
        return np.array(self._scores)

    def best(self, splits: Any = slice(None), uses: Any = slice(None)) -> Params:
        """By the mean over those splits, in the best of those uses. The earliest wins a tie."""
        merits = self.scores[:, splits][:, :, uses].mean(axis=1).max(axis=1)
        return self.candidates[int(np.argmax(merits))]
