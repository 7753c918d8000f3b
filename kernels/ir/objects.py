"""The rows of the operations on real Python objects, each with its meaning as a Python function.

None of them runs the user's code. One that might have to, say to compare two instances, fails instead, and so does one
that Python would raise an error for. An operation that fails has changed nothing, so CPython can do it again.

An operand is an object node or, where the reference has an `int`, an int64 scalar. The class of a container has been
checked before. *Values* come after the operands and are boxed as needed, which a back end may be able to avoid:

    put_item(numbers, 3, 0.5)       may overwrite the old float, if nothing else refers to that
    lookup(cells, 4, 7)             with `key_items=2` finds the key (4, 7) without making a tuple

An operation `may_free` objects if it writes, or compares keys through the C API.
"""

import ctypes
import datetime
import functools
import inspect
import operator
import types
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sot_kernels.ir.graph import BOOL, FLOAT, INT, OBJECT, Kind, Node, OnObjects, operands_of
from sot_kernels.ir.ops import OPS, Op, Refused, accepting, expect
from sot_kernels.ir.primitives import DTYPES

ABSENT = object()  # Stands for a key, an attribute or a next item that is not there.

# Their methods run no Python code, and neither do those of a container that holds only such *data*.
ATOMS = frozenset({types.NoneType, bool, int, float, complex, str, bytes, *(dtype.type for dtype in DTYPES)})
ATOMS |= {datetime.date, datetime.timedelta}
DEEPEST_DATA = 16  # A container may hold itself.

F = TypeVar("F", bound=Callable[..., Any])

_RESULTS: dict[str, tuple[Kind, np.dtype[Any]]] = {
    "object": ("object", OBJECT),
    "nothing": ("effect", OBJECT),
    "bool": ("scalar", BOOL),
    "int": ("scalar", INT),
    "float": ("scalar", FLOAT),
}


def _op(result: str, *, can_fail: bool = False, writes: bool = False, **columns: Any) -> Callable[[F], F]:
    """Makes a row from a reference's signature: operands, then any `key`, `value` or `*values`, then `detail`."""

    def register(reference: F) -> F:
        params = inspect.signature(reference).parameters
        names = [name for name, each in params.items() if each.default is each.empty and name != "detail"]
        operands = [name for name in names if name not in ("key", "value", "values")]
        text = " ".join(f"{name}:{'scalar/int64' if params[name].annotation is int else 'object'}" for name in operands)
        rule = functools.partial(_check_values, None if "values" in names else len(names) - len(operands))
        kind, dtype = _RESULTS[result]
        columns.update(is_on_objects=True, hands_over=True, can_fail=can_fail or writes, writes_object=writes)
        columns.setdefault("may_free", writes)  # The reference that it overwrites may be the last.
        OPS[reference.__name__.strip("_")] = Op(reference, (kind,), accepting(text), OnObjects, rule, dtype, **columns)
        return reference

    return register


def _check_values(count: int | None, node: Node) -> None:
    attr = node.attr
    expect(attr.operands == len(node.row.operands), "it has the wrong number of operands")
    given = len(attr.boxes) if attr.key_items is None else len(attr.boxes) - attr.key_items + 1
    expect(count in (None, given), "it has the wrong number of values")
    boxed = operands_of(attr.boxes) if attr.boxes else ()
    expect(node.args[attr.operands :] == boxed, "its arguments are not its operands and its boxes' own")


def _always(node: Node) -> bool:
    return True


def _require(condition: object) -> None:
    if not condition:
        raise Refused


@_op("object", is_constant=True, is_step=False)
def _literal(detail: object) -> object:
    """An object that the graph keeps alive. The node lies in the start block."""
    return detail


@_op("object")
def _box(value: object) -> object:
    return value


@_op("object")
def _new_tuple(*values: object) -> tuple[object, ...]:
    return values


@_op("object")
def _new_list(*values: object) -> list[object]:
    return list(values)


@_op("object", can_fail=True)
def _new_instance(cls: type) -> object:
    return object.__new__(cls)


@_op("bool")
def _is(a: object, b: object) -> bool:
    return a is b


@_op("bool")
def _has_type(obj: object, cls: type) -> bool:
    return type(obj) is cls


