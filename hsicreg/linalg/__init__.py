"""Operators, rows and products: arithmetic that knows nothing of embeddings."""
