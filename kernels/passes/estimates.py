"""Guesses at what a plan's work would have cost in NumPy, where that has not been timed."""

from collections import Counter

from sot_kernels.ir.graph import Block, Node
from sot_kernels.ir.sizes import estimate, product
from sot_kernels.ir.views import View
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.statements import Kernel, is_costly, step_work

_WORK_PER_STEP = 5_000  # In additions: a block with less spends much of its time on its own scalar code.
_LIGHT_LOOP_SPEED_UP = 200
_SCALAR_SECONDS, _ARRAY_SECONDS, _ELEMENT_SECONDS = 30e-9, 500e-9, 0.7e-9


def light_blocks(plan: Plan) -> set[Block]:
    """Returns the blocks that have no heavy array work."""
    enough = _WORK_PER_STEP * sum(len(steps) for steps in plan.steps.values())
    work = {block: sum(map(estimate, filter(None, map(step_work, steps)))) for block, steps in plan.steps.items()}
    return {block for block in work if work[block] < enough}


def has_light_loop(plan: Plan) -> bool:
    """Whether the graph can go round in a loop that never meets heavy work."""
    light = light_blocks(plan)
    arrivals = Counter(successor for block in light for successor in block.successors)
    sources = [block for block in light if not arrivals[block]]
    while sources:  # A block that nothing leads to lies on no loop.
        light.remove(block := sources.pop())
        for successor in block.successors:
            arrivals[successor] -= 1
            if not arrivals[successor] and successor in light:
                sources.append(successor)
    return bool(light)


def greatest_speed_up(plan: Plan) -> float:
    """Returns how many times as long as the plan NumPy might take: one pass over memory for each fused operation."""
    if has_light_loop(plan):
        return _LIGHT_LOOP_SPEED_UP
    operations = sum(node.kind == "buffer" for block in plan.steps for node in block.nodes)
    steps = [step for steps in plan.steps.values() for step in steps]
    passes = sum(isinstance(step, Kernel) or is_costly(step) for step in steps)
    return min(max(operations / max(passes, 1), 1), _LIGHT_LOOP_SPEED_UP)


def numpy_seconds(block: Block) -> float:
    """Returns NumPy's time for one run of the block, less its products and calls, which cost about the same here."""
    return sum(_node_seconds(node) for node in block.nodes if not (node.row.is_bookkeeping or node.is_costly))


def _node_seconds(node: Node) -> float:
    shapes = [node.shape, *(arg.shape for arg in node.args if isinstance(arg, View))]
    if not any(shapes):
        return _SCALAR_SECONDS
    return _ARRAY_SECONDS + _ELEMENT_SECONDS * max(estimate(product(shape)) for shape in shapes)
