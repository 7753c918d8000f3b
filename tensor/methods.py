"""Gives Tensor its operators, and the methods that are ops."""

import functools
from collections.abc import Callable
from typing import Any

from tensor import tensor as functions
from tensor.autograd import gradients
from tensor.core import Tensor, arrays
from tensor.ops import creation, indexing, operands, shape, writes
from tensor.ops.define import Op, direct

_NOT_METHODS = {
    "arange", "assign", "concat", "empty", "eye", "from_dlpack", "full", "linspace", "meshgrid", "normal", "ones",
    "rand", "randint", "randn", "randperm", "shape", "stack", "to_tensor", "uniform", "zeros",
}  # fmt: skip
_ARITHMETIC = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide", "mod": "mod",
    "pow": "pow", "matmul": "matmul", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor",
}  # fmt: skip
_COMPARISONS = {
    "eq": "equal", "ne": "not_equal", "lt": "less_than", "le": "less_equal",
    "gt": "greater_than", "ge": "greater_equal",
}  # fmt: skip
_OPERANDS = (Tensor, float, int, list, tuple, *arrays.ARRAYS)


def _operator(function: Callable[..., Tensor], reflected: bool = False) -> Callable[[Tensor, Any], Any]:
    @direct
    def method(self: Tensor, other: Any) -> Any:
        if not isinstance(other, _OPERANDS) and not arrays.number_kind(other):
            return NotImplemented
        if function is functions.matmul and not isinstance(other, Tensor):
            other = operands.constant(other)
        return function(other, self) if reflected else function(self, other)

    return method


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    """An Op is an object, which would not bind."""
    if not isinstance(function, Op):
        return function
    return direct(functools.wraps(function.forward)(lambda *args, **kwargs: function(*args, **kwargs)))


def _backward(self: Tensor, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
    gradients.backward(self, grad_tensor, retain_graph)


def _members() -> dict[str, Any]:
    find = functools.partial(getattr, functions)
    members: dict[str, Any] = {
        name: _method(find(name)) for name in functions.__all__ if name not in _NOT_METHODS and "_like" not in name
    }
    members |= {f"__{key}__": _operator(find(name)) for key, name in (_ARITHMETIC | _COMPARISONS).items()}
    members |= {f"__r{key}__": _operator(find(name), reflected=True) for key, name in _ARITHMETIC.items()}
    members |= {name: function for name, function in vars(writes).items() if name[0] != "_" and name[-1] == "_"}
    return members | {
        "__neg__": functions.neg,
        "__abs__": functions.abs,
        "__invert__": functions.bitwise_not,
        "__getitem__": indexing.getitem,
        "__setitem__": writes.setitem,
        "set_value": writes.set_value,
        "astype": operands.cast,
        "detach": creation.detach,
        "backward": _backward,
        "T": property(shape.reverse_axes),
        "mT": property(shape.matrix_transpose),
    }


for _name, _member in _members().items():
    if getattr(_member, "__globals__", None) is globals():  # Pickle finds the functions made here on the class.
        _member.__module__, _member.__qualname__, _member.__name__ = Tensor.__module__, f"Tensor.{_name}", _name
    setattr(Tensor, _name, _member)
