"""Optimizers, as in `paddle.optimizer`."""

from tensor.optimizer import lr
from tensor.optimizer.base import Optimizer
from tensor.optimizer.optimizers import SGD, Adam, AdamW, Momentum, RMSProp

__all__ = ["SGD", "Adam", "AdamW", "Momentum", "Optimizer", "RMSProp", "lr"]
