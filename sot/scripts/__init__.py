"""Speeds up code that has no decorators. Nothing here imports NumPy or the tracer until the program has earned it."""
