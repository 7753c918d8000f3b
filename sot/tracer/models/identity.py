"""Whether two values are one object."""

import math
import operator

import numpy as np

from sot.tracer.calls import call, models
from sot.tracer.hints import Retrace
from sot.tracer.live import boxing, either
from sot.tracer.polyfills import primitives
from sot.tracer.trace import Trace
from sot.tracer.values import MADE_HERE, Either, Input, Made, Ref, Value, is_constant, peek
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, Symbolic, require
from sot_kernels.errors import Unsupported


@models(operator.is_)
def is_same(t: Trace, a: Value, b: Value, /) -> Value:
    if a is b:
        return True
    a, b = t.current(a), t.current(b)
    if type(a) is Ref or type(b) is Ref:
        return _is_same_reference(t, *((a, b) if type(a) is Ref else (b, a)))
    if type(a) is Either or type(b) is Either:
        return a is not None and b is not None and is_same(t, t.resolve(a), t.resolve(b))
    if isinstance(a, MADE_HERE) or isinstance(b, MADE_HERE):
        return False
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):
        return _is_same_symbol(t, a, b)
    if any(type(each) in (tuple, slice) and not is_constant(each) for each in (a, b)):
        if t.type_of(a) is t.type_of(b):
            raise Unsupported("the identity of tuples is left to Python")
        return False
    if type(a) is not Input and type(b) is not Input:
        if type(a) is type(b) and type(a) in (int, float, complex, str, bytes, tuple) and a == b:
            raise Unsupported("the identity of equal values is left to Python")
        return False
    same = peek(a) is peek(b)
    names = (t.guards.constant(each) if type(each) is int else t.guards.spell(each) for each in (a, b))
    t.guards.require((" is " if same else " is not ").join(names))
    return same


@models(primitives.identical)
def _identity_shortcut(t: Trace, a: Value, b: Value) -> Value:
    values = [either.as_float(either.narrowed(t, each)) for each in (a, b)]
    for each in values:
        # A tuple always equals itself, since its own comparison takes this short cut for each item.
        if t.type_of(each) in (bool, int, str, tuple) or (type(each) is float and not math.isnan(each)):
            return False
        if isinstance(each, Scalar):  # Only for a NaN does identity matter, and an unboxed number has lost it.
            require(each == each)
            return False
    return is_same(t, a, b)


def _is_same_reference(t: Trace, ref: Ref, other: Value) -> Value:
    known = t.state.known.get(ref.node, ref)
    if type(known) is not Ref and type(known) is not Array:
        return is_same(t, known, other)
    if type(other) is Ref and other.node is ref.node:
        return True
    is_unseen = isinstance(other, MADE_HERE) or (type(other) is Array and not other.whole)
    if type(other) is Made:
        return False
    if other is primitives.MISSING or (other is None and (type(known) is Array or known.kind)):
        return False
    if is_unseen or type(other) in (Either, Dim, tuple) or (isinstance(other, Scalar) and other.dtype != bool):
        raise Unsupported("whether these objects are one is left to Python")
    node = t.inputs.handle(other).node if type(other) is Input else boxing.as_ref(t, other).node
    return Scalar(t.builder.on_objects("is", ref.node, node), python=True)


def _is_same_symbol(t: Trace, a: Value, b: Value) -> Value:
    if t.type_of(a) is not t.type_of(b):
        return False
    a, b = t.resolve(a), t.resolve(b)
    if t.type_of(a) is bool:
        return call(t, operator.eq, a, b)
    if a is b or type(a) is not Array or type(b) is not Array:
        if a is b or t.type_of(a) is np.ndarray:
            return a is b
        raise Unsupported("the identity of numbers is left to Python")
    earlier, later = sorted((a.memory.base, b.memory.base), key=lambda node: node.id)
    if a.whole and b.whole and (earlier.is_shared or later.is_shared):
        return Scalar(t.builder.on_objects("is", *(boxing.as_ref(t, each).node for each in (a, b))), python=True)
    if earlier.is_shared or later.is_shared:
        raise Unsupported("whether these arrays are one is only known when the graph runs")
    if a.whole and b.whole:
        if later.op == earlier.op == "input":
            sources = [source for source, symbol in t.inputs.symbols.items() if symbol is a or symbol is b]
            if sources[0].value is sources[1].value:
                t.history.doubles_did_harm = True
                raise Retrace
            t.guards.require("{} is not {}", *sources)
        elif any(
            x.op == "param" and y not in t.apart[x] and (y.op == "input" or y is earlier)
            for x, y in ((later, earlier), (earlier, later))
        ):
            raise Unsupported("whether these arrays are one is only known when the graph runs")
        else:
            t.needs_distinct_arrays |= "param" in (later.op, earlier.op)
    return False
