"""Guesses at the types of live objects, which only ever widen.

Each *holder* of objects, such as the items of the lists made at one line or an attribute of one class, has a set of
`Kinds`. It grows as the tracer looks at real examples, and as it traces writes to that holder. Compiled code checks
every guess, so a wrong one only costs time: the object that failed the check is observed, and the code is traced again.

    waiting = []                     the list's items have no kind yet
    while waiting and waiting[-1]:   so this path ends here, and the empty set is noted as read
        ...
    waiting.append(day)              they may be ints: a set that was read has widened, so the loop is traced again

When two containers of one class reach the same holder, their kinds become one.
"""

from __future__ import annotations

import enum
import itertools
import types
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sot.tracer.guards.permanence import is_permanent
from sot.tracer.live import samples
from sot.tracer.live.samples import ITEM, Entry
from sot.tracer.values import is_class, is_immutable_class
from sot_kernels.arrays.inputs import why_unsupported
from sot_kernels.backends import has_combined_dict

T = TypeVar("T")

SHORT = 8  # A list or a tuple that always has the same length, and no more than this, is taken to keep it.
_MOST_EXAMPLES = 64
_CONTAINERS = (list, tuple, dict, set, frozenset, deque)


class Layout(NamedTuple):
    """Of arrays of one dtype and rank, or of the one axis of a list or a tuple."""

    shape: tuple[int | None, ...]  # None where it varies.
    order: str = ""  # "C" or "F" if they are dense.

    def joined(self, other: Layout | None) -> Layout:
        if other is None:
            return self
        shape = tuple(a if a == b else None for a, b in zip(self.shape, other.shape))
        return Layout(shape, self.order if self.order == other.order else "")


def _weakly(thing: Any) -> Callable[[], Any]:
    """The user's classes and functions must be free to die."""
    return (lambda: thing) if is_permanent(thing) or not type(thing).__weakrefoffset__ else weakref.ref(thing)


def _is_factory(code: types.CodeType) -> bool:
    return code.co_name == "<lambda>" and not code.co_varnames and not code.co_freevars


def is_same_factory(thing: Any, factory: types.FunctionType) -> bool:
    is_function = type(thing) is types.FunctionType
    return is_function and thing.__code__ is factory.__code__ and thing.__globals__ is factory.__globals__


class Kind:
    """Objects of one class, or arrays of one dtype and rank, or one particular function, class or enum member.

    The factories that one `lambda:` makes are one kind, since each `defaultdict` in a nest has its own.
    """

    def __init__(self, table: KindTable, key: Hashable, cls: type, thing: Any = None) -> None:
        self.table, self.key = table, key
        self._class, self._thing = _weakly(cls), _weakly(thing)
        self.is_one_object = thing is not None or cls is types.NoneType
        self.factory: types.FunctionType | None = None  # Calling any of them does the same as calling this one.
        self._layout: Layout | None = None
        self._parts: dict[Any, Kinds] = {}
        self._examples: dict[int, Any] = {}
        self._merged: Kind | None = None

    @property
    def cls(self) -> type:
        return self._class()  # type: ignore[no-any-return]

    @property
    def thing(self) -> Any:
        return self._thing()

    @property
    def is_alive(self) -> bool:
        has_lost_thing = self.is_one_object and self.thing is None and self.cls is not types.NoneType
        return self._class() is not None and not has_lost_thing

    @property
    def array_type(self) -> tuple[np.dtype[Any], int] | None:
        """The dtype and the rank, if it is a kind of array that a graph can hold."""
        return self.key[1:] if type(self.key) is tuple and self.key[0] == "array" else None

    @property
    def is_told_by_class(self) -> bool:
        return not (self.is_one_object or self.array_type or self.factory)

    def root(self) -> Kind:
        kind = self
        while kind._merged:
            kind = kind._merged
        return kind

    def signature(self) -> Hashable:
        return self.root()._layout

    def layout(self) -> Layout | None:
        """The trace is about to rely on it."""
        self.table.note_read(self)
        return self.root()._layout

    def length(self) -> int | None:
        """Returns the length that a list or a tuple is taken to have, if any."""
        layout = self.layout()
        return layout.shape[0] if layout else None

    def widen(self, layout: Layout) -> None:
        root = self.root()
        root._layout = layout.joined(root._layout)

    def widen_length(self, length: int | None) -> None:
        is_kept = length is not None and length <= SHORT and (length > 0 or issubclass(self.cls, tuple))
        self.widen(Layout((length if is_kept else None,)))

    def part(self, name: Any) -> Kinds:
        """Returns the kinds of their items, of their keys, of the item at one index, or of one attribute."""
        root = self.root()
        if name not in root._parts:
            root._parts[name] = kinds = Kinds(self.table)
            for example in list(root._examples.values()):
                kinds.observe_all(samples.parts_of(example, name))
        return root._parts[name]

    def has_own_dicts(self) -> bool:
        """Returns whether most of the examples keep their attributes in combined dicts. Only speed depends on it."""
        examples = self.root()._examples.values()
        return 2 * sum(map(has_combined_dict, examples)) > len(examples)

    def items(self) -> Kinds:
        """Returns the kinds of the item at any index. Those of a short tuple are kept by index."""
        items = self.part(ITEM)
        for name, kinds in list(self.root()._parts.items()):
            if type(name) is int:
                items.include(kinds)
        return items

    def under(self, key: Any) -> Kinds:
        """Returns the kinds of a dict's value. A dict that serves as a record has other kinds under each text."""
        is_known = type(key) is str and self.part(Entry(key)).options()
        return self.part(Entry(key) if is_known else ITEM)

    def putting(self, key: Any, put: Callable[[Kinds], T]) -> T:
        """Calls `put` with the kinds that a value goes into under a dict's key, and returns its result."""
        if type(key) is not str:
            return put(self.part(ITEM))
        result = put(entry := self.part(Entry(key)))
        self.part(ITEM).include(entry)
        return result

    def observe(self, example: Any) -> None:
        root = self.root()
        if self.array_type:
            flags = example.flags
            root.widen(Layout(example.shape, "C" if flags.c_contiguous else "F" if flags.f_contiguous else ""))
            return
        if issubclass(self.cls, list | tuple):
            base = list if issubclass(self.cls, list) else tuple
            root.widen_length(base.__len__(example))
        if samples.has_parts(example) and id(example) not in root._examples and len(root._examples) < _MOST_EXAMPLES:
            root._examples[id(example)] = example
            self.table.with_examples.append(root)
            for name, kinds in list(root._parts.items()):
                kinds.observe_all(samples.parts_of(example, name))

    def merge(self, other: Kind) -> None:
        kept, gone = self.root(), other.root()
        if kept is gone:
            return
        gone._merged = kept
        if gone._layout:
            kept.widen(gone._layout)
        for name, kinds in list(gone._parts.items()):
            kept.part(name).merge(kinds)
        for example in list(gone._examples.values()):
            kept.observe(example)


