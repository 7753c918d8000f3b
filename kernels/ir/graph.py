"""The graph's data structures. `ops.py` has the table of operations."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from sot_kernels.ir.float_errors import ErrorLog, Operation
from sot_kernels.ir.ops import OPS, Op
from sot_kernels.ir.sizes import INT64, Polynomial, Shape, Size, atoms, product
from sot_kernels.ir.views import DType, View

BOOL, INT, FLOAT, COMPLEX, OBJECT = map(np.dtype, (np.bool_, np.int64, np.float64, np.complex128, np.object_))
PYTHON_TYPES = {"b": bool, "i": int, "f": float, "c": complex}  # By dtype kind, for scalars that are Python numbers.

Kind: TypeAlias = Literal["scalar", "buffer", "object", "effect"]
Location: TypeAlias = tuple[str, int]

_ids = itertools.count()


class Node:
    """An operation, and the scalar, buffer or Python object that it gives."""

    __slots__ = (
        "args",
        "attr",
        "bounds",
        "dtype",
        "example",
        "id",
        "kind",
        "line",
        "op",
        "operation",
        "shape",
        "strides",
    )

    def __init__(
        self,
        op: str,
        kind: Kind,
        dtype: DType = OBJECT,
        args: tuple[Operand, ...] = (),
        attr: Any = None,
        shape: Shape = (),
        strides: Shape = (),
    ) -> None:
        self.id = next(_ids)
        self.op, self.kind, self.dtype, self.args, self.attr = op, kind, dtype, args, attr
        self.shape, self.strides = shape, strides
        self.line: Location = ("", 0)
        self.operation: Operation | None = None  # What its floating-point errors are reported as, if they are.
        self.bounds = INT64  # Of an int64 scalar.
        self.example: int | None = None  # Of an integer or bool that depends only on the inputs.

    def __repr__(self) -> str:
        return f"%{self.id}"

    @property
    def row(self) -> Op:
        """What the table says of its op. The properties below also take the node's kind and attribute into account."""
        return OPS[self.op]

    def operand(self, name: str) -> Operand | None:
        """Returns the operand that has this name in its row, or None if it has no such one."""
        for accepted, arg in zip(OPS[self.op].operands, self.args):
            if accepted.name == name:
                return arg
        return None

    @property
    def nbytes(self) -> Size:
        """The bytes that its elements take together. A scalar has one element."""
        return product(self.shape) * self.dtype.itemsize

    @property
    def is_map(self) -> bool:
        return self.kind == "buffer" and OPS[self.op].is_map

    @property
    def is_foreign(self) -> bool:
        return OPS[self.op].is_foreign

    @property
    def is_on_objects(self) -> bool:
        return OPS[self.op].is_on_objects

    @property
    def writes_object(self) -> bool:
        return OPS[self.op].writes_object

    @property
    def is_scatter(self) -> bool:
        return OPS[self.op].writes_memory and self.operand("offsets") is not None

    @property
    def is_slow_call(self) -> bool:
        return isinstance(self.attr, Call) and not self.attr.is_quick

    @property
    def is_costly(self) -> bool:
        """Whether it is a step in its own right, like a kernel."""
        return OPS[self.op].is_costly and not (isinstance(self.attr, Call) and self.attr.is_quick)

    @property
    def is_ordered(self) -> bool:
        """Whether it is a call with an effect, which may write anything that Python can reach."""
        return isinstance(self.attr, Call) and self.attr.ordered

    @property
    def writes_outside(self) -> bool:
        """Whether it may change a Python object that was there before the graph ran."""
        return isinstance(self.attr, OnObjects | Call) and self.attr.writes_outside

    @property
    def is_shared(self) -> bool:
        """Whether it is an array out of a container, whose memory may be that of any other that Python can reach."""
        return isinstance(self.attr, Unbox) and self.attr.is_shared

    @property
    def is_outside(self) -> bool:
        """Whether it is a buffer that Python could reach before the graph ran."""
        return self.op == "input" or self.is_shared

    @property
    def exit(self) -> Exit | None:
        """Where the graph is left if this node fails."""
        return self.attr.exit if isinstance(self.attr, (Fallible, OnObjects)) else None

    def reads(self) -> Iterator[Node]:
        """Every node that must exist before this one."""
        own, exit_ = self.own_reads(), self.exit
        return itertools.chain(own, exit_.reads()) if exit_ else iter(own)

    def own_reads(self) -> list[Node]:
        """Those of `reads` that it needs unless it fails. Many nodes share an exit, which may have many outputs."""
        found = []
        for arg in self.args:  # This is `nodes_of`, written out since every pass calls it for every node.
            if type(arg) is Node:
                found.append(arg)
            elif type(arg) is View:
                found += arg.base, *arg.atoms()
        if self.shape and Polynomial in map(type, self.shape + self.strides):
            found += [node for node in atoms(self.shape + self.strides) if self not in node.args]
        if isinstance(self.attr, Polynomial):
            found += atoms([self.attr])
        elif self.op == "trips":
            found += self.attr.needs()
        return found


