"""Getting attributes, with descriptors and hooks."""

import collections
import functools
import math
import operator
import types
from typing import Any

import numpy as np

from sot.codes import Origin, origin_of
from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, catching, models
from sot.tracer.guards.hierarchy import is_stand_in, namespace
from sot.tracer.guards.permanence import TUPLE_GETTER
from sot.tracer.heap import dicts, fields, instances
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.heap.deques import max_length
from sot.tracer.live import fields as live_fields
from sot.tracer.models import arrays, exceptions, functions, modules, plain_calls, pure
from sot.tracer.models.plain_table import SAMPLES
from sot.tracer.polyfills import live, objects, primitives
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import (
    DerivedTuple,
    Found,
    Function,
    Input,
    Made,
    Method,
    Raised,
    Ref,
    Super,
    Value,
    is_class,
    is_immutable_class,
)
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.symbolic import Dim, Scalar
from sot_kernels.errors import Unsupported

# C classes whose instances get and set attributes as `object` does.
_GENERIC = frozenset(
    {object, dict, list, tuple, set, frozenset, int, float, complex, str, bytes, range, slice, property, BaseException}
    | {types.SimpleNamespace, types.FunctionType, types.GeneratorType, types.CellType, functools.partial}
    | {collections.defaultdict, collections.deque, operator.itemgetter, operator.attrgetter, *SAMPLES}
)
_FIELDS = (types.GetSetDescriptorType, types.MemberDescriptorType)
_METHODS = (types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)
_NOT_ONLY_SLOTS = BaseException, np.generic, np.dtype, collections.deque, collections.defaultdict
_ANY_VIEW: type = type({}.keys())  # It has every public attribute that a view or an iterator has.
_NAMES = frozenset({"__name__", "__qualname__", "__module__", "__doc__"})
_CLASS_FACTS = _NAMES | {"__mro__", "__bases__", "__flags__"}
_FUNCTION_FACTS = functions.WRAPPED | {"__defaults__", "__code__", "__kwdefaults__"}


def name_of(t: Trace, name: Value) -> str:
    text = name if type(name) is str else t.constant(name)
    return text if type(text) is str else t.fail(TypeError)


def is_generic(hook: Value) -> bool:
    return type(hook) is types.WrapperDescriptorType and hook.__objclass__ in _GENERIC


@models(getattr)
def get(t: Trace, obj: Value, name: Value, default: Value = NULL, /) -> Value:
    if default is not NULL:
        return catching(t, AttributeError, default, lambda: get(t, obj, name))
    original, obj, name = obj, t.resolve(obj), name_of(t, name)
    is_slot_again = type(obj) in (Input, Made) and (id(t.type_of(obj)), name) in t.classes.plain_slots
    if is_slot_again and (value := fields.get(t, obj, name)) is not NULL:
        return value
    if arrays.is_numpy(obj):
        return arrays.attribute(t, obj, name)
    if type(obj) is types.ModuleType:
        return _of_module(t, obj, name)
    if type(obj) is Super:
        return _of_super(t, obj, name)
    if type(obj) is Function:
        return functions.get(t, obj, name)
    if type(obj) is Method:
        return functions.of_method(t, obj, name)
    cls = t.type_of(obj)
    if method := arrays.random_method(cls, name):
        return Method(method, obj)
    if type(obj) is np.ufunc and name in ("reduce", "accumulate", "outer", "at"):
        return Method(vars(np.ufunc)[name], obj)
    if issubclass(cls, (np.dtype, np.finfo, np.iinfo)) and pure.plain(t, obj) is not NULL:
        return pure.attempt(t, getattr, obj, name) if hasattr(t.constant(obj), name) else t.fail(AttributeError)
    getter, hook = t.classes.lookup(cls, "__getattribute__"), t.classes.lookup(cls, "__getattr__")
    if is_generic(getter):
        getter = object.__getattribute__
    try:
        result = call(t, getter, original, name)
    except Raised as raised:
        if hook is NULL or AttributeError not in t.classes.order_of(raised.exception.cls):
            raise
        return call(t, bound_hook(t, hook, obj), name)
    if hook is not NULL and type(result) is Frame:
        return call(t, objects.get_with_hook, getter, bound_hook(t, hook, obj), obj, name)
    return result


def bound_hook(t: Trace, hook: Value, obj: Value) -> Method:
    if t.type_of(hook) not in _METHODS:
        raise Unsupported("an attribute hook is not a plain method")
    return Method(t.resolve(hook), obj)


@models(hasattr)
def _has(t: Trace, obj: Value, name: Value, /) -> Value:
    found = get(t, obj, name, primitives.MISSING)
    return call(t, objects.is_found, getattr, obj, name) if type(found) is Frame else found is not primitives.MISSING


