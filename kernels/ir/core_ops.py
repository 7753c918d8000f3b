"""The rows for memory, sizes, reductions, calls and checks.

A reference here takes the run, the node and the values of its operands. For a buffer that is not foreign it returns
the elements, and the interpreter lays them out as the node says.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from sot_kernels.ir.graph import (
    INT,
    Box,
    Call,
    Fallible,
    Node,
    Paused,
    Poll,
    Reduce,
    Store,
    Surprise,
    Unbox,
    operands_of,
)
from sot_kernels.ir.ops import OPS, Op, Refused, accepting, expect
from sot_kernels.ir.primitives import ELEMENTWISE, REDUCTIONS
from sot_kernels.ir.sizes import Polynomial, Shape, Size
from sot_kernels.ir.views import View

NDArray = np.ndarray[Any, Any]
F = TypeVar("F", bound=Callable[..., Any])

_ALONG_AN_AXIS = 100  # The cost of an element that is made from a whole row.


class Run(Protocol):
    """What a reference may ask of the interpreter."""

    def size(self, size: Size) -> int: ...

    def box(self, box: Box) -> Any: ...

    def fits(self, node: Node, value: object) -> bool:
        """Returns whether the object is the number or the array that an `unbox` declares."""

    def addressed(self, view: Any, offsets: NDArray) -> tuple[NDArray, NDArray]:
        """Returns the view's base as a row that has an element at every byte, and the selected elements' indices."""

    def is_time_to_poll(self) -> bool: ...


def _op(gives: str, operands: str = "", **columns: Any) -> Callable[[F], F]:
    def register(reference: F) -> F:
        kinds: Any = tuple(gives.split("|"))
        OPS[reference.__name__.strip("_")] = Op(reference, kinds, accepting(operands), **columns)
        return reference

    return register


def _shapes(node: Node) -> list[Shape]:
    return [arg.shape for arg in node.args if type(arg) is View]


@_op("scalar|buffer|object", attr=(bool, type(None)), is_foreign=True)
def _input(run: Run, node: Node) -> None:
    """The caller gives its value. The attribute says whether a scalar arrives as a Python number."""


@_op("scalar|buffer|object", is_foreign=True)
def _param(run: Run, node: Node) -> None:
    """The jump, call or return that leads to its block gives its value."""


def _constant_rule(node: Node) -> None:
    expect((node.attr.dtype, node.attr.shape) == (node.dtype, node.shape), "its array has another type")


@_op(
    "buffer",
    attr=np.ndarray,
    rule=_constant_rule,
    is_foreign=True,
    is_constant=True,
    is_step=False,
    is_bookkeeping=True,
)
def _constant(run: Run, node: Node) -> Any:
    return node.attr


@_op("buffer", is_step=False)
def _empty(run: Run, node: Node) -> int:
    return 0


@_op("buffer")
def _scratch(run: Run, node: Node) -> int:
    """It is one row of a buffer, which a kernel keeps for itself. Such a node lies in no block."""
    return 0


@_op("buffer", dtype=INT, rule=lambda node: expect(len(node.shape) == 1, "it has one axis"), is_map=True, is_pure=True)
def _iota(run: Run, node: Node) -> NDArray:
    return np.arange(run.size(node.shape[0]))


@_op("scalar", attr=(Polynomial, int), dtype=INT, is_pure=True, is_bookkeeping=True)
def _size(run: Run, node: Node) -> int:
    return run.size(node.attr)


def _measure_rule(node: Node) -> None:
    (array,) = node.args
    expect(type(array) is Node and array.is_foreign, "only a foreign buffer can be measured")
    expect(0 <= node.attr < len(array.shape), "its buffer has no such axis")


@_op("scalar", "array:buffer", attr=int, dtype=INT, rule=_measure_rule, is_bookkeeping=True)
def _extent(run: Run, node: Node, array: NDArray) -> Any:
    return array.shape[node.attr]


@_op("scalar", "array:buffer", attr=int, dtype=INT, rule=_measure_rule, is_bookkeeping=True)
def _stride(run: Run, node: Node, array: NDArray) -> Any:
    return array.strides[node.attr]


def _load_rule(node: Node) -> None:
    expect(not node.args[0].shape, "it loads more than one element")
    expect(node.args[0].dtype == node.dtype, "its element has another dtype")


@_op("scalar", "source:view", rule=_load_rule, is_statement=True, is_pure=True)
def _load(run: Run, node: Node, source: NDArray) -> Any:
    return source[()]


def _store_rule(node: Node) -> None:
    target, value = node.args[:2]
    expect(len(set(_shapes(node))) == 1 and target.dtype == value.dtype, "a store's two sides differ in type")
    expect(type(target) is View and not target.base.row.is_constant, "a store needs a writeable view")
    if combine := node.attr.combine:
        expect(node.is_scatter and combine in ELEMENTWISE, "only a scatter combines, and with a primitive")


@_op(
    "effect",
    "target:view value:scalar|view offsets:view/int64?",
    attr=Store,
    rule=_store_rule,
    is_statement=True,
    writes_memory=True,
    meets_threads=True,
)
def _store(run: Run, node: Node, target: NDArray, value: Any, offsets: NDArray | None = None) -> None:
    """With offsets it is a scatter: each element goes that many bytes past its own in the target, in C order."""
    if offsets is None:
        target[...] = value
        return
    memory, positions = run.addressed(node.args[0], offsets)
    if node.attr.combine:
        getattr(np, node.attr.combine).at(memory, positions, value)
    else:
        memory[positions.ravel()] = np.broadcast_to(value, positions.shape).ravel()


def _gather_rule(node: Node) -> None:
    expect(set(_shapes(node)) == {node.shape}, "an operand has another shape")
    expect(node.args[0].dtype == node.dtype, "its source has another dtype")


@_op("buffer", "source:view offsets:view/int64", rule=_gather_rule, is_map=True)
def _gather(run: Run, node: Node, source: NDArray, offsets: NDArray) -> Any:
    """Each element comes from that many bytes past its own in the source."""
    memory, positions = run.addressed(node.args[0], offsets)
    return memory[positions]


def _fold_rule(node: Node) -> None:
    (source,), attr = node.args, node.attr
    expect(attr.op in REDUCTIONS, f"{attr.op} is no reduction")
    expect(set(attr.axes) <= set(range(len(source.shape))), "its source has no such axis")
    expect(node.dtype == (INT if attr.op.startswith("arg") else source.dtype), "its result has the wrong dtype")


def _reduce_rule(node: Node) -> None:
    _fold_rule(node)
    (shape,), axes = _shapes(node), node.attr.axes
    with_ones = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    without = tuple(size for axis, size in enumerate(shape) if axis not in axes)
    expect(node.shape in (with_ones, without), "its result has the wrong shape")


@_op("buffer", "source:view", attr=Reduce, rule=_reduce_rule, cost=_ALONG_AN_AXIS, is_statement=True, is_pure=True)
def _reduce(run: Run, node: Node, source: NDArray) -> NDArray:
    function, axes = getattr(np, node.attr.op), node.attr.axes
    result = function.reduce(source, axes, node.dtype) if isinstance(function, np.ufunc) else function(source, *axes)
    return np.reshape(result, tuple(map(run.size, node.shape)))


def _scan_rule(node: Node) -> None:
    _fold_rule(node)
    expect(len(node.attr.axes) == 1 and _shapes(node) == [node.shape], "it runs along one axis, and keeps the shape")


@_op("buffer", "source:view", attr=Reduce, rule=_scan_rule, cost=_ALONG_AN_AXIS, is_statement=True, is_pure=True)
def _scan(run: Run, node: Node, source: NDArray) -> Any:
    return getattr(np, node.attr.op).accumulate(source, *node.attr.axes, node.dtype)


def _matmul_rule(node: Node) -> None:
    left, right, *tables = _shapes(node)
    expect(len(left) == len(right) >= 2 and (left[:-2], left[-1]) == (right[:-2], right[-2]), "its operands do not fit")
    expect(node.shape == (*left[:-1], right[-1]), "its result has the wrong shape")
    expect(node.args[0].dtype == node.args[1].dtype == node.dtype and node.dtype.kind == "f", "it takes like floats")
    expect(not tables or (len(tables) == 2 and len(left) == 2), "tables come as a pair, for a single matrix")


@_op(
    "buffer",
    "left:view right:view rows:view/int64? columns:view/int64?",
    rule=_matmul_rule,
    cost=_ALONG_AN_AXIS,
    is_costly=True,
    is_pure=True,
    may_free=True,
)
def _matmul(run: Run, node: Node, left: NDArray, right: NDArray, *tables: NDArray) -> Any:
    """With tables, an element of the left operand lies at the sum of its row's offset and its column's."""
    if tables:
        memory, positions = run.addressed(node.args[0], np.add.outer(*(table.ravel() for table in tables)))
        left = memory[positions]
    return left @ right


@_op("buffer", "space:view/float64 matrix:view right:view?", cost=_ALONG_AN_AXIS, is_costly=True)
def _solve(run: Run, node: Node, space: NDArray, matrix: NDArray, right: NDArray | None = None) -> Any:
    """With no right side it gives the inverse. The first element is NaN if the matrix may be singular."""
    try:
        return np.linalg.inv(matrix) if right is None else np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return np.nan


def _nonzero_rule(node: Node) -> None:
    expect(len(node.shape) == len(node.args[0].shape) == 1, "it takes and gives one axis")


@_op("buffer", "mask:view/bool", dtype=INT, rule=_nonzero_rule, is_costly=True)
def _nonzero(run: Run, node: Node, mask: NDArray) -> NDArray:
    return np.flatnonzero(mask)


def _call_rule(node: Node) -> None:
    boxed = operands_of(node.attr.boxes)
    expect(callable(node.attr.function), "its function cannot be called")
    expect((node.args[: len(boxed)] if node.attr.draw else node.args) == boxed, "its arguments are not its boxes' own")


@_op(
    "object",
    attr=Call,
    rule=_call_rule,
    is_costly=True,
    can_fail=True,
    meets_threads=True,
    hands_over=True,
    may_free=True,
)
def _call(run: Run, node: Node) -> Any:
    try:
        return node.attr.function(*map(run.box, node.attr.boxes))
    except BaseException as error:
        raise Refused from error


@_op(
    "scalar|buffer",
    "source:object",
    attr=Unbox,
    is_bookkeeping=True,
    can_fail=True,
    is_foreign=True,
    lends=lambda node: node.kind == "buffer",
)
def _unbox(run: Run, node: Node, source: object) -> object:
    if not run.fits(node, source):
        raise Refused from _surprise(node, source)
    return source


def _check_rule(node: Node) -> None:
    expect(node.attr.learn is None or node.operand("culprit") is not None, "it has no object to learn from")


@_op(
    "effect",
    "condition:scalar/bool culprit:object?",
    attr=Fallible,
    rule=_check_rule,
    is_bookkeeping=True,
    can_fail=True,
)
def _check(run: Run, node: Node, condition: bool, culprit: object = None) -> None:
    if not condition:
        raise Refused from _surprise(node, culprit)


def _surprise(node: Node, culprit: object) -> Surprise | None:
    return Surprise(node.attr.learn, culprit) if node.attr.learn else None


@_op("effect", attr=Poll, is_bookkeeping=True, can_fail=True, meets_threads=True, may_free=True)
def _poll(run: Run, node: Node) -> None:
    poll = node.attr
    if run.is_time_to_poll() and (poll.must_leave is None or poll.must_leave()):
        raise Refused from Paused() if poll.pauses else None