@_op("bool")
def _is_array(obj: Any, detail: tuple[np.dtype[Any], int]) -> bool:
    """Whether it is a plain ndarray of this dtype and rank."""
    return type(obj) is np.ndarray and (obj.dtype.num, obj.ndim) == (detail[0].num, detail[1])


@_op("bool")
def _is_data(obj: Any, depth: int = DEEPEST_DATA) -> bool:
    """Whether it is an atom, a plain array of numbers, or an exact tuple or list of such."""
    if type(obj) is tuple or type(obj) is list:
        return depth > 0 and all(_is_data(item, depth - 1) for item in obj)
    return _is_atom(obj) or (type(obj) is np.ndarray and obj.dtype.kind in "biufc")


def _is_atom(obj: Any) -> bool:
    """A `datetime` counts as one unless it has a zone, whose methods may be the user's."""
    return obj.tzinfo is None if type(obj) is datetime.datetime else type(type(obj)) is type and type(obj) in ATOMS


@_op("bool")
def _is_key(obj: Any, depth: int = DEEPEST_DATA) -> bool:
    """Whether hashing and comparing it run no Python code.

    So it is an atom, or has the comparisons and the hash of `object`. Or else it holds only such keys, and is a
    frozenset or has those of `tuple`.
    """
    cls = type(obj)
    if cls is frozenset:
        return depth > 0 and all(_is_key(item, depth - 1) for item in obj)
    if _compares_as(cls, tuple):
        return depth > 0 and all(_is_key(item, depth - 1) for item in tuple.__iter__(obj))
    return _compares_as(cls, object) or _is_atom(obj)


def _compares_as(cls: type, base: type) -> bool:
    def inherited(name: str) -> object:
        return next(vars(each)[name] for each in cls.__mro__ if name in vars(each))

    names = "__hash__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"
    return all(inherited(name) is getattr(base, name) for name in names)


@_op("float")
def _float_of(obj: float) -> float:
    """The value of a float or an `np.float64`."""
    return obj


@_op("int")
def _length(container: Any, detail: type) -> int:
    """The detail is list, tuple, dict, set, frozenset, deque, str or bytes, and the container may be of a subclass."""
    assert detail in (list, tuple, dict, set, frozenset, deque, str, bytes)
    return int(detail.__len__(container))


@_op("object", can_fail=True, is_bookkeeping=True, lends=lambda node: node.attr.detail is not None)
def _item(sequence: Any, index: int, detail: Any) -> object:
    """The detail is list or tuple, which allow subclasses, or else None for any builtin sequence."""
    return (detail or type(sequence)).__getitem__(sequence, index)


@_op("object", can_fail=True)
def _sliced(sequence: Any, start: int, stop: int, detail: type) -> object:
    """The detail is the sequence's exact class, which is list, tuple or str."""
    return sequence[start:stop]


@_op("nothing", writes=True)
def _put_item(items: list[object], index: int, value: object) -> None:
    items[index] = value


@_op("nothing", writes=True)
def _append(items: list[object], value: object) -> None:
    items.append(value)


@_op("object", writes=True)
def _pop(items: list[object]) -> object:
    return items.pop()


@_op("nothing", writes=True)
def _heap_push(heap: list[object], position: int, value: object) -> None:
    """Appends the value and lifts it to the position, which is the new last one or an ancestor of that."""
    heap.append(value)
    at = len(heap) - 1
    while at > position:
        parent = (at - 1) // 2
        heap[at], heap[parent], at = heap[parent], value, parent


@_op("object", writes=True)
def _heap_replace(heap: list[object], position: int, value: object) -> object:
    """Puts the value at the position, lifts the items from there to the root by one level, and gives the old root."""
    _require(0 <= position < len(heap))
    while position >= 0:
        heap[position], value, position = value, heap[position], (position - 1) // 2
    return value


@_op("object", writes=True)
def _heap_pop(heap: list[object], position: int) -> object:
    """As `heap_replace`, with the last item for a value. The only item is simply taken."""
    _require(0 <= position < len(heap) - 1 or len(heap) == 1)
    last = heap.pop()
    return _heap_replace(heap, position, last) if heap else last


@_op("int", can_fail=True, may_free=True, needs_owned_operands=True)
def _heap_leaf(heap: list[object], end: int) -> int:
    """The position that the smaller children lead to from the root, among the keys before `end`."""
    _require(end <= len(heap))
    position = 0
    while (left := 2 * position + 1) < end:
        position = left if left + 1 == end or _compare(heap[left], heap[left + 1], "lt") else left + 1
    return position