def _of_module(t: Trace, module: types.ModuleType, name: str) -> Value:
    hook = vars(module).get("__getattr__")
    if type(hook) is types.FunctionType and origin_of(hook) is Origin.EXTENSION:
        hasattr(module, name)  # Our own library loads a subpackage on its first use, which the program cannot tell.
    names = dicts.of_module(t, module)
    found = names if name == "__dict__" else modules.get_name(t, names, name)
    if found is NULL:
        if hasattr(types.ModuleType, name) or dicts.get(t, names, "__getattr__") is not NULL:
            raise Unsupported(f"the module's {name} is found by a hook")
        t.fail(AttributeError)
    return t.constant(found) if module in (np, math) and t.type_of(found) is float else found


def _of_super(t: Trace, proxy: Super, name: str) -> Value:
    receiver = proxy.receiver
    cls = t.type_of(receiver)
    on_class = issubclass(cls, type) and proxy.after in t.classes.order_of(t.pin(receiver))
    cls = t.pin(receiver) if on_class else cls
    order = t.classes.order_of(cls)
    if proxy.after not in order or name == "__class__":
        raise Unsupported("this use of `super` is left to Python")
    found = t.classes.lookup(cls, name, order.index(proxy.after) + 1)
    if found is NULL or t.type_of(found) is types.MemberDescriptorType:
        raise Unsupported(f"super() has no plain attribute {name}")
    return bind(t, found, NULL if on_class else receiver, cls)


@models(super)
def _super(t: Trace, after: Value, receiver: Value, /) -> Super:
    cls = t.pin(after)
    kind = t.type_of(receiver)
    if not is_class(cls) or not (
        cls in t.classes.order_of(kind) or (issubclass(kind, type) and cls in t.classes.order_of(t.pin(receiver)))
    ):
        raise Unsupported("this use of `super` is left to Python")
    return Super(cls, receiver)


def implicit_super_arguments(t: Trace, frame: Frame) -> list[Value]:
    names = frame.decoded.names
    if "__class__" not in frame.code.co_freevars or not frame.code.co_argcount or t.is_null(frame.slots[0]):
        raise Unsupported("`super()` has nothing to go by")
    first = fields.get(t, frame.slots[0], "cell_contents") if 0 in frame.decoded.cells else frame.slots[0]
    args = [fields.get(t, frame.slots[names.index("__class__", frame.decoded.first_free)], "cell_contents"), first]
    if any(arg is NULL for arg in args):
        raise Unsupported("`super()` has nothing to go by")
    return args


def instance_dict(t: Trace, obj: Value) -> Value:
    """NULL if the object has none."""
    cls = t.type_of(obj)
    if not cls.__dictoffset__:
        return NULL
    descriptor = t.classes.lookup(cls, "__dict__")
    is_plain = t.type_of(descriptor) in _FIELDS
    if type(obj) is DerivedTuple or (type(obj) is Made and cls is collections.OrderedDict):
        return NULL  # It would be empty.
    t.require_not_live(obj)
    if not is_plain or type(obj) not in (Made, Input):
        raise Unsupported(f"the attributes of a {cls.__name__} are left to Python")
    instances.need_dict(t, obj)
    found = fields.get(t, obj, "__dict__", is_generic(t.classes.lookup(cls, "__getattribute__")))
    if found is NULL:
        fields.put(t, obj, "__dict__", found := dicts.new_for(t, obj, {}))
    # The guard on its type matters in any case, since attributes do not use the hooks of a subclass of dict.
    if t.type_of(found) is collections.OrderedDict:
        raise Unsupported("attributes bypass the order of an OrderedDict, so they are left to Python")
    return found


def is_data_descriptor(t: Trace, found: Value) -> bool:
    kind = t.type_of(found)
    return t.classes.lookup(kind, "__set__") is not NULL or t.classes.lookup(kind, "__delete__") is not NULL


def _overrides(t: Trace, found: Value) -> bool:
    """Whether it is read in preference to the instance's own attribute."""
    return is_data_descriptor(t, found) and t.classes.lookup(t.type_of(found), "__get__") is not NULL


@models(object.__getattribute__)
def _generic_get(t: Trace, obj: Value, name: Value, /) -> Value:
    name, cls = name_of(t, name), t.type_of(obj)
    if issubclass(cls, type):
        raise Unsupported("object.__getattribute__ of a class is left to Python")
    found = t.classes.lookup(cls, name)
    if is_stand_in(cls) and (found is NULL or not is_our_own(t, name)):
        _require_shown(t, cls, name, found)
    if found is not NULL and _overrides(t, found):
        return bind(t, found, obj, cls, name)
    if (own := _own_attribute(t, t.resolve(obj), name, found)) is not NULL:
        return own
    return t.fail(AttributeError) if found is NULL else bind(t, found, obj, cls)


