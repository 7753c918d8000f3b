"""Finds the active values: those that depend smoothly on an input, and that the output depends on.

The analysis ignores the order of the nodes. Objects that may hold one another form one group, together with the arrays
that they hold. The arrays of a group are followed *by reference*: their shadows are found from their memory as the
graph runs. So are those that have two names at once, and those whose shadows cannot be made in advance.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from sot_kernels.derivatives import library_calls
from sot_kernels.derivatives.library_calls import Role
from sot_kernels.derivatives.region import NoDerivative, Region
from sot_kernels.derivatives.rules.elementwise import STEPWISE
from sot_kernels.derivatives.structure import Structure
from sot_kernels.derivatives.writes import Writes, is_dense, is_opaque
from sot_kernels.ir import sizes
from sot_kernels.ir.flow import reachable
from sot_kernels.ir.graph import Block, Box, Invoke, Jump, Node, Operand, nodes_of
from sot_kernels.ir.views import View

_OUTSIDE = "outside"  # The group of the objects that were there before the region.


def node_of(operand: Operand) -> Node | None:
    """Returns the node that holds an operand's value, if that is of a kind that can carry a derivative."""
    if isinstance(operand, View):
        return operand.base if operand.dtype.kind in "fc" else None
    return operand if isinstance(operand, Node) and operand.dtype.kind in "fcO" else None


def held_boxes(node: Node) -> tuple[Box, ...]:
    """Returns the values that the node puts into an object."""
    if node.op == "call":
        return node.attr.boxes if library_calls.role_of(node) is Role.MOVES else ()
    keeps = node.is_on_objects and (node.writes_object or node.op in ("box", "new_list", "new_tuple"))
    return node.attr.boxes if keeps else ()


