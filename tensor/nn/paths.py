"""Paddle's inner import paths, such as `nn.layer.activation.ReLU`, which models use beside the public ones."""

import sys
from typing import Any

from tensor.nn import layer
from tensor.nn.layers import (
    activations,
    attention,
    common,
    containers,
    convolution,
    losses,
    norms,
    pooling,
    recurrent,
    transformer,
)

_MODULES = {
    "activation": activations,
    "common": common,
    "container": containers,
    "conv": convolution,
    "layers": layer,
    "loss": losses,
    "norm": norms,
    "pooling": pooling,
    "rnn": recurrent,
    "transformer": transformer,
}


def add_to(namespace: dict[str, Any]) -> None:
    """In Paddle, `nn.layer` is the package of all layers. This gives the module of that name the same members."""
    classes = {name: value for name, value in namespace.items() if isinstance(value, type)}
    vars(layer).update(classes | _MODULES)
    sys.modules.update({f"{layer.__name__}.{name}": module for name, module in _MODULES.items()})
    vars(transformer)["_convert_attention_mask"] = attention.additive_mask
    namespace["loss"] = losses
