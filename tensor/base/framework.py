"""As in `paddle.base.framework`."""

from tensor.utils import unique_name

__all__ = ["unique_name"]
