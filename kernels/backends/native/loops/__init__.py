"""Emits kernels: the loops over arrays."""
