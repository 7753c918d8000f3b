"""Makes a traced graph exact beside other threads and signal handlers.

A graph reads Python objects before it starts and writes them after it ends, so a run is a transaction.

- Until it *acts*, by writing an outside array or list or by printing, it can be thrown away. So it releases the GIL,
  and in the end its writes are made only if their witnesses still hold. Otherwise CPython does the work again.
- Before its first act it *claims* those objects: it checks the witnesses, and keeps the GIL from then on. If a call
  could let others in after that, the claim is repeated after it. If writes are already in hand there, it is a break.
  So are large acts, if the GIL would be kept for long.
- A loop with writes in hand *pauses* at its polls: it leaves, makes the writes, lets others run, and is entered again.
- Any other loop looks at its guards again, and leaves if something that it has read has changed.

Claims, those breaks and pauses cost time. They are left out, under a guard, while there is nobody else to see.
"""

import dataclasses
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sot import observers
from sot.tracer.flow.exits import Exits
from sot.tracer.lookout import Lookout
from sot.tracer.trace import Trace
from sot_kernels.arrays.inputs import object_input
from sot_kernels.ir.aliasing import writes_outside_arrays, written_by, written_inputs
from sot_kernels.ir.graph import Block, Call, Exit, Graph, Invoke, Node
from sot_kernels.ir.sizes import estimate
from sot_kernels.ir.views import View

_NEVER_YIELD = (random.Random.random, random.Random.getrandbits)
_LARGE = 50_000  # Elements. Such a store's value is worth computing apart, while the GIL can still be released.
_LONGEST_HOLD = 8_000_000  # Elements, summed over the operations that keep the GIL: a few milliseconds.


@dataclass(frozen=True)
class Sharing:
    """What a version must do round its graph."""

    witnesses: tuple[str, ...] = ()
    acts: bool = False  # So it cannot be thrown away, and nothing may come between it and its witnesses or writes.
    claims: bool = False  # Its last input is the function that checks the witnesses.
    pauses: bool = False
    holds_collector: bool = False  # It has no claims or pauses, so finalizers must wait: see `finalizers.py`.


def add_witnesses(t: Trace, exits: Exits) -> None:
    """Adds those that say that the objects and arrays which the graph changes are still where it found them."""
    if _has_writes(exits) or t.native_loops:
        written = set(written_inputs(t.builder.graph))
        arrays = [source for source, array in t.inputs.arrays().items() if array.memory.base in written]
        t.witnesses.keep_reachable([*t.accesses.written_keys, *arrays])


def unsafe_nodes(t: Trace, exits: Exits) -> list[Node]:
    """Returns the nodes at which others could see an act without its writes, or would be kept waiting too long."""
    acts = _acts(t.builder.graph) if _has_writes(exits) else set()
    late = _late_nodes(t, acts)

    def is_safe(node: Node) -> bool:
        can_be_redone = node.op == "call" and node not in acts
        return not exits.code[node.attr.exit.number].writes and (can_be_redone or not t.witnesses.conditions)

    # An extension's graph is worth more whole: a training step, say, whose updates would each be a break.
    is_long = not t.mirrors and sum(map(_elements, late)) > _LONGEST_HOLD
    heavy = [node for node in late if is_long and node in acts and is_large(node)]
    return heavy + [node for node in late if _yields(t, node) and not is_safe(node)]


def _late_nodes(t: Trace, acts: set[Node]) -> list[Node]:
    """Returns the acts, and the nodes that may follow one."""
    graph = t.builder.graph
    pending = [(block, False) for block in graph.blocks() if not acts.isdisjoint(block.nodes)]
    # What follows a call of one of the graph's functions may follow any act in that.
    pending += [(block.end.then, True) for block in graph.blocks() if acts and isinstance(block.end, Invoke)]
    seen, found = set(pending), []
    while pending:
        block, has_acted = pending.pop()
        for node in block.nodes:
            has_acted |= node in acts
            if has_acted:
                found.append(node)
        following = {(each, True) for each in block.successors} - seen
        seen |= following
        pending += following
    return list(dict.fromkeys(found))