class Activity:
    def __init__(self, region: Region, structure: Structure, writes: Writes) -> None:
        self._structure, self._writes = structure, writes
        self._leaders: dict[Hashable, Hashable] = {}
        self._flows: list[tuple[Hashable, Hashable]] = []
        self.by_reference: set[Node] = set()
        self.results: dict[Node, dict[int, Node]] = defaultdict(dict)  # Of each call that has a rule, by position.
        self.crossing: set[Node] = set()  # What is used outside the block that makes it.
        self.from_rules: set[Node] = set()  # All of those results.
        self._unboxed: list[Node] = []
        for block in structure.blocks:
            for node in block.nodes:
                self._add_node(node)
            for source, param in self.passed(block):
                self._join(source, param) if param.kind == "object" else self._flow([source], param)
            self.crossing.update(block.params, (n for n in block.reads() if structure.home.get(n) is not block))
        self._link_opaque_calls()
        self._find_references()
        self._solve(region)
        self.by_reference.update(each for each in self._unboxed if self.is_active(each.args[0]))
        if self._spread_references():
            self._solve(region)

    def _solve(self, region: Region) -> None:
        self._varied = self._spread(region.inputs, forwards=True)
        self._active = self._varied & self._spread([region.output], forwards=False)

    def is_varied_call(self, node: Node) -> bool:
        """Returns whether any argument depends on an input, whatever becomes of the result."""
        return ("call", node) in self._varied

    def is_active(self, operand: Operand) -> bool:
        node = node_of(operand)
        return node is not None and self._leader(node) in self._active

    def is_active_call(self, node: Node) -> bool:
        return ("call", node) in self._active

    def has_work(self, node: Node) -> bool:
        """Returns whether the reverse pass has anything to do for the node."""
        if node.op == "call" and self.is_active_call(node):
            return True
        if node.row.writes_memory:
            return self.is_active(node.args[0])
        if node.kind in ("effect", "object"):
            return self.is_active(node) and any(map(self.is_active_number, held_boxes(node)))
        return self.is_active(node)

    def is_active_number(self, box: Box) -> bool:
        return isinstance(box.value, Node) and box.value.kind == "scalar" and self.is_active(box.value)

    def passed(self, block: Block) -> Iterator[tuple[Operand, Node]]:
        """Yields what the block's end hands to parameters."""
        end, structure = block.end, self._structure
        if isinstance(end, Jump | Invoke) and block is not structure.last:
            yield from zip(end.args, end.target.params)
        if isinstance(end, Invoke) and end.target in structure.returns:
            yield from zip(structure.returns[end.target].params, end.then.params)

    def require_plain_memory(self, node: Node) -> None:
        """A shadow has its buffer's dtype, so numbers that are seen as another kind have no place in it."""
        for view in node.args:
            is_recast = isinstance(view, View) and view.dtype.char.lower() != view.base.dtype.char.lower()
            if is_recast and self.is_active(view):
                raise NoDerivative(
                    "a differentiated value lies in a structured array, or is seen as another dtype", node
                )

    def _add_node(self, node: Node) -> None:
        if node.row.writes_memory:
            if node.args[0].dtype.kind in "fc":
                self._flow(node.args[1:2], node_of(node.args[0]))
            else:
                self._flow_of_bits(node.args[1:2], next(nodes_of(node.args)))
        elif node.op == "call":
            self._add_call(node)
        elif node.op in ("unbox", "float_of"):
            self._add_unboxing(node)
        elif node.is_on_objects:
            if node.kind == "object" or node.writes_object:
                self._hold(node, [] if node.op == "new_instance" else node.args[: node.attr.operands])
        elif node.op == "bitcast" or node.dtype.kind in "iu":
            self._flow_of_bits(node.args, node, is_any_kind=node.op == "bitcast")
        elif node.dtype.kind in "fc" and node.op not in STEPWISE:
            self._flow(node.args[:1] if node.op == "copysign" else node.args, node)

    def _add_call(self, node: Node) -> None:
        role, step = library_calls.role_of(node), ("call", node)
        if role is Role.MOVES:
            self._hold(node, [])
        elif role is not Role.CONSTANT:
            self._flow(library_calls.smooth_arguments(node), step)
            self._flows.append((step, node))
            if is_opaque(node):
                self._flows.append((_OUTSIDE, step))
            self._flows += [(step, each) for each in map(node_of, library_calls.changed_arguments(node)) if each]

    def _link_opaque_calls(self) -> None:
        """What one has been given, a later one may return, as in `solver.set_rate(x); solver.run()`."""
        structure, latest = self._structure, 0
        calls = [(node, block) for block in structure.blocks for node in block.nodes if node.op == "call"]
        for node, block in calls:
            if is_opaque(node):
                self._flows += [(("kept", latest), ("call", node)), (("kept", latest), ("kept", latest + 1))]
                latest += 1
                if node.attr.keeps_arguments:
                    self._flows += [(("call", node), ("kept", latest)), (("call", node), "kept by any")]
                if structure.is_repeated(block) or not structure.is_in_main(block):
                    self._flows.append(("kept by any", ("call", node)))

    def _add_unboxing(self, node: Node) -> None:
        source, position = node.args[0], 0
        assert isinstance(source, Node)
        call = source
        if source.op == "item" and isinstance(source.args[0], Node) and not isinstance(source.args[1], Node):
            call, position = source.args[0], int(source.args[1])  # type: ignore[arg-type]
        if call.op == "call" and library_calls.role_of(call) in (Role.RULE, Role.JOINS):
            self.results[call][position] = node
            self.from_rules.add(node)
        elif node.is_shared:
            self.by_reference.add(node)
            self._join(source, node)
        elif node.kind == "buffer":
            self._unboxed.append(node)
        if node.dtype.kind in "fc":
            self._flow([source], node)

    def _hold(self, node: Node, containers: Iterable[Operand]) -> None:
        for container in containers:
            if isinstance(container, Node) and container.kind == "object":
                self._join(container, node)
                if container not in self._structure.home:
                    self._join(container, _OUTSIDE)
        for box in held_boxes(node):
            if (value := node_of(box.value)) and value.kind == "scalar":
                self._flow([value], node)
            elif value and value.op != "literal":
                self._join(value, node)
                if value.kind == "buffer":
                    self.by_reference.add(value)
                elif value not in self._structure.home:
                    self._join(value, _OUTSIDE)

    def _find_references(self) -> None:
        writes, structure = self._writes, self._structure
        for buffer in [each for each, writers in writes.writers.items() if writers]:
            for other in writes.aliases.of(buffer)[1:]:
                is_outside = buffer not in structure.home or other not in structure.home
                if is_outside or not (buffer.is_shared or other.is_shared):
                    self.by_reference.update((buffer, other))
                    self._join(buffer, other)
        for node in (*structure.home, *self.crossing):
            if node.kind == "buffer" and node.dtype.kind in "fc":
                is_sized_late = node in self.crossing and not all(map(structure.is_lasting, sizes.atoms(node.shape)))
                if is_sized_late or (node.is_foreign and not is_dense(node)):
                    self.by_reference.add(node)
        self._spread_references()

    def _spread_references(self) -> bool:
        """A jump keeps an array's memory, so its two names are followed in the same way. Returns whether any were."""
        pairs = [(arg, param) for arg, params in self._writes.passed_to.items() for param in params]
        joined = False
        while found := [pair for pair in pairs if not self.by_reference.isdisjoint(pair)]:
            pairs, joined = [pair for pair in pairs if self.by_reference.isdisjoint(pair)], True
            for pair in found:
                self.by_reference.update(pair)
                self._join(*pair)
        return joined

    def _flow(self, sources: Iterable[Operand], target: Hashable) -> None:
        self._flows += [(node, target) for node in map(node_of, sources) if node]

    def _flow_of_bits(self, sources: Iterable[Operand], target: Node, is_any_kind: bool = False) -> None:
        """Integers may be the bits of floats. Seen as floats again, they must be an error and not a constant."""
        for source in sources:
            if isinstance(source, Node | View) and (is_any_kind or source.dtype.kind in "iu"):
                self._flows.append((source.base if isinstance(source, View) else source, target))

    def _leader(self, member: Hashable) -> Hashable:
        leader = member
        while leader in self._leaders:
            leader = self._leaders[leader]
        if leader is not member:
            self._leaders[member] = leader
        return leader

    def _join(self, a: Hashable, b: Hashable) -> None:
        if getattr(a, "op", "") != "literal" and (a := self._leader(a)) != (b := self._leader(b)):
            self._leaders[a] = b

    def _spread(self, starts: Iterable[Node], forwards: bool) -> set[Hashable]:
        following = defaultdict(list)
        for flow in self._flows:
            source, target = flow if forwards else flow[::-1]
            following[self._leader(source)].append(self._leader(target))
        return reachable(map(self._leader, starts), following.__getitem__)
