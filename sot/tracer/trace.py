"""One attempt at a trace. Whatever it learns of the outside world becomes a guard."""

import enum
import operator
import types
import weakref
from collections import defaultdict, deque
from typing import Any, NoReturn

import numpy as np

from sot.frontend import NULL
from sot.tracer.guards.hierarchy import ClassFacts, find_owner, is_stand_in, mro, namespace
from sot.tracer.guards.permanence import is_permanent
from sot.tracer.guards.sources import Guards
from sot.tracer.heap.contents import Materialised, NeedsContents, TooLarge
from sot.tracer.heap.witnesses import Witnesses
from sot.tracer.hints import Hints, History, Request
from sot.tracer.live import looking, outside
from sot.tracer.live.kinds import Kinds
from sot.tracer.state import NO_EFFORT, Effort, State
from sot.tracer.values import (
    BUILTIN_METHODS,
    MADE_HERE,
    SCALARS,
    SINGLETONS,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    Method,
    Raised,
    Ref,
    Super,
    Value,
    ends,
    has_type_in,
    is_constant,
    is_immutable_class,
)
from sot_kernels.arrays.inputs import array_input, object_input, scalar_input, why_unsupported
from sot_kernels.arrays.python_numbers import python_type
from sot_kernels.arrays.symbolic import Array, Dim, Handle, Scalar, Symbolic, require
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import Node

MOST_ITEMS = 1000  # Of an outside container that is read whole.
_MOST_ITEMS_IN_ALL = 10_000  # Of all such containers. Each item costs a guard on every call.
_MOST_LENGTHS = 3  # Of a container that keeps growing.
_LONGEST_CONSTANT = 64  # Of a text. A longer one is data, which the next call is unlikely to bring again.
_MOST_VALUES = 6  # A source that has had more is no longer specialised.
_BY_VALUE = SCALARS | SINGLETONS | {str, bytes, tuple, slice, range, frozenset}
_REAL_TYPES = {Function: types.FunctionType, Super: super, Dim: int, Array: np.ndarray}