class Kinds:
    """The kinds of object that one holder may have."""

    def __init__(self, table: KindTable) -> None:
        self.table = table
        self._kinds: dict[Hashable, Kind] = {}
        self._merged: Kinds | None = None

    def _root(self) -> Kinds:
        kinds = self
        while kinds._merged:
            kinds = kinds._merged
        return kinds

    def signature(self) -> Hashable:
        return frozenset(self._root()._kinds)

    def options(self) -> list[Kind]:
        """The trace is about to rely on there being no others."""
        self.table.note_read(self)
        return [kind for kind in self._root()._kinds.values() if kind.is_alive]

    def add(self, kind: Kind) -> Kind:
        kinds = self._root()._kinds
        if kind.key in kinds and kinds[kind.key].is_alive:
            kinds[kind.key].merge(kind)
        else:
            kinds[kind.key] = kind
        return kind

    def include(self, other: Kinds) -> None:
        for kind in other.options():
            self.add(kind)

    def merge(self, other: Kinds) -> None:
        kept, gone = self._root(), other._root()
        if kept is not gone:
            gone._merged = kept
            for kind in list(gone._kinds.values()):
                kept.add(kind)

    def _get(self, key: Hashable, cls: type, thing: Any = None) -> Kind:
        found = self._root()._kinds.get(key)
        return found if found and found.is_alive else self.add(Kind(self.table, key, cls, thing))

    def of_class(self, cls: type) -> Kind:
        """Adds the class. All the instances of one of the user's classes share one kind, wherever they are held."""
        if is_immutable_class(cls) or issubclass(cls, _CONTAINERS) or self is self.table.instances:
            return self._get(id(cls), cls)
        return self.add(self.table.instances.of_class(cls))

    def of_array(self, dtype: np.dtype[Any], rank: int) -> Kind:
        return self._get(("array", dtype, rank), np.ndarray)

    def observe(self, example: Any) -> Kind:
        cls = type(example)
        if cls is np.ndarray and not why_unsupported(example):
            kind = self.of_array(example.dtype, example.ndim)
        elif cls is types.FunctionType and _is_factory(code := example.__code__):
            kind = self._get(("factory", id(code), id(example.__globals__)), cls)
            kind.factory = kind.factory or types.FunctionType(code, example.__globals__)
            return kind
        elif cls is types.FunctionType or is_class(example) or issubclass(cls, enum.Enum) or is_permanent(example):
            return self._get(("is", id(example)), cls, example)
        else:
            kind = self.of_class(cls)
        kind.observe(example)
        return kind

    def observe_all(self, examples: Iterable[Any]) -> None:
        for example in examples:
            self.observe(example)

    def learn(self, example: Any) -> bool:
        """Takes an object that has failed a check, and returns whether another trace would allow for it."""

        def known() -> Hashable:
            return tuple((key, kind.signature()) for key, kind in self._root()._kinds.items())

        before = known()
        self.observe(example)
        self.table.drop_examples()
        return known() != before


class KindTable:
    """All the kinds of one site, by the names of their holders. It lasts from one translation to the next."""

    def __init__(self) -> None:
        self.instances = Kinds(self)
        self.with_examples: list[Kind] = []
        self._named: dict[Hashable, Kinds] = {}
        self._read: dict[Kind | Kinds, Hashable] = {}  # What each was like when this attempt first relied on it.

    def at(self, name: Hashable) -> Kinds:
        if name not in self._named:
            self._named[name] = Kinds(self)
        return self._named[name]

    def note_read(self, guess: Kind | Kinds) -> None:
        if guess not in self._read:
            self._read[guess] = guess.signature()

    @property
    def reads(self) -> int:
        return len(self._read)

    def has_widened(self, since: int = 0) -> bool:
        """Returns whether a guess that was first read after so many others is out of date."""
        recent = itertools.islice(reversed(self._read.items()), max(len(self._read) - since, 0))
        return any(guess.signature() != signature for guess, signature in recent)

    def forget_reads(self, since: int = 0) -> None:
        while len(self._read) > since:
            self._read.popitem()

    def examples(self) -> list[Any]:
        """Returns one real object of each kind that this attempt has seen."""
        return [each for kind in dict.fromkeys(self.with_examples) for each in list(kind._examples.values())[:1]]

    def drop_examples(self) -> None:
        for kind in self.with_examples:
            kind._examples.clear()
        self.with_examples.clear()
