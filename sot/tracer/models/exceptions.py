"""Making and raising exceptions."""

import functools
import types
from typing import Any

from sot.tracer.calls import FAMILIES, Model, call, models
from sot.tracer.polyfills import objects, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Raised, Value, is_immutable_class
from sot_kernels.arrays.symbolic import Scalar, require
from sot_kernels.errors import Unsupported

_PARSE_ARGUMENTS = (OSError, BaseExceptionGroup, SyntaxError, UnicodeError)
_HAVE_FIELDS = (*_PARSE_ARGUMENTS, StopIteration, SystemExit, ImportError, AttributeError, NameError)


def construct(t: Trace, cls: type, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    has_own_init = type(t.classes.lookup(cls, "__init__")) is Input
    is_foreign = any(is_immutable_class(base) and base.__module__ != "builtins" for base in t.classes.order_of(cls))
    is_odd = issubclass(cls, _HAVE_FIELDS) if has_own_init else bool(kwargs) or issubclass(cls, _PARSE_ARGUMENTS)
    if is_foreign or is_odd or type(t.classes.lookup(cls, "__new__")) is Input:
        raise Unsupported(f"making a {cls.__name__} is left to Python")
    # A polyfill does not know CPython's messages, so the user's code must not see the arguments of its errors.
    is_exact = cls is StopIteration or cls is GeneratorExit or (cls is KeyError and len(args) == 1)
    made = t.new(cls, {"args": args} if is_exact or not t.state.frames[-1].internal else {})
    return call(t, objects.initialised, made, *args, **kwargs) if has_own_init else made


def _initialise(owner: type, t: Trace, exception: Value, /, *args: Value) -> None:
    if type(exception) is not Made or not issubclass(exception.cls, owner) or issubclass(exception.cls, _HAVE_FIELDS):
        raise Unsupported("initialising this exception is left to Python")
    t.changing(exception)["args"] = args


def _find(function: Any) -> Model | None:
    is_init = type(function) is types.WrapperDescriptorType and function.__name__ == "__init__"
    if is_init and issubclass(function.__objclass__, BaseException):
        return functools.partial(_initialise, function.__objclass__)
    return None


FAMILIES.append(_find)


def field(t: Trace, exception: Made, name: str) -> Value:
    contents = t.state.heap[exception]
    if name == "__traceback__":
        return contents.get(name)
    if "args" in contents and name == "args":
        return contents["args"]
    if "args" in contents and name == "value" and exception.cls is StopIteration:
        return (*contents["args"], None)[0]
    raise Unsupported(f"the {name} of this {exception.cls.__name__} is left to Python")


def mark_raised(t: Trace, exception: Made) -> None:
    """Causes, contexts and tracebacks are not kept. The stand-in for the traceback can only be passed around."""
    traceback = t.new(types.TracebackType, {})
    traceback.origin, traceback.anchor = exception.origin, exception.anchor
    t.changing(exception)["__traceback__"] = traceback


def is_exception_class(t: Trace, value: Value) -> bool:
    return issubclass(t.type_of(value), type) and BaseException in t.classes.order_of(t.pin(value))


def raising(t: Trace, *operands: Value) -> Raised:
    """With no operand, the exception being handled; a second one is the cause."""
    if not operands:
        if t.state.handling is None:
            raise Unsupported("the exception being handled comes from outside")
        return Raised(t.state.handling)
    exception = _instance(t, operands[0])
    if len(operands) > 1 and t.resolve(operands[1]) is not None:
        _instance(t, operands[1])
    return Raised(exception)


def _instance(t: Trace, value: Value) -> Made:
    if is_exception_class(t, value):
        value = call(t, value)
    if type(value) is not Made or not issubclass(value.cls, BaseException):
        raise Unsupported("raising an object that the trace did not make is left to Python")
    return value


@models(primitives.ensure)
def _ensure(t: Trace, condition: Value, reason: str) -> None:
    if isinstance(condition, Scalar):
        require(condition)
    elif not t.constant(condition):
        raise Unsupported(reason)


@models(primitives.unsupported)
def _unsupported(t: Trace, reason: str) -> None:
    raise Unsupported(reason)
