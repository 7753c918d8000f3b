"""Gathers statements into kernels, and puts a block's steps in order.

Each step has a turn. Odd turns hold a kernel or another costly step, and even turns any number of scalar steps.
A scalar step goes as early as it can, so that it does not come between two statements that could fuse.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.graph import Node
from sot_kernels.ir.sizes import estimate, product
from sot_kernels.ir.views import View
from sot_kernels.passes.statements import Kernel, Nest, Statement, Step

_MOST_TERMS, _MOST_STATEMENTS = 400, 24
_ROW_ELEMENTS = range(32, 2**16)  # Long enough for vectors, short enough for the cache.


class _Conflict(NamedTuple):
    """Two statements touch the same memory, and at least one writes it."""

    first: View
    second: View
    pointwise: bool  # Each element is touched at one index only, which is the same in both.


def fuse(items: list[Node | Statement], aliases: Aliases) -> list[Step]:
    if all(item.is_tiny if isinstance(item, Statement) else not item.is_costly for item in items):
        # They would all go to the first turn, in their order.
        return [item for item in items if isinstance(item, Statement) or item.row.is_step]
    targets = (item.target.base for item in items if isinstance(item, Statement) and item.target)
    schedule = _Schedule(aliases, {base for base in targets if base.is_outside})
    for item in items:
        checkpoint()
        if isinstance(item, Statement):
            schedule.add_statement(item)
        elif item.row.is_step:
            schedule.add_node(item)
        elif not item.row.is_constant:
            schedule.add_allocation(item)
    return [step for turn in schedule.turns for step in turn]


class _Schedule:
    def __init__(self, aliases: Aliases, written_inputs: set[Node]) -> None:
        self.aliases, self.written_inputs = aliases, written_inputs
        self.turns: list[list[Step]] = [[]]
        self.ready: dict[Node, int] = defaultdict(int)  # Where a scalar is computed, or a buffer was last written.
        self.last_read: dict[Node, int] = defaultdict(int)
        self.floor = 0  # Of the last check: what follows it may be unsafe before it.
        self.last_effect = 0

    def add_allocation(self, node: Node) -> None:
        """It is no step: its first use allocates it, and so must wait for all of its sizes."""
        self.ready[node] = self._after(node.reads())

    def add_node(self, node: Node) -> None:
        reads = list(node.reads())
        earliest = self._after(reads)
        is_in_order = node.exit is not None or node.is_on_objects
        if is_in_order:
            earliest = max(earliest, self.floor, self.last_effect)
        elif node.kind != "scalar":
            earliest = max(earliest, self.floor)
        turn = self._append(node) if node.is_costly else self._among_scalars(node, earliest)
        self._note(reads, node, turn)
        for base in written_by(node):
            self.ready[base] = turn
        if is_in_order:
            self.floor = _scalar_turn(turn)

    def add_statement(self, statement: Statement) -> None:
        reads = list(statement.reads())
        written = statement.target.base if statement.target else statement.node
        earliest = max(self._after(reads), self.floor, *(self.last_read[base] for base in self.aliases.of(written)))
        # Another thread may take a write as a sign that earlier ones are done, or may add to the same element.
        for base in self.written_inputs.intersection(reads if statement.is_tiny else [written]):
            earliest = max(earliest, self.last_effect, self.last_read[base])
        if statement.is_tiny:
            turn = self._among_scalars(statement, earliest)
        else:
            candidates = dict.fromkeys((earliest | 1, len(self.turns) - 2))
            joined = (each for each in candidates if earliest <= each < len(self.turns) and self._join(each, statement))
            turn = next(joined, 0) or self._append(Kernel([Nest([statement])]))
        self._note(reads, written, turn)
        if statement.node.row.writes_memory and statement.node.attr.visible:
            self.last_effect = max(self.last_effect, turn)

    def _after(self, reads: Iterable[Node]) -> int:
        return max((self.ready[each] for node in reads for each in self.aliases.of(node)), default=0)

    def _note(self, reads: Iterable[Node], written: Node, turn: int) -> None:
        self.ready[written] = turn
        for node in reads:
            self.last_read[node] = max(self.last_read[node], turn)

    def _append(self, step: Step) -> int:
        self.turns += [[step], []]
        return len(self.turns) - 2

    def _among_scalars(self, step: Step, earliest: int) -> int:
        turn = _scalar_turn(earliest)
        self.turns[turn].append(step)
        return turn

    def _join(self, turn: int, statement: Statement) -> bool:
        (kernel,) = self.turns[turn]
        if not isinstance(kernel, Kernel):
            return False
        together = [*kernel.statements, statement]
        if len(together) > _MOST_STATEMENTS or sum(len(each.terms) for each in together) > _MOST_TERMS:
            return False
        if any(each.is_sequential or each.offsets for each in together):
            return False
        *earlier, last = [
            [c for other in nest.statements for c in self._conflicts(other, statement)] for nest in kernel.nests
        ]
        across = [conflict for conflicts in earlier for conflict in conflicts]
        fits_last = statement.shape == kernel.nests[-1].shape and all(conflict.pointwise for conflict in last)
        fits_last = fits_last and _allows_rows(statement, kernel.rows)
        if fits_last and all(_stays_in_row(conflict, kernel.rows) for conflict in across):
            kernel.nests[-1].statements.append(statement)
            return True
        if not across and not last and (nest := _nest_with_same_source(kernel, statement)):
            nest.statements.append(statement)
            return True
        rows = _shared_rows(kernel, statement, across + last)
        if rows:
            kernel.rows = rows
            kernel.nests.append(Nest([statement]))
        return bool(rows)

    def _conflicts(self, first: Statement, second: Statement) -> Iterator[_Conflict]:
        for writer, other in (first, second), (second, first):
            assert writer.target and other.target
            bases = self.aliases.of(writer.target.base)
            for view, direct in (*other.loads(), (other.target, not other.reduced)):
                if view.base in bases:
                    pointwise = direct and not writer.reduced and view.same_elements(writer.target)
                    # A gather may read anywhere, which a flat view stands for.
                    yield _Conflict(
                        writer.target, view if direct or view is other.target else view._replace(flat=True), pointwise
                    )


def _scalar_turn(earliest: int) -> int:
    """Returns the first turn from this one on that holds scalar steps."""
    return earliest + earliest % 2


def _nest_with_same_source(kernel: Kernel, statement: Statement) -> Nest | None:
    """Returns an earlier nest that goes through one of the statement's arrays in the same way, as in `A @ x; y @ A`."""
    sources = {view for view, _ in statement.loads() if 0 not in view.strides}
    for nest in kernel.nests if _allows_rows(statement, kernel.rows) else ():
        if nest.shape == statement.shape and any(view in sources for each in nest.statements for view in each.views()):
            return nest
    return None


