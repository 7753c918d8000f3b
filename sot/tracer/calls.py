"""Calling a value: by a model of what it does, or by entering its bytecode."""

import inspect
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from kernels.ir.builder import Unsupported
from sot.frontend import NULL, UnknownInstruction, decode
from sot.tracer.heap import dicts, fields
from sot.tracer.hierarchy import mro, namespace
from sot.tracer.state import Frame
from sot.tracer.stubs import code_of
from sot.tracer.trace import Trace
from sot.tracer.twins import require_code
from sot.tracer.values import Function, Input, Method, Raised, Value, describe, real_function

# A model takes the trace and the call's arguments. It gives the result, or a Frame that will return the result.
Model = Callable[..., Value]
M = TypeVar("M", bound=Model)

MODELS: dict[int, Model] = {}  # By the id of a callable that lives as long as the process.
FAMILIES: list[Callable[[Any], Model | None]] = []  # Each finds the models for a whole family of callables.
skipped: weakref.WeakSet[types.CodeType] = weakref.WeakSet()
WRAPPER_CELLS = (".function", ".site")  # No function of the user's can have these names.

_OUR_MODULES = ("sot.tracer.", "sot.frontend.")
_MOST_FRAMES = 100
_MOST_RECURSIVE_NODES = 500  # A function that calls itself twice would soon have millions.
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
# Such a function would see that its callees are inlined, and that its frame is a new one after each break.
_WATCHERS = frozenset({"settrace", "setprofile", "getrefcount", "get_referrers", "tb_frame"})
_kept: list[object] = []


def models(*functions: object) -> Callable[[M], M]:
    """A call that does not fit the model's signature is left to Python."""

    def register(model: M) -> M:
        _kept.extend(functions)
        MODELS.update(dict.fromkeys(map(id, functions), model))
        return model

    return register


def polyfill(original: object, replacement: object) -> None:
    """The tracer is to run `replacement`, which is plain Python, wherever `original` is called."""
    models(original)(lambda t, /, *args, **kwargs: call(t, replacement, *args, **kwargs))


def call(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    function = t.resolve(function)
    kind = type(function)
    if kind is Method:
        return call(t, function.function, function.receiver, *args, **kwargs)
    real = function.value if kind is Input else function
    if id(real) in MODELS:
        t.pin(function)
        return apply_model(t, MODELS[id(real)], real, args, kwargs)
    if kind is Function:
        return _enter(t, function, function.code, args, kwargs)
    if kind is not Input and (model := next(filter(None, (find(real) for find in FAMILIES)), None)):
        return apply_model(t, model, real, args, kwargs)
    if type(real) is types.FunctionType and (kind is Input or is_internal(real)):
        if kind is Input:
            require_code(t.guards, function, real.__code__)
        if is_wrapper(real):
            wrapped = fields.get(t, closure(t, function, len(WRAPPER_CELLS))[0], "cell_contents")
            return call(t, wrapped, *args, **kwargs)
        return _enter(t, function, code_of(real), args, kwargs)
    if kind is Input and type(real) is types.MethodType:
        parts = (t.read(getattr(real, name), f"{{}}.{name}", function) for name in ("__func__", "__self__"))
        return call(t, *parts, *args, **kwargs)
    if kind is Input and type(real) in (types.BuiltinFunctionType, types.MethodWrapperType):
        return call(t, *_unbound(t, function), *args, **kwargs)
    cls = t.type_of(function)
    special = t.lookup(cls, "__call__")
    if special is NULL or (type(special) is types.WrapperDescriptorType and id(special) not in MODELS):
        name = describe(real) if kind is Input or cls is kind else f"a {cls.__name__} object"
        raise Unsupported(f"{name} cannot be traced")
    if t.type_of(special) not in (types.FunctionType, types.WrapperDescriptorType):
        raise Unsupported(f"{cls.__name__}.__call__ is not a plain method")
    return call(t, special, function, *args, **kwargs)


def _unbound(t: Trace, method: Input) -> tuple[Value, Value]:
    """A bound builtin method's descriptor and receiver. It may have come from `super()`, so its name is not enough."""
    real = method.value
    for cls in mro(type(real.__self__)):
        found = namespace(cls).get(real.__name__)
        is_method = isinstance(found, types.MethodDescriptorType | types.WrapperDescriptorType)
        if is_method and found.__objclass__ is cls and found.__get__(real.__self__) == real:
            t.guards.require("{0} == {1}.__get__({0}.__self__)", method, found)
            return found, t.read(real.__self__, "{}.__self__", method)
    raise Unsupported(f"{describe(real)} cannot be traced")


def apply_model(t: Trace, model: Model, real: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    """A TypeError from the call itself, with no frame under it, means that the arguments do not fit the model."""
    try:
        return model(t, *args, **kwargs)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        raise Unsupported(f"{describe(real)} is not supported with these arguments") from None


def catching(t: Trace, cls: type[BaseException], default: Value, attempt: Callable[[], Value]) -> Value:
    """The attempt's result, or `default` if it raises `cls`, whether now or in the frame that it gives."""
    try:
        result = attempt()
    except Raised as raised:
        if cls not in t.order_of(raised.exception.cls):
            raise
        return default
    if type(result) is Frame:
        result.catch += ((cls, default),)
    return result


def is_wrapper(function: types.FunctionType) -> bool:
    """Whether `symbolic_translate` made it."""
    return function.__code__.co_freevars == WRAPPER_CELLS


def is_internal(function: Value) -> bool:
    """Whether it is one of our own stand-ins, whose globals never change."""
    function = real_function(function)
    return type(function) is types.FunctionType and str(function.__module__).startswith(_OUR_MODULES)


def why_never_traced(code: types.CodeType) -> str | None:
    watchers = sorted(_WATCHERS.intersection(code.co_names))
    return f"{code.co_qualname} uses `{watchers[0]}`, so it runs in Python" if watchers else None


def _enter(t: Trace, function: Value, code: types.CodeType, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Frame:
    if code in skipped:
        raise Unsupported(f"{code.co_qualname} is skipped")
    if reason := why_never_traced(code):
        raise Unsupported(reason)
    if code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unsupported(f"{code.co_qualname} is not a plain function or generator")
    if len(t.state.frames) >= _MOST_FRAMES:
        raise Unsupported(f"calls are inlined at most {_MOST_FRAMES} deep")
    if t.state.frames[-1].code is code:
        outermost = next(frame for frame in t.state.frames if frame.code is code)
        if t.builder.nodes - outermost.first_node > _MOST_RECURSIVE_NODES:
            raise Unsupported(f"the recursion of {code.co_qualname} is too large to inline")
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
    return Frame(function, code, decoded, slots, decoded.start, is_internal(function), first_node=t.builder.nodes)


def closure(t: Trace, function: Value, count: int) -> list[Value]:
    if not count:
        return []
    if type(function) is Function:
        return list(function.attributes["__closure__"])
    cells = function.value.__closure__
    return [t.read(cell, "{}.__closure__[{}]", function, index, lazy=True) for index, cell in enumerate(cells)]


def _attribute(t: Trace, function: Value, name: str) -> Value:
    if type(function) is Function:
        return function.attributes.get(name)
    if type(function) is Input:
        return t.resolve(t.read(getattr(function.value, name), f"{{}}.{name}", function))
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
