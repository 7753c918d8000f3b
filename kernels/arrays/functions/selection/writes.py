"""Functions that write to their first argument. Each makes all of its checks before its one store."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape
from sot_kernels.arrays.convert import asarray, assign, assignable, cast, numeric, result_type, weak_type, writeable
from sot_kernels.arrays.hazards import require_apart, require_copyable
from sot_kernels.arrays.indexing import select
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, require, unwrapped
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL
from sot_kernels.ir.primitives import ELEMENTWISE

_SCATTERED = (np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.logical_or, np.logical_and, np.bitwise_or)
_WRAPPING = (np.add, np.subtract, np.multiply)  # The low bits of the result depend on the operands' low bits alone.


@implements(method="fill")
def _fill(a: Array, value: Any) -> None:
    require(numeric(value).ndim == 0)
    assign(a, unwrapped(value))


@implements(np.copyto)
def _copyto(dst: Array, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    dtype = writeable(dst).dtype
    if weak_type(src):
        require(result_type(dst, src) == dtype and casting in ("same_kind", "unsafe"))
    else:
        require(np.can_cast(numeric(src).dtype, dtype, casting))
    require_copyable(dst.memory, src)
    require_apart(dst.memory, where)
    source = cast(src if weak_type(src) else numeric(src), dtype)
    if where is not True:
        where = numeric(where)
        require(where.dtype == BOOL and where.ndim <= dst.ndim)
    assign(dst, source if where is True else np.where(where, source, dst))


@implements(np.putmask)
def _putmask(a: Array, /, mask: Any, values: Any) -> None:
    """With one value, or one for each element."""
    dtype, mask = writeable(a).dtype, asarray(mask, BOOL)
    require_shape(mask.shape, a.shape)
    if not weak_type(values) and (values := numeric(values)).ndim:
        require_shape(values.shape, a.shape)
    require(weak_type(values) is not None or np.can_cast(values.dtype, dtype))
    _copyto(a, values, where=mask)


@implements(np.ufunc.at)
def _at(ufunc: np.ufunc, a: Array, indices: Any, b: Any, /) -> None:
    dtype, values = writeable(a).dtype, numeric(b)
    require(ufunc in _SCATTERED and dtype.kind in ELEMENTWISE[ufunc.__name__].kinds)
    loop = ufunc.resolve_dtypes((dtype, values.dtype, None))
    wraps = ufunc in _WRAPPING and {dtype.kind, loop[0].kind} <= {"i", "u"}
    # Rounding twice is harmless where both operands have the narrower precision.
    exact = (
        type(b) in (int, float) and dtype.kind == loop[2].kind == "f" and abs(b) < 2**24 and float(dtype.type(b)) == b
    )
    require(set(loop) == {dtype} or wraps or exact)
    found = select(a, (indices,) if isinstance(indices, list) else indices)
    require(values.ndim <= len(found.view.shape))
    values = b if weak_type(b) else cast(values, dtype)
    if found.offsets is None:
        target = a.viewed(found.view)
        assign(target, ufunc(target, cast(values, dtype)))
    else:
        current().store(found.view, assignable(values, dtype, found.view.shape), found.offsets, ufunc.__name__)
