"""Moves the rows until they no longer reveal a nuisance, and audits the result."""
