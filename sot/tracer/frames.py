"""Makes the frame in which the interpreter runs a call of a Python function."""

import inspect
import types

from sot.codes import names_in
from sot.frontend import NULL, UnknownInstruction, decode
from sot.marks import skipped
from sot.tracer.heap import dicts
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Function, Input, Value, real_function
from sot_kernels.errors import Unsupported

_OUR_MODULES = ("sot.tracer.", "sot.frontend.")
_MOST_FRAMES = 100
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
# Such a function would see that its callees are inlined, and that its frame is a new one after each break.
_WATCHERS = frozenset({"settrace", "setprofile", "getrefcount", "get_referrers", "tb_frame"})


class TooDeep(Unsupported):
    def __init__(self) -> None:
        super().__init__(f"calls are inlined at most {_MOST_FRAMES} deep")


def is_internal(function: Value) -> bool:
    """Whether it is one of our own stand-ins, whose globals never change."""
    function = real_function(function)
    return type(function) is types.FunctionType and str(function.__module__).startswith(_OUR_MODULES)


def why_never_traced(code: types.CodeType) -> str | None:
    watchers = sorted(_WATCHERS.intersection(names_in(code)))
    return f"{code.co_qualname} uses `{watchers[0]}`, so it runs in Python" if watchers else None


def enter(t: Trace, function: Value, code: types.CodeType, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Frame:
    if code in skipped:
        raise Unsupported(f"{code.co_qualname} is skipped")
    if reason := why_never_traced(code):
        raise Unsupported(reason)
    if code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unsupported(f"{code.co_qualname} is not a plain function or generator")
    if len(t.state.frames) >= _MOST_FRAMES:
        raise TooDeep
    try:
        decoded = decode(code)
    except UnknownInstruction as error:
        raise Unsupported(str(error)) from None
    slots = _bind(t, function, code, args, kwargs)
    if slots is None:
        if is_internal(function):  # The builtin that it stands for may take more than it does.
            raise Unsupported("a builtin is not supported with these arguments")
        t.fail(TypeError)
    slots += [NULL] * (decoded.first_free - len(slots)) + closure(t, function, len(code.co_freevars))
    return Frame(function, code, decoded, slots, decoded.start, is_internal(function), started=t.effort())


def closure(t: Trace, function: Value, count: int) -> list[Value]:
    if not count:
        return []
    if type(function) is Function:
        return list(function.attributes["__closure__"])
    cells = function.value.__closure__
    return [t.inputs.read(cell, "{}.__closure__[{}]", function, index, lazy=True) for index, cell in enumerate(cells)]


def _attribute(t: Trace, function: Value, name: str) -> Value:
    if type(function) is Function:
        return function.attributes.get(name)
    if type(function) is Input:
        return t.resolve(*t.inputs.attributes(function, name))
    found = getattr(function, name)
    return dicts.new(t, found) if type(found) is dict else found


def _bind(
    t: Trace, function: Value, code: types.CodeType, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> list[Value] | None:
    """The parameters' slots, or None if the arguments do not fit."""
    count = code.co_argcount
    names = code.co_varnames[: count + code.co_kwonlyargcount]
    slots = [*args[:count], *[NULL] * (len(names) - min(len(args), count))]
    extra = {}
    for name, value in kwargs.items():
        if name not in names[code.co_posonlyargcount :]:
            extra[name] = value
        elif slots[names.index(name)] is NULL:
            slots[names.index(name)] = value
        else:
            return None
    for index, name in enumerate(names):
        if slots[index] is not NULL:
            continue
        if index < count:
            defaults = _attribute(t, function, "__defaults__") or ()
            slots[index] = defaults[index - count] if count - index <= len(defaults) else NULL
        elif (defaults := _attribute(t, function, "__kwdefaults__")) is not None:
            slots[index] = dicts.get(t, defaults, name)
        if slots[index] is NULL:
            return None
    if code.co_flags & inspect.CO_VARARGS:
        slots.append(tuple(args[count:]))
    elif len(args) > count:
        return None
    if code.co_flags & inspect.CO_VARKEYWORDS:
        slots.append(dicts.new(t, extra))
    elif extra:
        return None
    return slots
