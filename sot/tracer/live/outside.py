"""Decides which outside objects are live, and keeps them apart from those whose contents are assumed.

Guards read an assumed object before the graph starts, and exits write it afterwards. That is wrong if the graph also
reaches the same object through a reference. So an attribute that is written by one way is live for all instances, by
name. A container that has writes pending becomes live if the graph reaches any other of its class. One that is only
read stays assumed, and each live write checks that it is not to that one.
"""

from __future__ import annotations

import types
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sot.frontend import storage_of
from sot.tracer.heap.lifetimes import any_has_finalizer
from sot.tracer.hints import Retrace
from sot.tracer.live import buffers
from sot.tracer.values import SCALARS, Input, Made, Ref, class_of, has_type_in
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir.graph import BOOL, Fallible, Node, OnObjects, Operand

if TYPE_CHECKING:
    from sot.tracer.trace import Trace

BASES = (list, dict, set, deque, types.CellType)
_MOST_CHECKS = 4  # Before a write. With more assumed containers of its class, they all become live.
_PROMPT_ATTEMPTS = 8  # After so many, an attempt goes on to find all that must be live, to keep their number down.


class Accesses:
    """What one attempt has done to objects that the graph may not have made."""

    def __init__(self) -> None:
        # For each assumed object, the keys that were read or written; None stands for all.
        self.read_keys: dict[Input, set[Any]] = defaultdict(set)
        self.written_keys: dict[Input, set[Any]] = defaultdict(set)
        self.by_name: set[Input] = set()  # Instances whose attributes are fields, so that no `__dict__` is made.
        self.by_dict: set[Input] = set()
        self.iterated: set[Made | Input] = set()  # Containers whose iterators would not notice a change of size.
        # The rest is done through references.
        self.refs: dict[Input, Ref] = {}
        self.names_read: set[str] = set()
        self.names_written: set[str] = set()
        self.classes: set[type] = set()
        self.writes: dict[Node, type] = {}  # To containers.
        self.writes_buffers = False  # To a bytearray or an `array.array`.
        self.by_text: set[Node] = set()  # Reads and writes of a dict whose key may be a name.
        self.namespaces: set[Input] = set()  # Globals and modules' dicts, which are only ever live key by key.


def base_of(cls: type) -> type | None:
    return next((base for base in BASES if issubclass(cls, base)), None)


def ref_of(t: Trace, source: Input) -> Ref:
    """Returns a reference to the object itself, which does not make it live."""
    if source not in t.accesses.refs:
        kinds = t.kinds.at(source.number)
        kind = kinds.observe(source.value)
        t.type_of(source)
        is_certain = kind.is_told_by_class and not has_type_in(source.value, SCALARS)
        t.accesses.refs[source] = Ref(t.inputs.handle(source).node, kinds, kind if is_certain else None)
    return t.accesses.refs[source]


def make_live(t: Trace, source: Input) -> None:
    if source.number not in t.hints.live:
        t.hints.live.add(source.number)
        if t.accesses.read_keys.get(source) or t.accesses.written_keys.get(source):
            start_again(t)


def make_writes_live(t: Trace, owner: Input, but: Iterable[Any] = ()) -> None:
    """Has the next attempt make at once the writes that this one keeps pending for the object, but for some keys."""
    keys = t.accesses.written_keys[owner].difference(but)
    if owner in t.accesses.namespaces:
        t.hints.live.update((owner.number, key) for key in keys)
    elif base_of(class_of(owner)):
        t.hints.live.add(owner.number)
    else:
        t.hints.live_names |= keys


def before_change(t: Trace, owner: Made | Input) -> None:
    """A function of the graph hands nothing back but its result, so whatever else it changes must be live."""
    if not t.state.is_inherited(owner):
        return
    assert t.state.scope
    hints, changed = t.hints, t.dict_owners.get(owner) or owner  # type: ignore[arg-type]
    before = len(hints.live), len(hints.live_names), len(hints.live_origins)
    if isinstance(changed, Input):
        make_writes_live(t, changed)
    else:
        hints.live_origins.add(changed.origin)
    if before == (len(hints.live), len(hints.live_names), len(hints.live_origins)):
        raise NeedsConstant
    raise Retrace(None if isinstance(changed, Input) else t.state.scope.opened_after(changed).checkpoint)


def start_again(t: Trace) -> None:
    """Something that has been assumed is now live, so this attempt is of no use."""
    t.is_stale = True
    if t.hints.attempts < _PROMPT_ATTEMPTS:
        raise Retrace


def note_access(t: Trace, ref: Ref, node: Node, writes: bool, may_be_text: bool = False) -> None:
    """The node reads or writes a container."""
    assert ref.kind
    if ref.born is None and (base := base_of(ref.kind.cls)):
        t.accesses.classes.add(base)
        if writes:
            t.accesses.writes[node] = base
        if may_be_text:
            t.accesses.by_text.add(node)


