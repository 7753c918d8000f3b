"""The table of the graph's operations.

A row says all that holds for an op on any back end: its operands, its type rule, its effects and what it means. The
verifier, the passes, the text form and the reference interpreter read it, through `Node.row`. An op is added by
writing its reference in one of three modules, each of which has its own way to call that:

    primitives.py   elementwise arithmetic, as functions of NumPy arrays
    objects.py      operations on Python objects, as functions of those
    core_ops.py     memory, sizes, reductions, calls and checks, as functions of the run, the node and its operands
"""

from __future__ import annotations

import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from sot_kernels.ir.graph import Kind, Node


class Refused(Exception):
    """A reference raises this when its node fails. The cause, if there is one, goes out with the node's exit."""


class Mistyped(Exception):
    """A type rule raises this, with what is wrong."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Mistyped(problem)


class Accepted(NamedTuple):
    """What an op takes for one of its operands."""

    name: str
    kinds: tuple[str, ...]  # Those of nodes, or "view". A constant is a scalar.
    dtype: np.dtype[Any] | None
    is_optional: bool


def accepting(text: str) -> tuple[Accepted, ...]:
    """Reads a list such as `target:view value:scalar|view offsets:view/int64?`, in which `?` marks an optional one."""

    def read(word: str) -> Accepted:
        name, _, rest = word.rstrip("?").partition(":")
        kinds, _, dtype = rest.partition("/")
        return Accepted(name, tuple(kinds.split("|")), np.dtype(dtype) if dtype else None, word.endswith("?"))

    return tuple(map(read, text.split()))


@dataclass(frozen=True, slots=True)
class Op:
    """One row. An op with no effect marked only reads its operands, and the memory that its views see."""

    reference: Callable[..., Any]
    gives: tuple[Kind, ...]  # The kinds that its node may have.
    operands: tuple[Accepted, ...] = ()
    attr: type | tuple[type, ...] = types.NoneType  # The class of the node's attribute.
    rule: Callable[[Node], None] | None = None  # It checks what the three fields above cannot say.
    dtype: np.dtype[Any] | None = None  # Of the result, if that is always the same.
    kinds: str = ""  # The dtype kinds that an elementwise op's last operand may have.
    cost: int = 0  # Of an element, in additions, roughly. It decides what is recomputed, hoisted or run in parallel.

    # How it is computed.
    is_elementwise: bool = False  # It is a row of `primitives.py`.
    is_on_objects: bool = False  # It is a row of `objects.py`.
    is_map: bool = False  # Each element of its buffer is computed on its own, so a user can compute it instead.
    is_statement: bool = False  # It is no map, but also goes through a view's elements, so maps can fuse into it.
    is_costly: bool = False  # It is a step in its own right, like a kernel.
    is_step: bool = True  # Otherwise no code runs where its node stands.
    is_bookkeeping: bool = False  # The user's program has no operation that corresponds to it.

    # Its effects.
    is_pure: bool = False  # It has no effect and rests on no check of an index, so it may run anywhere.
    can_fail: bool = False  # Its node has an exit.
    writes_memory: bool = False  # It writes the elements of its first operand.
    writes_object: bool = False  # It changes its first operand.
    meets_threads: bool = False  # Another thread may run during it, or see what it has done.

    # Who owns what.
    is_foreign: bool = False  # Its buffer's memory, sizes and strides belong to an ndarray that it does not create.
    is_constant: bool = False  # The graph keeps its value alive.
    hands_over: bool = False  # It has boxes, so Python gets the buffers among its arguments, which need ndarrays.
    lends: Callable[[Node], bool] | None = None  # Whether the node gives an object that something else refers to.
    may_free: bool = False  # A finalizer, the garbage collector or another thread may run during it.
    needs_owned_operands: bool = False  # It does not hold its operands while such code runs, so none may be borrowed.


OPS: dict[str, Op] = {}
