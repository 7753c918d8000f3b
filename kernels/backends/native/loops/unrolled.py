"""Emits a tiny statement as straight scalar code."""

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.bindings import Bindings
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64
from sot_kernels.backends.native.loops.accumulators import Accumulator, identity
from sot_kernels.backends.native.loops.lanes import Lanes
from sot_kernels.backends.native.math import Number, lower
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View
from sot_kernels.passes.statements import Statement, Term


def emit_unrolled(scope: Bindings, statement: Statement) -> Number:
    """Returns the last value, which is a load's result."""
    target, combine = statement.target, statement.combine
    groups: dict[tuple[int, ...], list[Number]] = {}
    known: dict[object, Number] = {}
    for index in np.ndindex(*statement.shape):  # type: ignore[arg-type]
        values: dict[Term, Number] = {}
        for term in statement.terms:
            values[term] = _term(scope, term, index, values, known)
        value = values[statement.value]
        if statement.reduced:
            groups.setdefault(tuple(0 if gone else at for at, gone in zip(index, statement.reduced)), []).append(value)
        elif target:
            pointer = scope.address(target.base, _offset(target, index))
            if statement.offsets:
                pointer += values[statement.offsets]  # type: ignore[operator]
            numbers.store(
                pointer,
                lower(combine, [numbers.load(pointer, target.dtype), value], target.dtype) if combine else value,
            )
    for index, items in groups.items():
        assert target and combine
        numbers.store(scope.address(target.base, _offset(target, index)), _reduce(scope.fn, statement, combine, items))
    return value


def _offset(view: View, index: tuple[int, ...]) -> Size:
    return view.offset + sum(at * stride for at, stride in zip(index, view.strides) if at)


def _term(
    scope: Bindings, term: Term, index: tuple[int, ...], values: dict[Term, Number], known: dict[object, Number]
) -> Number:
    """`known` shares work between elements. No element reads what another writes, so it never goes stale."""
    if term.scalar is not None:
        return scope.scalar(term.scalar)
    args = [values[arg] for arg in term.args]
    offset = _offset(term.view, index) if term.view else None
    key = term, offset, *(part.name for arg in args for part in numbers.parts(arg))
    if key not in known:
        if term.view is None or offset is None:
            known[key] = lower(term.op, args, term.dtype)
            scope.alarm.note(term.op, term.operation, args, known[key])
        elif term.op == "index":
            known[key] = scope.size(offset)
        else:
            pointer = scope.address(term.view.base, offset)
            known[key] = numbers.load(pointer + args[0] if args else pointer, term.dtype)  # type: ignore[operator]
    return known[key]


def _reduce(fn: Function, statement: Statement, op: str, items: list[Number]) -> Number:
    dtype = statement.value.dtype
    if statement.is_search or statement.is_sequential:
        accumulator = Accumulator(fn, op, dtype, 1)
        for position, item in enumerate(items):
            accumulator.add(item, Lanes(fn, 1, 1), fn.const(I64, position))
        return accumulator.result()
    while len(items) > 1:
        pairs = [items[at : at + 2] for at in range(0, len(items), 2)]
        items = [lower(op, pair, dtype) if len(pair) == 2 else pair[0] for pair in pairs]
    return lower(op, [numbers.constant(fn, identity(op, dtype)), items[0]], dtype)
