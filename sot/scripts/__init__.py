"""Speeds up code that has no decorators. Nothing here imports NumPy or the tracer until there is array work to do."""
