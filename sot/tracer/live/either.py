"""Numbers whose type only the running code knows, but whose value fits one float64 whichever it is.

A total that starts as `0`, or a minimum that starts as `float("inf")`, soon holds NumPy's floats. Such a number is a
value and a tag, so that the loop is compiled once. Most arithmetic need not look at the tag.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.live import looking
from sot.tracer.trace import Trace
from sot.tracer.values import RANKS, Either, Input, Value, has_type_in, peek
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.convert import operand
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, require
from sot_kernels.ir.graph import BOOL, FLOAT, INT, Node

_EXACT = 2**53
_REALS, _TRUTHS = frozenset({int, float, np.float64}), frozenset({bool, np.bool_})
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)


def make(t: Trace, value: Any, tag: Any, types: frozenset[type]) -> Value:
    number = Either(value, tag, types)
    return number if isinstance(tag, Node) and len(types) > 1 else looking.settle(t, number)


def types_of(value: Value) -> frozenset[type]:
    """Returns the types that a number may have. It is empty for what an Either could not hold."""
    if type(value) is Either:
        return value.types
    cls = (python_numbers.python_type(value) or value.dtype.type) if isinstance(value, Scalar) else type(peek(value))
    if cls is int and abs(peek(value)) > _EXACT:
        return frozenset()
    return frozenset({cls}) if isinstance(value, Scalar) or has_type_in(peek(value), RANKS) else frozenset()


def common_types(a: Value, b: Value) -> frozenset[type] | None:
    """Returns the types of an Either that could stand for both, if there is one."""
    left, right = types_of(a), types_of(b)
    both = left | right
    return both if left and right and len(both) > 1 and (both <= _REALS or both <= _TRUTHS) else None


def widened(t: Trace, value: Value, types: frozenset[type]) -> Value:
    """Returns the value as an Either of these types, if it is one of them."""
    own = types_of(value)
    if not own or not own <= types:
        return value
    if type(value) is Either:
        return Either(value.value, value.tag, types)
    (cls,) = own
    if type(value) is Input and t.type_of(value) is int:
        t.guards.require("abs({}) <= {}", value, _EXACT)
    number = operand(t.inputs.symbol(value) if type(value) is Input else value, BOOL if own <= _TRUTHS else FLOAT, ())
    return Either(number, np.int64(RANKS[cls]), types)  # type: ignore[arg-type]


def narrowed(t: Trace, value: Value) -> Value:
    """Returns an Either with the types that are left on this path, and any other value resolved."""
    value = looking.unboxed(t, value)
    if type(value) is Either and len(left := looking.cases_left(t, value)) > 1:
        return Either(value.value, value.tag, left)
    return t.resolve(value)


def as_float(value: Value, python: bool = True) -> Value:
    """Returns what an Either is to a function that takes it as a float. Any other value is itself."""
    return Scalar(value.value, python) if type(value) is Either and value.types <= _REALS else value


def is_wide(value: Value) -> bool:
    """Returns whether NumPy gives one dtype for this with a Python float and with a float64."""
    if isinstance(value, Array | Scalar) or isinstance(peek(value), np.generic):
        dtype = peek(value).dtype
        return bool(dtype.kind in "biu" or dtype in (FLOAT, np.complex128))
    return type(value) in (Either, Dim) or has_type_in(peek(value), (bool, int, float, str, type(None)))


def without_either(a: Value, b: Value) -> tuple[Value, Value]:
    """Puts an ordinary number in place of an Either whose type makes no difference to arithmetic with the other."""

    def seen_by(number: Value, other: Value) -> Value:
        if type(number) is not Either or not number.types <= _REALS or type(other) is Either:
            return number
        is_numpys = (isinstance(other, Array | Scalar) and not python_numbers.python_type(other)) or isinstance(
            peek(other), np.generic
        )
        if is_numpys and is_wide(other) and (int not in number.types or peek(other).dtype.kind in "fc"):
            return as_float(number, python=False)
        return as_float(number) if number.types == {int, float} and types_of(other) == {float} else number

    return seen_by(a, b), seen_by(b, a)


def binary(t: Trace, op: Callable[[Any, Any], Any], a: Value, b: Value) -> Value:
    """Returns the result for two real numbers of which one is an Either, or NULL if the types have to be known."""
    types = _real_types(t, a), _real_types(t, b)
    if not all(each and each <= _REALS for each in types) or op not in (*_ARITHMETIC, *_COMPARISONS):
        return NULL
    if int in types[0] and int in types[1] and op not in (*_COMPARISONS, operator.truediv):
        return NULL
    x, y = (t.inputs.symbol(each) if type(each) is Input else as_float(each) for each in (a, b))
    result = python_numbers.binary(op, x, y)
    is_harmless = op in (operator.add, operator.sub) and any(
        type(each) in _REALS and abs(each) < 1e20 for each in (a, b)
    )
    # NumPy would warn of a new infinity or NaN. A derivative does without that warning, since CPython cannot finish it.
    if op in _ARITHMETIC and any(np.float64 in each for each in types) and not (is_harmless or t.is_derivative):
        number = Scalar(result.operand)
        require(np.isfinite(number) | (number == x) | (number == y))
    tags = [
        each.tag if type(each) is Either else np.int64(RANKS[min(own, key=str)]) for each, own in zip((a, b), types)
    ]
    tag = t.builder.scalar("maximum", INT, *tags)
    ranks = {max(RANKS[left], RANKS[right], 1) for left in types[0] for right in types[1]}
    if int in types[0] and int in types[1]:
        tag = t.builder.scalar("maximum", INT, tag, np.int64(1))
    family = _TRUTHS if op in _COMPARISONS else _REALS
    results = frozenset(cls for cls in family if RANKS[cls] in ranks)
    return make(t, result.operand, tag if len(ranks) > 1 else np.int64(*ranks), results)


def _real_types(t: Trace, value: Value) -> frozenset[type]:
    """Unlike `types_of`, it takes an int of any size."""
    return frozenset({int}) if type(value) is not Either and t.type_of(value) is int else types_of(value)


def choose(t: Trace, condition: Scalar, yes: Value, no: Value, types: frozenset[type]) -> Value:
    """Returns one of two numbers of these types, with no branch."""
    a, b = widened(t, yes, types), widened(t, no, types)
    value = t.builder.scalar("where", a.value.dtype, condition.operand, a.value, b.value)
    return make(t, value, t.builder.scalar("where", INT, condition.operand, a.tag, b.tag), types)
