"""Compiles functions and layers to native code, and saves them."""

import sys

import sot
from tensor.core import names
from tensor.jit import api, dy2static
from tensor.jit.api import enable_to_static, not_to_static, to_static
from tensor.jit.saving import load, save
from tensor.jit.translated_layer import TranslatedLayer

__all__ = [
    "TranslatedLayer",
    "api",
    "dy2static",
    "enable_to_static",
    "load",
    "not_to_static",
    "save",
    "sot",
    "to_static",
]

# So that `import tensor.jit.sot.utils` works, and loads nothing twice.
sys.modules.update({f"{__name__}.{module.__name__}": module for module in (sot, sot.psdb, sot.utils)})

__getattr__ = names.fallback(__name__)
