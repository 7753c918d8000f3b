"""Functions that make new arrays."""
