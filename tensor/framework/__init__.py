"""As in `paddle.framework`."""

from tensor.framework import random

__all__ = ["random"]