def keep_apart(t: Trace) -> None:
    """Called when the trace is complete. It leaves the attempt stale if more has to be live."""
    buffers.keep_apart(t)
    accesses, hints = t.accesses, t.hints
    touched = [source for source in {**t.accesses.read_keys, **t.accesses.written_keys} if _keys(t, source)]
    assumed: dict[type, list[Input]] = defaultdict(list)
    before = len(hints.live), len(hints.live_names)
    for source in touched:
        base, written = base_of(class_of(source)), t.accesses.written_keys.get(source, set())
        clashes = (_keys(t, source) & accesses.names_written) | (written & accesses.names_read)
        if base is dict and None in _keys(t, source) and source.number not in hints.live and accesses.by_dict:
            clashes |= accesses.names_written
        if base not in (None, dict, types.CellType):  # A subclass may have slots.
            hints.live_names |= clashes
        if base is None:
            hints.live_names |= clashes | (written if class_of(source) in accesses.classes else set())
            hints.live_names |= _new_attributes(source, written) if dict in accesses.classes else set()
        elif source in accesses.namespaces:  # It may be an instance's `__dict__` too.
            hints.live.update((source.number, key) for key in written & clashes)
        elif (written and base in accesses.classes - {types.CellType}) or (clashes and base is dict):
            hints.live.add(source.number)
            hints.live_names |= clashes
        elif base in accesses.writes.values():
            assumed[base].append(source)
    written_to = [source for source in touched if accesses.written_keys.get(source)]
    if written_to and (accesses.writes or accesses.names_written) and any_has_finalizer(t.kinds.examples()):
        for source in written_to:  # A live write may set off a finalizer, whose own writes the exit would undo.
            make_writes_live(t, source)
    for base, sources in assumed.items():
        if base is not types.CellType and (len(sources) > _MOST_CHECKS or base in t.history.aliased):
            hints.live.update(source.number for source in sources)
    t.is_stale |= before != (len(hints.live), len(hints.live_names))
    if not t.is_stale and (accesses.writes or accesses.by_text):
        _add_checks(t, assumed)


def _new_attributes(source: Input, names: set[Any]) -> set[Any]:
    """Returns those that would change the length of the instance's `__dict__`, if it has one that could be live."""
    has_dict = type(source.value).__dictoffset__ and storage_of(source.value) != id(source.value)
    return names - object.__getattribute__(source.value, "__dict__").keys() if names and has_dict else set()


def _keys(t: Trace, source: Input) -> set[Any]:
    return t.accesses.read_keys.get(source, set()) | t.accesses.written_keys.get(source, set())


def _add_checks(t: Trace, assumed: dict[type, list[Input]]) -> None:
    accesses, aliased = t.accesses, t.history.aliased
    inputs: dict[Operand, Input] = {ref.node: source for source, ref in accesses.refs.items()}
    namespaces = sorted(accesses.namespaces, key=lambda source: source.number)
    instances = sorted(t.accesses.by_name, key=lambda source: source.number)

    def learn(culprit: object) -> bool:
        base = base_of(type(culprit))
        is_news = base not in aliased
        aliased.add(base)
        return is_news

    def must_differ_from(node: Node) -> list[Node]:
        """Returns the objects that the node's container must not be. Two inputs are told apart by a guard instead."""
        writes = node in accesses.writes
        others = list(assumed.get(accesses.writes[node], ())) if writes else []
        if node in accesses.by_text:
            others += (each for each in namespaces if writes or t.accesses.written_keys.get(each))
        if source := inputs.get(node.args[0]):
            for other in others:
                t.guards.require("{} is not {}", source, other)
        handles = [] if source else [t.inputs.handle(other).node for other in others]
        return handles + (_own_dicts(t, instances, writes) if node in accesses.by_text else [])

    def checked(node: Node) -> Iterator[Node]:
        if node in accesses.writes or node in accesses.by_text:
            assert node.exit
            for other in must_differ_from(node):
                yield (same := Node("is", "scalar", BOOL, (node.args[0], other), OnObjects(operands=2)))
                yield (differs := Node("logical_not", "scalar", BOOL, (same,)))
                yield Node("check", "effect", args=(differs, node.args[0]), attr=Fallible(node.exit, learn))
        yield node

    for block in t.builder.graph.blocks()[1:]:
        block.nodes = [each for node in block.nodes for each in checked(node)]


def _own_dicts(t: Trace, instances: list[Input], writes: bool) -> list[Node]:
    """Returns the `__dict__` of each assumed instance that has one, and guards that the others still have none."""
    found = []
    for source in instances:
        if writes or t.accesses.written_keys.get(source):
            has_dict = storage_of(source.value) != id(source.value)
            t.guards.require("({0}({1}) != id({1})) is {2}", storage_of, source, has_dict)
            if has_dict:
                names = object.__getattribute__(source.value, "__dict__")
                found.append(
                    t.inputs.handle(t.inputs.read(names, "{}({}, '__dict__')", object.__getattribute__, source)).node
                )
    return found
