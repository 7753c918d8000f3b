"""As in `paddle.base.param_attr`."""

from tensor.nn.parameter import ParamAttr

__all__ = ["ParamAttr"]
