"""Emits a `trips` node: it hands a strip of a loop's trips to the body's function."""

import functools
import operator

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.unboxing import span_of
from sot_kernels.backends.native.llvm.values import BOOL, F64, I64, PTR, U64, Value
from sot_kernels.backends.native.runtime import strips, undoing
from sot_kernels.backends.native.trips.bodies import emit_body
from sot_kernels.backends.native.trips.workers import argument_offset
from sot_kernels.ir.graph import Node
from sot_kernels.ir.sizes import Size, terms_of
from sot_kernels.ir.trips import Trips
from sot_kernels.passes.plan import Plan


def run_trips(scope: Scope, node: Node, plan: Plan) -> Value:
    """Returns the nanoseconds that it took."""
    fn, trips, log_start = scope.fn, node.attr, len(scope.log.flags)
    name, group = emit_body(fn.module, trips, plan.bodies.get(node), None if scope.tripwire else scope.log)
    strip = _fill_in(scope, node, fn.symbol(name), group)
    if scope.tripwire:
        scope.tripwire.collect()  # The body clears the flags.
    if any(base.is_foreign for base in trips.written()):
        scope.has_acted.set(1)
    done = fn.variable(fn.const(I64, 0))
    with fn.when(_are_apart(scope, trips)):
        if trips.can_abort():
            done.set(_run_or_undo(scope, trips, strip, range(log_start, len(scope.log.flags))))
        else:
            done.set(strips.run_strip(strip))
            fn.jump_if(done.get() < 0, scope.out_of_memory, rare=True)
    scope.scalars[node] = done.get()
    return strips.NANOSECONDS.get(strip)


def _fill_in(scope: Scope, node: Node, body: Value, group: int) -> Value:
    trips, (first, stop) = node.attr, map(scope.integer, node.args)
    needs = trips.needs()
    strip = scope.fn.allocate(f"[{argument_offset(len(needs))} x i8]", 16)
    (strip + argument_offset(-1)).store(scope.log_start())
    for index, each in enumerate(needs):
        numbers.store(strip + argument_offset(index), scope.data[each] if each.kind == "buffer" else scope.scalar(each))
    for field, value in (
        (strips.BODY, body),
        (strips.RECORD, (scope.constant(trips.record) + capi.ARRAY_DATA).load(PTR)),
        (strips.JOURNALS, 0),
        (strips.FIRST, first),
        (strips.LEFT, (stop - first).minimum(trips.longest)),
        (strips.GROUP, group),
        (strips.IS_BOUNDED, int(trips.is_bounded)),
        (strips.WORK, _as_float(scope, trips.work).maximum(1)),
        (strips.NANOSECONDS, 0),
    ):
        field.set(strip, value)
    return strip


def _as_float(scope: Scope, size: Size) -> Value:
    """The counts of nested loops may multiply to more than an int64 holds."""
    total = scope.fn.const(F64, 0)
    for monomial, factor in terms_of(size).items():
        total += functools.reduce(
            operator.mul, (scope.integer(each).to(F64) for each in monomial), total.coerce(factor)
        )
    return total


def _are_apart(scope: Scope, trips: Trips) -> Value:
    total = scope.fn.const(BOOL, 1)
    for pair in trips.apart:
        (a, b), (c, d) = ([end.to(U64) for end in span_of(scope, buffer)] for buffer in pair)
        total &= (a >= d) | (c >= b)
    return total


def _run_or_undo(scope: Scope, trips: Trips, strip: Value, flags: range) -> Value:
    """`flags` are the body's places in the log of floating-point errors. An undone trip must not warn."""
    fn, count = scope.fn, scope.fn.const(I64, len(flags))
    kept, done = fn.allocate(f"[{len(flags)} x i8]"), fn.variable(fn.const(I64, 0))
    if flags:
        fn.call(PTR, "memcpy", kept, scope.log_start() + flags.start, count)
    with fn.forever() as finished:
        if trips.undone:
            strips.JOURNALS.set(strip, undoing.open_journals(fn))
            fn.jump_if(strips.JOURNALS.get(strip).eq(0), finished, rare=True)
        result = strips.run_strip(strip)
        if trips.undone:
            undoing.close_journals(strips.JOURNALS.get(strip), result < 0)
        if flags:
            with fn.when(result < 0, rare=True):
                fn.call(PTR, "memcpy", scope.log_start() + flags.start, kept, count)
        done.set(result.maximum(0))
        fn.jump_if(result.ne(strips.OVERDUE), finished)
    return done.get()
