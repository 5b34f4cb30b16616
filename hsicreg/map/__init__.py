"""The optimiser behind a map. It sees neighbours, a start and operators, never terms or data."""
