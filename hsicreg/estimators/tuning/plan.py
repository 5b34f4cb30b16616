"""What `RegularizedEmbeddingCV` tries: one setting at a time, keeping the best so far."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from scipy.stats import rankdata
from sklearn.model_selection import ParameterGrid

from hsicreg.estimators.embedding import RegularizedEmbedding
from hsicreg.selection.search import Params, Search
from hsicreg.terms.base import Term
from hsicreg.terms.choice import resolve_local, resolve_regularizers, weights_of


def try_in_turn(
    search: Search,
    base: RegularizedEmbedding,
    graphs: list[Params],
    factors: Sequence[float],
    widths: Sequence[float],
) -> None:
    """`graphs` (local terms and neighbours), then each term's weight and own space.

    Simpler candidates come first, and so win ties.
    """
    terms = resolve_regularizers(base.regularizers)
    weights = {f"regularizers__{label}__weight": w for label, w in weights_of(terms).items()}
    spaces = [_space(f"regularizers__{label}__", term, widths) for label, term in terms.items()]
    present = base.get_params()
    shapes = {key: present[key] for space in spaces for key in space}
    for start, graph in product((dict.fromkeys(weights, 0.0), weights), graphs):
        search.try_each([graph | start | shapes])
    for (key, weight), space in zip(weights.items(), spaces, strict=True):
        best = search.best()
        search.try_each([best | {key: 0.0}])
        for shape, factor in product(ParameterGrid(space), factors):
            search.try_each([best | shape | {key: weight * factor}])
    # The best graph for the chosen weights may not be the best for the first ones.
    search.try_each([search.best() | graph for graph in graphs])
    best = search.best()
    if local := resolve_local(best.get("local", base.local)):
        search.try_each(best | shape for shape in ParameterGrid(_space("local__", local, widths)))


def results_table(search: Search, mappings: Sequence[str]) -> dict[str, Any]:
    """A row for each candidate and mapping, in the columns that scikit-learn's searches use."""
    params = [each | {"out_of_sample": name} for each in search.candidates for name in mappings]
    scores = search.scores.swapaxes(1, 2).reshape(len(params), -1)
    return {
        "params": params,
        **{f"param_{key}": [entry.get(key) for entry in params] for key in params[-1]},
        **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
        "mean_test_score": scores.mean(axis=1),
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-scores.mean(axis=1), method="min").astype(int),
    }


def _space(prefix: str, term: Term, widths: Sequence[float]) -> dict[str, list[Any]]:
    space = term.search_space()
    return {prefix + name: list(widths if name == "width" else space[name]) for name in space}
