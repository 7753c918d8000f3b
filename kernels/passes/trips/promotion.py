"""Keeps in a register an element that an inner loop of a body loads or stores on every trip.

In `for k in range(n): out[i, j] += a[i, k] * b[k, j]`, the sum is loaded before the loop and stored after it. No other
thread can tell, since none runs during a strip. The element's index has been checked only if the loop makes a trip, so
both steps are skipped if it makes none.
"""

from collections import defaultdict

from sot_kernels.ir.aliasing import written_by
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.graph import Block, Branch, Graph, Jump, Node, Operand
from sot_kernels.ir.loops import CountedLoop, find_loops
from sot_kernels.ir.sizes import Polynomial, atoms, substituted
from sot_kernels.ir.views import View
from sot_kernels.passes.rewrites.selects import is_plain_arithmetic
from sot_kernels.passes.trips.copying import Writer


def promote_elements(body: Graph) -> None:
    blocks = body.blocks()
    own = {node for block in blocks for node in block.nodes}
    for loop in find_loops(blocks):
        is_simple = [block for block, _ in loop.ways_out()] == [loop.header] and not loop.inner
        if is_simple and all(is_plain_arithmetic(node) or node.op == "poll" for node in loop.header.nodes):
            _hoist_arithmetic(loop)
            if elements := _find_steady(loop, own):
                _promote(loop, elements)


def _hoist_arithmetic(loop: CountedLoop) -> None:
    inside = loop.cycle.defined()
    for block in loop.cycle.always:
        for node in block.nodes:
            if is_plain_arithmetic(node) and inside.isdisjoint(node.own_reads()):
                inside.remove(node)
                loop.cycle.preheaders[0].nodes.append(node)
        block.nodes = [node for node in block.nodes if node in inside]


def _find_steady(loop: CountedLoop, own: set[Node]) -> dict[View, list[Node]]:
    """Returns the elements that can stay in registers, each with its loads and stores in order."""
    nodes, inside = loop.cycle.nodes(), loop.cycle.defined()
    if any(node.op == "check" and inside.isdisjoint(node.own_reads()) for node in nodes):
        return {}  # It may be the check of such an element's index.
    found = defaultdict(list)
    for node in loop.cycle.nodes_on_every_trip():
        view = node.args[0] if node.op in ("load", "store") else None
        is_one = isinstance(view, View) and not view.shape and not any(type(each) is View for each in node.args[1:])
        if is_one and isinstance(view, View) and view.base not in own and inside.isdisjoint(atoms(view.start)):
            found[view].append(node)

    def is_alone(view: View) -> bool:
        is_written = any(node.op == "store" for node in found[view])
        others = [node for node in nodes if node not in found[view]]
        rivals = [node for node in others if view.base in (node.own_reads() if is_written else written_by(node))]
        return all(_is_other_element(node, view) for node in rivals)

    return {view: accesses for view, accesses in found.items() if is_alone(view)}


def _is_other_element(node: Node, view: View) -> bool:
    views = [arg for arg in node.args if isinstance(arg, View)]
    if len(views) != 1 or views[0].shape or views[0].flat or view.flat:
        return False
    return any(isinstance(a - b, int) and a != b for a, b in zip(views[0].start, view.start))


def _promote(loop: CountedLoop, elements: dict[View, list[Node]]) -> None:
    header, branch = loop.header, loop.header.end
    assert isinstance(branch, Branch)
    writer = Writer(loop.cycle.preheaders[0], loop.line)
    truth, inside = loop.staying(header)
    first_test = _on_first_trip(loop, writer)

    def if_entered(then: Block, otherwise: Block) -> None:
        writer.branch(first_test, *((then, otherwise) if truth else (otherwise, then)))

    loaded = [Node("param", "scalar", view.dtype) for view in elements]
    meeting = Block(loaded, [], Jump(header, (*loop.entry.args, *loaded)))
    if_entered(loading := Block(), Block(end=Jump(meeting, tuple(view.dtype.type(0) for view in elements))))
    writer.block = loading
    loading.end = Jump(meeting, tuple(map(writer.load, elements)))

    after = branch.no if truth else branch.yes
    storing, leaving = Block(end=Jump(after)), Block()
    writer.block = storing
    for view, accesses in elements.items():
        header.params.append(param := Node("param", "scalar", view.dtype))
        value: Operand = param
        for node in accesses:
            value = node.args[1] if node.op == "store" else value
            node.op, node.kind, node.dtype, node.args, node.attr = "cast", "scalar", view.dtype, (value,), None
        loop.back.args += (value,)
        if value is not param:
            writer.store(view, param)
    if storing.nodes:
        writer.block = leaving
        if_entered(storing, Block(end=Jump(after)))
        branch.yes, branch.no = (inside, leaving) if truth else (leaving, inside)


def _on_first_trip(loop: CountedLoop, writer: Writer) -> Operand:
    """Returns the condition of the header's branch, computed before the loop."""
    names: dict[Node, Operand] = dict(zip(loop.header.params, loop.entry.args))

    def named(operand: Operand) -> Operand:
        return names.get(operand, operand) if isinstance(operand, Node) else operand

    for node in filter(is_plain_arithmetic, loop.header.nodes):
        if isinstance(node.attr, Polynomial):
            names[node] = writer.number(substituted(node.attr, {at: to_size(named(at)) for at in atoms([node.attr])}))
        else:
            names[node] = writer.scalar(node.op, node.dtype, *map(named, node.args))
    assert isinstance(loop.header.end, Branch)
    return named(loop.header.end.condition)
