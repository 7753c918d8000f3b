"""Ops that change a tensor in place."""

from typing import Any

from tensor.core import Tensor, describe
from tensor.core.arrays import Array
from tensor.core.clock import written
from tensor.core.mode import local, no_grad
from tensor.ops.creation import copy_of
from tensor.ops.define import primitive, signature
from tensor.ops.indexing import Pattern, as_value, located, overwritten, parse, value_gradient
from tensor.ops.operands import constant

__all__ = ["assign"]

_WHOLE = (...,)


@primitive
def _set_value(x: Array, value: Any, *indices: Array, pattern: Pattern) -> Array:
    view, index = located(x, pattern, indices)
    view[index] = value
    written(x)
    return x


_set_value.gradient(
    x=lambda grad, indices, pattern: overwritten(grad, pattern, indices),
    value=lambda grad, value_shape, indices, pattern: value_gradient(grad, value_shape, indices, pattern),
)


def refuse_leaf(x: Tensor) -> None:
    if local.mode.grad and x._node is None and not x.stop_gradient:
        raise ValueError(f"a leaf {describe(x)} that needs a gradient cannot be changed in place, except under no_grad")


def take_history(x: Tensor, result: Tensor) -> None:
    if not result.stop_gradient:
        x._node, x.stop_gradient = result._node, False


def setitem(x: Tensor, index: Any, value: Any) -> None:
    refuse_leaf(x)
    pattern, tensors = parse(index)
    take_history(x, _set_value(x, as_value(value, x), *tensors, pattern=pattern))


def overwrite(x: Tensor, value: Any) -> None:
    """Replaces the elements by those of a tensor or an array, or by a number. The tape does not record it."""
    with no_grad():
        _set_value(x, value, pattern=_WHOLE)


def set_value(x: Tensor, value: Any) -> None:
    value = value if isinstance(value, Tensor) else constant(value)
    if value._data.shape != x._data.shape or value._data.dtype != x._data.dtype:
        raise ValueError(f"{signature('set_value', (x, value))}: the shapes and the dtypes must be the same")
    overwrite(x, value)


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """Returns a copy of `x`. Given an `output` of the same shape and dtype, it writes the copy there."""
    value = copy_of(x)
    if output is None:
        return value
    if not isinstance(output, Tensor) or (output._data.shape, output.dtype) != (value._data.shape, value.dtype):
        raise ValueError(f"assign: output must be a {describe(value)}, not a {describe(output)}")
    if output._node is None and value.stop_gradient:
        overwrite(output, value)
    else:
        setitem(output, ..., value)
    return output


def fill_(x: Tensor, value: Any) -> Tensor:
    if x._node is None:
        overwrite(x, value)
    else:
        setitem(x, ..., value)
    return x


def zero_(x: Tensor) -> Tensor:
    return fill_(x, 0)
