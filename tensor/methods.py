"""Gives Tensor its operators, and the methods that are ops."""

from collections.abc import Callable
from typing import Any

from tensor import linalg
from tensor import tensor as functions
from tensor.autograd import gradients, hooks
from tensor.core import Tensor, arrays, describe, dtypes
from tensor.ops import (
    arithmetic,
    conversions,
    creation,
    elementwise,
    in_place,
    indexing,
    logic,
    operands,
    shape,
    writes,
)
from tensor.ops.define import direct
from tensor.ops.products import matmul
from tensor.ops.spellings import respelled

# These do not start from one tensor, or the name means something else on a tensor.
_NOT_METHODS = """
    add_n arange as_tensor assign binomial block_diag broadcast_shape broadcast_shapes broadcast_tensors cartesian_prod
    cat column_stack complex concat concatenate dstack einsum empty eye from_dlpack from_numpy full hstack linspace
    log_normal logspace meshgrid multi_dot multiplex normal ones rand randint randn randperm row_stack shape stack
    standard_normal to_tensor tril_indices triu_indices uniform vstack zeros
"""
_ARITHMETIC: dict[str, Callable[..., Tensor]] = {
    "add": elementwise.add, "sub": elementwise.subtract, "mul": elementwise.multiply, "truediv": elementwise.divide,
    "floordiv": elementwise.floor_divide, "mod": elementwise.mod, "pow": elementwise.pow, "matmul": matmul,
    "and": logic.bitwise_and, "or": logic.bitwise_or, "xor": logic.bitwise_xor,
    "lshift": arithmetic.bitwise_left_shift, "rshift": arithmetic.bitwise_right_shift,
}  # fmt: skip
_COMPARISONS = {
    "eq": logic.equal, "ne": logic.not_equal, "lt": logic.less_than, "le": logic.less_equal,
    "gt": logic.greater_than, "ge": logic.greater_equal,
}  # fmt: skip
_CASTS = {
    "bool": dtypes.bool, "byte": dtypes.uint8, "char": dtypes.int8, "short": dtypes.int16, "int": dtypes.int32,
    "long": dtypes.int64, "half": dtypes.float16, "float": dtypes.float32, "double": dtypes.float64,
    "cfloat": dtypes.complex64, "cdouble": dtypes.complex128,
}  # fmt: skip
# The methods that are not functions of `tensor` too.
_ONLY_METHODS = {
    conversions: "contiguous cpu cuda element_size is_contiguous new_full new_ones new_zeros repeat to type_as",
    creation: "detach",
    in_place: "copy_ exponential_ fill_diagonal_ uniform_",
    writes: "fill_ set_value zero_",
}
_OPERANDS = (Tensor, float, int, list, tuple, *arrays.ARRAYS)


def _operator(function: Callable[..., Tensor], reflected: bool = False) -> Callable[[Tensor, Any], Any]:
    @direct
    def method(self: Tensor, other: Any) -> Any:
        if not isinstance(other, _OPERANDS) and not arrays.number_kind(other):
            return NotImplemented
        if function is matmul and not isinstance(other, Tensor):
            other = operands.constant(other)
        return function(other, self) if reflected else function(self, other)

    return method


def _caster(dtype: dtypes.DType) -> Callable[[Tensor], Tensor]:
    return direct(lambda self: operands.cast(self, dtype))


def _backward(self: Tensor, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
    gradients.backward(self, grad_tensor, retain_graph)


def _set_data(self: Tensor, value: Tensor) -> None:
    """Makes the tensor share the value's memory, and keeps its history."""
    if not isinstance(value, Tensor):
        raise TypeError(f"data must be a tensor, not a {describe(value)}")
    self._data = value._data


def _members() -> dict[str, Any]:
    left_out = set(_NOT_METHODS.split())
    members: dict[str, Any] = {
        name: getattr(module, name)
        for module in (linalg, functions)
        for name in module.__all__
        if name not in left_out and "_like" not in name
    }
    for module, names in _ONLY_METHODS.items():
        members |= {name: respelled(getattr(module, name), name, "") for name in names.split()}
    members |= {name: _caster(dtype) for name, dtype in _CASTS.items()}
    members |= {f"__{key}__": _operator(function) for key, function in (_ARITHMETIC | _COMPARISONS).items()}
    members |= {f"__r{key}__": _operator(function, reflected=True) for key, function in _ARITHMETIC.items()}
    return members | {
        "__neg__": elementwise.neg,
        "__pos__": arithmetic.positive,
        "__abs__": elementwise.abs,
        "__invert__": logic.bitwise_not,
        "__getitem__": indexing.getitem,
        "__setitem__": writes.setitem,
        "astype": members["cast"],
        "backward": _backward,
        "register_hook": hooks.register_hook,
        "retain_grads": hooks.retain_grads,
        "new_empty": members["new_zeros"],
        "data": property(creation.detach, _set_data),
        "itemsize": property(conversions.element_size),
        "T": property(shape.reverse_axes),
        "mT": property(shape.matrix_transpose),
    }


for _name, _member in _members().items():
    if getattr(_member, "__module__", None) in ("", __name__):  # Pickle finds the functions made here on the class.
        _member.__module__, _member.__qualname__, _member.__name__ = Tensor.__module__, f"Tensor.{_name}", _name
    setattr(Tensor, _name, _member)
