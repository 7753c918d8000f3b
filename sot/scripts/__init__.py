"""Speeds up code that has no decorators. Nothing here imports NumPy or the tracer until there is array work to do."""

from sot.scripts.toplevel import run_source

__all__ = ["run_source"]
