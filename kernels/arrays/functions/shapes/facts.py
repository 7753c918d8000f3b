"""Questions that an array's type answers."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axis, numeric, weak_type
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Int, Symbolic
from sot_kernels.ir.views import DType


@implements(np.shape)
def _shape(a: Any) -> tuple[Int, ...]:
    return numeric(a).shape


@implements(np.ndim)
def _ndim(a: Any) -> int:
    return numeric(a).ndim


@implements(np.size)
def _size(a: Any, axis: Any = None) -> Int:
    a = numeric(a)
    return a.size if axis is None else a.shape[as_axis(axis, a.ndim)]  # type: ignore[no-any-return]


@implements(np.iscomplexobj)
def _iscomplexobj(x: Any) -> bool:
    return numeric(x).dtype.kind == "c"


@implements(np.isrealobj)
def _isrealobj(x: Any) -> bool:
    return not _iscomplexobj(x)


@implements(np.result_type)
def _result_type(*arrays_and_dtypes: Any) -> DType:
    def described(value: Any) -> Any:
        if not isinstance(value, Symbolic):
            return value
        return kind() if (kind := weak_type(value)) else numeric(value).dtype

    return np.result_type(*map(described, arrays_and_dtypes))


@implements(attribute="itemsize")
def _itemsize(a: Array) -> int:
    return a.dtype.itemsize


@implements(attribute="nbytes")
def _nbytes(a: Array) -> Int:
    return a.size * a.dtype.itemsize
