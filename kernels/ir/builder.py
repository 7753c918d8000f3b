"""Appends nodes to a graph, and settles questions about sizes by proof, guard or check."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.float_errors import Operation, errors_of
from sot_kernels.ir.graph import (
    BOOL,
    DECLINED,
    INT,
    MISMATCH,
    Block,
    Box,
    Exit,
    Fallible,
    Graph,
    Jump,
    Kind,
    Location,
    Node,
    OnObjects,
    Operand,
    Poll,
    Store,
    next_id,
    operands_of,
)
from sot_kernels.ir.ops import OPS
from sot_kernels.ir.primitives import apply
from sot_kernels.ir.sizes import Polynomial, Shape, Size
from sot_kernels.ir.views import DType, View, dense_strides


class Snapshot:
    """A point from which the caller can redo the work. Its exit is built only if something can fail."""

    def __init__(self, make_exit: Callable[[], Exit]) -> None:
        self._make_exit: Callable[[], Exit] = make_exit
        self._exit: Exit | None = None
        self.age = next_id()

    def exit(self) -> Exit:
        self._exit = self._exit or self._make_exit()
        return self._exit


class Mark(NamedTuple):
    """How far a builder had got."""

    block: Block
    length: int  # Of the block.
    nodes: int
    known: int
    snapshot: Snapshot | None
    exit: Exit | None  # The snapshot's, if it had been built.


_current: ContextVar[Builder] = ContextVar("builder")
current = _current.get


class Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.block = Block()
        self.graph.start.end = Jump(self.block)
        self.line: Location = ("", 0)
        self.operation: Operation | None = None  # The user's, which is being traced. With None no node warns.
        self.snapshot: Snapshot | None = Snapshot(lambda: DECLINED)  # None once a write has outdated it.
        self.nodes = 0
        self.effects = 0
        # The new nodes will be differentiated. So a special value must not get a formula that is right only there.
        self.is_differentiated = False
        self.on_yield: Callable[[Node], None] | None = None  # Hears of each call, poll and store.
        self._stores: Counter[DType] = Counter()  # By the dtype of the buffer, which its aliases share.
        self._known: dict[Hashable, Node] = {}
        self._held: dict[Node, tuple[Block, Node]] = {}  # What `holding` has put in each buffer, and where.
        self._before_draws: tuple[Block, Snapshot] | None = None  # It is outdated by nothing but `drawing`.

    @contextlib.contextmanager
    def active(self) -> Iterator[Builder]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    @contextlib.contextmanager
    def warning_as(self, operation: Operation | None) -> Iterator[None]:
        outer, self.operation = self.operation, operation
        try:
            yield
        finally:
            self.operation = outer

    def take_snapshot(self, make_exit: Callable[[], Exit]) -> None:
        """The nodes that the exit needs go in this block, since checks on several later paths may share them."""
        home = self.block

        def make_at_home() -> Exit:
            current, self.block = self.block, home
            try:
                return make_exit()
            finally:
                self.block = current

        self.snapshot = Snapshot(make_at_home)

    @contextlib.contextmanager
    def drawing(self) -> Iterator[None]:
        """For a random draw that only an interrupt or a lack of memory can stop.

        A run of those shares the first one's exit, since to do them again only skips some numbers. Otherwise each would
        need an exit with all that is alive, which for the dropouts of a deep network takes quadratic time.
        """
        latest, (block, earlier) = self.snapshot, self._before_draws or (None, None)
        self.snapshot = shared = earlier if block is self.block else latest
        try:
            yield
        except BaseException:
            self.snapshot = latest
            raise
        self._before_draws = (self.block, shared) if shared else None

    def mark(self) -> Mark:
        exit_ = self.snapshot._exit if self.snapshot else None
        return Mark(self.block, len(self.block.nodes), self.nodes, len(self._known), self.snapshot, exit_)

    def rewind(self, mark: Mark) -> None:
        """Forgets what has been added to the mark's block since. Later blocks can then no longer be reached."""
        self.block, self.nodes, self.snapshot = mark.block, mark.nodes, mark.snapshot
        self._before_draws = None
        del self.block.nodes[mark.length :]
        recent: list[Any] = list(itertools.islice(reversed(self._known), max(len(self._known) - mark.known, 0)))
        for key in recent:
            if key[0] is self.block:
                del self._known[key]
        if mark.snapshot:
            mark.snapshot._exit = mark.exit

    def add(self, node: Node, block: Block | None = None) -> Node:
        node.line = self.line
        (block or self.block).nodes.append(node)
        self.nodes += 1
        if self.on_yield and OPS[node.op].meets_threads:
            self.on_yield(node)
        return node

    def param(self, block: Block, kind: Kind, dtype: DType, attr: Any = None) -> Node:
        node = Node("input" if block is self.graph.start else "param", kind, dtype, attr=attr)
        block.params.append(node)
        return node

    def measure(self, op: str, buffer: Node, axis: int, block: Block, example: int | None = None) -> Size:
        """A foreign buffer's `extent` or `stride` along an axis."""
        node = self.add(Node(op, "scalar", INT, (buffer,), axis), block)
        node.example = example
        node.bounds = (-sizes.LARGEST_SIZE if op == "stride" else 0 if example is None else 2, sizes.LARGEST_SIZE)
        return sizes.atom(node)

    def scalar(self, op: str, dtype: DType, *args: Operand, attr: Hashable = None) -> Node | np.generic:
        """A pure scalar operation. It is folded or shared where it can be, and never traps."""
        nodes = [arg for arg in args if type(arg) is Node]
        if type(attr) is Polynomial:
            nodes += sizes.atoms([attr])
        at_start = dtype.kind in "bi" and all(node.example is not None for node in nodes)
        if self._can_fail(op, dtype, args) and (nodes or errors_of(op, args, dtype)):
            # The error belongs to this place in the program, even if the value is known before.
            warning = self.add(Node(op, "scalar", dtype, args))
            warning.operation = self.operation
            if nodes and not at_start:
                return warning
        if not nodes:
            return element(apply(op, args, dtype))
        block = self.graph.start if at_start else self.block
        operands = tuple((arg.dtype, arg.tobytes()) if isinstance(arg, np.generic) else arg for arg in args)
        key = block, (op, dtype.num, operands, attr)
        if key not in self._known:
            node = self._known[key] = self.add(Node(op, "scalar", dtype, args, attr), block)
            if at_start and isinstance(attr, Polynomial):
                node.example = sizes.example(attr)
            elif at_start:
                examples = [arg.dtype.type(arg.example) if isinstance(arg, Node) else arg for arg in args]
                node.example = int(apply(op, examples, dtype))
        return self._known[key]

    def _can_fail(self, op: str, dtype: DType, args: Sequence[Operand]) -> bool:
        return self.operation is not None and self.operation.can_fail_in(op, dtype, args)

    def remembered(self, op: Hashable, source: View, make: Callable[[], Node]) -> Node:
        """Shares a node within a block, until a buffer that could be its source is written."""
        key = self.block, op, source, self._stores[source.base.dtype], self.effects - self._stores.total()
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def buffer(
        self,
        op: str,
        dtype: DType,
        shape: Shape,
        args: Sequence[Operand] = (),
        order: Sequence[int] | None = None,
        attr: Any = None,
    ) -> Node:
        """A new dense buffer. The views among an elementwise operation's `args` have its shape."""
        if 0 in shape and OPS[op].is_elementwise:
            op, args = "empty", ()
        strides = dense_strides(shape, dtype.itemsize, order)
        node = self.add(Node(op, "buffer", dtype, tuple(args), attr, shape, strides))
        node.operation = self.operation if self._can_fail(op, dtype, args) else None
        return node

    def constant(self, array: np.ndarray[Any, Any]) -> Node:
        """A buffer that is never written and never leaves the graph."""
        node = Node("constant", "buffer", array.dtype, (), array, array.shape, array.strides)
        return self.add(node, self.graph.start)

    def holding(self, scalar: Node) -> Node:
        """Returns a new buffer with no axes. Until it may have changed, a load of it in this block is the scalar."""
        buffer = self.buffer("empty", scalar.dtype, ())
        self.store(View.of(buffer), scalar)
        self._held[buffer] = self.block, scalar
        return buffer

    def load(self, view: View) -> Node:
        block, scalar = self._held.get(view.base, (None, None))
        if scalar and block is self.block and not view.flat:
            return scalar
        return self.add(Node("load", "scalar", view.dtype, (view,)))

    def store(
        self,
        target: View,
        value: Operand,
        offsets: View | None = None,
        combine: str | None = None,
        distinct: bool = False,
    ) -> None:
        """Writes a scalar, or a view of a buffer that was made for the purpose and so cannot overlap the target.

        With `offsets` it is a scatter: each element goes that many bytes past its place in `target`, in C order.
        """
        base = target.base
        visible = self.snapshot is None or base.is_foreign or base.id < self.snapshot.age
        args = (target, value) if offsets is None else (target, value, offsets)
        self.add(Node("store", "effect", args=args, attr=Store(visible, combine, distinct)))
        self._stores[base.dtype] += 1
        self._held.pop(base, None)
        if base.is_foreign and base.op != "input":  # It may be any buffer under another name.
            self._held.clear()
        self.effects += 1
        if visible:
            self.snapshot = self._before_draws = None

    def literal(self, value: object) -> Node:
        """An object that the graph keeps alive."""
        if (key := ("literal", id(value))) not in self._known:
            node = Node("literal", "object", attr=OnObjects(detail=value))
            self._known[key] = self.add(node, self.graph.start)
        return self._known[key]

    def on_objects(
        self,
        op: str,
        *operands: Operand,
        values: Sequence[Box] = (),
        key_items: int | None = None,
        detail: Any = None,
        born: int | None = None,
        in_dict: bool = False,
    ) -> Node:
        """One of the operations in `objects.py`. For a write, `born` is as for `note_write`."""
        row = OPS[op]
        exit_ = self.failure() if row.can_fail else None
        writes_outside = row.writes_object and born is None
        attr = OnObjects(exit_, len(operands), tuple(values), key_items, detail, writes_outside, in_dict)
        assert row.dtype is not None
        node = self.add(Node(op, row.gives[0], row.dtype, (*operands, *operands_of(values)), attr))
        if row.writes_object:
            self.note_write(born)
        return node

    def note_write(self, born: int | None = None) -> None:
        """Something has changed an object. `born` is the id of the node that made it, if the graph is known to have."""
        self.effects += 1
        self._before_draws = None
        self._held.clear()
        if born is None or self.snapshot is None or born < self.snapshot.age:
            self.snapshot = None

    def failure(self) -> Exit:
        if self.snapshot is None:
            raise Unsupported("a run-time check follows a write, with no point between them to resume from")
        return self.snapshot.exit()

    def check(self, condition: Operand) -> None:
        """Leaves the graph unless the condition holds. Where the inputs alone decide that, it is a guard."""
        if not isinstance(condition, Node) or condition.example == 0:
            if isinstance(condition, Node):
                self.check(self.scalar("logical_not", BOOL, condition))
            elif condition:
                return
            raise Unsupported("these arguments are an error, or a case that is left to NumPy")
        block = self.block if condition.example is None else self.graph.start
        if (key := (block, ("check", condition))) not in self._known:
            attr = Fallible(self.failure() if condition.example is None else MISMATCH)
            self._known[key] = self.add(Node("check", "effect", args=(condition,), attr=attr), block)

    def poll(self) -> Node:
        """Lets other threads and signal handlers run now and then. Every cycle of blocks needs one."""
        return self.add(Node("poll", "effect", attr=Poll(self.failure())))

    def from_size(self, size: Size) -> Node | np.generic:
        if isinstance(size, int):
            return np.int64(size)
        node, *_ = sizes.atoms([size])
        return node if size == sizes.atom(node) else self.scalar("size", INT, attr=size)

    def compare(self, relation: str, left: Size, right: Size) -> Node | np.generic:
        """`equal` or `less_equal`, as a constant where the bounds prove it."""
        low, high = sizes.bounds(right - left)
        if high < 0 or (relation == "equal" and low > 0):
            return np.False_
        if low == high or (relation == "less_equal" and low >= 0):
            return np.True_
        return self.scalar(relation, BOOL, self.from_size(left), self.from_size(right))

    def decide(self, condition: Operand, likely: bool) -> bool:
        """Returns the condition's truth while tracing, or else the `likely` one, and adds a check that it is so."""
        if not isinstance(condition, Node):
            return bool(condition)
        answer = likely if condition.example is None else bool(condition.example)
        self.check(condition if answer else self.scalar("logical_not", BOOL, condition))
        return answer

    def smaller(self, a: Size, b: Size) -> Size:
        """The lesser of two sizes. It is a guard where the inputs decide it, which keeps sizes comparable."""
        ordered = self.compare("less_equal", a, b)
        if not isinstance(ordered, Node):
            return a if ordered else b
        if sizes.bounds(a - b)[0] >= 0:
            return b
        if ordered.example is not None:
            return a if self.decide(ordered, True) else b
        low, high = map(min, sizes.bounds(a), sizes.bounds(b))
        return self._bounded("minimum", a, b, low, high)

    def larger(self, a: Size, b: Size) -> Size:
        smaller = self.smaller(a, b)
        if smaller in (a, b):
            return a + b - smaller
        low, high = map(max, sizes.bounds(a), sizes.bounds(b))
        return self._bounded("maximum", a, b, low, high)

    def floor_divide(self, a: Size, b: Size) -> Size:
        """`b` is known not to be zero."""
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        if (exact := sizes.exact_quotient(a, b)) is not None:
            return exact
        (low, high), (least, most) = sizes.bounds(a), sizes.bounds(b)
        corners = [x // y for x in (low, high) for y in ((max(least, 1), most) if least >= 0 else (-1, 1))]
        return self._bounded("floor_divide", a, b, min(corners), max(corners))

    def narrowed(self, size: Size, low: int, high: int) -> Size:
        """The same value, from a point in the graph at which it is known to lie within these bounds."""
        least, most = sizes.bounds(size)
        if isinstance(size, int) or (low <= least and most <= high):
            return size
        if sizes.example(size) is not None:
            return size
        node = self.add(Node("positive", "scalar", INT, (self.from_size(size),)))
        node.bounds = max(low, least), min(high, most)
        return sizes.atom(node)

    def _bounded(self, op: str, a: Size, b: Size, low: int, high: int) -> Size:
        node = self.scalar(op, INT, self.from_size(a), self.from_size(b))
        assert isinstance(node, Node)
        node.bounds = max(low, sizes.INT64[0]), min(high, sizes.INT64[1])
        return sizes.atom(node)


def element(array: np.ndarray[Any, Any]) -> np.generic:
    """Returns the array's first element, as a NumPy scalar."""
    scalar: np.generic = array.flat[0]
    return scalar


def to_size(scalar: Operand) -> Size:
    """An int64 scalar as a size."""
    if isinstance(scalar, Node):
        size: Size = scalar.attr if scalar.op == "size" else sizes.atom(scalar)
        return size
    assert isinstance(scalar, np.integer)
    return int(scalar)
