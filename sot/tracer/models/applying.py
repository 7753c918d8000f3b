"""NumPy's helpers that call the user's function: `np.vectorize`, `np.apply_along_axis` and the like."""

import operator
from typing import Any

import numpy as np

from sot.tracer.calls import call, models, polyfill
from sot.tracer.models import arrays
from sot.tracer.models.iteration import base_items
from sot.tracer.polyfills import applying, vectorizing
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.arrays.broadcasting import broadcast_shapes, stretched
from sot_kernels.arrays.convert import copy
from sot_kernels.arrays.symbolic import Array, as_sizes, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir.layout import iteration_order

polyfill(np.vectorize, vectorizing.Vectorized)
polyfill(np.vectorize.__call__, vectorizing.call_vectorized)
polyfill(np.apply_along_axis, applying.apply_along_axis)
polyfill(np.fromfunction, applying.fromfunction)
polyfill(np.piecewise, applying.piecewise)
models(vectorizing.is_traced)(lambda t: True)


def _is_numeric(value: Value) -> bool:
    return arrays.is_number(value) or arrays.is_numpy(value)


def _is_passed_whole(t: Trace, value: Value) -> bool:
    return any(t.type_of(value) is cls for cls in vectorizing.PASSED_WHOLE)


@models(vectorizing.loop_over)
def _loop_over(t: Trace, operands: Value) -> Value:
    values = [t.resolve(each) for each in base_items(t, operands)]
    if not all(_is_numeric(each) or _is_passed_whole(t, each) for each in values):
        raise Unsupported("a vectorized function is traced only on arrays, numbers, dicts, functions and None")

    def lay_out(*given: Array) -> Any:
        shape = broadcast_shapes(*(each.shape for each in given))
        order = iteration_order([stretched(copy(each), as_sizes(shape)).memory for each in given], len(shape))
        return shape, tuple(order), tuple(order.index(axis) for axis in range(len(shape)))

    return arrays.run(t, "np.vectorize", lay_out, *(each for each in values if type(each) is Array))


@models(vectorizing.put)
def _put(t: Trace, outputs: Value, position: Value, result: Value, late: Value) -> None:
    targets = [t.resolve(each) for each in base_items(t, outputs)]
    results = (result,) if len(targets) == 1 else t.resolve(result)
    if type(results) is not tuple or len(results) != len(targets):
        raise Unsupported("a vectorized function does not give a tuple of the right length")
    for target, value in zip(targets, map(t.resolve, results)):
        if type(value) is Array and not value.ndim and _is_newer(value, target):
            value = call(t, operator.getitem, value, ())
        if type(value) is Array or not _is_numeric(value):
            raise Unsupported("a vectorized function gives something that is not a number")
        if issubclass(t.type_of(value), np.integer) and target.dtype.char in "fF":
            # Past this, it matters whether NumPy goes by way of a double.
            arrays.run(t, "np.vectorize", lambda number: require(abs(number * 1.0) < 2.0**53), value)
        call(t, operator.setitem, target, position, value)


def _is_newer(array: Array, other: Array) -> bool:
    """NumPy keeps a result until the end, so an older array might yet be changed by a later call."""
    base = array.memory.base
    return not base.is_foreign and base.id > other.memory.base.id
