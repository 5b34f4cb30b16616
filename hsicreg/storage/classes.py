"""The only classes that a model file can ask for, apart from registered terms.

Files keep these names for good. A class that is renamed needs an entry under its old name, and a
new field or parameter needs a default.
"""

from functools import cache
from typing import Any

from hsicreg import transform
from hsicreg.estimators.embedding import RegularizedEmbedding
from hsicreg.estimators.map import RegularizedMap
from hsicreg.estimators.projection import RegularizedProjection
from hsicreg.estimators.tuning import RegularizedEmbeddingCV
from hsicreg.fitting.known_labels import KnownLabels
from hsicreg.kernels import Kernel
from hsicreg.map.new_rows import AttractionMapping
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.approximate.cells import IndexPlan
from hsicreg.neighbors.approximate.postings import PostingPlan
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.sources.alignment import Alignment, SourceShift
from hsicreg.sources.reduction import Reduction

_ESTIMATORS = (RegularizedEmbedding, RegularizedEmbeddingCV, RegularizedMap, RegularizedProjection)

# What an older file means by leaving a field out, where that is not the field's default.
ABSENT_FIELDS = {"NeighborSearch": {"as_released": True}}


@cache
def estimator_classes() -> dict[str, Any]:
    """Saved as their parameters and their attributes that end in an underscore."""
    # Imported late, so that `import hsicreg` does not load the readers.
    from hsicreg.datasets import Preprocessor

    return {cls.__name__: cls for cls in (*_ESTIMATORS, Preprocessor)}


@cache
def record_classes() -> dict[str, Any]:
    """Dataclasses, saved as their public fields."""
    parts = {
        "AttractionMapping": AttractionMapping,
        "Alignment": Alignment,
        "IndexPlan": IndexPlan,
        "Kernel": Kernel,
        "KnownLabels": KnownLabels,
        "NeighborGraph": NeighborGraph,
        "NeighborSearch": NeighborIndex,
        "PostingPlan": PostingPlan,
        "Reduction": Reduction,
        "SourceShift": SourceShift,
    }
    return parts | {name: getattr(transform, name) for name in transform.__all__}
