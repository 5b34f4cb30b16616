"""A sparse Cholesky factor."""
