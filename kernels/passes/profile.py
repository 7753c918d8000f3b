"""What a plan's costly steps are, and how long each has run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sot_kernels.ir.graph import Location, Node
from sot_kernels.ir.sizes import Shape
from sot_kernels.passes.estimates import numpy_seconds
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.statements import Kernel, Step, is_costly
from sot_kernels.passes.trips.reports import LoopReport

_LEAVES = frozenset({"read", "scalar", "index", "cast"})


@dataclass(frozen=True)
class Timed:
    label: str
    lines: frozenset[Location]
    block: int
    sources: frozenset[int]  # The steps whose arrays it reads.


class Profile:
    """Timed code adds each run's nanoseconds, and 1, to the step's row of `counters`. It also counts `block_runs`."""

    def __init__(self, plan: Plan, loops: Sequence[LoopReport] = ()) -> None:
        self.loops = loops
        self.numbers = numbers = {block: number for number, block in enumerate(plan.steps)}
        self.successors = [[numbers[each] for each in block.successors] for block in plan.steps]
        self.steps: list[Timed] = []
        self.rows: dict[Step, int] = {}
        writers: dict[Node, int] = {}
        for block, steps in plan.steps.items():
            for step in steps:
                if isinstance(step, Kernel) or (isinstance(step, Node) and is_costly(step)):
                    sources = frozenset(writers[node] for node in step.reads() if node in writers)
                    label, lines, written = _describe(step)
                    self.rows[step] = len(self.steps)
                    writers |= dict.fromkeys(written, len(self.steps))
                    self.steps.append(Timed(label, lines, numbers[block], sources))
                elif isinstance(step, Node) and step.op in ("item", "unbox") and step.args[0] in writers:
                    writers[step] = writers[next(step.reads())]
        self.counters: np.ndarray[Any, Any] = np.zeros((len(self.steps), 2), np.int64)
        self.block_runs: np.ndarray[Any, Any] = np.zeros(len(numbers), np.int64)

    def trips_of(self, loop: LoopReport) -> int:
        return int(self.block_runs[self.numbers[loop.header]] + (loop.trips.record[1] if loop.trips else 0))

    def numpy_seconds(self) -> float:
        """Estimates how long NumPy would have taken over the runs so far."""
        in_blocks = sum(numpy_seconds(block) * int(self.block_runs[number]) for block, number in self.numbers.items())
        in_blocks += sum(loop.numpy_seconds * int(loop.trips.record[1]) for loop in self.loops if loop.trips)
        kept = (row for step, row in self.rows.items() if not isinstance(step, Kernel) or step.product)
        return in_blocks + sum(int(self.counters[row, 0]) for row in kept) / 1e9


def _describe(step: Kernel | Node) -> tuple[str, frozenset[Location], list[Node]]:
    if isinstance(step, Node) and step.op == "trips":
        return "trips of a loop", frozenset(node.line for node in (step, *step.attr.nodes())), step.attr.written()
    if isinstance(step, Node):
        label = f"call {step.attr.name}" if step.op == "call" else f"{step.op} {_shape(step.shape)}"
        return label, frozenset([step.line]), [step]
    statements = step.statements
    names = [term.op for each in statements for term in each.terms if term.op not in _LEAVES]
    names += [f"{each.combine} {each.node.op}" for each in statements if each.combine]
    label = (
        f"loop {_shape(max((each.shape for each in statements), key=len))} {', '.join(dict.fromkeys(names)) or 'copy'}"
    )
    lines = frozenset(line for each in statements for line in (each.node.line, *each.inlined_lines))
    if step.product:
        label, lines = label.replace("loop", "matmul", 1), lines | {step.product.line}
    return label, lines, [each.target.base for each in statements if each.target]


def _shape(shape: Shape) -> str:
    return f"[{', '.join(str(size) if isinstance(size, int) else '?' for size in shape)}]"
