"""Making, copying and indexing encoded arrays, and reaching the fields of records."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from sot_kernels.arrays import registry
from sot_kernels.arrays.convert import as_dtype, as_shape, assignable, copy, fixed, numeric, writeable
from sot_kernels.arrays.functions.encoded.arithmetic import counts_in, sample
from sot_kernels.arrays.functions.encoded.values import FUNCTIONS, Encoded, can_encode, handles, signature, time
from sot_kernels.arrays.symbolic import Array, Scalar, as_sizes, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT, Operand
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.views import DType, View, dense_strides

_BYTE = np.dtype(np.uint8)


def field(records: Encoded, name: str) -> Any:
    """Returns the view of one field, as an array even if there is only one record."""
    fields: Any = records.dtype.fields or {}
    require(name in fields)
    declared, offset = fields[name][:2]
    dtype, view = declared.base, records.data.memory
    shape = (*view.shape[:-1], *declared.shape)
    strides = (*view.strides[:-1], *dense_strides(declared.shape, dtype.itemsize))
    if not can_encode(dtype):
        return records.data.viewed(View.strided(view.base, as_dtype(dtype), shape, view.offset + offset, strides))
    held: DType = INT
    if dtype.names:
        held, shape, strides = _BYTE, (*shape, dtype.itemsize), (*strides, 1)
    return Encoded(
        dtype, records.data.viewed(View.strided(view.base, held, shape, view.offset + offset, strides)), False
    )


def _parts(index: Any) -> tuple[Any, ...]:
    parts = index if isinstance(index, tuple) else (index,)
    require(not any(isinstance(part, Encoded | str) or (isinstance(part, Array) and not part.ndim) for part in parts))
    require(not any(isinstance(part, list) and any(isinstance(each, str) for each in part) for part in parts))
    return parts


def _field_name(record: Encoded, index: Any) -> str:
    require(not isinstance(index, bool))
    return index if type(index) is str else (record.dtype.names or ())[fixed(index)]


@handles(operator.getitem)
def _get(a: Any, index: Any, /) -> Any:
    if not isinstance(a, Encoded):  # It is a plain field.
        return a[index]
    if a.is_time:
        require(not a.is_scalar)
        return time(a.dtype, a.data[_parts(index)])
    if a.is_scalar:
        found = field(a, _field_name(a, index))
        return found if found.shape else _get(found, ())
    if type(index) is str:
        return field(a, index)
    parts = _parts(index)
    has_ellipsis = any(part is ... for part in parts)
    data = a.data[(*parts, slice(None)) if has_ellipsis else (*parts, ..., slice(None))]
    # NumPy lays out a copy that has several axes in an order that the bytes' own axis would disturb.
    require(data.memory.base is a.data.memory.base or data.ndim == 2)
    require(data.memory.strides[-1] == 1 or data.shape[-1] == 1)
    return Encoded(a.dtype, data, data.ndim == 1 and not has_ellipsis)


@handles(operator.setitem)
def _set(a: Any, index: Any, value: Any, /) -> None:
    if isinstance(a, Encoded) and not a.is_time and (a.is_scalar or type(index) is str):
        whole = ... if not a.is_scalar or (a.dtype[_field_name(a, index)].shape) else ()
        a, index = field(a, _field_name(a, index)), whole
    if not isinstance(a, Encoded):
        require(isinstance(a, Array) and not _holds_encoded(value))
        a[_parts(index)] = value
    elif a.is_time:
        require(not a.is_scalar)
        a.data[_parts(index)] = _stored_counts(value, a.dtype)
    else:
        require(not any(isinstance(part, Array | list | tuple | range) for part in _parts(index)))
        # Every check and every read comes before the first write.
        for target, operand in list(_stores(_get(a, index), value)):
            current().store(target, operand)


def _holds_encoded(value: Any) -> bool:
    return any(map(_holds_encoded, value)) if isinstance(value, list | tuple) else isinstance(value, Encoded)


def _stored_counts(value: Any, dtype: DType) -> Any:
    require(value.dtype.kind == dtype.kind if isinstance(value, Encoded) else not isinstance(value, list | tuple))
    example = sample(value)
    np.empty(1, dtype)[0] = example if np.isscalar(example) else example[0]
    return counts_in(value, dtype)


def _stores(target: Any, value: Any) -> Iterator[tuple[View, Operand]]:
    """Yields each plain field of the target with what it gets. The bytes between fields may be somebody else's."""
    if not isinstance(target, Encoded):
        require(not _holds_encoded(value))
        yield writeable(target), assignable(value, target.dtype, target.memory.shape)
    elif target.is_time:
        yield from _stores(target.data, _stored_counts(value, target.dtype))
    else:
        names = target.dtype.names or ()
        if isinstance(value, Encoded) and signature(value.dtype) == signature(target.dtype):
            value = tuple(field(value, name) for name in names)
        elif type(value) is not tuple or target.shape or any(isinstance(each, Array) for each in value):
            raise Unsupported("a record is assigned only from a like record or a tuple of numbers")
        for name, each in zip(names, value, strict=True):
            yield from _stores(field(target, name), each)


@handles(method="copy")
def _copy(a: Encoded) -> Encoded:
    return a if a.is_time and a.is_scalar else Encoded(a.dtype, a.data.copy(), a.is_scalar)


@handles(np.copy)
def _copy_in_order(a: Encoded) -> Encoded:
    require(not a.is_scalar and (a.is_time or len(a.shape) < 2))
    return Encoded(a.dtype, copy(a.data, order=kept_order(a.data.memory) if a.is_time else range(a.data.ndim)), False)


@handles(np.asarray, np.asanyarray)
def _as_array(a: Encoded) -> Encoded:
    require(not a.is_scalar)
    return a


def _new(function: Any, shape: Any, dtype: Any) -> Encoded:
    dtype, shape = np.dtype(dtype), as_shape(shape)
    require(can_encode(dtype))
    if dtype.names:
        return Encoded(dtype, registry.FUNCTIONS[function]((*shape, dtype.itemsize), _BYTE), False)
    require(np.datetime_data(dtype)[0] != "generic")
    return time(dtype, registry.FUNCTIONS[function](shape, INT))


def _new_like(function: Any, like_function: Any, a: Any, /, dtype: Any = None) -> Any:
    plain = a.data if isinstance(a, Encoded) else numeric(a)
    dtype = np.dtype(a.dtype if dtype is None else dtype)
    if dtype.names or (isinstance(a, Encoded) and not a.is_time):
        require(len(a.shape) < 2)
        return _new(function, a.shape, dtype) if can_encode(dtype) else registry.FUNCTIONS[function](a.shape, dtype)
    if not can_encode(dtype):
        return registry.FUNCTIONS[like_function](plain, dtype)
    require(np.datetime_data(dtype)[0] != "generic")
    return time(dtype, registry.FUNCTIONS[like_function](plain, INT))


for _function, _like in (np.zeros, np.zeros_like), (np.empty, np.empty_like):
    FUNCTIONS[_function] = functools.partial(_new, _function)
    FUNCTIONS[_like] = functools.partial(_new_like, _function, _like)


@handles(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Encoded:
    require(isinstance(fill_value, Encoded) and fill_value.is_time and fill_value.is_scalar)
    dtype = np.dtype(fill_value.dtype if dtype is None else dtype)
    require(can_encode(dtype) and dtype.kind == fill_value.dtype.kind and np.datetime_data(dtype)[0] != "generic")
    counts: Scalar = _stored_counts(fill_value, dtype)
    return time(dtype, Array(current().buffer("cast", INT, as_sizes(as_shape(shape)), [counts.operand])))
