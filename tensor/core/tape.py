"""The record of the ops that a gradient passes through, and the walk back along it. Arrays may be real or symbolic.

For a complex tensor the tape carries the conjugate of the gradient that users see. The rule of a holomorphic op is then
the same as for real numbers.
"""

from __future__ import annotations

import heapq
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from tensor.core import arrays, clock
from tensor.core.arrays import Array, Shape
from tensor.core.tensor import Tensor

OVERWRITTEN = object()  # In the place of saved values that a compiled function went on to change.


class TapeNode:
    """`pull(grad, saved, wanted)` gives a gradient or None for each edge. `wanted` marks those that matter, or is None.

    A gradient is a new array or a view of `grad`, never of a saved value. `saved` holds every array that `pull` reads,
    in nested tuples, and is None once freed. `call` holds the op's inputs and attributes, if a second derivative would
    have to run the op again.
    """

    __slots__ = ("__weakref__", "_hooks", "call", "edges", "name", "order", "pull", "saved")

    def __init__(self, name: str, pull: Callable[..., Sequence[Any]], saved: Any, edges: Sequence[Edge]) -> None:
        self.name, self.pull, self.saved, self.edges = name, pull, saved, edges
        self.order: float = clock.now()
        self.call: Any = None
        self._hooks: tuple[Any, ...] = ()

    def require_intact(self) -> None:
        if self.saved is None:
            raise freed(self.name)
        if self.saved is OVERWRITTEN or not clock.is_intact(self.saved, self.order):
            raise modified(self.name)

    def gradients(self, grad: Any, wanted: Sequence[bool] | None) -> Sequence[Any]:
        self.require_intact()
        return self.pull(grad, self.saved, wanted)

    def free(self) -> None:
        if self.pull is not pull_part:
            self.saved = self.call = None

    def expose(self, result: TapeNode) -> None:
        """The gradient at one of its results is sought. That matters to a node that stands for many ops."""

    def unpack(self) -> None:
        """If the node stands for many ops, its results get a node for each of those as their history."""


Edge: TypeAlias = TapeNode | Tensor  # Where a gradient goes: to the node that made a tensor, or to a leaf.


class Parts(dict[int, Array]):
    """The gradient of a node with several results: only those that have one."""

    def __add__(self, other: Parts) -> Parts:
        shared = {at: self[at] + grad for at, grad in other.items() if at in self}
        return Parts({**self, **other, **shared})


def part(node: TapeNode, index: int) -> TapeNode:
    """The node of one among several results."""
    return TapeNode(node.name, pull_part, index, (node,))


def pull_part(grad: Array, index: int, wanted: object) -> tuple[Parts]:
    return (Parts({index: grad}),)


def pause(grad: Parts, saved: Any, wanted: object) -> NoReturn:
    """The `pull` of a node whose gradients the caller of `walk` must find."""
    raise NotImplementedError("a PyLayer's backward runs only under `backward` and `grad`")


def expose(edge: Edge) -> None:
    """Makes sure that the whole gradient of a tensor passes its node."""
    if isinstance(edge, TapeNode) and edge.pull is pull_part:
        edge.edges[0].expose(edge)


def fitted(grad: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """A gradient, summed or stretched to its input's shape, and cast to its dtype."""
    if grad.shape != shape:
        extra = grad.ndim - len(shape)
        if extra > 0:
            grad = grad.sum(axis=tuple(range(extra)))
        axes = tuple(axis for axis in range(-grad.ndim, 0) if shape[axis] == 1 and grad.shape[axis] != 1)
        if axes:
            grad = arrays.summed(grad, axes)
        if grad.shape != shape:
            grad = np.broadcast_to(grad, shape)
    if grad.dtype == dtype:
        return grad
    return (grad.real if grad.dtype.kind == "c" and dtype.kind != "c" else grad).astype(dtype)


def history(roots: Iterable[Edge]) -> list[TapeNode]:
    """Every node behind the roots, oldest first."""
    found = {root for root in roots if isinstance(root, TapeNode)}
    pending = list(found)
    while pending:
        for edge in pending.pop().edges:
            if isinstance(edge, TapeNode) and edge not in found:
                found.add(edge)
                pending.append(edge)
    return sorted(found, key=lambda node: node.order)


def backpropagate(
    seeds: Iterable[tuple[Edge, Array]], targets: Collection[Edge] | None = None, retain: bool = False
) -> list[tuple[Edge, Array]]:
    """The gradients that reach the targets or, if there are none, the leaves."""
    reached, waiting = walk(seeds, targets, retain)
    if waiting:
        waiting[0][0].gradients(waiting[0][1], None)
    return reached


def walk(
    seeds: Iterable[tuple[Edge, Array]],
    targets: Collection[Edge] | None,
    retain: bool,
    pull: Callable[[TapeNode, Any, Sequence[bool] | None], Sequence[Any]] | None = None,
    hooked: Callable[[TapeNode, Any], Any] | None = None,
) -> tuple[list[tuple[Edge, Array]], list[tuple[TapeNode, Any]]]:
    """Returns what `backpropagate` does, and the nodes that still wait with their gradients if one made it pause.

    That one is the first. `pull` takes the place of `TapeNode.gradients`, and `hooked` applies a node's hooks.
    """
    seeds = list(seeds)
    sought = useful = None
    if targets is not None:
        for target in targets:
            expose(target)
        sought = set(map(id, targets))
        useful = sought.copy()
        for node in history(edge for edge, _ in seeds):
            if not useful.isdisjoint(map(id, node.edges)):
                useful.add(id(node))
    grads: dict[int, Array] = {}
    queue: list[tuple[float, TapeNode]] = []
    reached: list[Edge] = []
    run = arrays.quietly()

    def deliver(pairs: Iterable[tuple[Edge, Array]]) -> None:
        for edge, grad in pairs:
            key = id(edge)
            if grad is None or (useful is not None and key not in useful):
                continue
            if key in grads:
                grads[key] = run(operator.add, grads[key], grad)
                continue
            grads[key] = grad
            if isinstance(edge, TapeNode):
                heapq.heappush(queue, (-edge.order, edge))
            if not isinstance(edge, TapeNode) if sought is None else key in sought:
                reached.append(edge)

    deliver(seeds)
    waiting = []
    while queue:
        node = heapq.heappop(queue)[1]
        if node._hooks and hooked:
            grads[id(node)] = hooked(node, grads[id(node)])
        grad = grads[id(node)] if sought and id(node) in sought else grads.pop(id(node))
        wanted = None if useful is None else tuple(id(edge) in useful for edge in node.edges)
        if wanted is not None and not any(wanted):
            continue
        if node.pull is pause:
            waiting = [(node, grad), *[(other, grads[id(other)]) for _, other in queue]]
            break
        deliver(zip(node.edges, pull(node, grad, wanted) if pull else node.gradients(grad, wanted)))
        if not retain:
            node.free()
    return [(edge, grads[id(edge)]) for edge in reached], waiting


def freed(name: str) -> RuntimeError:
    return RuntimeError(
        f"backward: an earlier backward freed the history of {name}; pass retain_graph=True to that one"
    )


def modified(name: str) -> RuntimeError:
    return RuntimeError(f"backward: a tensor that the gradient of {name} needs was modified in place")
