"""Carries in a register the element that one trip of a loop stores and the next one loads, as in `y[i] = f(y[i - 1])`.

Going through memory would lengthen the chain from trip to trip, which is what bounds such a loop.
"""

from dataclasses import replace

import numpy as np

from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.flow import Cycle
from sot_kernels.ir.graph import BOOL, INT, Jump, Node, Operand
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import Size, atom, atoms, bounds, estimate, substituted
from sot_kernels.ir.views import DType, View, dense_strides

_UNSIGNED = np.dtype(np.uint64)
_SMALL = 256


def forward_stores(cycles: list[Cycle], aliases: Aliases) -> None:
    headers = {cycle.body[0] for cycle in cycles}
    for cycle in cycles:
        if headers.isdisjoint(cycle.body[1:]):
            _forward(cycle, aliases)


def _element(node: Node, op: str) -> View | None:
    """The one element that a load or a store touches."""
    view = node.args[0] if node.op == op and not node.is_scatter else None
    return view if isinstance(view, View) and not view.shape and view.dtype == view.base.dtype else None


def _may_let_others_in(node: Node) -> bool:
    """Another thread could then write the element. Beside such work a register would save nothing anyway."""
    return node.is_slow_call or any(isinstance(arg, View) and estimate(arg.size) > _SMALL for arg in node.args)


def _forward(cycle: Cycle, aliases: Aliases) -> None:
    header, nodes = cycle.body[0], cycle.nodes()
    ways = [block.end for block in (*cycle.preheaders, *cycle.body) if header in block.successors]
    if len(ways) != 2 or not isinstance(first := ways[0], Jump) or not isinstance(again := ways[1], Jump):
        return
    if any(map(_may_let_others_in, nodes)):
        return
    inside, position = cycle.defined(), {node: at for at, node in enumerate(nodes)}
    counters = {param: at for at, param in enumerate(header.params) if param.kind == "scalar" and param.dtype == INT}
    for node in nodes:
        if node.op == "positive" and isinstance(source := node.args[0], Node) and source in counters:
            counters[node] = counters[source]
    names = {node: atom(header.params[at]) for node, at in counters.items()}

    def after(jump: Jump, offset: Size) -> Size:
        return substituted(offset, {node: to_size(jump.args[at]) for node, at in counters.items()})

    def address(view: View) -> Size:
        return substituted(view.offset, names)

    def is_apart(view: View, write: Node) -> bool:
        other = _element(write, "store")
        gap = address(view) - address(other) if other and other.base is view.base else None
        return isinstance(gap, int) and abs(gap) >= view.dtype.itemsize

    always = cycle.nodes_on_every_trip()
    stores = {(view.base, address(view)): node for node in always if (view := _element(node, "store"))}
    for load in always if stores else ():
        view = _element(load, "load")
        if not view or view.base in inside or not _can_peek(view.base):
            continue
        is_shared = any(each.is_outside for each in aliases.of(view.base))
        if is_shared and any(map(_may_let_others_in, cycle.preheaders[0].nodes)):
            continue
        store = stores.get((view.base, substituted(after(again, view.offset), names)))
        if not store or not inside.isdisjoint(set(atoms([view.offset])) - set(counters)):
            continue
        writes = [node for node in nodes if not set(written_by(node)).isdisjoint(aliases.of(view.base))]
        earlier = [write for write in writes if position[write] < position[load]]
        later = writes[writes.index(store) + 1 :]
        target, value = store.args
        assert isinstance(target, View)
        if isinstance(value, View) or not all(is_apart(view, write) for write in earlier):
            continue
        if all(is_apart(target, write) for write in later):
            first.args += (_peek(view.base, after(first, view.offset), cycle.preheaders[0].nodes),)
            again.args += (value,)
            header.params.append(Node("param", "scalar", view.dtype))
            load.op, load.args = "cast", (header.params[-1],)
            reload = header.params[-1], view.base, address(view)
            for poll in (node for node in header.nodes if node.op == "poll"):
                poll.attr = replace(poll.attr, reloads=(*poll.attr.reloads, reload))


def _can_peek(base: Node) -> bool:
    is_dense = base.strides == dense_strides(base.shape, base.dtype.itemsize, kept_order(View.of(base)))
    return is_dense and all(bounds(size)[0] > 0 for size in base.shape)


def _peek(base: Node, offset: Size, nodes: list[Node]) -> Node:
    """Loads the element at an offset that has not been checked. If it is out of range, the value is never used."""

    def scalar(op: str, dtype: DType, *args: Operand, attr: Size | None = None) -> Node:
        nodes.append(Node(op, "scalar", dtype, args, attr))
        return nodes[-1]

    at, end = (scalar("size", INT, attr=size) for size in (offset, base.nbytes))
    is_inside = scalar("less", BOOL, scalar("cast", _UNSIGNED, at), scalar("cast", _UNSIGNED, end))
    safe = scalar("where", INT, is_inside, at, np.int64(0))
    return scalar("load", base.dtype, View.strided(base, base.dtype, (), atom(safe), ()))
