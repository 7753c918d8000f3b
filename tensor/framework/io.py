"""As in `paddle.framework.io`."""

from tensor.io.checkpoints import load, save
from tensor.nn.parameter import Parameter as EagerParamBase  # noqa: F401

__all__ = ["load", "save"]
