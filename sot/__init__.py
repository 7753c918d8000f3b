"""A just-in-time compiler for array code. `docs/api.md` lists the public names, which are these and no others."""

import importlib.util

if importlib.util.find_spec("kernels") is None or importlib.util.find_spec("kernels.passes") is None:
    raise ImportError("`import kernels` finds another project's module, which hides the one that sot installs")

from sot import psdb, utils
from sot.api import explain, reset, skip, stats, symbolic_translate
from sot.errors import FallbackError, GraphBreakError, InternalError, SotError

__all__ = [
    "FallbackError",
    "GraphBreakError",
    "InternalError",
    "SotError",
    "explain",
    "psdb",
    "reset",
    "skip",
    "stats",
    "symbolic_translate",
    "utils",
]
