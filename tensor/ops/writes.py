"""Ops that change a tensor in place."""

import inspect
from collections.abc import Callable
from typing import Any

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.core.clock import written
from tensor.core.mode import local, no_grad
from tensor.ops import elementwise
from tensor.ops.creation import clone, copy_of, to_tensor
from tensor.ops.define import primitive, signature
from tensor.ops.indexing import Pattern, assigned, located, overwritten, parse
from tensor.ops.operands import cast, constant

_WHOLE = (...,)


@primitive
def _set_value(x: Array, value: Any, *indices: Array, pattern: Pattern) -> Array:
    view, index = located(x, pattern, indices)
    view[index] = value
    written(x)
    return x


def _value_gradient(grad: Array, value_shape: Any, indices: Any, pattern: Pattern) -> Array:
    picked = assigned(*located(grad, pattern, indices))
    return picked[(*[None] * (len(value_shape) - picked.ndim), ...)]


_set_value.gradient(
    x=lambda grad, indices, pattern: overwritten(grad, pattern, indices),
    value=_value_gradient,
)


def _refuse_leaf(x: Tensor) -> None:
    if local.mode.grad and x._node is None and not x.stop_gradient:
        raise ValueError(f"a leaf {describe(x)} that needs a gradient cannot be changed in place, except under no_grad")


def _take_history(x: Tensor, result: Tensor) -> None:
    if not result.stop_gradient:
        x._node, x.stop_gradient = result._node, False


def setitem(x: Tensor, index: Any, value: Any) -> None:
    _refuse_leaf(x)
    pattern, tensors = parse(index)
    if not arrays.number_kind(value):
        value = cast(value if isinstance(value, Tensor) else to_tensor(value, x.dtype), x.dtype)
    _take_history(x, _set_value(x, value, *tensors, pattern=pattern))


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


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    label = f"{function.__name__}_"

    def method(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        _refuse_leaf(x)
        # The gradient may read the old elements.
        old = clone(x) if local.mode.grad else x
        result = function(old, *(old if arg is x else arg for arg in args), **kwargs)
        if result._data.shape != x._data.shape or result._data.dtype != x._data.dtype:
            raise ValueError(f"{signature(label, (x, *args))}: the result is a {describe(result)}, which does not fit")
        overwrite(x, result)
        _take_history(x, result)
        return x

    method.__name__ = method.__qualname__ = label
    vars(method)["__signature__"] = inspect.signature(function)
    return method


add_, subtract_, multiply_, divide_, scale_, clip_ = (
    _in_place(getattr(elementwise, name)) for name in ("add", "subtract", "multiply", "divide", "scale", "clip")
)
