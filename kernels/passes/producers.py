"""Turns a block's array nodes into statements, computing an element where it is used if that saves memory traffic."""

from bisect import bisect_right
from collections import defaultdict

from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.graph import Block, Node, Operand, Reduce
from sot_kernels.ir.layout import iteration_order, kept_order
from sot_kernels.ir.sizes import estimate, product
from sot_kernels.ir.views import STILL, View
from sot_kernels.passes.statements import Statement, Term, is_sequential

_MOST_USES = 16
_MOST_TERMS = 256  # LLVM's time grows faster than a loop's body does.
_CHEAP, _MOST_IN_A_SCATTER = 3, 6
_LEAST_ACROSS = 8  # Fewer columns are scanned sooner one by one.

Use = tuple[Node, View]  # The node that becomes a statement, and what it sees of a buffer, by its own axes.


def to_statements(block: Block, needed_later: set[Node], aliases: Aliases) -> list[Node | Statement]:
    """The block's nodes in order, less those that were inlined."""
    if not any(node.is_map for node in block.nodes):
        return _with_statements(block.nodes, {})
    inliner = _Inliner(block, needed_later, aliases)
    kept = []
    for node in reversed(block.nodes):
        checkpoint()
        if node.is_map and inliner.inline(node):
            continue
        if _is_root(node):
            inliner.note_uses(node, node, None)
        else:
            inliner.pinned.update(node.reads())
        kept.append(node)
    return _with_statements(kept[::-1], inliner.members)


def _with_statements(nodes: list[Node], members: dict[Node, list[tuple[Node, View]]]) -> list[Node | Statement]:
    items = [_statement(node, members.get(node, [])) if _is_root(node) else node for node in nodes]
    return [item for item in items if isinstance(item, Node) or 0 not in item.shape]


def _is_root(node: Node) -> bool:
    """Whether it becomes a statement, unless it is inlined."""
    return node.is_map or node.row.is_statement


class _Inliner:
    def __init__(self, block: Block, needed_later: set[Node], aliases: Aliases) -> None:
        self.aliases = aliases
        self.pinned = needed_later | set(block.end.reads())  # These must be in memory.
        self.uses: dict[Node, dict[Use, None]] = defaultdict(dict)
        self.members: dict[Node, list[tuple[Node, View]]] = defaultdict(list)
        self.position = {node: index for index, node in enumerate(block.nodes)}
        self.writes: dict[Node | None, list[int]] = defaultdict(list)  # Under None are the ordered calls.
        for index, node in enumerate(block.nodes):
            for base in written_by(node):
                self.pinned.add(base)
                self.writes[base].append(index)
            if node.is_ordered:
                self.writes[None].append(index)

    def note_uses(self, node: Node, root: Node, through: View | None) -> None:
        for view, inlinable in _read_views(node):
            if inlinable and not view.flat:
                self.uses[view.base][root, _seen_through(view, through)] = None
            else:
                self.pinned.add(view.base)

    def inline(self, node: Node) -> bool:
        uses = self.uses[node]
        if node in self.pinned or len(uses) > _MOST_USES:
            return False
        elements = sum(estimate(view.size) for _, view in uses)
        if elements > estimate(product(node.shape)) and not _is_free(node):
            return False
        if not all(len(self.members[root]) < _MOST_TERMS and self._can_move(node, root, view) for root, view in uses):
            return False
        if any(is_sequential(root) and not self._is_light_in(node, root) for root, _ in uses):
            return False  # It would lose its vectors and threads.
        for root, view in uses:
            self.members[root].append((node, view))
            self.note_uses(node, root, view)
        return True

    def _is_light_in(self, node: Node, root: Node) -> bool:
        return node.row.cost <= _CHEAP and (not root.is_scatter or len(self.members[root]) < _MOST_IN_A_SCATTER)

    def _can_move(self, node: Node, root: Node, through: View) -> bool:
        """Whether the node's operands still hold the same values when, and while, the root runs."""
        target = root.operand("target")
        for view, inlinable in _read_views(node):
            bases = self.aliases.of(view.base)
            for written in (*bases, None) if view.base.is_foreign else bases:
                positions = self.writes.get(written, [])
                following = bisect_right(positions, self.position[node])
                if following < len(positions) and positions[following] < self.position[root]:
                    return False
            if isinstance(target, View) and target.base in bases:
                is_in_place = inlinable and target.same_elements(_seen_through(view, through))
                if root.is_scatter or not is_in_place:
                    return False
        return True


