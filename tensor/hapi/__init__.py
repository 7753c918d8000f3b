"""The high-level API: a ready-made training loop, and descriptions of a model."""

from tensor.core import names
from tensor.hapi.inspection import flops, summary
from tensor.hapi.model import Model

__all__ = ["Model", "flops", "summary"]
__getattr__ = names.fallback(__name__)
