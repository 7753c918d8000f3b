"""Calling a value: by a model of what it does, or by entering its bytecode."""

import re
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

from sot.codes import Origin, home_of, origin_of
from sot.frontend import NULL
from sot.marks import WRAPPER_CELLS, code_of, is_wrapper
from sot.tracer import libraries
from sot.tracer.flow import loops
from sot.tracer.frames import closure, enter, is_internal
from sot.tracer.guards.hierarchy import mro, namespace
from sot.tracer.heap import fields
from sot.tracer.heap.contents import Escapes
from sot.tracer.live import boxing
from sot.tracer.polyfills import softmax
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Either, Function, Input, Made, Method, Raised, Ref, Value, describe, peek
from sot_kernels.errors import NeedsConstant, Unsupported

# A model takes the trace and the call's arguments. It gives the result, or a Frame that will return the result.
Model = Callable[..., Value]
M = TypeVar("M", bound=Model)

MODELS: dict[int, Model] = {}  # By the id of a callable that lives as long as the process.
LIVE_MODELS: dict[int, Model] = {}  # For when the first argument is a live object, or has to become one.
FAMILIES: list[Callable[[Any], Model | None]] = []  # Each finds the models for a whole family of callables.
_OVERRIDES: dict[int, list[Model]] = {}
_FALLBACKS: dict[int, Model] = {}
# For the standard library's Python functions, by module and name, so that no module need be imported. Each takes the
# trace, the function and its arguments, and gives NULL if the function is to be traced.
LIBRARY_MODELS: dict[tuple[str, str], Model] = {}
_BOUND_BUILTINS = types.BuiltinFunctionType, types.MethodWrapperType, type(re.compile("").match)
_kept: list[object] = []


class Untraceable(Unsupported):
    """What is called is left to Python. A report may put the user's own spelling of it in place of `name`."""

    def __init__(self, name: str, why: str = "cannot be traced") -> None:
        super().__init__(f"{name} {why}")
        self.why = why


def models(*functions: object) -> Callable[[M], M]:
    """A call that does not fit the model's signature is left to Python."""

    def register(model: M) -> M:
        _kept.extend(functions)
        MODELS.update(dict.fromkeys(map(id, functions), model))
        return model

    return register


def live_models(*functions: object) -> Callable[[M], M]:
    """Such a model gets a reference with a known kind as its first argument."""

    def register(model: M) -> M:
        _kept.extend(functions)
        LIVE_MODELS.update(dict.fromkeys(map(id, functions), model))
        return model

    return register


def polyfill(original: object, replacement: object) -> None:
    """The tracer is to run `replacement`, which is plain Python, wherever `original` is called."""
    models(original)(lambda t, /, *args, **kwargs: call(t, replacement, *args, **kwargs))


def override(function: object, model: Model) -> None:
    """The model is asked before the function's own. It takes any arguments, and gives NULL for all but a few kinds."""
    _kept.append(function)
    _OVERRIDES.setdefault(id(function), []).append(model)


def fallback(function: object, model: Model) -> None:
    """The model is asked if the call is otherwise unsupported. It takes any arguments, and may give NULL."""
    _kept.append(function)
    _FALLBACKS[id(function)] = model


