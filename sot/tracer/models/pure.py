"""Pure functions of numbers and text: folded if all is constant, and otherwise left to run beside the guards."""

import functools
import math
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kernels.ir.builder import Unsupported
from sot.frontend import NULL, intrinsics
from sot.tracer.calls import FAMILIES, Model, call, models
from sot.tracer.heap import lists
from sot.tracer.polyfills import builtins as polyfills
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, Input, Made, Raised, Value, describe, is_class, is_constant, is_immutable_class

_LARGEST_RESULT = 2**16  # In bits or items. The code may be on a path that never runs.
_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError)
_SYMBOLS = "add + sub - mul * truediv / floordiv // mod % pow ** lt < le <= eq == ne != gt > ge >="
_INFIX = {getattr(operator, name): f"{{}} {sign} {{}}" for name, sign in zip(*[iter(_SYMBOLS.split())] * 2)}
_VALUE_TYPES = (*NUMBERS, str, bytes, range, frozenset, slice, types.NoneType)
_GROWING = {"mul", "imul", "pow", "ipow", "lshift", "ilshift", "__mul__", "__rmul__", "__pow__", "__lshift__"}
_GROWING |= {"factorial", "comb", "perm", "bytes", "zfill", "center", "ljust", "rjust"}


def plain(t: Trace, value: Value, allow_list: bool = True) -> Value:
    """The value as constants and Inputs that stand for constants, or NULL."""
    value = t.resolve(value)
    kind = type(value)
    if kind is tuple or kind is slice:
        parts = [plain(t, each, False) for each in (value if kind is tuple else (value.start, value.stop, value.step))]
        return NULL if any(part is NULL for part in parts) else tuple(parts) if kind is tuple else slice(*parts)
    if allow_list and kind in (Made, Input) and t.type_of(value) is list and not lists.built(t, value):
        items = plain(t, tuple(lists.items(t, value)))
        return items if items is NULL else list(items)
    real = value.value if kind is Input else value
    return value if is_constant(real) or (is_class(value) and is_immutable_class(value)) else NULL


def _inputs(value: Value) -> Iterator[Input]:
    if type(value) is Input:
        yield value
    elif type(value) in (tuple, list, slice):
        for each in (value.start, value.stop, value.step) if type(value) is slice else value:
            yield from _inputs(each)


def _example(value: Value) -> Any:
    kind = type(value)
    if kind is slice:
        return slice(*_example((value.start, value.stop, value.step)))
    return value.value if kind is Input else kind(map(_example, value)) if kind in (tuple, list) else value


def attempt(t: Trace, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    """The call's result if every argument is plain, or else NULL."""
    values = []
    for arg in (*args, *kwargs.values()):
        values.append(plain(t, arg))
        if values[-1] is NULL:
            return NULL
    examples, inputs = _example(values), list(_inputs(values))
    if function.__name__ in _GROWING and _may_be_huge(function.__name__, examples):
        raise Unsupported("the result may be huge")
    try:
        result = function(*examples[: len(args)], **dict(zip(kwargs, examples[len(args) :])))
    except _ERRORS as error:
        for source in inputs:
            t.constant(source)
        if not is_immutable_class(type(error)):
            raise Unsupported(f"it raises {type(error).__name__}") from None
        raise Raised(t.new(type(error), {})) from None
    if type(result) is list and is_constant(tuple(result)):
        for source in inputs:
            t.constant(source)
        return lists.new(t, result)
    if not is_constant(result) and not (is_class(result) and not inputs):
        raise Unsupported(f"{describe(function)} gives a {type(result).__name__}")
    if not inputs:
        return result
    if function in _INFIX and not kwargs:
        return t.read(result, _INFIX[function], *values, derived=True)
    keywords = [part for pair in zip(kwargs, values[len(args) :]) for part in pair]
    template = "{}(" + "{}, " * len(args) + ("**{{" + "{}: {}, " * len(kwargs) + "}}" if kwargs else "") + ")"
    return t.read(result, template, function, *values[: len(args)], *keywords, derived=True)


def _may_be_huge(name: str, args: list[Any]) -> bool:
    counts = [abs(each) for each in args if isinstance(each, int | np.integer)]
    if "mul" in name:
        return (
            len(counts) == 1
            and isinstance(args[0] if counts[0] is not args[0] else args[-1], str | bytes | tuple | list)
            and counts[0] > _LARGEST_RESULT
        )
    if "pow" in name or "shift" in name:
        return len(counts) == len(args) == 2 and int(counts[0]).bit_length() * counts[1] > _LARGEST_RESULT
    return any(count > _LARGEST_RESULT for count in counts)


def unless_plain(*functions: Callable[..., Any]) -> Callable[[Model], Model]:
    """Registers a model for the calls that `attempt` leaves. It gets the function as its second argument."""

    def register(model: Model) -> Model:
        def run(function: Callable[..., Any], t: Trace, /, *args: Value, **kwargs: Value) -> Value:
            result = attempt(t, function, *args, **kwargs)
            return model(t, function, *args, **kwargs) if result is NULL else result

        for function in functions:
            models(function)(functools.partial(run, function))
        return model

    return register


@unless_plain(
    *(ascii, bin, chr, hex, oct, ord, format, repr, str, bytes, frozenset, intrinsics.build_string),
    *(np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, np.broadcast_shapes),
)
def only_plain(t: Trace, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    raise Unsupported(f"{describe(function)} of these values is left to Python")


def _method(descriptor: Any, t: Trace, receiver: Value, /, *args: Value, **kwargs: Value) -> Value:
    name = descriptor.__name__
    result = attempt(t, descriptor, receiver, *args, **kwargs)
    if result is not NULL:
        return result
    if name == "join" and len(args) == 1 and t.type_of(args[0]) not in (list, tuple):
        return call(t, polyfills.then, tuple, descriptor, args[0], receiver)
    is_operator = name.strip("_").removeprefix("r") in {
        *_SYMBOLS.split(),
        "and",
        "or",
        "xor",
        "lshift",
        "shift",
        "rshift",
    }
    if (
        is_operator
        and len(args) == 1
        and (descriptor.__objclass__ in NUMBERS or name not in ("__mod__", "__mul__", "__rmul__"))
    ):
        other = t.type_of(args[0])
        if not issubclass(other, (*_VALUE_TYPES, set, bytearray, memoryview)):
            return NotImplemented
    return only_plain(t, descriptor)


def _find(function: Any) -> Model | None:
    if type(function) in (types.MethodDescriptorType, types.WrapperDescriptorType):
        is_pure = function.__objclass__ in _VALUE_TYPES and function.__name__ not in ("__getattribute__", "__iter__")
        return functools.partial(_method, function) if is_pure else None
    if type(function) is types.BuiltinFunctionType and (function.__self__ is math or function.__module__ == "cmath"):
        return lambda t, /, *args, **kwargs: _required(t, function, args, kwargs)
    return None


def _required(t: Trace, function: Callable[..., Any], args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    result = attempt(t, function, *args, **kwargs)
    return only_plain(t, function) if result is NULL else result


FAMILIES.append(_find)
