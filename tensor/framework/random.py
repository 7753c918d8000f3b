"""As in `paddle.framework.random`."""

from tensor.ops.random import seed

__all__ = ["seed"]

_manual_program_seed = seed  # Programs draw from the one stream.