def _shared_rows(kernel: Kernel, statement: Statement, conflicts: list[_Conflict]) -> int:
    """How many leading axes the statement can share with the kernel as a nest of its own; 0 if that gains nothing."""
    shapes = [statement.shape, *(nest.shape for nest in kernel.nests)]
    most = kernel.rows or len(statement.shape)
    for rows in range(min(most, *map(len, shapes)), 0, -1) if conflicts else ():
        longest = max(estimate(product(shape[rows:])) for shape in shapes)
        same_rows = len({shape[:rows] for shape in shapes}) == 1
        same_rows = same_rows and all(_allows_rows(each, rows) for each in (statement, *kernel.statements))
        if same_rows and longest in _ROW_ELEMENTS and all(_stays_in_row(conflict, rows) for conflict in conflicts):
            return rows
    return 0


def _allows_rows(statement: Statement, rows: int) -> bool:
    """A search keeps its best so far in registers, so it cannot be spread over rows that belong to several results."""
    return not statement.is_search or not 1 < len(statement.shape) <= rows


def _stays_in_row(conflict: _Conflict, rows: int) -> bool:
    return conflict.pointwise or row_axes([conflict.first, conflict.second], rows) is not None


def row_axes(views: list[View], rows: int) -> set[int] | None:
    """The axes of the views' base that tell the rows apart, if every view sees the same part of it in each row."""
    first = views[0]
    outer = first.steps[:rows]
    axes = {axis for axis, _ in outer}
    for view in views:
        if view.flat or view.base is not first.base or view.steps[:rows] != outer:
            return None
        if any(step == 0 for _, step in outer) or any(view.start[axis] != first.start[axis] for axis in axes):
            return None
        if any(step != 0 and axis in axes for axis, step in view.steps[rows:]):
            return None
    return axes
