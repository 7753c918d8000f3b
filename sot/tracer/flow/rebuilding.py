"""Writes the Python that rebuilds real objects where the graph is left, and applies the pending effects."""

import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Container, Iterable
from typing import Any

from sot.frontend import NULL, has_lazy_dict, running_generator, suspended_generator, uninterrupted
from sot.marks import code_of
from sot.runtime.redo import redo
from sot.tracer.guards.hierarchy import is_stand_in, namespace
from sot.tracer.heap import dicts, sets
from sot.tracer.heap.contents import Appended, Dropped, Escapes, Lost, Materialised
from sot.tracer.heap.fields import is_plain_name
from sot.tracer.heap.witnesses import Reading
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import (
    MADE_HERE,
    RANKS,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    MaybeBound,
    Method,
    Ref,
    Super,
    Value,
    class_of,
    ends,
    is_constant,
    is_container,
    is_immutable_class,
    real_function,
)
from sot_kernels.arrays.symbolic import Dim, Scalar, Symbolic
from sot_kernels.ir.graph import Box

_BUILT_HERE = (*MADE_HERE, Symbolic, Either, MaybeBound, tuple, slice)


def check_abandoned_generators(state: State, reached: Container[Made | Input] = ()) -> None:
    """Dropping a generator that is suspended in `try` or `with` runs code."""
    for owner, contents in state.heap.items():
        if type(contents) is Frame and type(owner) is Made and owner not in reached and contents.instruction.handler:
            raise Escapes(owner)


