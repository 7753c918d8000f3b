"""New tensors."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, dtypes, wrap
from tensor.core.arrays import Array, Shape
from tensor.core.mode import local
from tensor.ops.arguments import as_int, as_ints
from tensor.ops.define import primitive
from tensor.ops.operands import cast, constant
from tensor.ops.shape import broadcast_to, reshape, stack


@primitive
def _assign(x: Array) -> Array:
    return x.copy()


_assign.gradient(x=lambda grad: grad)


@primitive
def _detach(x: Array) -> Array:
    return x


def detach(x: Tensor) -> Tensor:
    return _detach(x)


def clone(x: Tensor, name: str | None = None) -> Tensor:
    return _assign(x)


def assign(x: Any) -> Tensor:
    if isinstance(x, Tensor) or _holds_tensors(x):
        return clone(x if isinstance(x, Tensor) else _gathered(x, None))
    return constant([x] if arrays.number_kind(x) else x, arrays.asarray(x).dtype)


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    if place not in (None, "cpu"):
        raise ValueError(f"to_tensor: place {place!r} is not supported; tensors live on the CPU")
    if isinstance(data, Tensor) or _holds_tensors(data):
        data = detach(data if isinstance(data, Tensor) else _gathered(data, dtype))
        result = clone(data if dtype is None else cast(data, dtype))
    else:
        result = constant(data, dtype)
    result.stop_gradient = bool(stop_gradient)
    return result


def _holds_tensors(data: Any) -> bool:
    if not isinstance(data, list | tuple):
        return isinstance(data, Tensor)
    return not {int, float}.issuperset(map(type, data)) and any(map(_holds_tensors, data))


def _gathered(items: Any, dtype: Any) -> Tensor:
    parts = [
        each if isinstance(each, Tensor) else _gathered(each, dtype) if _holds_tensors(each) else constant(each, dtype)
        for each in items
    ]
    kinds = [each._data.dtype for each in parts]
    common = np.result_type(*([each for each in kinds if each.kind == "f"] or kinds))
    return stack([cast(each, common if dtype is None else dtype) for each in parts])


def from_dlpack(dlpack: Any) -> Tensor:
    """Shares the memory of an object that has `__dlpack__`."""
    data = np.from_dlpack(dlpack)
    dtypes.as_numpy(data.dtype)
    return constant(data) if local.mode.is_static else wrap(data)


@primitive
def _full(value: Any, *, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return arrays.full(shape, value.reshape(()) if isinstance(value, arrays.ARRAYS) else value, dtype)


@primitive
def _full_like(x: Array, value: Any, *, dtype: np.dtype[Any]) -> Array:
    return _full.forward(value, shape=x.shape, dtype=dtype)


def full(shape: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    if dtype is None and arrays.number_kind(fill_value) == "b":
        dtype = np.bool_
    return _full(fill_value, shape=as_ints(shape), dtype=dtypes.as_numpy(dtype))


def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return full(shape, 1, dtype)


def full_like(x: Tensor, fill_value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return _full_like(x, fill_value, dtype=x._data.dtype if dtype is None else dtypes.as_numpy(dtype))


def zeros_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return full_like(x, 0, dtype)


def ones_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return full_like(x, 1, dtype)


empty, empty_like = zeros, zeros_like


def _number(value: Any) -> Any:
    return arrays.weak(value.reshape(())[()] if isinstance(value, arrays.ARRAYS) else value)


@primitive
def _arange(start: Any, end: Any, step: Any, *, dtype: np.dtype[Any] | None) -> Array:
    values = arrays.arange(*map(_number, (start, end, step)))
    return values.astype(dtype or (dtypes.as_numpy(None) if values.dtype.kind == "f" else np.int64), copy=False)


def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, name: str | None = None) -> Tensor:
    start, end = (0, start) if end is None else (start, end)
    return _arange(start, end, step, dtype=None if dtype is None else dtypes.as_numpy(dtype))


@primitive
def _linspace(start: Any, stop: Any, *, num: int, dtype: np.dtype[Any]) -> Array:
    return arrays.linspace(_number(start), _number(stop), num).astype(dtype)


def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return _linspace(start, stop, num=as_int(num), dtype=dtypes.as_numpy(dtype))


@primitive
def _eye(*, rows: int, columns: int, dtype: np.dtype[Any]) -> Array:
    return arrays.eye(rows, columns, dtype=dtype)


def eye(num_rows: Any, num_columns: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    columns = as_int(num_rows if num_columns is None else num_columns)
    return _eye(rows=as_int(num_rows), columns=columns, dtype=dtypes.as_numpy(dtype))


@primitive
def _tril(x: Array, *, diagonal: int) -> Array:
    return np.tril(x, diagonal)


@primitive
def _triu(x: Array, *, diagonal: int) -> Array:
    return np.triu(x, diagonal)


_tril.gradient(x=lambda grad, diagonal: np.tril(grad, diagonal))
_triu.gradient(x=lambda grad, diagonal: np.triu(grad, diagonal))


def tril(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    return _tril(x, diagonal=as_int(diagonal))


def triu(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    return _triu(x, diagonal=as_int(diagonal))


@primitive
def _diag(x: Array, *, offset: int) -> Array:
    return np.diag(x, offset).copy()


def _diag_gradient(grad: Array, x_shape: Shape, offset: int) -> Array:
    if len(x_shape) == 1:
        return np.diag(grad, offset).copy()
    result, at = arrays.zeros(x_shape, grad.dtype), arrays.arange(grad.shape[0])
    result[at + max(-offset, 0), at + max(offset, 0)] = grad
    return result


_diag.gradient(x=_diag_gradient)


def diag(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    return _diag(x, offset=arrays.fixed(offset))


def meshgrid(*args: Any, name: str | None = None) -> list[Tensor]:
    xs = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
    shape = [x._data.size for x in xs]
    lines = (reshape(x, [-1 if axis == at else 1 for axis in range(len(xs))]) for at, x in enumerate(xs))
    return [broadcast_to(line, shape) for line in lines]