Operand: TypeAlias = Node | View | np.generic


def nodes_of(operands: Iterable[Operand]) -> Iterator[Node]:
    for operand in operands:
        if type(operand) is Node:
            yield operand
        elif type(operand) is View:
            yield operand.base
            yield from operand.atoms()


def next_id() -> int:
    """Returns a number that is greater than the id of every node so far."""
    return next(_ids)


class Access(enum.Enum):
    """Who may write through an array, if its buffer's ndarray is writeable. Only the first lets the graph do so."""

    WRITEABLE = enum.auto()
    OVERLAPPING = enum.auto()  # Its elements may share memory, so writes are left to NumPy.
    WARNING = enum.auto()  # NumPy warns of a write, and then makes it.
    READ_ONLY = enum.auto()


class Box(NamedTuple):
    """A value on its way to Python. A buffer node is its own ndarray; a View becomes a new view of that."""

    value: Operand
    # A scalar becomes a Python number, not a NumPy scalar. For a float64 or a bool, a bool node may decide that.
    python: bool | Node = False
    access: Access = Access.WRITEABLE


def operands_of(boxes: Iterable[Box]) -> tuple[Operand, ...]:
    """Returns all that is needed to make these values."""
    boxes = tuple(boxes)
    return *(box.value for box in boxes), *(box.python for box in boxes if isinstance(box.python, Node))


@dataclass(eq=False)
class Exit:
    """Returns `(number, *outputs)` to the caller. After a node's failure, its exception or None follows.

    From a function it returns that tuple to the `Invoke`, which fails with it in place of an exception.
    """

    number: int
    outputs: tuple[Box, ...] = ()
    _reads: tuple[tuple[Box, ...], tuple[Node, ...]] = field(default=((), ()), init=False, repr=False)

    def reads(self) -> Iterator[Node]:
        """Gives each node once. Every pass asks, so the answer is kept for as long as the outputs are the same."""
        if self._reads[0] is not self.outputs:
            self._reads = self.outputs, tuple(dict.fromkeys(nodes_of(operands_of(self.outputs))))
        return iter(self._reads[1])


# The answers of a graph that has done nothing: its guards failed, or NumPy must handle these particular arrays.
MISMATCH, DECLINED = Exit(-1), Exit(-2)


class Interrupted(BaseException):
    """Carries what a signal handler raised at a `poll`. Unlike a call's error, redoing the work will not repeat it."""


class Paused(RuntimeError):
    """Comes with the exit of a `poll` that was left with nothing wrong, so that compiled code may go on from there."""


class Surprise(TypeError):
    """Comes with the exit of a node that met an object of another kind. Its arguments are `learn` and that object."""


@dataclass(frozen=True)
class Fallible:
    """The attribute of a `check` node. With `learn`, the node's last argument is the object that it is about."""

    exit: Exit
    learn: Callable[[Any], bool] | None = None  # The graph only passes it on, in a Surprise.


@dataclass(frozen=True, kw_only=True)
class Unbox(Fallible):
    python: bool = False  # A scalar arrives as a Python number.
    is_shared: bool = False  # As `Node.is_shared` says. Such an array must be aligned.
    is_written: bool = False  # Then it must be writeable too, with no warning.


@dataclass(frozen=True)
class OnObjects:
    """The attribute of the operations in `objects.py`. The node's arguments are its operands, then its boxes' own."""

    exit: Exit | None = None  # None if the operation cannot fail.
    operands: int = 0
    boxes: tuple[Box, ...] = ()  # The values.
    key_items: int | None = None  # So many of the first values are one value together, as a tuple.
    detail: Any = None
    writes_outside: bool = False
    in_dict: bool = False  # A guess that the instance `has_combined_dict`. Only speed depends on it.


@dataclass(frozen=True, kw_only=True)
class Poll(Fallible):
    """About once in a millisecond the graph calls `must_leave`, and leaves if that is true or raises.

    On entering a Python function CPython handles signals, and hands the GIL to a thread that has asked for it.
    Releasing the GIL for a moment would starve that thread: it wakes too late, and so never times out and asks.
    """

    must_leave: Callable[[], bool] | None = lambda: False  # With None it leaves before anything else can run.
    # It replaces `must_leave` once a pass has the loop use elements of an outside array that were read earlier, since
    # another thread or a signal handler could change them meanwhile.
    must_leave_copies: Callable[[], bool] | None = None
    # Parameters of its block that hold the element of a dense buffer at an offset, if that is in range. Others may
    # have changed it, so it is loaded again.
    reloads: tuple[tuple[Node, Node, Size], ...] = ()
    pauses: bool = False  # The exit is to this very point, so no work is lost.


