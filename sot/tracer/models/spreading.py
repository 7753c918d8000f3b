"""`f(*items)`, where only the running graph knows how many items there are."""

import inspect
import itertools
import types
from typing import Any

from sot.tracer.calls import call, models
from sot.tracer.flow import loops
from sot.tracer.live import calls, looking
from sot.tracer.live.samples import ITEM
from sot.tracer.models import live_sequences
from sot.tracer.polyfills import itertools as stand_ins
from sot.tracer.trace import Trace
from sot.tracer.values import Found, Function, Input, Method, Ref, Value, peek
from sot_kernels.arrays.symbolic import require
from sot_kernels.errors import NeedsConstant

_ROWS = frozenset({list, tuple, str})


def call_with(t: Trace, target: list[Value], items: Ref, keywords: dict[str, Value]) -> Value:
    """`target` is the callable, perhaps with a receiver. `items` is an exact list or tuple."""
    function, *first = target
    while type(function := t.resolve(function)) is Method:
        function, first = function.function, [function.receiver, *first]
    if function is zip and not first and not keywords:
        return _transposed(t, items)
    if function is itertools.chain and not first and not keywords:
        return call(t, stand_ins.Chain, call(t, tuple, items))
    if (function is min or function is max) and not first and keywords.keys() <= {"key"}:
        require(calls.length(t, items) > 1)
        return call(t, function, call(t, tuple, items), **keywords)
    # A function with no defaults takes just one number of items.
    code = function.code if type(function) is Function and "__defaults__" not in function.attributes else None
    if type(function) is Input and type(peek(function)) is types.FunctionType and not function.value.__defaults__:
        code = function.value.__code__
    if code is None or code.co_flags & inspect.CO_VARARGS or keywords or code.co_argcount < len(first):
        raise NeedsConstant
    return call(t, function, *first, *live_sequences.unpacked(t, items, code.co_argcount - len(first)))


def _zipped(rows: Any) -> Any:
    if not all(type(type(row)) is type and type(row) in _ROWS for row in rows):
        raise TypeError
    return zip(*rows)


def _transposed(t: Trace, rows: Ref) -> Value:
    if not all(type(kind.cls) is type and kind.cls in _ROWS for kind in rows.certain.items().options()):
        raise NeedsConstant
    t.accesses.classes.add(list)
    real = looking.of_class(t, calls.call(t, _zipped, rows), zip, is_new=True)
    real.certain.part("rows").include(rows.certain.items())
    return call(t, stand_ins.Columns, real)


@models(stand_ins.next_column)
def _next_column(t: Trace, real: Value, index: Value) -> Found:
    loops.note_length(t, None, is_constant=False)
    real, index, kinds = t.resolve(real), t.resolve(index), t.new_kinds()
    if type(index) is int:  # Each column of a table has kinds of its own.
        kinds = t.kinds.at((kinds, index))
    column = kinds.of_class(tuple)
    column.widen_length(None)
    for row in real.certain.part("rows").options():
        if row.cls is str:
            column.part(ITEM).of_class(str)
        else:
            is_record = row.cls is tuple and type(index) is int and row.length() is not None
            column.part(ITEM).include(row.part(index) if is_record else row.items())
    return Found(Ref(t.builder.on_objects("next", real.node, born=real.born), kinds))
