"""The few names of `paddle.incubate` that models use."""

from tensor.core import names
from tensor.incubate import nn

__all__ = ["nn"]
__getattr__ = names.fallback(__name__)