def _read_views(node: Node) -> list[tuple[View, bool]]:
    """The views that a node reads, and whether each is read at the node's own index."""
    args = node.args[1:] if node.row.writes_memory else node.args
    return [(arg, node.op != "gather" or index > 0) for index, arg in enumerate(args) if isinstance(arg, View)]


def _seen_through(operand: View, through: View | None) -> View:
    return operand if through is None else operand.remap(through.shape, through.start, through.steps)


def _is_free(node: Node) -> bool:
    """Whether computing an element again costs no more than loading it."""
    return node.op == "iota" or (node.op == "cast" and node.args[0].dtype.itemsize <= node.dtype.itemsize)


def _statement(root: Node, members: list[tuple[Node, View]]) -> Statement:
    domain = View.of(root) if root.is_map else root.args[0]
    assert isinstance(domain, View)
    target = _target(root, domain)
    axes = [axis for axis in _loop_order(root, domain, target) if domain.shape[axis] != 1]
    terms: list[Term] = []
    known: dict[Operand, Term] = {}

    def add(term: Term) -> Term:
        terms.append(term)
        return term

    def leaf(operand: Operand, through: View | None) -> Term:
        if not isinstance(operand, View):
            return add(Term("scalar", operand.dtype, scalar=operand))
        view = _seen_through(operand, through)
        if view not in known:
            known[view] = add(Term("read", view.dtype, view=view.pick(axes)))
        return known[view]

    def compute(node: Node, through: View) -> Term:
        if node.op == "iota":
            steps = (step for _, step in through.steps)
            view = View.strided(node, node.dtype, through.shape, through.start[0], steps)
            return add(Term("index", node.dtype, view=view.pick(axes)))
        if node.op == "gather":
            assert isinstance(node.args[0], View)
            source = _seen_through(node.args[0], through).pick(axes)
            return add(Term("gather", node.dtype, (leaf(node.args[1], through),), source))
        args = tuple(leaf(arg, through) for arg in node.args)
        if node.op == "cast" and args[0].dtype == node.dtype:
            return args[0]
        return add(Term(node.op, node.dtype, args, operation=node.operation))

    for node, view in reversed(members):
        known[view] = compute(node, view)
    value = compute(root, domain) if root.is_map else leaf(root.args[1] if root.row.writes_memory else domain, None)
    statement = Statement(root, domain.pick(axes).shape, terms, value, target and target.pick(axes))
    statement.inlined_lines = tuple(node.line for node, _ in members)
    if root.row.writes_memory:
        statement.combine = root.attr.combine
        statement.offsets = leaf(root.args[2], None) if root.is_scatter else None
    elif isinstance(root.attr, Reduce):
        statement.combine = root.attr.op
        statement.reduced = tuple(axis in root.attr.axes for axis in axes) if root.op == "reduce" else ()
        statement.scanned = axes.index(root.attr.axes[0]) if root.op == "scan" else None
    return statement


def _target(root: Node, domain: View) -> View | None:
    if root.op != "reduce":
        return domain if root.row.writes_memory else View.of(root) if root.kind == "buffer" else None
    rank = len(domain.shape)
    kept = [axis for axis in range(rank) if len(root.shape) == rank or axis not in root.attr.axes]
    steps = (STILL if axis in root.attr.axes else (kept.index(axis), 1) for axis in range(rank))
    return View(root, root.dtype, domain.shape, (0,) * len(root.shape), tuple(steps))


def _loop_order(root: Node, domain: View, target: View | None) -> list[int]:
    rank = len(domain.shape)
    if target is None or root.is_scatter:
        return list(range(rank))
    if not isinstance(root.attr, Reduce):
        return list(kept_order(target))
    order = iteration_order([domain], rank)
    is_across = root.op == "scan" and estimate(domain.shape[order[-1]]) >= _LEAST_ACROSS
    if (root.op == "scan" and not is_across) or root.attr.op.startswith("arg"):
        return sorted(order, key=lambda axis: axis in root.attr.axes)
    return list(order)