def is_live_attribute(t: Trace, obj: Value, name: str) -> bool:
    """Returns whether the graph reads and writes this attribute of an instance as it runs."""
    if not t.type_of(obj).__dictoffset__ or type(obj) not in (Ref, Input) or not live_fields.is_live(t, obj, name):
        return False
    if not _has_plain_fields(t, obj):
        raise NeedsContents
    return True


def _has_plain_fields(t: Trace, obj: Value) -> bool:
    return not issubclass(t.type_of(obj), types.FunctionType | types.ModuleType | type)


def _live_attribute(t: Trace, obj: Value, name: str, on_class: Value) -> Value:
    if on_class is NULL:
        return live_fields.present(t, live_fields.load(t, obj, name, name))
    if t.classes.lookup(t.type_of(on_class), "__get__") is NULL:
        return call(t, live.or_else, Found(live_fields.load(t, obj, name, name)), on_class)
    if t.type_of(on_class) not in (*_METHODS, staticmethod, classmethod, types.ClassMethodDescriptorType):
        raise NeedsContents
    live_fields.require_unset(t, obj, name)
    return NULL


def _own_attribute(t: Trace, obj: Value, name: str, on_class: Value) -> Value:
    instances.refuse_if_graph_owns(t, obj, name)
    if is_live_attribute(t, obj, name):
        return _live_attribute(t, obj, name, on_class)
    if instances.goes_by_name(t, obj, on_class):
        return instances.get(t, obj, name, on_class, _has_no_hooks(t, t.type_of(obj)))
    names = instance_dict(t, obj)
    if type(obj) is Input and type(t.current(names)) is Ref and _has_plain_fields(t, obj):
        return _live_attribute(t, obj, name, on_class)
    return NULL if names is NULL else dicts.get(t, names, name)


def _has_no_hooks(t: Trace, cls: type) -> bool:
    return is_generic(t.classes.lookup(cls, "__getattribute__")) and t.classes.lookup(cls, "__getattr__") is NULL


def is_our_own(t: Trace, name: str) -> bool:
    """Whether our own code asks for this attribute, and not on the user's behalf, as a class pattern does."""
    frame = t.state.frames[-1]
    return frame.internal and name in frame.code.co_names


def _require_shown(t: Trace, cls: type, name: str, found: Value) -> None:
    """The user's code must see the attributes of the builtin, and not those of its stand-in."""
    if found is not NULL and name in ("__iter__", "__next__", "__len__", *namespace(cls).get("shows", ())):
        return
    real = namespace(cls).get("stands_for")
    if real is types.UnionType or name.startswith("__") or hasattr(real or _ANY_VIEW, name):
        raise Unsupported(f"the {name} of this builtin object is left to Python")
    t.fail(AttributeError)


@models(vars)
def _variables(t: Trace, obj: Value, /) -> Value:
    if not t.type_of(obj).__dictoffset__ or t.classes.lookup(t.type_of(obj), "__dict__") is NULL:
        raise Unsupported("`vars` of this object is left to Python")
    return get(t, obj, "__dict__")


@models(type.__getattribute__)
def _of_class(t: Trace, obj: Value, name: Value, /) -> Value:
    name, cls, meta = name_of(t, name), t.pin(obj), t.type_of(obj)
    on_meta = t.classes.lookup(meta, name)
    if on_meta is not NULL and _overrides(t, on_meta):
        if name in _CLASS_FACTS and type(on_meta) is not Input:
            real = getattr(cls, name)
            is_fixed = is_immutable_class(cls) and name != "__doc__"
            # CPython's method cache sets and clears a bit of the flags, so they are never specialised whole.
            return (
                _known(t, real) if is_fixed else t.inputs.read(real, f"{{}}.{name}", obj, derived=name == "__flags__")
            )
        return bind(t, on_meta, obj, meta, name)
    found = t.classes.lookup(cls, name)
    if found is not NULL:
        return bind(t, found, NULL, cls)
    return t.fail(AttributeError) if on_meta is NULL else bind(t, on_meta, obj, meta)


def _known(t: Trace, real: Any) -> Value:
    return tuple(map(t.inputs.known, real)) if type(real) is tuple else t.inputs.known(real)


