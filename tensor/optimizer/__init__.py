"""Optimizers, as in `paddle.optimizer`."""

from tensor.core import names
from tensor.optimizer import lr
from tensor.optimizer.adaptive import Adadelta, Adagrad, Adamax, Lamb
from tensor.optimizer.base import Optimizer
from tensor.optimizer.lbfgs import LBFGS
from tensor.optimizer.optimizers import SGD, Adam, AdamW, Momentum, RMSProp

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "Optimizer",
    "RMSProp",
    "lr",
]
__getattr__ = names.fallback(__name__)