def call(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    function = t.resolve(function)
    if type(function) is Method:
        return call(t, function.function, function.receiver, *args, **kwargs)
    for model_of_few in _OVERRIDES.get(id(function), ()):
        if (result := model_of_few(t, *args, **kwargs)) is not NULL:
            return result
    if id(function) not in _FALLBACKS:
        if type(function) is not Input and id(function) in MODELS and id(function) not in LIVE_MODELS:
            return apply_model(t, MODELS[id(function)], function, args, kwargs)
        return _call_as_modelled(t, function, args, kwargs)
    before = t.changes, t.builder.effects
    try:
        return _call_as_modelled(t, function, args, kwargs)
    except Unsupported as error:
        is_intact = before == (t.changes, t.builder.effects) and not isinstance(error, Escapes)
        if not is_intact or (result := _FALLBACKS[id(function)](t, *args, **kwargs)) is NULL:
            raise
    return result


def _call_as_modelled(t: Trace, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    if args and id(peek(function)) in LIVE_MODELS:
        return _call_on_container(t, function, args, kwargs)
    return _call(t, function, args, kwargs)


def _call_on_container(t: Trace, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    """The container becomes live if an index, a key or a length turns out to be known only when the graph runs."""
    real, first = t.pin(function), t.current(args[0])
    if type(first) is Either or type(first := t.resolve(first) if type(first) is Ref else first) is not Ref:
        before = t.changes, t.builder.effects
        try:
            return _call(t, function, args, kwargs)
        except NeedsConstant:
            is_container = type(first) in (Made, Input, tuple, str, bytes, frozenset)
            if before != (t.changes, t.builder.effects) or not is_container or not boxing.can_box(t, args):
                raise
        if type(first) is not str:
            loops.unroll_if_cheap(t)
        if type(first := t.resolve(boxing.as_ref(t, first))) is not Ref:
            raise NeedsConstant
    if not issubclass(t.type_of(first), getattr(real, "__objclass__", object)):
        t.fail(TypeError)
    return apply_model(t, LIVE_MODELS[id(real)], real, (first, *args[1:]), kwargs)


def _call(t: Trace, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    kind, real = type(function), peek(function)
    if id(real) in MODELS:
        t.pin(function)
        return apply_model(t, MODELS[id(real)], real, args, kwargs)
    if kind is Ref and function.kind and function.kind.factory:
        return call(t, t.inputs.known(function.kind.factory), *args, **kwargs)
    if kind is Function:
        return enter(t, function, function.code, args, kwargs)
    if kind is not Input and (model := next(filter(None, (find(real) for find in FAMILIES)), None)):
        return apply_model(t, model, real, args, kwargs)
    if type(real) is types.FunctionType and (kind is Input or is_internal(real)):
        if kind is Input:
            t.guards.require_code(function, code_of(real))
        if is_wrapper(real):
            wrapped = fields.get(t, closure(t, function, len(WRAPPER_CELLS))[0], "cell_contents")
            return call(t, wrapped, *args, **kwargs)
        model = LIBRARY_MODELS.get((home_of(real), real.__code__.co_qualname)) if kind is Input else None
        if model and origin_of(real) is Origin.LIBRARY and (result := model(t, function, *args, **kwargs)) is not NULL:
            return result
        if t.builder.is_differentiated and _is_scipys_softmax(real):
            t.pin(function)
            return call(t, softmax.BY_NAME[real.__name__], *args, **kwargs)
        t.meets_extension |= kind is Input and origin_of(real) is Origin.EXTENSION
        if kind is Input and libraries.is_foreign(t, real):
            if not libraries.is_worth_trying(t, real):
                raise Untraceable(describe(real), "belongs to another library, so it is called and not traced")
            t.history.libraries.add(real.__code__.co_filename)
        return enter(t, function, code_of(real), args, kwargs)
    if kind is Input and type(real) is types.MethodType:
        return call(t, *t.inputs.attributes(function, "__func__", "__self__"), *args, **kwargs)
    if kind is Input and type(real) in _BOUND_BUILTINS:
        return call(t, *_unbound(t, function), *args, **kwargs)
    cls = t.type_of(function)
    special = t.classes.lookup(cls, "__call__")
    if special is NULL or (type(special) is types.WrapperDescriptorType and id(special) not in MODELS):
        raise Untraceable(describe(real) if kind is Input or cls is kind else f"a {cls.__name__} object")
    if t.type_of(special) not in (types.FunctionType, types.WrapperDescriptorType):
        raise Unsupported(f"{cls.__name__}.__call__ is not a plain method")
    return call(t, special, function, *args, **kwargs)


def _is_scipys_softmax(function: types.FunctionType) -> bool:
    name, special = function.__name__, sys.modules.get("scipy.special")
    return name in softmax.BY_NAME and getattr(special, name, None) is function and home_of(function) == "scipy"


def _unbound(t: Trace, method: Input) -> tuple[Value, Value]:
    """A bound builtin method's descriptor and receiver. It may have come from `super()`, so its name is not enough."""
    real = method.value
    for cls in mro(type(real.__self__)):
        found = namespace(cls).get(real.__name__)
        is_method = isinstance(found, types.MethodDescriptorType | types.WrapperDescriptorType)
        # Without the class, binding some methods crashes CPython.
        if is_method and found.__objclass__ is cls and found.__get__(real.__self__, cls) == real:
            t.guards.require("{0} == {1}.__get__({0}.__self__, {1}.__objclass__)", method, found)
            return found, t.inputs.read(real.__self__, "{}.__self__", method)
    raise Untraceable(describe(real))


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
        if cls not in t.classes.order_of(raised.exception.cls):
            raise
        return default
    if type(result) is Frame:
        result.catch += ((cls, default),)
    return result
