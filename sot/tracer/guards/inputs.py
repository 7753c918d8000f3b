"""Reads the world outside a trace. Whatever is learnt of it becomes a guard."""

import enum
import weakref
from collections import deque
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.extensions import is_defined_by_extension, is_extensions
from sot.tracer.guards.permanence import is_permanent
from sot.tracer.guards.sources import Guards
from sot.tracer.heap.contents import TooLarge
from sot.tracer.values import SCALARS, SINGLETONS, Input, Value, ends, has_type_in, is_constant, is_immutable_class
from sot_kernels.arrays.inputs import array_input, object_input, scalar_input, why_unsupported
from sot_kernels.arrays.symbolic import Array, Handle, Symbolic
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes

MOST_ITEMS = 1000  # Of an outside container that is read whole.
_MOST_ITEMS_IN_ALL = 10_000  # Of all such containers. Each item costs a guard on every call.
_MOST_LENGTHS = 3  # Of a container that keeps growing.
_FEW_ITEMS = 16  # A longer container is let change its length less often.
_LONGEST_CONSTANT = 64  # Of a text. A longer one is data, which the next call is unlikely to bring again.
_MOST_VALUES = 6  # A source that has had more is no longer specialised.
_BY_VALUE = SCALARS | SINGLETONS | {str, bytes, tuple, slice, range, frozenset}