def arrange(t: Trace, exits: Exits, is_observed: bool) -> Sharing:
    """Adds the guard, or else the claims, and tells each poll what to do."""
    graph = t.builder.graph
    nodes = [node for block in graph.blocks() for node in block.nodes]
    acts = _acts(graph) if _has_writes(exits) else set()
    polls = [node for node in nodes if node.op == "poll"]
    pausing = {node for node in polls if node in t.fresh_polls and (acts or exits.code[node.attr.exit.number].writes)}
    runs_handlers = any(node.op in ("poll", "call") for node in nodes)
    holds_collector = bool(acts) and runs_handlers and not is_observed
    if (acts or pausing) and not is_observed:
        t.guards.require("not {}()", observers.has_threads_or_handlers if runs_handlers else observers.has_threads)
        pausing.clear()
    if acts and is_observed:
        _add_claims(t, exits, acts)
    witnesses = tuple(t.witnesses.conditions)
    only_acts = bool(polls and witnesses and not _has_writes(exits))  # The witnesses are of what it acts on.
    lookout = Lookout(t.guards, t.unwatched, witnesses * only_acts, holds_collector)
    for node in polls:
        must_leave: Callable[[], bool] | None = None if node in pausing else lookout.sees_change
        node.attr = dataclasses.replace(node.attr, must_leave=must_leave)
        if node in t.fresh_polls:
            node.attr = dataclasses.replace(node.attr, must_leave_copies=lookout.sees_change_or_others, pauses=True)
    return Sharing(witnesses, bool(acts) or only_acts, bool(acts) and is_observed, bool(pausing), holds_collector)


def _has_writes(exits: Exits) -> bool:
    return any(each.writes for each in exits.code)


def _acts(graph: Graph) -> set[Node]:
    """Random draws do not count: if CPython has to do the work again, it merely draws the next numbers."""
    writes_inputs = writes_outside_arrays(graph)

    def is_act(node: Node) -> bool:
        writes_outside = any(base.is_foreign for base in written_by(node))
        if node.is_ordered:
            return writes_outside or node.attr.name == "print" or node.writes_outside
        return node.writes_outside or (writes_outside and writes_inputs)

    return {node for block in graph.blocks() for node in block.nodes if is_act(node)}


def _yields(t: Trace, node: Node) -> bool:
    if node.op == "poll":
        return node not in t.fresh_polls
    return node.op == "call" and node.attr.function not in _NEVER_YIELD and not (node.attr.draw or node.attr.is_quick)


def _add_claims(t: Trace, exits: Exits, acts: set[Node]) -> None:
    with t.builder.active():
        function, restart = object_input(), exits.restart()

    def claim(beside: Node, failure: Exit, **options: Any) -> Node:
        attr = Call(failure, function=operator.call, name="claim", boxes=(function.box(),), **options)
        node = Node("call", "object", args=(function.node,), attr=attr)
        node.line = beside.line
        return node

    late_calls = {node for node in _late_nodes(t, acts) if node.op == "call" and _yields(t, node)} - acts
    for block in t.builder.graph.blocks():
        first, nodes = _first_to_claim(block, acts), []
        for node in block.nodes:
            if node is first:  # Nothing is fused across an ordered call.
                nodes.append(claim(node, restart, claims="once", ordered=is_large(node)))
            nodes.append(node)
            if node in late_calls and t.witnesses.conditions and not exits.code[node.attr.exit.number].writes:
                nodes.append(claim(node, node.attr.exit, claims="again", ordered=False))
        block.nodes = nodes


def _first_to_claim(block: Block, acts: set[Node]) -> Node | None:
    """Returns the block's first act, or the start of the scalar code before it, such as the load in `a[i] += 1`."""
    start = None
    for node in block.nodes:
        if node in acts:
            return node if is_large(node) else start or node
        start = None if node.kind in ("buffer", "object") else start or (node if node.op == "load" else None)
    return None


def is_large(node: Node) -> bool:
    return node.op == "store" and _elements(node) >= _LARGE


def _elements(node: Node) -> int:
    return max((estimate(arg.size) for arg in node.args if isinstance(arg, View)), default=0)
