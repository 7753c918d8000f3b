"""Paddle's functions on tensors. As in Paddle, this module can also be called, to make a tensor.

It offers what the modules of `tensor.ops` list in their `__all__`, under Paddle's second names too and in place.
"""
# ruff: noqa: F403

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tensor.core import Tensor
from tensor.ops import creation, decompositions, in_place, solving, spellings
from tensor.ops.arithmetic import *
from tensor.ops.complex_numbers import *
from tensor.ops.contractions import *
from tensor.ops.creation import *
from tensor.ops.elementwise import *
from tensor.ops.in_place import *
from tensor.ops.indexing import *
from tensor.ops.joining import *
from tensor.ops.logic import *
from tensor.ops.measures import *
from tensor.ops.network import activations
from tensor.ops.operands import *
from tensor.ops.products import *
from tensor.ops.random import *
from tensor.ops.reduction import *
from tensor.ops.scans import *
from tensor.ops.scattering import *
from tensor.ops.search import *
from tensor.ops.shape import *
from tensor.ops.special import *
from tensor.ops.statistics import *
from tensor.ops.views import *
from tensor.ops.writes import *

_SECOND_NAMES = {
    "bitwise_invert": "bitwise_not", "cat": "concat", "clamp": "clip", "concatenate": "concat", "div": "divide",
    "eq": "equal", "floor_mod": "mod", "ge": "greater_equal", "ger": "outer", "greater": "greater_than",
    "gt": "greater_than", "le": "less_equal", "less": "less_than", "lt": "less_than", "mul": "multiply",
    "ne": "not_equal", "negative": "neg", "reverse": "flip", "row_stack": "vstack", "sub": "subtract",
    "swapaxes": "transpose", "swapdims": "transpose", "take_along_dim": "take_along_axis", "true_divide": "divide",
}  # fmt: skip


def _softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    """As PyTorch's. Unlike that of `nn.functional`, it does not take the last axis by default."""
    return activations.softmax(input, int(input.ndim not in (0, 1, 3)) if dim is None else dim, dtype)


def _functions() -> dict[str, Any]:
    found = {name: each for name, each in globals().items() if getattr(each, "__module__", "").startswith("tensor.ops")}
    found |= {"cholesky": decompositions.cholesky, "eigvalsh": decompositions.eigvalsh, "inverse": solving.inv}
    found["softmax"] = _softmax
    found |= {name: found[first] for name, first in _SECOND_NAMES.items()}
    changing = (in_place.WRITING + in_place.REBINDING).split()
    return found | {f"{name}_": in_place.variant(found[name], f"{name}_") for name in changing}


spellings.offer(globals(), _functions())


class _Callable(ModuleType):
    def __call__(self, data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False) -> Tensor:
        return creation.to_tensor(data, dtype, device, not requires_grad)


sys.modules[__name__].__class__ = _Callable

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
