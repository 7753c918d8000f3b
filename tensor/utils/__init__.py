"""As in `paddle.utils`."""

from tensor.utils import unique_name

__all__ = ["unique_name"]