@_op("int", can_fail=True, may_free=True, needs_owned_operands=True)
def _heap_rise(heap: list[object], position: int, item: object, detail: bool) -> int:
    """The position that a key rises to from this one, for as long as it is smaller than what it passes.

    With a true detail it is to be pushed, and so meets the parents. Otherwise the path is to be lifted by a level.
    """
    _require(0 <= position < len(heap) + detail)
    while position > 0 and _compare(item, heap[(position - 1) // 2 if detail else position], "lt"):
        position = (position - 1) // 2
    return position


@_op("bool", can_fail=True, may_free=True)
def _compare(a: Any, b: Any, detail: str) -> bool:
    """The truth of `a < b`, or of another relation by its name in `operator`, for keys or for lists of keys.

    A back end may succeed where the items that decide it are keys, whatever follows them.
    """
    _require(all(all(map(_is_key, each)) if type(each) is list else _is_key(each) for each in (a, b)))
    return bool(getattr(operator, detail)(a, b))


@_op("int", can_fail=True, may_free=True)
def _search(items: Any, value: object) -> int:
    """The position of a key in an exact list or tuple of keys, as `index` finds it, or -1."""
    _require(_is_key(value))
    for position, item in enumerate(items):
        _require(_is_key(item))
        if item is value or item == value:
            return position
    return -1


@_op("object", can_fail=True, lends=_always, may_free=True)
def _lookup(mapping: dict[Any, Any], key: object) -> object:
    """It never calls `__missing__`. Here and below, a dict or a set may be of a subclass other than OrderedDict."""
    _require(_is_key(key))
    return dict.get(mapping, key, ABSENT)


@_op("nothing", writes=True)
def _insert(mapping: dict[Any, Any], key: object, value: object) -> None:
    _require(_is_key(key))
    dict.__setitem__(mapping, key, value)


@_op("object", writes=True)
def _remove(mapping: dict[Any, Any], key: object) -> object:
    _require(_is_key(key))
    return dict.pop(mapping, key, ABSENT)


@_op("bool", can_fail=True, may_free=True)
def _has_member(members: set[Any] | frozenset[Any], key: object) -> bool:
    _require(_is_key(key))
    return (set.__contains__ if isinstance(members, set) else frozenset.__contains__)(members, key)  # type: ignore[operator]


@_op("nothing", writes=True)
def _add_member(members: set[Any], key: object) -> None:
    _require(_is_key(key))
    set.add(members, key)


@_op("nothing", writes=True)
def _discard_member(members: set[Any], key: object, detail: bool) -> None:
    """With a true detail, the key must be there."""
    _require(_is_key(key))
    (set.remove if detail else set.discard)(members, key)


@_op("object", can_fail=True, lends=_always)
def _field(obj: object, detail: Any) -> object:
    """What the object itself holds, or ABSENT. It never makes CPython give the object a real `__dict__`.

    The detail is the name of an instance's attribute, the member descriptor of one of its `__slots__`, or `CellType`
    for a cell's contents. The class has no data descriptor under such a name.
    """
    if type(detail) is str:
        return vars(obj).get(detail, ABSENT)
    try:
        return obj.cell_contents if detail is types.CellType else detail.__get__(obj)  # type: ignore[attr-defined]
    except (AttributeError, ValueError):
        return ABSENT


@_op("nothing", writes=True)
def _put_field(obj: object, value: object, detail: Any) -> None:
    if type(detail) is str:
        object.__setattr__(obj, detail, value)
    elif detail is types.CellType:
        obj.cell_contents = value  # type: ignore[attr-defined]
    else:
        detail.__set__(obj, value)


@_op("object", writes=True, needs_owned_operands=True)
def _next(iterator: Any) -> object:
    """Of a builtin iterator that runs no Python code, and ends with ABSENT. Its error goes with the exit."""
    return next(iterator, ABSENT)


@_op("nothing", writes=True)
def _tally(obj: object, detail: int) -> None:
    """Adds one to the count that lies at this offset in the object's C struct."""
    ctypes.c_int64.from_address(id(obj) + detail).value += 1


@_op("bool")
def _has_stack() -> bool:
    """Whether the machine's stack has room for one more call of one of the graph's functions."""
    return True
