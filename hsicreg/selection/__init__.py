"""Choosing settings on held-out rows, for `RegularizedEmbeddingCV` and for a run's protocol."""
