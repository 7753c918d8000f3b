"""What the emitter of one function needs to know about the whole graph."""

from sot_kernels.backends.native.entry.fast_paths import choose_inline, find_absence_tests, find_walks
from sot_kernels.backends.native.entry.objects import defers_collection
from sot_kernels.backends.native.objects.collector import RUNS_IN_ALLOCATIONS
from sot_kernels.ir.flow import Cycle, find_cycles
from sot_kernels.ir.functions import find_functions
from sot_kernels.ir.graph import Block, Jump, Node
from sot_kernels.passes.memory import Storage
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.profile import Profile
from sot_kernels.passes.statements import Kernel, is_costly

_FRAME_BYTES_PER_NODE = 32  # For its spilled value, its place in the frame and its slot.
_KERNEL_STACK_BYTES = 192 << 10  # Its rows of scratch memory, and the rest of its frame.
# To count a loop's trips, LLVM takes a time that grows with the square of its exits or worse.
_MOST_WAYS_OUT = 100


def _count_ways_out(cycle: Cycle) -> int:
    return len(cycle.always) + sum(node.exit is not None for node in cycle.nodes_on_every_trip())


def _find_used_elsewhere(block: Block) -> set[Node]:
    """Returns the scalars that only exits or other blocks use, if a float operation that may warn has led to them."""
    used = set(block.end.reads())
    risky: set[Node] = set()
    for node in block.nodes:
        reads = node.own_reads()
        used.update(reads)
        if node.kind == "scalar" and ((node.operation and node.dtype.kind in "fc") or not risky.isdisjoint(reads)):
            risky.add(node)
    return risky - used


class Survey:
    def __init__(self, plan: Plan, profile: Profile | None) -> None:
        self.plan, self.profile = plan, profile
        blocks = list(plan.steps)
        self.functions = find_functions(blocks)
        _, *self._called = self.functions.values()
        self.names = {function: f"function{number}" for number, function in enumerate(self._called)}
        called = {block for function in self._called for block in function.blocks}

        cycles = find_cycles(blocks)
        headers = {cycle.body[0] for cycle in cycles}
        self.repeated = {block for cycle in cycles for block in cycle.body}
        # Here even one more store would show: in innermost loops, and in functions.
        self.hottest = called | {block for each in cycles if headers.isdisjoint(each.body[1:]) for block in each.body}
        # The headers of the loops that are too long for LLVM to analyse.
        self.long_loops = {each.body[0] for each in cycles if _count_ways_out(each) > _MOST_WAYS_OUT}
        self.inline = choose_inline(block for block in blocks if block in self.hottest)
        self.absence_tests = find_absence_tests(blocks) if self.inline else set()
        self.used_elsewhere = {node for block in blocks for node in _find_used_elsewhere(block)}
        self.walks = find_walks(cycles)
        self.in_loops = {node for block in self.repeated | called for node in block.nodes}
        passed = {node for block in self.repeated if isinstance(block.end, Jump) for node in block.end.reads()}
        self.carried = {node for block in self.repeated for node in block.nodes if node in passed}
        # For the nodes of a loop's header or of a function's start, the number of nodes in that loop or function.
        self.trip_sizes = {}
        for body in (*(function.blocks for function in self._called), *(cycle.body for cycle in reversed(cycles))):
            self.trip_sizes.update(dict.fromkeys(body[0].nodes, sum(len(block.nodes) for block in body)))

        nodes = [node for block in blocks for node in block.nodes]
        self.has_polls = any(node.op == "poll" for node in nodes)
        self.asks_for_stack = any(node.op == "has_stack" for node in nodes)
        self.has_calls = any(node.op == "call" for node in nodes)
        self.has_claims = any(node.op == "call" and node.attr.claims for node in nodes)
        self.defers_collection = RUNS_IN_ALLOCATIONS and any(map(defers_collection, nodes))
        self.draws = [node for node in nodes if node.op == "call" and node.attr.draw]

    def stack_bytes(self) -> int:
        """Returns a bound on the stack that one call of each function needs, with a kernel on top."""
        blocks = [block for function in self._called for block in function.blocks]
        nodes = [node for block in blocks for node in (*block.params, *block.nodes)]
        buffers = [node for node in nodes if self.plan.storage.get(node) is Storage.STACK]
        steps = [step for block in blocks for step in self.plan.steps[block]]
        total = sum(each.nbytes for each in buffers) + _FRAME_BYTES_PER_NODE * len(nodes)
        assert isinstance(total, int)
        return total + _KERNEL_STACK_BYTES * any(isinstance(step, Kernel) or is_costly(step) for step in steps)
