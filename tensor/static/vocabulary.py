"""The closed table of the functions that a saved model may call.

They go by their public names and take their public arguments, which every release keeps. So the primitives below them
can change freely, and a new public op can be saved as soon as it exists. Only ops are admitted: functions that compute
on tensors, and reach no file, device or global setting.
"""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tensor.core import Tensor
from tensor.ops import elementwise, indexing, operands, writes
from tensor.ops.define import DIRECT, Op
from tensor.ops.network import rearranging, recurrence

Vocabulary = dict[str, Callable[..., Any]]

_MODULES = ("", "nn.functional.", "linalg.", "fft.", "vision.ops.")
_NOT_OPS = {"as_tensor", "from_dlpack", "from_numpy", "get_rng_state"}  # The first three share their argument's memory.
# What operators and layers call that has no public name. These signatures are part of the format too.
_INTERNAL: Vocabulary = {
    "Tensor.__getitem__": indexing.getitem,
    "Tensor.__setitem__": writes.setitem,
    "internal.constant": operands.constant,
    "internal.overwrite": writes.overwrite,
    "internal.recur": recurrence.recur,
}

# What operators and layers call in the place of these public functions, which take the same arguments.
_CORES: Vocabulary = {
    "add": elementwise.add,
    "subtract": elementwise.subtract,
    "divide": elementwise.divide,
    "unflatten": rearranging.split_axis,
}


def innermost(function: Any) -> Any:
    """Returns the function or the Op below any decorators, which has the one spelling of each keyword."""
    return inspect.unwrap(function, stop=lambda each: isinstance(each, Op))


def _is_op(function: Any) -> bool:
    if not (inspect.isfunction(function) or isinstance(function, Op)):
        return False
    inner = innermost(function)
    if isinstance(inner, Op):
        return True
    gives_no_tensor = inner.__annotations__.get("return", Any) in (bool, int, str, None)
    is_admitted = inner is writes.set_value or not (gives_no_tensor or inner.__name__ in _NOT_OPS)
    home = inner.__globals__["__name__"]
    return is_admitted and (home.startswith("tensor.ops.") or (home.startswith("tensor.vision.") and inner in DIRECT))


def _public() -> Iterator[tuple[str, str, Any]]:
    for prefix in _MODULES:
        module = importlib.import_module(f"tensor.{prefix}".rstrip("."))
        yield from ((prefix, name, vars(module).get(name)) for name in sorted(module.__all__))
    yield from (("Tensor.", name, member) for name, member in sorted(vars(Tensor).items()) if name[0] != "_")


@functools.cache
def vocabulary() -> Vocabulary:
    return {prefix + name: function for prefix, name, function in _public() if _is_op(function)} | _INTERNAL


def recognized() -> list[tuple[str, Any]]:
    """Returns each function that is saved as a call, after its name. Of several names, its own comes first."""
    pairs = sorted(vocabulary().items(), key=lambda pair: pair[0].split(".")[-1] != innermost(pair[1]).__name__)
    return [*pairs, *_CORES.items()]