class Writer:
    """For one exit. Every source is fetched before and none of the user's code runs, so effects may be reordered.

    It begins with the writes to outside objects, which no thread or signal handler can come between.
    """

    def __init__(self, t: Trace, state: State, is_failure: bool = False) -> None:
        """Only for a failure are generators rebuilt. Elsewhere it is better to have Python make them."""
        self.t, self.state, self.name, self.is_failure = t, state, t.guards.constant, is_failure
        # Each generator that is running takes the frames from its own up to the next one's.
        self.outermost_frames: list[Frame] = []
        self._running: dict[Made, list[Frame]] = {}
        run = self.outermost_frames
        for frame in state.frames[state.base :]:
            run = self._running.setdefault(frame.generator, []) if frame.generator else run
            run.append(frame)
        self.boxes: list[Box] = []
        self.lines: list[str] = []
        self.writes: int | None = None  # How many of the lines make those writes, once they are complete.
        self._spelled: dict[int, str] = {
            id(symbol): t.guards.fetch(source) for source, symbol in t.inputs.symbols.items()
        }
        self._kept: list[Value] = []  # So that no id is used twice.
        self._unfilled: dict[Made | Input, None] = {
            owner: None for owner in state.heap if type(owner) is Input and not state.scope
        }
        self._unfinished: set[Made | Input] = set()
        self._tokens: dict[Any, list[Value]] = {mirror: [] for mirror in t.mirrors.values()}  # Yet to be filled.
        check_abandoned_generators(state)
        self._fill_all()
        self.writes = len(self.lines)

    def frames(self, frames: list[Frame]) -> tuple[tuple[int, ...], str]:
        """Returns the offsets of frames of which each has called the next, and each one's function and state."""
        pairs = (f"({self.spell(each.function)}, {self.frame(each, keep_dead=False)}), " for each in frames)
        return tuple(each.offset for each in frames), "".join(pairs)

    def frame(self, frame: Frame, keep_dead: bool) -> str:
        first_free = frame.decoded.first_free
        slots = (
            value if slot < first_free and (keep_dead or type(value) is Input or frame.is_live(slot)) else NULL
            for slot, value in enumerate(frame.slots)
        )
        return f"[{self._each((*slots, *frame.stack))}]"

    def spell(self, value: Value) -> str:
        for mirror, pending in self._tokens.items():
            if type(value) is mirror.extension.token:
                if id(value) not in self._spelled:
                    pending.append(value)
                    self._spelled[id(value)] = f"m{len(self.lines)}"
                    self.lines.append(f"m{len(self.lines)} = {self._call(object.__new__, type(value))}")
                return self._spelled[id(value)]
        if (not isinstance(value, _BUILT_HERE) or is_constant(value)) and not self.t.has_new_nan(value):
            return self.t.guards.spell(value)
        if id(value) in self._spelled:
            return self._spelled[id(value)]
        self._kept.append(value)
        if isinstance(value, Symbolic):
            self._spelled[id(value)] = name = f"o{len(self.boxes)}"
            self.boxes.append(value.box())
            return name
        if self.state.scope and self._is_inherited(value):
            self.state.scope.shared[id(value)] = value
            return f"shared[{id(value)}]"
        expression = self._made(value) if type(value) is Made else self._immutable(value)
        if id(value) not in self._spelled:  # Otherwise a part of it has led back to it.
            self._spelled[id(value)] = name = f"m{len(self.lines)}"
            self.lines.append(f"{name} = {expression}")
            if type(value) is Function:
                self._complete_function(value, name)
        return self._spelled[id(value)]

    def _fill_all(self) -> None:
        while self._unfilled:
            self._fill(next(iter(self._unfilled)))

    def finish(self) -> None:
        """Completes the objects that have been spelled."""
        self._fill_all()
        for mirror, pending in self._tokens.items():
            if tokens := tuple(pending):
                pending.clear()
                function, values = mirror.link(tokens)
                self.lines.append(self._call(function, tokens, *values))
                self.finish()

    def _is_inherited(self, value: Value) -> bool:
        """Returns whether the exit of the outermost call makes the object, so that all the calls get the same one."""
        made = value.attributes.get("fields") if type(value) is Function else value
        return type(made) is Made and self.state.is_inherited(made) and type(self.state.heap[made]) is not Materialised

    def _each(self, values: Iterable[Value]) -> str:
        return "".join(f"{self.spell(value)}, " for value in values)

    def _dict(self, pairs: Iterable[tuple[Value, Value]]) -> str:
        return "{" + ", ".join(f"{self.spell(key)}: {self.spell(value)}" for key, value in pairs) + "}"

    def _call(self, function: Any, *args: Value) -> str:
        if self.writes is None:
            return self.t.guards.call(function, self._each(args))
        return f"{self.name(function)}({self._each(args)})"

    def _immutable(self, value: Value) -> str:
        if type(value) is float:
            return f"--{self.name(value)}"
        if type(value) is MaybeBound:
            is_bound = self.spell(Scalar(value.is_bound, python=True))
            return f"({self.spell(value.value)} if {is_bound} else {self.spell(NULL)})"
        if type(value) is Either:
            classes = {RANKS[cls]: cls for cls in value.types}
            tag, number = (self.spell(Scalar(part, python=True)) for part in (value.tag, value.value))
            if self.writes is None:
                return f"{self.name({rank: uninterrupted(cls) for rank, cls in classes.items()})}[{tag}][{number},]"
            return f"{self.name(classes)}[{tag}]({number})"
        if isinstance(value, tuple):
            return f"({self._each(value)})"
        if type(value) is frozenset:
            return self._call(frozenset, tuple(value))
        if type(value) is slice:
            return self._call(slice, *ends(value))
        if type(value) is DerivedTuple:
            return self._call(tuple.__new__, self.t.inputs.known(value.cls), value.items)
        if type(value) is Super:
            return self._call(super, self.t.inputs.known(value.after), value.receiver)
        if type(value) is Method:
            return self._method(value.function, value.receiver)
        return self._call(_new_function, value.code, real_function(value), value.attributes.get("__closure__"))

    def _method(self, function: Value, receiver: Value) -> str:
        if type(function) in (Input, Function, Ref):
            return self._call(types.MethodType, function, receiver)
        if isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType):
            return self._call(function.__get__, receiver, function.__objclass__)
        if isinstance(function, types.ClassMethodDescriptorType):
            return self._call(function.__get__, None, receiver)
        return self._call(getattr, receiver, function.__name__)

    def _complete_function(self, function: Function, name: str) -> None:
        for attribute, value in function.attributes.items():
            if attribute == "fields":
                self._spelled[id(value)] = name
                self._unfilled[value] = None
            elif attribute != "__closure__":
                is_flat = attribute == "__annotations__" and type(value) is tuple
                text = self._dict(zip(value[::2], value[1::2])) if is_flat else self.spell(value)
                self.lines.append(f"{name}.{attribute} = {text}")

    def _made(self, made: Made) -> str:
        """An empty object. It is filled later, so that objects may refer to each other."""
        cls, contents = made.cls, self.state.heap[made]
        if type(contents) is Materialised:
            return self.spell(contents.ref)
        if type(contents) is Lost:
            raise Escapes(made)
        if is_stand_in(cls):
            return self._stand_in(made, contents)
        if cls is set:
            return self._call(sets.replay, contents)
        if cls is types.GeneratorType and self.is_failure and self.writes is not None and made not in self._unfinished:
            return self._generator(made, contents)
        if cls in (types.GeneratorType, types.FunctionType, types.TracebackType):
            raise Escapes(made)
        self._unfilled[made] = None
        if (owner := self.t.dict_owners.get(made)) in self.state.heap:
            return self._call(object.__getattribute__, owner, "__dict__")
        if issubclass(cls, BaseException):
            if "args" not in contents or "__traceback__" in contents:
                raise Escapes(made)
            return self._call(_new_exception, self.t.inputs.known(cls), contents["args"])
        if cls is list or cls is dict:
            return "[]" if cls is list else "{}"
        if cls is deque:
            return self._call(deque, (), contents["maxlen"])
        if cls in (types.CellType, types.SimpleNamespace, OrderedDict, defaultdict):
            return self._call(cls)
        return self._call(list.__new__ if issubclass(cls, list) else object.__new__, self.t.inputs.known(cls))

    def _generator(self, made: Made, contents: Any) -> str:
        self._unfinished.add(made)
        if made in self._running:
            offsets, frames = self.frames(self._running[made])
            expression = f"{self.name(_running_generator)}({self.name(offsets)}, ({frames}))"
        elif type(contents) is Frame:
            where = self._each((contents.function, contents.code, contents.offset))
            expression = f"{self.name(suspended_generator)}({where}{self.frame(contents, keep_dead=True)})"
        else:
            expression = self._call(_finished_generator)
        self._unfinished.remove(made)
        return expression

    def _stand_in(self, made: Made, fields: dict[str, Value]) -> str:
        """An iterator can only be put back at its position in a container that is complete."""
        if "rebuild" not in namespace(made.cls) or made in self._unfinished:
            raise Escapes(made)
        self._unfinished.add(made)
        arguments = self._dict(fields.items())
        for value in fields.values():
            if type(value) in (Made, Input) and value in self.state.heap and is_container(value):
                if value in self._unfilled:
                    self._fill(value)
                elif value in self._unfinished:
                    raise Escapes(made)
        self._unfinished.remove(made)
        return f"{self.name(namespace(made.cls)['rebuild'].__func__)}(**{arguments})"

    def _fill(self, owner: Made | Input) -> None:
        del self._unfilled[owner]
        self._unfinished.add(owner)
        writes = self._writes(owner, class_of(owner), self.state.heap[owner])
        self.lines += writes
        self._unfinished.remove(owner)

    def _writes(self, owner: Made | Input, cls: type, contents: Any) -> list[str]:
        if type(owner) is Input:
            for key in _keys_written(cls, contents):
                self.t.witnesses.overwrite(owner, key)
        if issubclass(cls, set):
            return [self._call(method, owner, *args) for method, *args in contents.steps]
        if cls is deque:
            return [self._call(deque.extend, owner, contents["items"] if type(owner) is Made else tuple(contents))]
        if issubclass(cls, list):
            if type(contents) is Appended or type(owner) is Made:
                return [self._call(list.extend, owner, tuple(contents))] if contents else []
            return self._changed_list(owner, contents)
        if issubclass(cls, dict):
            return self._items(owner, cls, contents)
        return [line for name, value in contents.items() for line in self._field(owner, cls, name, value)]

    def _changed_list(self, owner: Any, items: list[Value]) -> list[str]:
        """Where the length is the same, the other indices are left alone: other threads may be filling them."""
        old = self.t.inputs.items(owner)
        indices = [at for at, item in enumerate(old) if len(items) != len(old) or items[at] is not item]
        self.t.witnesses.add(Reading(list.__len__, (owner,), len(old)))
        for at in indices:
            quick = "{}[{}]" if type(owner.value) is list else ""
            self.t.witnesses.add(Reading(list.__getitem__, (owner, at), old[at], quick))
        if len(items) != len(old):
            return [self._call(list.__setitem__, owner, slice(None), tuple(items))]
        return [self._call(list.__setitem__, owner, at, items[at]) for at in indices]

    def _items(self, owner: Made | Input, cls: type, writes: dict[Any, Value]) -> list[str]:
        base = OrderedDict if cls is OrderedDict else dict
        lines = []
        for key, value in writes.items():
            if key is dicts.FACTORY:
                lines.append(f"{self.spell(owner)}.default_factory = {self.spell(value)}")
            elif key is dicts.CLEARED:
                lines.append(self._call(base.clear, owner))
            elif type(key) is Dropped:
                lines.append(self._call(base.pop, owner, key.key, None))
            elif cls is base:
                line = f"{self.spell(owner)}[{self.spell(key)}] = {self.spell(value)}"
                first = None if Dropped(key) in writes else self.t.carried.get((owner, key))  # type: ignore[arg-type]
                lines += [line] if first is None else self._unless_unchanged(line, value, first)
            else:
                lines.append(self._call(dict.__setitem__, owner, key, value))
        return lines

    def _unless_unchanged(self, line: str, value: Value, first: Input) -> list[str]:
        """A loop may never have assigned a global that it carries, and a finalizer may have done so meanwhile."""
        if value is first:
            return []
        kind = value.dtype.kind if isinstance(value, Scalar) else {Dim: "i", Either: "f"}.get(type(value), "O")
        if kind not in "biuf":
            return [line]
        new, old = self.spell(value), self.spell(first)
        may_differ_in_sign = f" or {new} == 0" if kind == "f" else ""
        return [f"if {new}.__class__ is not {old}.__class__ or {new} != {old}{may_differ_in_sign}: {line}"]

    def _field(self, owner: Made | Input, cls: type, name: str, value: Value) -> list[str]:
        if name == "__dict__":
            return self._attributes(owner, cls, value)
        if value is NULL:
            return [self._call(_empty_field, owner, name)] if type(owner) is Input else []
        if cls is types.CellType:
            return [f"{self.spell(owner)}.cell_contents = {self.spell(value)}"]
        if (
            owner in self.t.accesses.by_name
            and is_plain_name(name)
            and self.t.classes.lookup(cls, "__setattr__") is object.__setattr__
        ):
            return [f"{self.spell(owner)}.{name} = {self.spell(value)}"]
        return [self._call(object.__setattr__, owner, name, value)]

    def _attributes(self, owner: Made | Input, cls: type, names: Value) -> list[str]:
        """Sets a new instance's attributes one by one where it can, since asking for its dict would slow it down."""
        contents = self.state.heap[names]
        is_plain = type(contents) is dict and all(type(name) is str for name in contents) and has_lazy_dict(cls)
        if (
            is_plain
            and not any(map(is_immutable_class, self.t.classes.order_of(cls)[:-1]))
            and all(self.t.classes.lookup(cls, name) is NULL for name in contents)
        ):
            return [self._call(object.__setattr__, owner, name, value) for name, value in contents.items()]
        self.spell(names)
        return []


