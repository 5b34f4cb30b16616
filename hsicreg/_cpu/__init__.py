"""Compiled loops, threads and memory: the only folder that knows the machine."""