class Inputs:
    """`seen` has the values or shapes that each source had in earlier translations. `is_whole` is the request's.

    With `allows_doubles`, an array that two sources lead to counts as two, so no guard says that they are one.
    """

    def __init__(self, guards: Guards, seen: dict[int, set[Any]], is_whole: bool, allows_doubles: bool) -> None:
        self.guards, self._seen, self._is_whole, self._allows_doubles = guards, seen, is_whole, allows_doubles
        self.doubles: set[Input] = set()
        self.of_graph: list[Input] = []  # In the order of the graph's parameters.
        self.symbols: dict[Input, Symbolic] = {}  # Those of them that are numbers or arrays.
        self.handles: dict[Input, Handle] = {}  # The others.
        self.specialised: dict[int, Any] = {}  # What this attempt adds to `seen`.
        self._sources: dict[int, Input] = {}
        self._all_sources: list[Input] = []
        self._items: dict[Input, tuple[Input, ...]] = {}
        self._read_whole: set[Input] = set()
        self._items_read = 0
        self._objects: dict[int, Input] = {}
        self._resolved: dict[Input, Value] = {}
        self._types: dict[Input, type] = {}  # Those that are guarded.
        self._references: dict[int, weakref.ref[Any]] = {}

    def release(self) -> None:
        for source in self._all_sources:
            source.value = None
        self._resolved.clear()
        self._types.clear()

    def read(self, value: Any, template: str, *args: Value, derived: bool = False, lazy: bool = False) -> Input:
        """The object at a source. Unless it is `lazy`, a guard says that the source exists."""
        number = self.guards.number(template, args)
        if number not in self._sources:
            source = self._sources[number] = Input(value, number, template, args, derived)
            self._all_sources.append(source)
            if not lazy:
                self.guards.fetch(source)
            # An object has one Input, so that a write through one name is seen through the others.
            if not has_type_in(value, _BY_VALUE) and value is not NULL and not is_permanent(value):
                first = self._objects.setdefault(id(value), source)
                if first is not source and self._allows_doubles and type(value) is np.ndarray:
                    self.doubles |= {first, source}
                elif first is not source:
                    self._sources[number] = first
                    self.guards.require("{} is {}", source, first)
        return self._sources[number]

    def attributes(self, source: Input, *names: str) -> list[Input]:
        """Of an object whose builtin type is known, and whose attributes the trace never writes."""
        return [self.read(getattr(source.value, name), f"{{}}.{name}", source) for name in names]

    def known(self, real: Any) -> Value:
        """The value for an object whose identity is already certain."""
        if is_constant(real) or is_permanent(real):
            return real
        source = self.read(real, *self._lasting_source(real), lazy=True)
        self.pin(source)
        return source

    def pin(self, source: Input) -> Any:
        """Returns the real object, with a guard on its identity."""
        if source.template != "{}()":
            template, *args = self._lasting_source(source.value)
            self.guards.require("{} is " + template, source, *args)
        return source.value

    def _lasting_source(self, real: Any) -> tuple[Any, ...]:
        """Returns a template and its arguments. An IntEnum's member has no weak reference, but its class has."""
        cls = type(real)
        name = real._name_ if not cls.__weakrefoffset__ and issubclass(cls, enum.Enum) else None
        if name is not None and cls._member_map_.get(name) is real:
            return "{}()._member_map_[{}]", self.reference(cls), name
        return "{}()", self.reference(real)

    def type_of(self, source: Input) -> type:
        cls = type(source.value)
        if self._types.get(source) is cls:
            return cls
        self._types[source] = cls
        if is_immutable_class(cls) or is_defined_by_extension(cls):
            self.guards.require("type({}) is {}", source, cls)
        else:
            self.guards.require("type({}) is {}()", source, self.reference(cls))
        return cls

    def reference(self, real: Any) -> weakref.ref[Any]:
        """Returns what guards hold in place of one of the user's objects, which must be free to die."""
        if id(real) not in self._references:
            if not type(real).__weakrefoffset__:
                raise Unsupported(f"the identity of a {type(real).__name__} cannot be guarded")
            self._references[id(real)] = weakref.ref(real)
        return self._references[id(real)]

    def resolve(self, source: Input) -> Value:
        """Returns a constant, a tuple or an Array, or the Input itself with its type guarded."""
        if source not in self._resolved:
            self._resolved[source] = self._resolve(source)
        return self._resolved[source]

    def constant(self, source: Input) -> Any:
        """Returns the number or the text, with a guard on its value."""
        seen = self._seen[source.number]
        if len(seen) >= _MOST_VALUES and source.value not in seen:
            raise Unsupported("it depends on a value that keeps changing")
        self._resolved[source] = self._specialise(source)
        return source.value

    def _resolve(self, source: Input) -> Value:
        real = source.value
        kind = type(real)
        if real is None or kind is bool or real is ... or real is NotImplemented or is_permanent(real):
            self.guards.require("{} is {}", source, real)
            return real
        if kind is np.ndarray:
            return self._array(source)
        self.type_of(source)
        if kind is tuple:
            return self.items(source)
        if kind is slice:
            return slice(*self.attributes(source, "start", "stop", "step"))
        if kind is int or kind is str or kind is bytes or kind is range:
            is_steady = self._seen[source.number] <= {real} and not source.derived
            is_long = kind in (str, bytes) and len(real) > _LONGEST_CONSTANT
            if is_steady and not is_long:
                return self._specialise(source)
            if not source.derived and not is_long:
                self.specialised.setdefault(source.number, None)  # So it is not steady when its first value returns.
            return source
        if is_constant(real) and kind not in SCALARS:
            return self._specialise(source)
        return source

    def items(self, source: Input) -> tuple[Input, ...]:
        """Of an outside tuple, list or deque. An instance of a subclass is read as its base would read it."""
        if source not in self._items:
            self._items[source] = self._read_items(source)
        return self._items[source]

    def _read_items(self, source: Input) -> tuple[Input, ...]:
        base: Any = next(each for each in (tuple, list, deque) if issubclass(type(source.value), each))
        is_exact, count = type(source.value) is base, base.__len__(source.value)
        # Such as an optimizer's parameters. They cannot be live, and their own work outweighs their guards.
        is_of_a_model = is_exact and base is tuple and count > 0 and is_extensions(type(source.value[0]))
        if not is_of_a_model:
            if count > MOST_ITEMS:
                raise TooLarge(source, f"a {base.__name__} of more than {MOST_ITEMS} items is not read whole")
            self.read_whole(source, count)
        self.guards.require("{}({}) == {}", len if is_exact else base.__len__, source, count)
        getter = ("{}[{}]", source) if is_exact else ("{}({}, {})", base.__getitem__, source)
        return tuple(self.read(item, *getter, at, lazy=True) for at, item in enumerate(base.__iter__(source.value)))

    def read_whole(self, source: Input, count: int) -> None:
        """The guards are about to look at so many items of a container, and at its length."""
        if self.has_grown(source, count) >= _MOST_LENGTHS and not self._is_whole:
            raise TooLarge(source, f"a {type(source.value).__name__} that grows from call to call is not read whole")
        lengths = len(self._seen[source.number] - {count})
        if count > _FEW_ITEMS and lengths >= _MOST_LENGTHS - 1 and not self._is_whole:
            raise TooLarge(source, f"a {type(source.value).__name__} whose length keeps changing is not read whole")
        self.count_items(source, count)

    def count_items(self, source: Input, count: int) -> None:
        if source not in self._read_whole:
            if self._items_read + count > _MOST_ITEMS_IN_ALL:
                raise TooLarge(source, f"no more than {_MOST_ITEMS_IN_ALL} items are read from containers in all")
            self._read_whole.add(source)
            self._items_read += count

    def has_grown(self, source: Input, length: int) -> int:
        """Returns how many lengths a container has had in earlier translations, if it is now longer than all those."""
        if issubclass(type(source.value), tuple):
            return 0
        self.specialised[source.number] = length
        earlier = [each for each in self._seen[source.number] if type(each) is int]
        return len(earlier) if length > max(earlier, default=0) else 0

    def _array(self, source: Input) -> Value:
        real = source.value
        if why_unsupported(real):
            self.type_of(source)
            self.guards.require("{0}.dtype == {1} and {0}.flags.aligned is {2}", source, real.dtype, real.flags.aligned)
            return source
        shapes = [each for each in self._seen[source.number] if type(each) is tuple and len(each) == real.ndim]
        self.specialised[source.number] = real.shape
        varying = [any(shape[axis] != size for shape in shapes) for axis, size in enumerate(real.shape)]
        self.of_graph.append(source)
        self.symbols[source] = array_input(real, varying)
        return self.symbols[source]

    def _specialise(self, source: Input) -> Any:
        real = source.value
        if type(real) in (int, str, bytes, float):
            self.specialised[source.number] = real
        is_ordinary_float = type(real) is float and real == real and real != 0
        if type(real) in (int, str, bytes) or is_ordinary_float or isinstance(real, np.dtype):
            self.guards.require("{} == {}", source, real)
        elif type(real) in (np.finfo, np.iinfo):
            self.guards.require("{}.dtype == {}", source, real.dtype)
        elif type(real) is range:  # Its ends may be too long to print.
            self.guards.require("({0}.start, {0}.stop, {0}.step) == {1}", source, ends(real))
        else:  # Equality would confuse the zeros or the types of a set's members, and refuse NaN.
            self.guards.require("repr({}) == {}", source, repr(real))
        return real

    def symbol(self, source: Input) -> Symbolic:
        """A number from outside, as an input of the graph."""
        if source not in self.symbols:
            if type(source.value) is int and not sizes.INT64[0] <= source.value <= sizes.INT64[1]:
                self.guards.require("not {} <= {} <= {}", sizes.INT64[0], source, sizes.INT64[1])
                raise Unsupported("the int does not fit 64 bits")
            self.of_graph.append(source)
            self.symbols[source] = scalar_input(source.value)
        return self.symbols[source]

    def arrays(self) -> dict[Input, Array]:
        return {source: symbol for source, symbol in self.symbols.items() if type(symbol) is Array}

    def handle(self, source: Input) -> Handle:
        """An outside object that the graph passes to calls."""
        if source not in self.handles:
            self.of_graph.append(source)
            self.handles[source] = object_input()
        return self.handles[source]
