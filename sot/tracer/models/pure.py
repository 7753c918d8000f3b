"""Pure functions of numbers and text: folded if all is constant, and otherwise left to run beside the guards."""

import functools
import math
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import FAMILIES, LIVE_MODELS, Model, apply_model, models
from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap import lists, numbers
from sot.tracer.trace import Trace
from sot.tracer.values import (
    NUMBERS,
    Either,
    Input,
    Made,
    Ref,
    Value,
    describe,
    ends,
    is_class,
    is_constant,
    is_immutable_class,
    peek,
)
from sot_kernels.arrays.symbolic import Symbolic
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import NeedsConstant, Unsupported

_LARGEST_RESULT = 2**16  # In bits or items. The code may be on a path that never runs.
_LONGEST_LIST = 64  # A text with more parts is split when the graph runs.
_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
SYMBOLS |= {"lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^"}
SYMBOLS |= {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}
_INFIX = {getattr(operator, f"__{name}__"): f"{{}} {sign} {{}}" for name, sign in SYMBOLS.items()}
_OPERATORS = {f"__{side}{name}__" for side in ("", "r") for name in SYMBOLS}
# What turns an instance of a subclass into one of the base.
_EXACT: dict[type, Any] = {int: int.__int__, float: float.__float__, str: str.__str__}
# The classes that an operator accepts, where they are not just its own.
_PARTNERS: dict[type, Any] = dict.fromkeys(NUMBERS, tuple(NUMBERS)) | {frozenset: (set, frozenset)}
_MATH_MODULES = {math.sin.__module__, math.gcd.__module__, "cmath"}
_VALUE_TYPES = (*NUMBERS, str, bytes, range, frozenset, slice, types.NoneType)
_GROWING = {"mul", "imul", "pow", "ipow", "lshift", "ilshift", "__mul__", "__rmul__", "__pow__", "__lshift__"}
_GROWING |= {"factorial", "comb", "perm", "bytes", "zfill", "center", "ljust", "rjust"}


def plain(t: Trace, value: Value, allow_list: bool = True) -> Value:
    """The value as constants and Inputs that stand for constants, or NULL."""
    if type(t.current(value)) in (Ref, Either):
        return NULL
    value = t.resolve(value)
    kind = type(value)
    if kind is tuple or kind is slice:
        parts = [plain(t, each, False) for each in (value if kind is tuple else ends(value))]
        return NULL if any(part is NULL for part in parts) else tuple(parts) if kind is tuple else slice(*parts)
    if allow_list and kind in (Made, Input) and t.type_of(value) is list:
        if numbers.guard_as_numbers(t, value):
            return value
        items = plain(t, tuple(lists.items(t, value)))
        return items if items is NULL else list(items)
    return value if is_constant(peek(value)) or (is_class(value) and is_immutable_class(value)) else NULL


def _inputs(value: Value) -> Iterator[Input]:
    if type(value) is Input:
        yield value
    elif type(value) in (tuple, list, slice):
        for each in ends(value) if type(value) is slice else value:
            yield from _inputs(each)


def _example(value: Value) -> Any:
    kind = type(value)
    if kind is slice:
        return slice(*_example(ends(value)))
    return kind(map(_example, value)) if kind in (tuple, list) else peek(value)


def _holds(value: Any, part: object) -> bool:
    return value is part or (type(value) in (tuple, list, frozenset) and any(_holds(each, part) for each in value))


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
        with refusing_warnings():
            result = function(*examples[: len(args)], **dict(zip(kwargs, examples[len(args) :])))
    except _ERRORS as error:
        for source in inputs:
            t.constant(source)
        if not is_immutable_class(type(error)):
            raise Unsupported(f"it raises {type(error).__name__}") from None
        t.fail(type(error))
    except (Warning, MemoryError) as error:
        raise Unsupported(f"{describe(function)} raises {type(error).__name__}") from None
    if _size(result) > max([_LARGEST_RESULT, *map(_size, examples)]):
        raise Unsupported("the result is huge")
    if type(result) is list and id(function) in LIVE_MODELS:
        is_new_text = bool(inputs) and not t.hints.needs_constants
        if is_new_text or len(result) > (MOST_ITEMS if t.hints.needs_constants else _LONGEST_LIST):
            t.hints.chose_live = True
            return NULL
    if type(result) is list and is_constant(tuple(result)):
        for source in inputs:
            t.constant(source)
        given = (arg for arg, example in zip((*args, *kwargs.values()), examples) if example is result)
        return next(given, None) or lists.new(t, result)  # `max`, for one, gives back an argument.
    if not is_constant(result) and not (is_class(result) and not inputs):
        raise Unsupported(f"{describe(function)} gives a {type(result).__name__}")
    if not inputs or result is NotImplemented:  # That follows from the types, which are guarded.
        if type(result) is float and math.isnan(result) and not _holds(examples, result):
            t.new_nans[id(result)] = result
        return result
    if function in _INFIX and not kwargs:
        return t.inputs.read(result, _INFIX[function], *values, derived=True)
    # It may give back a NaN that it is given, as `max` does, so all calls must now share that one.
    t.new_nans = {key: nan for key, nan in t.new_nans.items() if not _holds(examples, nan)}
    keywords = [part for pair in zip(kwargs, values[len(args) :]) for part in pair]
    template = "{}(" + "{}, " * len(args) + ("**{{" + "{}: {}, " * len(kwargs) + "}}" if kwargs else "") + ")"
    return t.inputs.read(result, template, function, *values[: len(args)], *keywords, derived=True)


