"""As in `paddle.base`."""

from tensor.base import core, framework

__all__ = ["core", "framework"]
