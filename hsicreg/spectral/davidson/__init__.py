"""The iterative eigensolver and its preconditioners."""