def required(t: Trace, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    result = attempt(t, function, *args, **kwargs)
    return only_plain(t, function, *args, **kwargs) if result is NULL else result


def _size(value: Any) -> int:
    return value.bit_length() if type(value) is int else len(value) if type(value) in (str, bytes) else 0


def _may_be_huge(name: str, args: list[Any]) -> bool:
    counts = [abs(int(each)) for each in args if isinstance(each, int | np.integer)]
    if "pow" in name or "shift" in name:
        return len(counts) == len(args) == 2 and counts[0].bit_length() * counts[1] > _LARGEST_RESULT
    repeats = "mul" not in name or any(isinstance(each, str | bytes | tuple | list) for each in args)
    return repeats and any(count > _LARGEST_RESULT for count in counts)


def unless_plain(*functions: Callable[..., Any]) -> Callable[[Model], Model]:
    """Registers a model for the calls that `attempt` leaves. It gets the function as its second argument."""

    def register(model: Model) -> Model:
        def run(function: Callable[..., Any], t: Trace, /, *args: Value, **kwargs: Value) -> Value:
            result = attempt(t, function, *args, **kwargs)
            return apply_model(t, model, function, (function, *args), kwargs) if result is NULL else result

        for function in functions:
            models(function)(functools.partial(run, function))
        return model

    return register


@unless_plain(
    *(ascii, ord, bytes, frozenset),
    *(np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, np.broadcast_shapes),
    np.lib.array_utils.normalize_axis_index,
)
def only_plain(t: Trace, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    if any(isinstance(t.current(each), Symbolic | Either | Made | tuple) for each in args):
        raise NeedsConstant  # They may be worked on live.
    raise Unsupported(f"{describe(function)} of these values is left to Python")


def method(descriptor: Any, t: Trace, receiver: Value, /, *args: Value, **kwargs: Value) -> Value:
    """Of a number, a text or the like."""
    name, owner = descriptor.__name__, descriptor.__objclass__
    is_operator = name in _OPERATORS and len(args) == 1 and (owner in NUMBERS or not name.endswith(("mod__", "mul__")))
    if is_operator or name in ("__bool__", "__len__"):
        receiver, args = _as_base(t, receiver), tuple(_as_base(t, each) for each in args)
    result = attempt(t, descriptor, receiver, *args, **kwargs)
    if result is not NULL:
        return result
    takes_buffers = owner is bytes and name not in ("__eq__", "__ne__")
    if is_operator and not takes_buffers and not issubclass(t.type_of(args[0]), _PARTNERS.get(owner, owner)):
        return NotImplemented
    if id(descriptor) in LIVE_MODELS:
        raise NeedsConstant
    return only_plain(t, descriptor, receiver, *args)


def _as_base(t: Trace, value: Value) -> Value:
    """A builtin operator sees only the number or text in an instance of a subclass, such as an IntEnum's member."""
    if type(value) is Input and not is_immutable_class(cls := t.type_of(value)):
        for base, exact in _EXACT.items():
            if issubclass(cls, base):
                return t.inputs.read(exact(value.value), "{}({})", exact, value, derived=True)
    return value


def _find(function: Any) -> Model | None:
    if type(function) in (types.MethodDescriptorType, types.WrapperDescriptorType):
        is_pure = function.__objclass__ in _VALUE_TYPES and function.__name__ not in ("__getattribute__", "__iter__")
        return functools.partial(method, function) if is_pure else None
    if type(function) is types.BuiltinFunctionType and function.__module__ in _MATH_MODULES:
        return lambda t, /, *args, **kwargs: required(t, function, *args, **kwargs)
    return None


FAMILIES.append(_find)
