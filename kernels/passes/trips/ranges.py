"""Decides the checks, clamps and wrapped indices of a loop, from what its counters can be.

`Ranges` holds what is always true. `Ranges.assuming` gives one for a loop's whole trips, which may also rest on
*assumptions*: inequalities among values from outside that loop, which are tested before it starts.
"""

from __future__ import annotations

import copy
import itertools
import operator
from collections import defaultdict
from typing import Literal

from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir import sizes
from sot_kernels.ir.flow import Dominators
from sot_kernels.ir.graph import INT, Block, Branch, Jump, Node, Operand
from sot_kernels.ir.inequalities import Facts, Proof, Prover
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import Polynomial, Size, atom, substituted
from sot_kernels.passes.trips.counting import GUESSED_COUNT, Integers, fits_int64, start_and_step

ROOM = 2**61  # Sums of a few such numbers still fit an int64.
_MOST_FACTS, _MOST_CASES, _MOST_TERMS = 24, 4, 8
_LEAST_STEPS, _STEPS_PER_NODE = 2000, 10  # Of all proofs together. A step takes some 15 µs.
_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


class Ranges(Integers):
    def __init__(self, blocks: list[Block], loops: list[CountedLoop]) -> None:
        super().__init__(blocks)
        self.loops = {loop.header: loop for loop in loops}
        steps = _LEAST_STEPS + _STEPS_PER_NODE * sum(len(loop.defined) for loop in loops if loop.outer is None)
        self.prover, self.facts = Prover(itertools.repeat(True, steps)), dict[Block, Facts]()
        self.passed: set[Node] = set()  # The checks that cannot fail.
        self.assumptions: dict[Size, None] = {}
        self.scope: CountedLoop | None = None  # The loop that the assumptions are for.
        self._dominators = Dominators(blocks)
        self._parents, self._taken = self._dominators.parents, dict[Node, bool]()
        self._users: dict[Node, list[Block]] = defaultdict(list)
        for block in blocks:
            for node in set(block.end.reads()).union(*map(Node.own_reads, block.nodes)):
                self._users[node].append(block)
        self._counted = {loop.counter: loop for loop in loops}
        self._repeated = {block for loop in loops for block in loop.members}
        for block in blocks:
            counter = [self.loops[block].counter] if block in self.loops else []
            for node in (*counter, *block.params, *block.nodes):
                self.prover.ranks[node] = len(self.prover.ranks)
        self._visit(blocks, decides=False)
        for loop in loops:
            self.note_tests(loop)
            self._note_count(loop)
        self._visit([block for block in blocks if block in self._repeated], decides=True)

    def assuming(self, loop: CountedLoop) -> Ranges:
        ranges = copy.copy(self)
        ranges.values, ranges.facts, ranges.passed = self.values.copy(), self.facts.copy(), self.passed.copy()
        ranges.prover = Prover(self.prover.steps)
        ranges.prover.ranks, ranges.prover.cases = self.prover.ranks.copy(), self.prover.cases.copy()
        ranges.scope, ranges.assumptions, ranges._taken = loop, {}, {}
        ranges._visit(loop.cycle.body, decides=True)
        return ranges

    def typical(self, size: Size) -> int:
        """Returns a likely value, half-way through each loop."""
        size = self.resolved(size)
        halves = {node: self._counted[node].typical_count // 2 for node in sizes.atoms([size]) if node in self._counted}
        return sizes.estimate(substituted(size, halves))

    def holds(self, goals: Facts | None, facts: Facts, is_hopeful: bool = False) -> bool:
        """Returns whether no goal can be negative, and keeps the assumptions that this needs.

        Only what is likely is assumed. With `is_hopeful`, so is what nothing speaks against.
        """
        assumed: Facts = ()
        for goal in goals or ():
            proof = self.prover.prove(goal, facts)
            if proof is None and self.scope:
                proof = self.prover.prove(goal, facts, lambda rest: self._assume(rest, is_hopeful))
            if proof is None:
                return False
            assumed += proof
        self.assumptions |= dict.fromkeys(assumed)
        return goals is not None

    def takes(self, jump: Jump, param: Node) -> bool:
        """Returns whether the value that a jump passes can matter to anything but an exit.

        It cannot if it enters a loop that is sure to make a trip, and to give the parameter a new value before any use.
        """
        loop = self.loops.get(jump.target)
        if loop is None or jump is not loop.entry or loop.header not in loop.tests or param.kind != "scalar":
            return True
        if param not in self._taken:
            (after,) = set(loop.header.successors) - loop.members
            is_used_early = not all(self._dominators.dominates(after, block) for block in self._users[param])
            first_test = self.resolved(substituted(loop.tests[loop.header], {loop.counter: 0}))
            self._taken[param] = is_used_early or not self.holds((first_test,), self.facts[loop.cycle.preheaders[0]])
        return self._taken[param]

    def can_count(self, loop: CountedLoop) -> bool:
        """Returns whether the loop's tests tell, when it starts, how many whole trips it will make."""
        parts = [start_and_step(loop, self.resolved(limit)) for limit in loop.tests.values()]
        goals = tuple(goal for start, step in parts for goal in (step - 1, ROOM - step, ROOM - start, ROOM + start))
        return bool(parts) and self.holds(goals, self.facts[loop.cycle.preheaders[0]], is_hopeful=True)

    def _assume(self, goal: Polynomial, is_hopeful: bool) -> Proof | Literal["go on"]:
        assert self.scope
        ranks = self.prover.ranks
        if any(ranks.get(node, -1) >= ranks[self.scope.counter] for node in sizes.atoms([goal])):
            return "go on"
        if goal in self.assumptions:
            return ()

        def by_example(rest: Polynomial) -> Proof | Literal["go on"]:
            node = self.prover.latest(rest)
            if (example := sizes.example(rest)) is not None:
                return () if example >= 0 else None
            return "go on" if node in self._counted or node in self.prover.cases or not is_hopeful else ()

        facts = self.facts[self._parents[self.scope.header]]
        return None if self.prover.prove(goal, facts, by_example) is None else (goal,)

    def _note_count(self, loop: CountedLoop) -> None:
        parts = [start_and_step(loop, limit) for limit in loop.tests.values()]
        counts = [self.typical(start) // max(self.typical(step), 1) + 1 for start, step in parts]
        loop.typical_count = max(min(counts, default=GUESSED_COUNT), 1)
        if late := [limit for block, limit in loop.tests.items() if block is not loop.header]:
            # Unless this is the first trip, the one before has passed the tests.
            before = tuple(substituted(limit, {loop.counter: atom(loop.counter) - 1}) for limit in late)
            self.prover.cases[loop.counter] = [(-atom(loop.counter),), before]

    def _visit(self, blocks: list[Block], decides: bool) -> None:
        for block in blocks:
            checkpoint()
            facts = self.facts[block] = self._facts_at(block)
            for param in block.params:
                self._note_parameter(param)
            if block in self.loops:
                self.note_counters(self.loops[block])
            for node in block.nodes:
                if node.kind == "scalar" and node.dtype == INT:
                    self.note_definition(node)
                    if decides and node.row.is_elementwise:
                        self._decide(node, facts)
                elif decides and node.op == "check" and self._always_passes(node, facts):
                    self.passed.add(node)

    def _always_passes(self, check: Node, facts: Facts) -> bool:
        return check in self.passed or self.holds(self.inequalities(check.args[0], True), facts, is_hopeful=True)

    def _facts_at(self, block: Block) -> Facts:
        facts = self.facts.get(self._parents[block], ())
        if len(self.sources[block]) == 1 and isinstance(branch := self.sources[block][0].end, Branch):
            facts += self.inequalities(branch.condition, block is branch.yes) or ()
        if self.scope and block is self.scope.header:
            facts += tuple(map(self.resolved, self.scope.tests.values()))
        return facts[-_MOST_FACTS:]

    def _note_parameter(self, param: Node) -> None:
        if param.kind == "scalar" and param.dtype == INT:
            self.note_definition(param)
            if param not in self.values and 0 < len(args := self.joined.get(param, ())) <= _MOST_CASES:
                self.prover.cases[param] = [self._equal(param, arg) for arg in args]

    def _equal(self, node: Node, operand: Operand) -> Facts:
        return atom(node) - self.value(operand), self.value(operand) - atom(node)

    def _decide(self, node: Node, facts: Facts) -> None:
        """Finds the node's value if it can, and otherwise what defines it."""
        op, args, itself = node.op, node.args, atom(node)
        if op == "where":
            self._choose(node, [self.inequalities(args[0], truth) for truth in (True, False)], args[1:], facts)
        elif op == "cast" and args[0].dtype.kind in "biu" and args[0].dtype.itemsize < INT.itemsize:
            count = 2 if args[0].dtype.kind == "b" else 256 ** args[0].dtype.itemsize
            least = -count // 2 if args[0].dtype.kind == "i" else 0
            self.prover.cases[node] = [(itself - least, least + count - 1 - itself)]
        elif len(args) == 2 and args[0].dtype == args[1].dtype == INT:
            self._decide_binary(node, self.value(args[0]), self.value(args[1]), facts)

    def _decide_binary(self, node: Node, a: Size, b: Size, facts: Facts) -> None:
        op, itself = node.op, atom(node)
        if op in ("minimum", "maximum"):
            gap = b - a if op == "minimum" else a - b
            self._choose(node, [(gap,), (-gap,)], node.args, facts)
        elif op in _ARITHMETIC:
            exact = _ARITHMETIC[op](a, b)
            if len(sizes.atoms([exact])) <= _MOST_TERMS and self.holds(fits_int64(exact), facts):
                self.values[node] = exact
        elif op == "remainder" and self.holds((b - 1,), facts):
            self.prover.cases[node] = [(itself, b - 1 - itself)]
            if self.holds((a, b - 1 - a), facts):
                self.values[node] = a
        elif op == "floor_divide" and isinstance(b, int) and b > 0:
            self.prover.cases[node] = [(a - itself * b, itself * b + b - 1 - a)]
        elif op == "bitwise_and" and isinstance(b, int) and b >= 0:
            self.prover.cases[node] = [(itself, b - itself)]

    def _choose(self, node: Node, conditions: list[Facts | None], arms: tuple[Operand, ...], facts: Facts) -> None:
        """The node is the arm whose condition holds. An index is seldom negative, so that may be hoped for."""
        for is_second, (condition, arm) in enumerate(zip(conditions, arms)):
            if self.holds(condition, facts, is_hopeful=bool(is_second) and _wraps_index(node)):
                self.values[node] = self.value(arm)
                return
        self.prover.cases[node] = [(each or ()) + self._equal(node, arm) for each, arm in zip(conditions, arms)]


def _wraps_index(node: Node) -> bool:
    test = node.args[0]
    return node.op == "where" and isinstance(test, Node) and test.op == "less" and test.args[0] is node.args[2]
