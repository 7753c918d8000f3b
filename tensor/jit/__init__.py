"""Compiles functions and layers to native code."""

import sys

import sot
from tensor.jit import api, dy2static
from tensor.jit.api import enable_to_static, to_static

__all__ = ["api", "dy2static", "enable_to_static", "sot", "to_static"]

# So that `import tensor.jit.sot.utils` works, and loads nothing twice.
sys.modules.update({f"{__name__}.{module.__name__}": module for module in (sot, sot.psdb, sot.utils)})
