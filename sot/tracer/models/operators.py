"""Python's operators and numeric conversions, on whatever they are given."""

import functools
import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import call, models, polyfill
from sot.tracer.guards.hierarchy import is_stand_in
from sot.tracer.live import either
from sot.tracer.models import arrays, attributes, classes, live_arrays, live_text, operations, pure
from sot.tracer.models.identity import is_same
from sot.tracer.polyfills import live, objects, primitives
from sot.tracer.polyfills.iterators import Range
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, Either, Input, Ref, Value, describe, is_constant
from sot_kernels.arrays import python_numbers, ufuncs
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, Symbolic, as_operator
from sot_kernels.errors import Unsupported

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{"add": as_operator(np.add), "sub": as_operator(np.subtract)},
    **{"mul": ufuncs.multiply_operator, "truediv": np.divide},
    **{"floordiv": as_operator(np.floor_divide), "mod": as_operator(np.remainder)},
    **{"pow": ufuncs.power_operator, "matmul": np.matmul},
    **{"lshift": as_operator(np.left_shift), "rshift": as_operator(np.right_shift)},
    **{"and": as_operator(np.bitwise_and), "or": as_operator(np.bitwise_or), "xor": as_operator(np.bitwise_xor)},
}
_COMPARISONS = {"lt": ("gt", np.less), "le": ("ge", np.less_equal), "eq": ("eq", np.equal)}
_COMPARISONS |= {"gt": ("lt", np.greater), "ge": ("le", np.greater_equal), "ne": ("ne", np.not_equal)}
# CPython joins or repeats text only after the other side's method has declined.
_LAST_RESORTS = str.__add__, str.__mul__, bytes.__add__, bytes.__mul__
_ROUNDINGS = round, math.trunc, math.floor, math.ceil  # NumPy's types have the methods for only some of these.
_SEQUENCES = list, tuple, range, Range
_ON_FLOATS: set[object] = {math.sqrt, math.exp, math.log, math.log2, math.log10, math.hypot, math.fabs}
_ON_FLOATS |= {math.sin, math.cos, math.tan, math.tanh, math.asin, math.acos, math.atan, math.atan2}
_ON_FLOATS |= {math.isnan, math.isinf, math.isfinite}


def _numerically(t: Trace, name: str, ufunc: Callable[..., Any], a: Value, b: Value, in_place: bool = False) -> Value:
    """The result if both sides are numbers or arrays, or else NULL."""
    op = getattr(operator, f"__{name}__")
    numbers, numpys = list(map(arrays.is_number, (a, b))), list(map(arrays.is_numpy, (a, b)))
    # A float64 is a Python float, so a Python complex on its left knows what to do with it.
    if all(numbers) or (numpys[1] and (t.type_of(a), t.type_of(b)) == (complex, np.float64)):
        if isinstance(a, Symbolic) or isinstance(b, Symbolic):
            return arrays.run(t, name, lambda a, b: python_numbers.binary(op, a, python_numbers.as_python(b)), a, b)
        return pure.attempt(t, op, a, b)
    if not any(numpys):
        return NULL
    if Array in (type(a), type(b)) and not in_place:
        a, b = live_arrays.as_operand(t, a), live_arrays.as_operand(t, b)
        numpys = list(map(arrays.is_numpy, (a, b)))
    other = b if numpys[0] else a
    is_sequence = t.type_of(other) in _SEQUENCES and Array in (type(a), type(b)) and not (in_place and other is a)
    if not (all(numpys) or any(numbers) or is_sequence):
        return NULL
    with operations.warning_as(t, operations.name_of_operator(t, name, a, b)):
        if in_place and type(a) is Array:
            return arrays.run(t, name, getattr(operator, f"__i{name}__"), a, b)
        return arrays.run(
            t, name, lambda *pair: ufunc(*(Scalar(x) if isinstance(x, np.generic) else x for x in pair)), a, b
        )


def _attempts(
    t: Trace, a: Value, b: Value, forward: str, reflected: str, is_comparison: bool
) -> list[tuple[Value, ...]]:
    """The special methods to try, in order."""
    left, right = t.type_of(a), t.type_of(b)
    if is_stand_in(left) or is_stand_in(right):
        raise Unsupported("operators on this builtin object are left to Python")
    first = attributes.special(t, a, forward)
    second: Value = attributes.special(t, b, reflected) if is_comparison or right is not left else NULL
    attempts = [(method.function, *pair) for method, pair in ((first, (a, b)), (second, (b, a))) if method is not NULL]
    is_subclass = right is not left and any(each is left for each in t.classes.order_of(right))
    goes_first = is_subclass and (
        is_comparison or t.classes.lookup(right, reflected) is not t.classes.lookup(left, reflected)
    )
    if len(attempts) == 2 and any(attempts[0][0] is each for each in _LAST_RESORTS):
        goes_first |= not isinstance(attempts[1][0], types.WrapperDescriptorType)
    return attempts[::-1] if goes_first else attempts


