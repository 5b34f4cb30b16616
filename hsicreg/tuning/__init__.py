"""Settings that choose themselves."""

from hsicreg.tuning.estimator import RegularizedEmbeddingCV

__all__ = ["RegularizedEmbeddingCV"]
