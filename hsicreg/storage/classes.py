"""The only classes that a model file can ask for, apart from those that plugins register.

Their names and fields are the format. To change one, raise its version and add to `upgrade`.
"""

from functools import cache
from typing import Any

from hsicreg.estimators.embedding import RegularizedEmbedding
from hsicreg.estimators.genes import Genes
from hsicreg.estimators.map import RegularizedMap
from hsicreg.estimators.projection import RegularizedProjection
from hsicreg.estimators.tuning import RegularizedEmbeddingCV
from hsicreg.kernels import Kernel
from hsicreg.neighbors import NeighborGraph
from hsicreg.neighbors.approximate.cells import IndexPlan
from hsicreg.neighbors.approximate.postings import PostingPlan
from hsicreg.neighbors.index import NeighborIndex
from hsicreg.neighbors.plugin_index import PluginIndex
from hsicreg.removal.features import Features
from hsicreg.removal.nuisances import Nuisance
from hsicreg.removal.pooling import Pooling
from hsicreg.removal.stage import Removal
from hsicreg.removal.transport import Transport
from hsicreg.sources.alignment import Alignment
from hsicreg.sources.matching import SourceShift
from hsicreg.sources.reduction import Reduction
from hsicreg.transform import (
    KernelMapping,
    LabelMapping,
    LinearMapping,
    NeighborMapping,
    PrecomputedMapping,
)
from hsicreg.transform.attraction import AttractionMapping
from hsicreg.transform.cross_fit import Predictor
from hsicreg.transform.drift import DriftMapping
from hsicreg.transform.known_labels import KnownLabels
from hsicreg.transform.outliers import OutlierMapping

_ESTIMATORS = (RegularizedEmbedding, RegularizedEmbeddingCV, RegularizedMap, RegularizedProjection)


@cache
def estimator_classes() -> dict[str, Any]:
    """Saved as their parameters and their attributes that end in an underscore."""
    # Imported late, so that `import hsicreg` does not load the readers.
    from hsicreg.datasets import Preprocessor

    return {cls.__name__: cls for cls in (*_ESTIMATORS, Preprocessor)}


@cache
def record_classes() -> dict[str, Any]:
    """Dataclasses, saved as their public fields."""
    neighbors = IndexPlan, NeighborGraph, NeighborIndex, PluginIndex, PostingPlan
    mappings = KernelMapping, LabelMapping, LinearMapping, NeighborMapping
    maps = AttractionMapping, OutlierMapping
    others = Alignment, Genes, Kernel, KnownLabels, PrecomputedMapping, Reduction, SourceShift
    removal = Features, Nuisance, Pooling, Removal, Transport
    labels = DriftMapping, Predictor
    return {cls.__name__: cls for cls in (*neighbors, *mappings, *maps, *removal, *labels, *others)}
