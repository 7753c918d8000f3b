"""Symbolic arrays: NumPy's semantics, recorded as a graph."""

from sot_kernels.arrays import functions, indexing, ufuncs

__all__ = ["functions", "indexing", "ufuncs"]  # Importing them fills the registry.