def bind(t: Trace, found: Value, obj: Value, cls: type, name: str = "") -> Value:
    """The descriptor protocol. `obj` is NULL for access through the class."""
    kind = t.type_of(found)
    if kind in _METHODS:
        return found if obj is NULL else Method(t.resolve(found), obj)
    if kind is types.ClassMethodDescriptorType:
        return Method(t.resolve(found), t.inputs.known(cls))
    if kind is staticmethod or kind is classmethod:
        function = part(t, found, "__func__")
        if kind is classmethod and t.type_of(function) is not types.FunctionType:
            raise Unsupported("a classmethod wraps something that is not a function")
        return function if kind is staticmethod else Method(t.resolve(function), t.inputs.known(cls))
    getter = t.classes.lookup(kind, "__get__")
    is_builtin = kind in (property, TUPLE_GETTER, *_FIELDS)
    if getter is NULL or (is_builtin and obj is NULL):
        return found
    if getter is vars(property)["__get__"]:
        if obj is NULL:
            return found
        function = t.resolve(part(t, found, "fget"))
        return t.fail(AttributeError) if function is None else call(t, function, obj)
    if kind is TUPLE_GETTER:
        return call(t, tuple.__getitem__, obj, t.resolve(found).__reduce__()[1][0])
    if is_builtin:
        return _field(t, found, t.resolve(obj), cls, name)
    return call(t, getter, found, None if obj is NULL else obj, t.inputs.known(cls))


def part(t: Trace, owner: Value, name: str) -> Value:
    return fields.get(t, owner, name) if type(owner) is Input else getattr(owner, name)


def is_slot(t: Trace, found: Value, name: str) -> bool:
    """Whether the descriptor is the plain field of that very name."""
    return t.type_of(found) is types.MemberDescriptorType and t.constant(part(t, found, "__name__")) == name


def _field(t: Trace, found: Value, obj: Value, cls: type, name: str) -> Value:
    if name == "__class__" and found is vars(object)["__class__"] and not is_stand_in(cls):
        return t.inputs.known(cls)
    if name == "__dict__" and not issubclass(cls, type) and (names := instance_dict(t, obj)) is not NULL:
        return names
    if type(obj) is slice:
        return getattr(obj, name)
    if pure.plain(t, obj, allow_list=False) is not NULL and not is_class(obj):
        return pure.attempt(t, getattr, obj, name)
    if type(obj) is Made and issubclass(cls, BaseException) and type(found) is not Input:
        return exceptions.field(t, obj, name)
    if type(cls) is type and cls in SAMPLES and (value := plain_calls.field(t, obj, name)) is not NULL:
        return value
    if type(obj) is Ref and type(found) is not Input:
        return live_fields.get_slot(t, obj, name)
    if cls is collections.deque and name == "maxlen":
        return max_length(t, obj)
    if type(obj) is Made and cls is collections.defaultdict and name == "default_factory":
        return dicts.get(t, obj, dicts.FACTORY)
    is_opaque = type(obj) is Made and is_immutable_class(cls)
    is_field = is_slot(t, found, name) or (cls is types.FunctionType and name in _FUNCTION_FACTS)
    if type(obj) in (Made, Input, Ref) and is_field and not is_opaque:
        value = fields.get(t, obj, name, is_direct := _has_no_hooks(t, cls))
        if is_direct and type(found) is Input and not issubclass(cls, (type, *_NOT_ONLY_SLOTS)):
            t.classes.plain_slots.add((id(cls), name))
        return t.fail(AttributeError) if value is NULL else value
    if isinstance(obj, Scalar | Dim) and name in ("real", "imag"):
        obj = call(t, int, obj) if cls is bool else obj
        return arrays.run(t, name, lambda number: python_numbers.as_python(getattr(numeric(number), name)), obj)
    raise Unsupported(f"the {name} of a {cls.__name__} is left to Python")


def special(t: Trace, obj: Value, name: str) -> Value:
    """A special method, bound; NULL if the type has none."""
    cls = t.type_of(obj)
    found = t.classes.lookup(cls, name)
    if found is NULL:
        if is_stand_in(cls) and name not in ("__bool__", "__contains__", "__next__", "__length_hint__"):
            raise Unsupported(f"{name} of this builtin object is left to Python")
        return NULL
    if t.type_of(found) not in _METHODS:
        raise Unsupported(f"{cls.__name__}.{name} is not a plain method")
    return Method(t.resolve(found), obj)


def call_special(t: Trace, obj: Value, name: str, *args: Value) -> Value:
    method = special(t, obj, name)
    if method is NULL:
        raise Unsupported(f"`{name}` of a {t.type_of(obj).__name__} is left to Python")
    return call(t, method, *args)


@models(primitives.special)
def _special_or_missing(t: Trace, obj: Value, name: Value) -> Value:
    found = special(t, obj, t.constant(name))
    return primitives.MISSING if found is NULL else found


@models(intrinsics.load_special)
def _required_special(t: Trace, obj: Value, name: str) -> Value:
    found = special(t, obj, name)
    return t.fail(TypeError) if found is NULL else found
