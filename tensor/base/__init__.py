"""As in `paddle.base`."""

from tensor.base import core, framework
from tensor.core import names
from tensor.core.places import CPUPlace, CUDAPlace

__all__ = ["CPUPlace", "CUDAPlace", "core", "framework"]
__getattr__ = names.fallback(__name__)
