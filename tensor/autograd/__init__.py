"""Automatic differentiation."""

from tensor.autograd.gradients import backward, grad
from tensor.autograd.py_layer import PyLayer, PyLayerContext

__all__ = ["PyLayer", "PyLayerContext", "backward", "grad"]
