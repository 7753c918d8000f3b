"""Says what a call node does with the derivatives of its arguments, and applies its rule."""

import collections
import enum
import heapq
import math
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sot_kernels.arrays.calls import HOLE, spelled
from sot_kernels.arrays.functions import random
from sot_kernels.derivatives import heap
from sot_kernels.derivatives.emitting import is_array
from sot_kernels.derivatives.rules import CALLS, load_all
from sot_kernels.derivatives.writes import is_opaque
from sot_kernels.ir.graph import Node, Operand

load_all()

_CONTAINERS = (list, tuple, dict, set, frozenset, collections.deque, collections.OrderedDict, collections.defaultdict)
_MOVERS = (
    *_CONTAINERS,
    *(sorted, reversed, zip, enumerate, iter, min, max, tuple.__new__, types.SimpleNamespace, types.CellType),
    *(getattr, operator.getitem, operator.mul, dict.__new__, slice, range),
    *(heapq.heapify, heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop, heap.frozen),
)
_TRACERS_MOVERS = {
    f"sot.{name}" for name in ("_fields_of_each", "_heapified", "_sorted", "_sorted_by", "_values", "_zipped", "chosen")
}
_KEEPERS = "append", "appendleft", "insert", "__setitem__", "setdefault", "get", "pop"  # They take an array whole.
_JOINERS = (np.array, np.asarray, np.stack, np.concatenate, np.vstack, np.hstack, np.column_stack, math.fsum)


class Role(enum.Enum):
    RULE = enum.auto()  # `CALLS` has its derivative.
    MOVES = enum.auto()  # It only moves references between containers.
    JOINS = enum.auto()  # It makes an array, or a sum, of a real list.
    LISTS = enum.auto()  # It makes a real list of an array.
    CONSTANT = enum.auto()  # Nothing that it gives or changes depends smoothly on its arguments.
    WRITES = enum.auto()  # It is one of the ledger's, which has no derivative and changes its arguments.
    UNKNOWN = enum.auto()


def name_of(node: Node) -> str:
    """Returns the call's key in `CALLS`. A ufunc and a function of `math` go by their bare names."""
    function = spelled(node.attr).function
    module = getattr(function, "__module__", None) or ""
    owner = getattr(function, "__objclass__", None) or type(getattr(function, "__self__", None))
    if type(function) is np.ufunc or module in ("math", "cmath"):
        return str(node.attr.name)
    if module.startswith(("numpy.random", random.__name__)) or owner.__module__.startswith("numpy.random"):
        return f"random.{node.attr.name}"
    return f"{module.partition('.')[0]}.{node.attr.name}"


def role_of(node: Node) -> Role:
    function, name = spelled(node.attr).function, name_of(node)
    has_object = any(box.value.dtype.kind == "O" for box in node.attr.boxes)
    if any(function is each for each in _JOINERS) and has_object:
        return Role.JOINS
    if name in CALLS and (not has_object or name.startswith("random.")):
        return Role.RULE
    owner = getattr(function, "__objclass__", None)
    if (
        owner in (*_CONTAINERS, types.MemberDescriptorType)
        or any(function is each for each in _MOVERS)
        or name in _TRACERS_MOVERS
    ):
        takes_array_apart = node.attr.name not in _KEEPERS and any(is_array(box.value) for box in node.attr.boxes)
        return Role.UNKNOWN if takes_array_apart else Role.MOVES
    if function is np.ndarray.tolist:
        return Role.LISTS
    if name == "builtins.print" or node.attr.claims:
        return Role.CONSTANT
    is_ledgers = getattr(function, "__module__", None) == heap.__name__
    return Role.WRITES if is_ledgers else Role.UNKNOWN


def smooth_arguments(node: Node) -> Iterator[Operand]:
    """Yields the arguments that the results may vary smoothly with."""
    rule = CALLS.get(name_of(node)) if role_of(node) is Role.RULE else None
    call = spelled(node.attr)
    boxes = iter(node.attr.boxes)
    arguments: list[tuple[Any, Any]] = [*enumerate(call.args), *call.kwargs.items()]
    for position, argument in arguments:
        held: list[Operand] = []
        filled(argument, lambda: held.append(next(boxes).value))  # noqa: B023
        yield from () if rule and rule.is_stepwise(position, call) else held


def changed_arguments(node: Node) -> list[Operand]:
    """Returns those that may come to hold what the call makes of the others. An opaque call's arrays cannot."""
    role = role_of(node)
    if role is not Role.UNKNOWN:
        return list(node.args) if role is Role.WRITES else []
    is_method = node.attr.is_quick and hasattr(spelled(node.attr).function, "__objclass__")
    given = node.args[1:] if is_opaque(node) else node.args[:1] if is_method else ()
    return [each for each in given if isinstance(each, Node) and each.kind == "object" and each.op != "literal"]


def filled(value: Any, take: Callable[[], Any]) -> Any:
    """Returns spelled arguments with the holes filled, in order."""
    if type(value) is dict:
        return {name: filled(item, take) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(filled(item, take) for item in value)
    return take() if value is HOLE else value
