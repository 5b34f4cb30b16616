"""Loops that Numba compiles. Import them late: Numba is slow to load."""