def _dispatch(t: Trace, attempts: list[tuple[Value, ...]], operation: tuple[Value, ...], default: Value) -> Value:
    """`operation` is the operator's symbol and its operands, for an error."""
    while attempts and isinstance(attempts[0][0], types.WrapperDescriptorType):
        result = call(t, *attempts[0])
        if type(result) is Frame:
            break
        if result is not NotImplemented:
            return result
        attempts = attempts[1:]
    return call(t, objects.first_implemented, tuple(attempts), default, operation)


def _on_either(t: Trace, name: str, left: Value, right: Value) -> tuple[Value, Value, Value]:
    """Returns the two operands resolved, or else the result where one of them need not be."""
    a, b = either.without_either(either.narrowed(t, left), either.narrowed(t, right))
    if (
        Either in (type(a), type(b))
        and (result := either.binary(t, getattr(operator, f"__{name}__"), a, b)) is not NULL
    ):
        t.operations += 1
        return a, b, result
    return t.resolve(a), t.resolve(b), NULL


def _arithmetic(name: str, in_place: bool, t: Trace, left: Value, right: Value, /) -> Value:
    a, b, result = _on_either(t, name, left, right)
    if result is not NULL:
        return result
    result = _numerically(t, name, _ARITHMETIC[name], a, b, in_place)
    if result is NULL and name == "or":
        result = classes.union(t, a, b)
    has_sequence = any(issubclass(t.type_of(each), list | tuple) for each in ((a,) if name == "mod" else (a, b)))
    if result is NULL and not has_sequence:
        result = pure.attempt(t, getattr(operator, f"__{name}__"), a, b)
    if result is not NULL:
        return result
    attempts = _attempts(t, left, right, f"__{name}__", f"__r{name}__", False)
    if in_place and (method := attributes.special(t, left, f"__i{name}__")) is not NULL:
        if method.function is list.__iadd__ and t.classes.lookup(t.type_of(b), "__radd__") is not NULL:
            raise Unsupported("`+=` of a list and a number or an array is left to Python")
        attempts.insert(0, (method.function, left, right))
    symbol = pure.SYMBOLS.get(name, "@") + ("=" if in_place else " or pow()" if name == "pow" else "")
    return _dispatch(t, attempts, (symbol, left, right), primitives.MISSING)


def _compare(name: str, t: Trace, left: Value, right: Value, /) -> Value:
    (reflected, ufunc), (a, b, result) = _COMPARISONS[name], _on_either(t, name, left, right)
    if result is NULL:
        result = _numerically(t, name, ufunc, a, b)
    if result is NULL:
        result = pure.attempt(t, getattr(operator, name), a, b)
    if result is not NULL:
        return result
    attempts = _attempts(t, left, right, f"__{name}__", f"__{reflected}__", True)
    if name not in ("eq", "ne"):
        return _dispatch(t, attempts, (pure.SYMBOLS[name], left, right), primitives.MISSING)
    are_alike = t.type_of(a) is t.type_of(b) and t.type_of(a) not in (list, tuple, dict, str)
    same = are_alike and is_same(t, left, right)
    return _dispatch(t, attempts, (), same if name == "eq" else _not(t, same))


for _name in _ARITHMETIC:
    for _in_place in False, True:
        models(getattr(operator, f"__{'i' * _in_place}{_name}__"))(functools.partial(_arithmetic, _name, _in_place))
for _name in _COMPARISONS:
    models(getattr(operator, _name))(functools.partial(_compare, _name))
models(*(vars(object)[f"__{name}__"] for name in ("lt", "le", "gt", "ge")))(lambda t, a, b, /: NotImplemented)
models(primitives.refuse)(lambda t, *_: t.fail(TypeError))
polyfill(object.__ne__, objects.not_equal)


@models(object.__eq__)
def _identical(t: Trace, a: Value, b: Value, /) -> Value:
    same = is_same(t, a, b)
    return call(t, live.true_or_not_implemented, same) if isinstance(same, Scalar) else same or NotImplemented


@pure.unless_plain(pow)
def _power(t: Trace, _: object, base: Value, exp: Value) -> Value:
    return _arithmetic("pow", False, t, base, exp)


