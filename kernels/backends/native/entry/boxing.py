"""Makes Python objects of the graph's values."""

from typing import Self

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.scope import Scope, Slots
from sot_kernels.backends.native.entry.unboxing import measure
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, Value
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.ir.graph import Access, Box, Node, Operand
from sot_kernels.ir.sizes import Shape
from sot_kernels.ir.views import DType, View, dense_strides

_PYTHON_NUMBERS = {"i": "PyLong_FromLongLong", "f": "PyFloat_FromDouble", "c": "PyComplex_FromDoubles"}


def new_array(scope: Scope, buffer: Node) -> Value:
    """An uninitialised ndarray with the buffer's layout, or null."""
    in_c_order = buffer.strides == dense_strides(buffer.shape, buffer.dtype.itemsize)
    strides = None if in_c_order else list(map(scope.size, buffer.strides))
    return _ndarray(scope, buffer.dtype, buffer.shape, strides, None, None)


def _ndarray(
    scope: Scope, dtype: DType, shape: Shape, strides: list[Value] | None, data: Value | None, flags: Value | None
) -> Value:
    fn = scope.fn
    null, rank = fn.const(PTR, 0), len(shape)
    sizes = fn.scratch(16 * rank)
    for index, size in enumerate((*map(scope.size, shape), *(strides or ()))):
        (sizes + 8 * index).store(size)
    args = [scope.constant(np.ndarray), retain(scope.constant(dtype)), fn.const(I32, rank), sizes]
    args += [null if strides is None else sizes + 8 * rank, null if data is None else data]
    return capi.call(fn, PTR, "PyArray_NewFromDescr", *args, fn.const(I32, 0) if flags is None else flags, null)


def new_tuple(scope: Scope, slots: Slots, owner: Node, boxes: tuple[Box, ...], first: int = 0, extra: int = 0) -> Value:
    """A tuple, held for `owner`, with the boxed values from index `first` and room for `extra` more."""
    fn = scope.fn
    result = scope.allocated(capi.call(fn, PTR, "PyTuple_New", fn.const(I64, first + len(boxes) + extra)))
    slots.put(owner, result)
    copies: dict[Node, Value] = {}
    for index, box in enumerate(boxes, first):
        item(result, index).store(_box(scope, box, copies))
    for buffer in copies:
        scope.results.drop(buffer)
    return result


def item(tuple_: Value, index: int) -> Value:
    return tuple_ + (capi.TUPLE_ITEMS + 8 * index)


class Temporaries:
    """The objects that are made for one step, and released at the end of its `with` block."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._holders: list[Node] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for holder in self._holders:
            self._scope.references.drop(holder)

    def keep(self, reference: Value) -> Value:
        self._holders.append(holder := Node("temporary", "object"))
        self._scope.references.put(holder, reference)
        return reference

    def box(self, box: Box) -> Value:
        """Returns a borrowed reference. A buffer must have an ndarray."""
        if isinstance(box.value, Node) and box.value.kind != "scalar":
            return self._scope.object(box.value)
        if is_scalar(box.value) and box.value.dtype.kind == "b":
            return _truth(self._scope, box)
        return self.keep(_box(self._scope, box, {}))


def is_scalar(operand: Operand) -> bool:
    return isinstance(operand, np.generic) or (isinstance(operand, Node) and operand.kind == "scalar")


def _by_flavour(scope: Scope, box: Box, python: object, numpy: object) -> Value:
    if isinstance(box.python, Node):
        return scope.integer(box.python).select(scope.constant(python), scope.constant(numpy))
    return scope.constant(python if box.python else numpy)


def number_class(scope: Scope, box: Box) -> Value:
    """Returns the class of a float64, or of a NumPy scalar."""
    return _by_flavour(scope, box, float, box.value.dtype.type)


def _truth(scope: Scope, box: Box) -> Value:
    """Returns a borrowed reference."""
    true, false = _by_flavour(scope, box, True, np.True_), _by_flavour(scope, box, False, np.False_)
    return scope.integer(box.value).select(true, false)


def _box(scope: Scope, box: Box, copies: dict[Node, Value]) -> Value:
    """A new reference."""
    value = box.value
    if isinstance(value, View):
        return _view(scope, value, box.access, _object(scope, value.base, copies))
    if isinstance(value, Node) and value.kind != "scalar":
        return retain(_object(scope, value, copies))
    if value.dtype.kind == "b":
        return retain(_truth(scope, box))
    fn, number = scope.fn, scope.scalar(value)
    if box.python and not isinstance(box.python, Node):
        return scope.allocated(capi.call(fn, PTR, _PYTHON_NUMBERS[value.dtype.kind], *numbers.parts(number)))
    scalar = scope.allocated(capi.call(fn, PTR, "_PyObject_New", number_class(scope, box)))
    numbers.store(scalar + capi.SCALAR_VALUE, number)
    return scalar


def _object(scope: Scope, node: Node, copies: dict[Node, Value]) -> Value:
    """A borrowed reference. A buffer that has no ndarray is copied into one, once."""
    if node.kind == "object" or node in scope.objects:
        return scope.object(node)
    if node not in copies:
        copies[node] = array = scope.allocated(new_array(scope, node))
        scope.results.put(node, array)
        nbytes = scope.size(node.nbytes)
        destination = (array + capi.ARRAY_DATA).load(PTR)
        scope.fn.run("llvm.memcpy.p0.p0.i64", destination, scope.data[node], nbytes, scope.fn.const(BOOL, 0))
    return copies[node]


def _view(scope: Scope, view: View, access: Access, base: Value) -> Value:
    """The base's own strides are used, since the graph only assumes those that reach no second element."""
    real = [scope.fn.const(I64, 1)] if view.flat else [measure(base, True, axis) for axis in range(len(view.start))]
    strides = [scope.size(0) if step == 0 else real[axis] * scope.size(step) for axis, step in view.steps]
    data = (base + capi.ARRAY_DATA).load(PTR)
    for index, stride in zip(view.start, real):
        data = data if index == 0 else data + stride * scope.size(index)
    flags = (base + capi.ARRAY_FLAGS).load(I32) & (0 if access is Access.READ_ONLY else capi.WRITEABLE)
    if access is Access.WARNING:
        flags = flags.eq(0).select(flags, flags | capi.WARNS_ON_WRITE)
    array = scope.allocated(_ndarray(scope, view.dtype, view.shape, strides, data, flags))
    capi.call(scope.fn, I32, "PyArray_SetBaseObject", array, retain(base))
    return array
