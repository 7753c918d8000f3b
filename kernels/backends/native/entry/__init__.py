"""Emits a graph's entry: the one function that Python calls."""