def _unary(op: Callable[[Any], Any], t: Trace, value: Value, /) -> Value:
    if (
        type(number := either.narrowed(t, value)) is Either
        and number.types == {float, np.float64}
        and op is not operator.invert
    ):
        return Either(op(Scalar(number.value)).operand, number.tag, number.types)
    resolved = t.resolve(value)
    if arrays.is_numpy(resolved):
        with operations.warning_as(t, operations.name_of_operator(t, op.__name__, resolved)):
            return arrays.run(t, op.__name__, lambda value: op(numeric(value)), resolved)
    if isinstance(resolved, Symbolic) and type(resolved) is not Ref:
        return arrays.run(t, op.__name__, functools.partial(python_numbers.unary, op), resolved)
    if op is operator.invert and type(resolved) is bool:
        raise Unsupported("`~` of a bool warns in some versions of Python")
    result = pure.attempt(t, op, resolved)
    return attributes.call_special(t, value, f"__{op.__name__}__") if result is NULL else result


for _op in operator.neg, operator.pos, operator.invert, abs:
    models(_op)(functools.partial(_unary, _op))
polyfill(operator.abs, abs)


@pure.unless_plain(*(function for function in python_numbers.FUNCTIONS if callable(function)))
def convert(t: Trace, function: Any, /, *args: Value) -> Value:
    takes_floats = function is float or (getattr(function, "__module__", "") == "math" and function in _ON_FLOATS)
    values = [t.resolve(either.as_float(either.narrowed(t, each)) if takes_floats else each) for each in args]
    if function in (int, float) and values and type(values[0]) is Ref and t.type_of(values[0]) in (str, bytes):
        return live_text.parse(function, t, *values)
    if all(arrays.is_number(each) or arrays.is_numpy(each) for each in values):
        if (
            function in _ROUNDINGS
            and values
            and t.classes.lookup(t.type_of(args[0]), f"__{function.__name__}__") is NULL
        ):
            if function is round or function is math.trunc:
                t.fail(TypeError)
            values[0] = call(t, float, values[0])
        return arrays.run(t, describe(function), python_numbers.FUNCTIONS[function], *values)
    kind = {float: float, int: int, operator.index: int}.get(function)
    method = attributes.special(t, args[0], f"__{function.__name__}__") if kind and len(args) == 1 else NULL
    return pure.only_plain(t, function) if method is NULL else call(t, objects.checked, method, kind)


@models(operator.truth, bool)
def truth(t: Trace, value: Value = False, /) -> Value:
    """A bool, a symbolic one, or a frame that returns either."""
    if type(value) is bool:
        return value
    if type(value) is Input and type(value.value) is bool and not value.derived:  # A flag seldom changes.
        return t.inputs.resolve(value)
    if type(value) is Input and t.type_of(value) in (*NUMBERS, str):
        t.guards.require("{}" if value.value else "not {}", value)
        t.decisions.append(value)
        return bool(value.value)
    if type(value := either.narrowed(t, value)) is Either:
        return python_numbers.truth(Scalar(value.value))
    if isinstance(value, Scalar) and value.python and value.dtype == bool:
        return value
    if isinstance(value, Array | Scalar | Dim) or (type(value) is Input and arrays.is_numpy(value)):
        return arrays.run(t, "the truth of an array", python_numbers.truth, value)
    if type(value) is tuple or (is_constant(value) and value is not NotImplemented):
        return bool(value)
    cls = t.type_of(value)
    if t.classes.lookup(cls, "__bool__") is NULL and t.classes.lookup(cls, "__len__") is NULL:
        return True
    is_untouched = type(value) is Input and value not in t.state.heap
    if is_untouched and cls in (list, dict, set):
        t.accesses.read_keys[value].add(None)
        t.guards.require("{}" if value.value else "not {}", value)
        return bool(value.value)
    goes_by_length = type(value) is Ref and t.classes.lookup(cls, "__bool__") is NULL
    if goes_by_length and type(method := t.classes.lookup(cls, "__len__")) is types.WrapperDescriptorType:
        return truth(t, call(t, method, value))
    return call(t, objects.truth, value)


@models(operator.not_)
def _not(t: Trace, value: Value, /) -> Value:
    result = truth(t, value)
    if type(result) is Frame:
        return call(t, objects.negation, value)
    return call(t, operator.xor, result, True) if isinstance(result, Scalar) else not result


@models(operator.is_not)
def _is_not(t: Trace, a: Value, b: Value, /) -> Value:
    return _not(t, is_same(t, a, b))


@pure.unless_plain(hash)
def _hash(t: Trace, _: object, value: Value, /) -> Value:
    if t.classes.lookup(t.type_of(value), "__hash__") is None:
        t.fail(TypeError)
    return call(t, objects.hash_of, attributes.special(t, value, "__hash__"))
