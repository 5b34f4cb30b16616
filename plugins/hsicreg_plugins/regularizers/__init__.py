"""Regularizers, one method a file."""
