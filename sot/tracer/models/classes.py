"""Making instances, and asking about types."""

import abc
import inspect
import types
import weakref

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models
from sot.tracer.guards.hierarchy import is_stand_in, namespace
from sot.tracer.heap import dicts
from sot.tracer.models import exceptions, iteration
from sot.tracer.polyfills import builtins, objects
from sot.tracer.trace import Trace
from sot.tracer.values import DerivedTuple, Input, Made, Value, describe, is_class, is_immutable_class
from sot_kernels.errors import Unsupported

_STANDARD_ABCS = ("collections.abc", "numbers")
_PROXIES = (*weakref.ProxyTypes, types.GenericAlias)
_CAN_BE_A_BASE = 1 << 10


def _class(t: Trace, value: Value) -> type:
    if not issubclass(t.type_of(value), type):
        raise Unsupported("it is not given a class")
    cls: type = t.pin(value)
    return cls


def visible_type(t: Trace, value: Value) -> type:
    """The type that the user's code would see."""
    cls = t.type_of(value)
    if is_stand_in(cls):
        if "stands_for" not in namespace(cls):
            raise Unsupported("the type of this builtin object is left to Python")
        cls = namespace(cls)["stands_for"]
    return cls


@models(type)
def _type(t: Trace, value: Value, /) -> Value:
    return t.inputs.known(visible_type(t, value))


@models(type.__call__)
def _construct(t: Trace, cls_value: Value, /, *args: Value, **kwargs: Value) -> Value:
    cls = _class(t, cls_value)
    new, init = t.classes.lookup(cls, "__new__"), t.classes.lookup(cls, "__init__")
    if t.classes.lookup(cls, "__del__") is not NULL:
        raise Unsupported(f"a {cls.__name__} has a finalizer")
    if issubclass(cls, BaseException):
        return exceptions.construct(t, cls, args, kwargs)
    if is_immutable_class(cls):
        raise Unsupported(f"{describe(cls)} cannot be traced")
    if new is not object.__new__:
        return call(t, objects.construct, cls_value, *args, **kwargs)
    made = _new(t, cls_value, *args, **kwargs)
    return made if init is object.__init__ else call(t, objects.initialised, made, *args, **kwargs)


def _require_layout_of(t: Trace, cls: type, base: type) -> None:
    solid = next(each for each in t.classes.order_of(cls) if is_immutable_class(each) and each.__module__ != "typing")
    is_abstract = cls.__flags__ & inspect.TPFLAGS_IS_ABSTRACT
    if solid is not base or cls is object or is_abstract or t.classes.lookup(cls, "__del__") is not NULL:
        raise Unsupported(f"making a {cls.__name__} is left to Python")


def _ignores_arguments(t: Trace, cls: type, name: str, other: str) -> bool:
    """`object`'s half of construction accepts arguments only if the class overrides just the other half."""
    return t.classes.lookup(cls, name) is vars(object)[name] and t.classes.lookup(cls, other) is not vars(object)[other]


@models(object.__new__)
def _new(t: Trace, cls_value: Value, /, *args: Value, **kwargs: Value) -> Value:
    cls = _class(t, cls_value)
    _require_layout_of(t, cls, object)
    if (args or kwargs) and not _ignores_arguments(t, cls, "__new__", "__init__"):
        t.fail(TypeError)
    return t.new(cls, {})


@models(object.__init__)
def _init(t: Trace, obj: Value, /, *args: Value, **kwargs: Value) -> None:
    if (args or kwargs) and not _ignores_arguments(t, t.type_of(obj), "__init__", "__new__"):
        t.fail(TypeError)


@models(tuple.__new__)
def _new_tuple(t: Trace, cls_value: Value, iterable: Value = (), /) -> Value:
    cls, items = _class(t, cls_value), iteration.known_items(t, iterable)
    _require_layout_of(t, cls, tuple)
    if items is None:
        return call(t, builtins.then, tuple, tuple.__new__, iterable, cls_value)
    return items if cls is tuple else DerivedTuple(cls, items)


@models(types.SimpleNamespace)
def _namespace(t: Trace, /, **attributes: Value) -> Value:
    made = t.new(types.SimpleNamespace, {})
    t.changing(made)["__dict__"] = dicts.new_for(t, made, attributes)
    return made