class ShortCut(NamedTuple):
    """A way to a call's results, which are scalars, from its boxes' values. A back end may take it or make the call."""

    kind: Literal["twister", "inner loop"]
    detail: Any  # The name of a method of `random.Random`, or a ufunc.
    results: tuple[DType, ...] = ()  # Of a ufunc.


@dataclass(frozen=True, kw_only=True)
class Call(Fallible):
    function: Callable[..., object]
    name: str
    boxes: tuple[Box, ...]
    ordered: bool  # It has an effect, so it runs in program order even if its result is unused.
    # A function of NumPy's C library of distributions that gives the same number. The node's arguments go on, past
    # the boxes, with the generator (unless it is NumPy's global one) and what that function takes after its state.
    draw: str = ""
    short_cut: ShortCut | None = None
    public: Callable[..., object] | None = None  # The function of NumPy's that gives the same for these arguments.
    # After such a call the graph keeps the GIL. With "once" it is skipped if the run has made one already.
    claims: Literal["once", "again"] | None = None
    is_quick: bool = False  # It is a C function that takes and gives no array, and keeps the GIL.
    writes_outside: bool = False
    keeps_arguments: bool = False  # It may hide them in state of its own, from which a later call could return them.


@dataclass(frozen=True)
class Store:
    visible: bool  # Some exit can see the buffer, so the store keeps its place among the checks.
    combine: str | None = None  # A scatter applies this primitive to the old and the new element.
    distinct: bool = False  # A scatter's addresses are all different, so their order does not matter.


@dataclass(frozen=True)
class Reduce:
    """The attribute of `reduce` and `scan` nodes."""

    op: str
    axes: tuple[int, ...]
    is_dot: bool = False  # NumPy leaves this sum to BLAS, which adds long runs plainly and not in pairs.


@dataclass(eq=False)
class Jump:
    target: Block
    args: tuple[Operand, ...] = ()

    def reads(self) -> Iterator[Node]:
        return nodes_of(self.args)


@dataclass(eq=False)
class Branch:
    condition: Node
    yes: Block
    no: Block

    def reads(self) -> Iterator[Node]:
        yield self.condition


@dataclass(eq=False)
class Invoke:
    """Calls the function that starts at `target`, and goes on at `then`, whose parameters take its results.

    A function is the blocks that its first one leads to, short of the targets of its own calls. Its arguments and
    results are scalars and objects. Like any block, it may also use the nodes of the blocks that dominate it, which
    are those before the outermost call. Each call has its own values for the function's own nodes.
    """

    target: Block
    args: tuple[Operand, ...]
    then: Block
    exit: Exit  # For when the function is left by an exit.

    def reads(self) -> Iterator[Node]:
        yield from nodes_of(self.args)
        yield from self.exit.reads()


@dataclass(eq=False)
class Return:
    args: tuple[Operand, ...] = ()

    def reads(self) -> Iterator[Node]:
        return nodes_of(self.args)


End: TypeAlias = Jump | Branch | Invoke | Return | Exit


@dataclass(eq=False)
class Block:
    params: list[Node] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    end: End = DECLINED

    @property
    def successors(self) -> tuple[Block, ...]:
        end = self.end
        if type(end) is Jump:
            return (end.target,)
        if type(end) is Branch:
            return end.yes, end.no
        return (end.target, end.then) if type(end) is Invoke else ()

    def reads(self) -> set[Node]:
        """Returns what its nodes and its end read, whether they are its own or not."""
        found = set(self.end.reads())
        for node in self.nodes:
            found.update(node.own_reads())
        for exit_ in {node.exit for node in self.nodes}:
            found.update(exit_.reads() if exit_ else ())
        return found


@dataclass(eq=False)
class Graph:
    """The start block's parameters are the inputs. It holds what depends on them alone, and the guards on that."""

    start: Block = field(default_factory=Block)
    log: ErrorLog = field(default_factory=ErrorLog)

    def blocks(self) -> list[Block]:
        """The reachable blocks, each after those that dominate it."""
        finished, seen = [], {self.start}
        path = [(self.start, reversed(self.start.successors))]
        while path:
            for following in path[-1][1]:
                if following not in seen:
                    seen.add(following)
                    path.append((following, reversed(following.successors)))
                    break
            else:
                finished.append(path.pop()[0])
        return finished[::-1]
