"""Calls builtins on live objects, from the graph, where that can run none of the user's code."""

import datetime
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from sot.tracer.live import boxing, looking, outside
from sot.tracer.live.kinds import Kind, Kinds
from sot.tracer.live.samples import ITEM
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value
from sot_kernels.arrays.convert import as_index
from sot_kernels.arrays.symbolic import Scalar, as_int, as_size
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import Box, Node, Operand, operands_of
from sot_kernels.ir.objects import ATOMS

_BASES = (list, tuple, dict, set, frozenset, deque, str, bytes)


def base_of(ref: Ref) -> Any:
    return next((base for base in _BASES if issubclass(ref.certain.cls, base)), None)


def call(t: Trace, function: Callable[..., Any], receiver: Ref, *args: Value, writes: bool = False) -> Node:
    """Calls a function of a container. An argument that is a Box already is passed as it is."""
    boxes = [each if type(each) is Box else boxing.box(t, each) for each in args]
    node = looking.quick_call(t, function, [receiver.box(), *boxes], receiver if writes else None)
    outside.note_access(t, receiver, node, writes, may_be_text=base_of(receiver) is dict)
    if writes:
        _forget(t, receiver, may_be_text=base_of(receiver) is dict)
    return node


def _forget(t: Trace, receiver: Ref, may_be_text: bool) -> None:
    t.state.forget_loaded(base_of(receiver))
    if may_be_text and receiver.born is None:  # It may be an instance's `__dict__`.
        for name in t.accesses.names_read | t.accesses.names_written:
            t.state.forget_loaded(name)


def operate(t: Trace, op: str, receiver: Ref, *operands: Operand, may_be_text: bool = False, **options: Any) -> Node:
    """Adds one of the graph's operations on a container. A read that is repeated with no write between is shared."""
    values = operands_of(options.get("values", ()))
    key = base_of(receiver), op, receiver.node, options.get("key_items"), *map(_identify, (*operands, *values))
    if key in t.state.loaded:
        earlier: Node = t.state.loaded[key]
        return earlier
    node = t.builder.on_objects(op, receiver.node, *operands, born=receiver.born, **options)
    outside.note_access(t, receiver, node, node.writes_outside, may_be_text)
    if node.writes_object:
        _forget(t, receiver, may_be_text)
    else:
        t.state.loaded[key] = node
    return node


def _identify(operand: Operand) -> Hashable:
    if isinstance(operand, np.generic):
        return operand.dtype, operand.tobytes()
    return operand.attr if isinstance(operand, Node) and operand.op == "size" else operand


def length(t: Trace, container: Ref) -> Value:
    """A short list or tuple is checked to have its usual length, which is then a constant."""
    node = operate(t, "length", container, detail=base_of(container))
    node.bounds = 0, sizes.LARGEST_SIZE
    if base_of(container) in (list, tuple) and (usual := container.certain.length()) is not None:
        if (key := ("[usual]", node)) not in t.state.loaded:
            looking.check_kind(t, t.builder.compare("equal", sizes.atom(node), usual), container)
            t.state.loaded[key] = node
        return usual
    return as_int(sizes.atom(node))


def index(t: Trace, value: Value) -> Operand:
    value = t.resolve(value)
    if t.type_of(value) not in ATOMS:
        raise NeedsConstant
    try:
        position = as_size(as_index(t.inputs.symbol(value) if type(value) is Input else value))
    except TypeError:
        raise NeedsConstant from None
    if isinstance(position, int) and not sizes.INT64[0] <= position <= sizes.INT64[1]:
        raise NeedsConstant
    return t.builder.from_size(position)


def truth(node: Node) -> Scalar:
    return Scalar(node, python=True)


def result(t: Trace, node: Node, *classes: type) -> Ref:
    """Returns what a call gave, which is likely to be of one of these classes. With none, the first run will tell."""
    kinds = t.new_kinds(*map(id, classes))
    for cls in classes:
        kinds.of_class(cls)
    return Ref(node, kinds)


def like(t: Trace, node: Node, cls: type, *sources: Kinds) -> Ref:
    """Returns a new container of any length, whose items are of those kinds."""
    made = looking.of_class(t, node, cls, is_new=True)
    made.certain.widen_length(None)
    for kinds in sources:
        made.certain.part(ITEM).include(kinds)
    return made


def checked(t: Trace, test: str, value: Value) -> Box:
    """Returns the value, which the graph checks to be `is_data` or `is_key` unless its type says so."""
    boxed = boxing.box(t, value)
    if isinstance(boxed.value, Node) and boxed.value.kind == "object" and boxed.value.op != "literal":
        known = t.state.known.get(boxed.value, value)
        if not (type(known) is Ref and known.kind and _is_atom(known.kind)):
            t.builder.check(t.builder.on_objects(test, boxed.value))
            if test == "is_data":  # It may hold a list at any depth.
                t.accesses.classes.add(list)
    return boxed


def _is_atom(kind: Kind) -> bool:
    return type(kind.cls) is type and kind.cls in ATOMS


def are_keys(t: Trace, options: Sequence[Kind], depth: int = 4, containers: Any = tuple) -> bool:
    """Returns whether objects of these kinds are likely to be hashed and compared with no Python code."""

    def is_key(kind: Kind) -> bool:
        if _is_atom(kind) or kind.cls is datetime.datetime:
            return True
        if kind.cls is frozenset:
            return not depth or are_keys(t, kind.items().options(), depth - 1)
        base = next((each for each in (tuple, list) if issubclass(kind.cls, each)), object)
        if any(
            t.classes.lookup(kind.cls, name) is not getattr(base, name) for name in ("__hash__", "__eq__", "__lt__")
        ):
            return False
        if base is list and issubclass(list, containers):
            t.accesses.classes.add(list)  # C code will read it, so no list may have writes pending.
        return base is object or (
            issubclass(base, containers) and (not depth or are_keys(t, kind.items().options(), depth - 1, containers))
        )

    return all(map(is_key, options))


def compares_as_tuple(t: Trace, cls: type) -> bool:
    return issubclass(cls, tuple) and all(
        t.classes.lookup(cls, name) is getattr(tuple, name) for name in ("__hash__", "__eq__")
    )


def is_key(t: Trace, value: Value, containers: Any = tuple) -> bool:
    """As `are_keys`, of a Ref, a number, or a tuple of those."""
    value = t.current(value)
    if type(value) is tuple:
        return all(is_key(t, each, containers) for each in value)
    if type(value) is not Ref:
        value = boxing.as_ref(t, value) if boxing.can_box(t, [value]) else None
    return value is not None and are_keys(t, looking.options_of(t, value), containers=containers)
