"""New tensors."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe, dtypes, wrap
from tensor.core.arrays import Array, Shape
from tensor.core.mode import local
from tensor.ops.arguments import as_int, as_ints, is_label, refuse, require_cpu, separate_sizes
from tensor.ops.define import primitive
from tensor.ops.operands import cast, constant, natural_dtype
from tensor.ops.shape import broadcast_to, reshape, stack

__all__ = [
    "arange", "as_tensor", "clone", "diag", "empty", "empty_like", "eye", "from_dlpack", "from_numpy", "full",
    "full_like", "linspace", "logspace", "meshgrid", "ones", "ones_like", "to_tensor", "tril", "tril_indices", "triu",
    "triu_indices", "vander", "zeros", "zeros_like",
]  # fmt: skip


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


def copy_of(x: Any) -> Tensor:
    """Returns a new tensor by the rules of `assign`: a number gets one axis, and floats keep their precision."""
    if isinstance(x, Tensor) or _holds_tensors(x):
        return clone(x if isinstance(x, Tensor) else _gathered(x, None))
    return constant([x] if arrays.number_kind(x) else x, arrays.asarray(x).dtype)


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    require_cpu("to_tensor", "place", place)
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
    common = np.result_type(*([each for each in kinds if each.kind in "fc"] or kinds))
    return stack([cast(each, common if dtype is None else dtype) for each in parts])


def as_tensor(
    data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    refuse("as_tensor", "pin_memory", pin_memory)
    return to_tensor(data, dtype, device, not requires_grad)


def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """Shares the array's memory."""
    if not isinstance(ndarray, arrays.ARRAYS):
        raise TypeError(f"from_numpy: the operand must be an array, not a {type(ndarray).__name__}")
    dtypes.as_numpy(ndarray.dtype)
    return constant(ndarray) if local.mode.is_static else wrap(ndarray)


def from_dlpack(dlpack: Any) -> Tensor:
    """Shares the memory of an object that has `__dlpack__`."""
    return from_numpy(np.from_dlpack(dlpack))


@primitive
def _full(value: Any, *, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return arrays.full(shape, value.reshape(()) if isinstance(value, arrays.ARRAYS) else value, dtype)


@primitive
def _full_like(x: Array, value: Any, *, dtype: np.dtype[Any]) -> Array:
    return _full.forward(value, shape=x.shape, dtype=dtype)


def full(shape: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    if dtype is None and arrays.number_kind(fill_value) in ("b", "c"):
        dtype = natural_dtype(fill_value)
    return _full(fill_value, shape=as_ints(shape), dtype=dtypes.as_numpy(dtype))


@separate_sizes(0)
def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return full(shape, 0, dtype)


@separate_sizes(0)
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


def logspace(start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: Any = None, name: str | None = None) -> Tensor:
    return cast(base ** linspace(start, stop, num, "float64"), dtype)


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
def _triangle_indices(*, lower: bool, rows: int, columns: int, offset: int) -> Array:
    return arrays.array(np.stack((np.tril_indices if lower else np.triu_indices)(rows, offset, columns)), np.int64)


def _triangle(lower: bool, row: int, col: int | None, offset: int, dtype: Any) -> Tensor:
    rows, columns, offset = (arrays.fixed(as_int(each)) for each in (row, row if col is None else col, offset))
    return cast(_triangle_indices(lower=lower, rows=rows, columns=columns, offset=offset), dtype)


def tril_indices(row: int, col: int, offset: int = 0, dtype: Any = "int64") -> Tensor:
    return _triangle(True, row, col, offset, dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    return _triangle(False, row, col, offset, dtype)


def vander(x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    if x.ndim != 1:
        raise ValueError(f"vander: the operand must be a vector, not a {describe(x)}")
    count = x._data.shape[0] if n is None else n
    return x[:, None] ** cast(arange(count) if increasing else arange(count - 1, -1, -1), x.dtype)


@primitive
def _diag(x: Array, padding: Any, *, offset: int) -> Array:
    if x.ndim != 1 or padding is None:
        return np.diag(x, offset).copy()
    is_diagonal = np.diag(arrays.ones(x.shape, np.bool_), offset)
    return np.where(is_diagonal, np.diag(x, offset), _full.forward(padding, shape=(), dtype=x.dtype))


def _diag_gradient(grad: Array, x_shape: Shape, offset: int) -> Array:
    if len(x_shape) == 1:
        return np.diag(grad, offset).copy()
    result, at = arrays.zeros(x_shape, grad.dtype), arrays.arange(grad.shape[0])
    result[at + max(-offset, 0), at + max(offset, 0)] = grad
    return result


_diag.gradient(x=_diag_gradient)


def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    is_plain = is_label(padding_value) or (type(padding_value) is int and padding_value == 0)
    return _diag(x, None if is_plain else padding_value, offset=arrays.fixed(offset))


def meshgrid(*args: Any, indexing: str | None = "ij", name: str | None = None) -> list[Tensor]:
    """With the indexing "xy", the first two axes change places."""
    xs = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
    if indexing not in (None, "ij", "xy"):
        raise ValueError(f"meshgrid: indexing must be 'ij' or 'xy', not {indexing!r}")
    if indexing == "xy" and len(xs) > 1:
        second, first, *rest = meshgrid(xs[1], xs[0], *xs[2:])
        return [first, second, *rest]
    shape = [x._data.size for x in xs]
    lines = (reshape(x, [-1 if axis == at else 1 for axis in range(len(xs))]) for at, x in enumerate(xs))
    return [broadcast_to(line, shape) for line in lines]
