"""Runs the passes in order."""

from __future__ import annotations

from dataclasses import dataclass

from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.aliasing import Aliases, has_effects, written_inputs
from sot_kernels.ir.float_errors import ErrorLog
from sot_kernels.ir.graph import Block, Graph, Node
from sot_kernels.ir.liveness import live_in, live_out
from sot_kernels.passes.borrowing import plan_borrowing
from sot_kernels.passes.chunking import cut_into_chunks
from sot_kernels.passes.contraction import contract
from sot_kernels.passes.epilogues import attach_epilogues
from sot_kernels.passes.fusion import fuse
from sot_kernels.passes.memory import Lifetimes, Storage, plan_lifetimes, plan_storage
from sot_kernels.passes.producers import to_statements
from sot_kernels.passes.statements import Kernel, Statement, Step


@dataclass(frozen=True)
class Plan:
    steps: dict[Block, list[Step]]  # The start block comes first, and each block after its dominators.
    lifetimes: dict[Block, Lifetimes]
    storage: dict[Node, Storage]
    written_inputs: list[Node]
    kernels: int  # Fused array computations. A run of tiny ones, which is scalar code, counts as one.
    log: ErrorLog
    has_effects: bool
    borrowed: set[Node]  # The objects and arrays that the graph holds no reference to.
    bodies: dict[Node, Plan]  # Of the `trips` nodes whose own trips are not in lanes.


def plan(graph: Graph) -> Plan:
    blocks = graph.blocks()
    live = live_in(blocks)
    aliases = Aliases(blocks, live)
    steps, lifetimes, kernels = {}, {}, 0
    live_after = {block: live_out(block, live) for block in blocks}
    for block, needed_later in live_after.items():
        checkpoint()
        fused = fuse(to_statements(block, needed_later, aliases), aliases)
        if any(isinstance(step, Kernel) for step in fused):
            kept = needed_later | set(block.end.reads())
            contract(fused, kept)
            fused = attach_epilogues(fused, kept, aliases)
        costly = sum(isinstance(step, Kernel) or getattr(step, "op", "") == "matmul" for step in fused)
        kernels += costly or any(isinstance(step, Statement) for step in fused)
        steps[block] = cut_into_chunks(fused)
        lifetimes[block] = plan_lifetimes(block, steps[block], needed_later)
    buffers = [node for each in lifetimes.values() for born in each.born.values() for node in born]
    storage, borrowed = plan_storage(blocks, buffers), plan_borrowing(steps, lifetimes, live_after)
    spread = [node for block in blocks for node in block.nodes if node.op == "trips" and not node.attr.in_lanes]
    bodies, written = {node: plan(node.attr.body) for node in spread}, written_inputs(graph)
    return Plan(steps, lifetimes, storage, written, kernels, graph.log, has_effects(graph), borrowed, bodies)
