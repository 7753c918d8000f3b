"""Automatic differentiation."""

from tensor.autograd.functional import hessian, jacobian
from tensor.autograd.gradients import backward, grad
from tensor.autograd.py_layer import PyLayer, PyLayerContext
from tensor.core import names
from tensor.core.mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

__all__ = [
    "PyLayer", "PyLayerContext", "backward", "enable_grad", "grad", "hessian", "is_grad_enabled", "jacobian", "no_grad",
    "set_grad_enabled",
]  # fmt: skip
__getattr__ = names.fallback(__name__)