def _keys_written(cls: type, contents: Any) -> list[Any]:
    """The keys, members or names among an outside object's pending writes. A list or a deque has none."""
    if issubclass(cls, set):
        return [key for _, key in contents.steps]
    if issubclass(cls, list | deque):
        return []
    return [key.key if type(key) is Dropped and key is not dicts.CLEARED else key for key in contents]


def _new_function(code: types.CodeType, parent: types.FunctionType, cells: Any) -> types.FunctionType:
    return types.FunctionType(code, parent.__globals__, None, None, cells)


def _running_generator(offsets: tuple[int, ...], frames: tuple[Any, ...]) -> Any:
    (function, state), *inner = frames
    if inner:
        state.append(types.MethodType(redo(offsets[1:], inner, None), inner[0][1]))
    return running_generator(function, code_of(function), offsets[0], state, calling=bool(inner))


def _finished_generator() -> Any:
    generator = (each for each in range(0))
    generator.close()
    return generator


def _new_exception(cls: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    """The user's `__init__` has run in the trace, so only a builtin one may run here."""
    if isinstance(cls.__init__, types.WrapperDescriptorType):
        return cls(*args)
    return cls.__new__(cls, *args)


def _empty_field(owner: object, name: str) -> None:
    object.__setattr__(owner, name, None)
    object.__delattr__(owner, name)