def _members(t: Trace, value: Value) -> tuple[Value, ...] | None:
    """Of a union of classes."""
    if type(value) is Made and value.cls is objects.Union:
        return t.state.heap[value]["members"]  # type: ignore[no-any-return]
    if type(value) is Input and t.type_of(value) is types.UnionType:
        return t.inputs.items(t.inputs.read(value.value.__args__, "{}.__args__", value))
    return None


def _has_plain_operators(t: Trace, meta: type) -> bool:
    return all(t.classes.lookup(meta, name) is t.classes.lookup(type, name) for name in ("__or__", "__ror__", "__eq__"))


def union(t: Trace, *operands: Value) -> Value:
    """`a | b` of distinct classes, or NULL for anything else."""
    members = [each for operand in operands for each in _members(t, operand) or (operand,)]
    classes = [each for each in members if each is not None]
    if not classes or not all(_has_plain_operators(t, t.type_of(each)) for each in classes):
        return NULL
    distinct = {id(types.NoneType if each is None else t.pin(each)) for each in members}
    if len(distinct) < len(members):
        raise Unsupported("a union that repeats a class is left to Python")
    return t.new(objects.Union, {"members": tuple(types.NoneType if each is None else each for each in members)})


@models(type.__subclasscheck__)
def _inherits(t: Trace, base: Value, derived: Value, /) -> bool:
    wanted = _class(t, base)
    return any(each is wanted for each in t.classes.order_of(_class(t, derived)))


def _matches(t: Trace, cls: type, kinds: Value, hook_name: str) -> bool:
    kinds = t.resolve(kinds)
    if (members := kinds if type(kinds) is tuple else _members(t, kinds)) is not None:
        return any(_matches(t, cls, each, hook_name) for each in members)
    wanted = _class(t, kinds)
    hook = t.classes.lookup(t.type_of(kinds), hook_name)
    is_plain = hook is vars(type)[hook_name]
    if is_stand_in(cls) and not (is_plain and wanted.__flags__ & _CAN_BE_A_BASE):
        raise Unsupported("the type of this builtin object is left to Python")
    if is_plain or (wanted is cls and hook_name == "__instancecheck__"):
        return any(each is wanted for each in t.classes.order_of(cls))
    has_own_test = t.classes.lookup(wanted, "__subclasshook__") is not vars(object)["__subclasshook__"]
    if type(wanted) is not abc.ABCMeta or (has_own_test and wanted.__module__ not in _STANDARD_ABCS):
        raise Unsupported(f"{wanted.__name__} has its own test of membership")
    answer = issubclass(cls, wanted)
    t.guards.require("issubclass({}, {}) is {}", t.inputs.known(cls), kinds, answer)
    return answer


@models(isinstance)
def _is_instance(t: Trace, value: Value, kinds: Value, /) -> bool:
    cls = t.type_of(value)
    cls = namespace(cls).get("stands_for", cls) if is_stand_in(cls) else cls
    if _matches(t, cls, kinds, "__instancecheck__"):
        return True
    has_hook = (
        t.classes.lookup(cls, "__class__") is not vars(object)["__class__"]
        or type(t.classes.lookup(cls, "__getattribute__")) is Input
    )
    if has_hook or issubclass(cls, _PROXIES):
        raise Unsupported(f"a {cls.__name__} may claim another class")
    return False


@models(issubclass)
def _is_subclass(t: Trace, derived: Value, kinds: Value, /) -> bool:
    return _matches(t, _class(t, derived), kinds, "__subclasscheck__")


@models(callable)
def _callable(t: Trace, value: Value, /) -> bool:
    return t.classes.lookup(t.type_of(value), "__call__") is not NULL


@models(intrinsics.exception_matches)
def _exception_matches(t: Trace, exception: Value, kinds: Value) -> bool:
    kinds = t.resolve(kinds)
    classes = [_class(t, each) for each in (kinds if type(kinds) is tuple else (kinds,))]
    if not all(is_class(each) and BaseException in t.classes.order_of(each) for each in classes):
        raise Unsupported("`except` is not given an exception class")
    return any(base is each for base in t.classes.order_of(exception.cls) for each in classes)