class Trace:
    def __init__(self, request: Request, package: str, history: History, hints: Hints) -> None:
        self.request, self.history, self.hints = request, history, hints
        self.package = package  # That of the function which is being translated.
        self.guards = Guards(history.sources)
        self.witnesses = Witnesses(self.guards)
        self.builder = Builder()
        self.state = State([], {})
        self.mirrors: dict[int, Any] = {}  # A `Mirror` for each extension in use.
        self.tokens: dict[int, tuple[int, Any]] = {}  # The extensions', by id. Their numbers hold in the next attempt.
        self.clock = 0  # Counts changes of the state.
        self.changes = 0  # Counts those of the objects in its heap.
        self.operations = 0
        self.decisions: list[Input] = []  # Those whose truth is guarded, each time that the trace has relied on it.
        self.instructions = 0  # Simulated in this attempt.
        self.kinds, self.accesses = history.kinds, outside.Accesses()
        self.made_in_op = 0  # Real objects, so far in the current op.
        self.dict_owners: dict[Made, Made | Input] = {}  # For each made `__dict__`.
        self.unwatched: list[Input] = []  # Sources that a running loop is not to look at again.
        self.needs_distinct_arrays = False  # It has told a block parameter, which may be any input, from an array.
        self.is_stale = False  # A hint was added, though the attempt goes on to find more.
        self.native_loops: list[int] = []  # The count of nodes at the header of each.
        self.fresh_polls: set[Node] = set()  # Those whose exit is to their own loop's header.
        self.apart: dict[Node, set[Node]] = {}  # For a block parameter, the buffers that are certainly other objects.
        self.symbols: dict[Input, Symbolic] = {}  # The graph's inputs, in order.
        self.handles: dict[Input, Handle] = {}
        self.graph_inputs: list[Input] = []
        self.new_nans: dict[int, float] = {}  # By id. Containers find a NaN by identity, so each call makes its own.
        self.specialised: dict[int, Any] = {}
        # For each outside object, the keys that were read or written; None stands for all.
        self.read_keys: dict[Input, set[Any]] = defaultdict(set)
        self.written_keys: dict[Input, set[Any]] = defaultdict(set)
        self.by_name: set[Input] = set()  # Instances whose attributes are fields, so that no `__dict__` is made.
        self.by_dict: set[Input] = set()
        self.iterated: set[Made | Input] = set()  # Containers whose iterators would not notice a change of size.
        self._sources: dict[int, Input] = {}
        self._all_sources: list[Input] = []
        self._items: dict[Input, tuple[Input, ...]] = {}
        self._read_whole: set[Input] = set()
        self._items_read = 0
        self._objects: dict[int, Input] = {}
        self._resolved: dict[Input, Value] = {}
        self._references: dict[int, weakref.ref[Any]] = {}
        self._facts: dict[int, ClassFacts] = {}

    def effort(self, since: Effort = NO_EFFORT) -> Effort:
        now = self.instructions, self.builder.nodes, len(self.decisions)
        return Effort(*map(operator.sub, now, since))

    def release(self) -> None:
        """Drops the user's objects at once, though the trace's own cycles wait for the collector."""
        for source in self._all_sources:
            source.value = None
        self._resolved.clear()
        self.kinds.forget_reads()
        self.kinds.drop_examples()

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
                first = self._sources[number] = self._objects.setdefault(id(value), source)
                if first is not source:
                    self.guards.require("{} is {}", source, first)
        return self._sources[number]

    def attributes(self, source: Input, *names: str) -> list[Input]:
        """Of an object whose builtin type is known, and whose attributes the trace never writes."""
        return [self.read(getattr(source.value, name), f"{{}}.{name}", source) for name in names]

    def known(self, real: Any) -> Value:
        """The value for an object whose identity is already certain."""
        if is_constant(real) or is_permanent(real):
            return real
        source = self.read(real, "{}()", self._reference(real), lazy=True)
        self.pin(source)
        return source

    def pin(self, value: Value) -> Any:
        """The real object, with a guard on its identity."""
        value = self.resolve(value)
        if type(value) is not Input:
            if isinstance(value, (*MADE_HERE, Symbolic)):
                raise Unsupported("it needs an object that exists outside the trace")
            return value
        if value.template != "{}()":
            self.guards.require("{} is {}()", value, self._reference(value.value))
        return value.value

    def _reference(self, real: Any) -> weakref.ref[Any]:
        if id(real) not in self._references:
            if not type(real).__weakrefoffset__:
                raise Unsupported(f"the identity of a {type(real).__name__} cannot be guarded")
            self._references[id(real)] = weakref.ref(real)
        return self._references[id(real)]

    def resolve(self, value: Value) -> Value:
        """Looks at a value. An Input comes back as a constant, a tuple or an Array, or as itself with a known type."""
        value = self.current(value)
        if type(value) is Ref:
            value = looking.look(self, value)
        if type(value) is Either:
            return looking.settle(self, value)
        if type(value) is not Input:
            return value
        if value.derived and type(value.value) is bool:
            self.decisions.append(value)
        if value not in self._resolved:
            self._resolved[value] = self._resolve(value)
        return self._resolved[value]

    def current(self, value: Value) -> Value:
        """Returns the reference to an object that has become live, and any other value as it is."""
        kind = type(value)
        if kind is Made:
            contents = self.state.heap.get(value)
            return contents.ref if type(contents) is Materialised else value
        return outside.ref_of(self, value) if kind is Input and value.number in self.hints.live else value

    def new_kinds(self, *variant: int) -> Kinds:
        """Returns the kinds of one more object that the current op makes. They are the same in the next attempt."""
        self.made_in_op += 1
        return self.kinds.at((self.state.place, self.state.frames[-1].index, self.made_in_op, *variant))

    def require_not_live(self, owner: Value) -> None:
        if type(self.current(owner)) is Ref:
            raise NeedsContents

    def has_new_nan(self, value: Value) -> bool:
        if self.new_nans and type(value) in (tuple, frozenset, slice):
            return any(map(self.has_new_nan, ends(value) if type(value) is slice else value))
        return id(value) in self.new_nans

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
            is_steady = self.history.seen[source.number] <= {real} and not source.derived
            is_long = kind in (str, bytes) and len(real) > _LONGEST_CONSTANT
            return self._specialise(source) if is_steady and not is_long else source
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
        if count > MOST_ITEMS:
            raise TooLarge(source, f"a {base.__name__} of more than {MOST_ITEMS} items is not read whole")
        self.read_whole(source, count)
        self.guards.require("{}({}) == {}", len if is_exact else base.__len__, source, count)
        getter = ("{}[{}]", source) if is_exact else ("{}({}, {})", base.__getitem__, source)
        return tuple(self.read(item, *getter, at, lazy=True) for at, item in enumerate(base.__iter__(source.value)))

    def read_whole(self, source: Input, count: int) -> None:
        """The guards are about to look at so many items of a container, and at its length."""
        if self.has_grown(source, count) >= _MOST_LENGTHS and not self.request.is_whole:
            raise TooLarge(source, f"a {type(source.value).__name__} that grows from call to call is not read whole")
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
        earlier = [each for each in self.history.seen[source.number] if type(each) is int]
        return len(earlier) if length > max(earlier, default=0) else 0

    def _array(self, source: Input) -> Value:
        real = source.value
        if why_unsupported(real):
            self.type_of(source)
            self.guards.require("{0}.dtype == {1} and {0}.flags.aligned is {2}", source, real.dtype, real.flags.aligned)
            return source
        shapes = [each for each in self.history.seen[source.number] if type(each) is tuple and len(each) == real.ndim]
        self.specialised[source.number] = real.shape
        varying = [any(shape[axis] != size for shape in shapes) for axis, size in enumerate(real.shape)]
        self.graph_inputs.append(source)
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

    def constant(self, value: Value) -> Any:
        """The value itself, guarded if need be."""
        value = self.resolve(value)
        if type(value) is tuple:
            return tuple(map(self.constant, value))
        if type(value) is slice:
            return slice(*self.constant(ends(value)))
        if type(value) is Input and is_constant(value.value):
            if (
                len(self.history.seen[value.number]) >= _MOST_VALUES
                and value.value not in self.history.seen[value.number]
            ):
                raise Unsupported("it depends on a value that keeps changing")
            self._resolved[value] = self._specialise(value)
            return value.value
        if isinstance(value, Dim) and (example := sizes.example(value.size)) is not None:
            require(value == example)
            return example
        if isinstance(value, Symbolic):
            raise NeedsConstant
        if isinstance(value, (Input, *MADE_HERE)):
            raise Unsupported(f"it needs a constant, not a {self.type_of(value).__name__}")
        return value

    def symbol(self, source: Input) -> Symbolic:
        """A number from outside, as an input of the graph."""
        if source not in self.symbols:
            if type(source.value) is int and not sizes.INT64[0] <= source.value <= sizes.INT64[1]:
                self.guards.require("not {} <= {} <= {}", sizes.INT64[0], source, sizes.INT64[1])
                raise Unsupported("the int does not fit 64 bits")
            self.graph_inputs.append(source)
            self.symbols[source] = scalar_input(source.value)
        return self.symbols[source]

    def input_arrays(self) -> dict[Input, Array]:
        return {source: symbol for source, symbol in self.symbols.items() if type(symbol) is Array}

    def handle(self, source: Input) -> Handle:
        """An outside object that the graph passes to calls."""
        if source not in self.handles:
            self.graph_inputs.append(source)
            self.handles[source] = object_input()
        return self.handles[source]

    def is_null(self, value: Value) -> bool:
        """Whether a slot is empty. In a resumed frame that has to be guarded."""
        if type(value) is Input and value.is_resumed:
            self.guards.require("{} is {}" if value.value is NULL else "{} is not {}", value, NULL)
            return value.value is NULL
        return value is NULL

    def type_of(self, value: Value) -> type:
        kind = type(value)
        if kind is Input:
            cls = type(value.value)
            if is_immutable_class(cls):
                self.guards.require("type({}) is {}", value, cls)
            else:
                self.guards.require("type({}) is {}()", value, self._reference(cls))
            return cls
        if kind is Made or kind is DerivedTuple:
            return value.cls  # type: ignore[no-any-return]
        if kind is Ref or kind is Either:
            value = self.resolve(value)
            return value.certain.cls if type(value) is Ref else self.type_of(value)
        if kind is Method:
            is_builtin = isinstance(value.function, BUILTIN_METHODS)
            return types.BuiltinFunctionType if is_builtin else types.MethodType
        if isinstance(value, Scalar):
            return python_type(value) or value.dtype.type
        return _REAL_TYPES.get(kind, kind)

    def order_of(self, cls: type) -> tuple[type, ...]:
        """The method resolution order of a class whose identity is guarded."""
        self._facts_of(cls)
        return mro(cls)

    def lookup(self, cls: type, name: str, start: int = 0) -> Value:
        """What the class or a base defines under the name, or NULL."""
        place = find_owner(cls, name, start)
        if facts := self._facts_of(cls):
            facts.owners[name, start] = place
        if place is None:
            return NULL
        owner = mro(cls)[place]
        found = namespace(owner)[name]
        if is_immutable_class(owner) or is_stand_in(owner):
            return found
        return self.read(found, "{}().__dict__[{}]", self._reference(owner), name)

    def _facts_of(self, cls: type) -> ClassFacts | None:
        if is_immutable_class(cls) or is_stand_in(cls):
            return None
        if id(cls) not in self._facts:
            meta = type(cls)
            if mro(meta)[find_owner(meta, "__getattribute__") or 0] is not type:
                raise Unsupported(f"the metaclass {meta.__name__} intercepts attribute access")
            facts = self._facts[id(cls)] = ClassFacts(cls)
            self.guards.require("{0}.value == {1}.tag or {1}.still_hold()", facts.cell, facts)
        return self._facts[id(cls)]

    def key(self, value: Value) -> Any:
        """What stands for the value as a key of a dict or a set."""
        value = self.resolve(value)
        if type(value) is tuple:
            return tuple(map(self.key, value))
        if type(value) is not Input or is_constant(value.value):
            if type(value) is Made:
                raise NeedsConstant
            constant = self.constant(value)
            if type(constant) is slice or constant != constant:
                raise Unsupported("slices and NaNs as keys are left to Python")
            return constant
        cls = self.type_of(value)
        equal, hashing = (self.lookup(cls, name) for name in ("__eq__", "__hash__"))
        is_by_name = type(hashing) is Input and hashing.value is enum.Enum.__hash__
        if equal is not object.__eq__ or not (hashing is object.__hash__ or is_by_name):
            raise Unsupported(f"a {cls.__name__} as a key needs its own hashing")
        self.pin(value)
        return value

    def new(self, cls: type, contents: Any) -> Made:
        self.clock += 1
        made = Made(cls, self.state.place, self.state.anchor, self.clock)
        self.state.heap[made] = contents
        return made

    def replace(self, owner: Made | Input, contents: Any) -> None:
        """For contents that are never changed in place."""
        self._note_change(owner)
        self.state.heap[owner] = contents

    def changing(self, owner: Made | Input) -> Any:
        self._note_change(owner)
        return self.state.changing(owner)

    def _note_change(self, owner: Made | Input) -> None:
        outside.before_change(self, owner)
        self.clock += 1
        self.changes += 1

    def fail(self, cls: type[BaseException]) -> NoReturn:
        """Raises in the simulated code. If anything looks beyond the exception's class, CPython raises the real one."""
        raise Raised(self.new(cls, {}))
