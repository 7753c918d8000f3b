"""Writes a graph's integers as polynomials in its loops' counters, and finds how many trips each loop makes.

In `for j in range(i + 1, n, 2)`, the parameter for `j` is `i + 1 + 2 * counter`, and the loop's test says that
`n - i - 2 - 2 * counter` is not negative.
"""

import copy

import numpy as np

from sot_kernels.ir import sizes
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.flow import find_sources
from sot_kernels.ir.graph import INT, Block, Branch, Node, Operand
from sot_kernels.ir.inequalities import Facts
from sot_kernels.ir.loops import MOST_TRIPS, CountedLoop, find_arguments
from sot_kernels.ir.sizes import Size, atom, atoms, factor_of, substituted

GUESSED_COUNT = 30  # Of a loop with no test on its counter.
_UNSIGNED = np.dtype(np.uint64)
# For each comparison, the side that is not the smaller, and by how much it is larger at least.
_ORDERINGS = {"less": (1, 1), "less_equal": (1, 0), "greater": (0, 1), "greater_equal": (0, 0)}


def _find_copies(blocks: list[Block]) -> dict[Node, Operand]:
    """Returns the scalar parameters that only ever get one value, with that value."""
    passed, copies = find_arguments(blocks), dict[Node, Operand]()

    def original(operand: Operand) -> Operand:
        while isinstance(operand, Node) and operand in copies:
            operand = copies[operand]
        return operand

    count = -1
    while count != len(copies):
        count = len(copies)
        for param, args in passed.items():
            if param.kind == "scalar" and param not in copies:
                found = {_identity(each): each for each in map(original, args) if each is not param}
                if len(found) == 1:
                    (copies[param],) = found.values()
    return {param: original(param) for param in copies}


def _identity(operand: Operand) -> object:
    return operand.tobytes() if isinstance(operand, np.generic) else operand


class Integers:
    """The value of each int64 node that is more than itself. It is in terms of nodes that have no such value."""

    def __init__(self, blocks: list[Block]) -> None:
        self.copies, self.values = _find_copies(blocks), dict[Node, Size]()
        self.sources, order = find_sources(blocks), {block: at for at, block in enumerate(blocks)}
        passed = find_arguments(blocks)
        joins = [block for block in blocks if all(order[source] < order[block] for source in self.sources[block])]
        # The arguments of each parameter where paths meet. A loop's header also gets some from another trip.
        self.joined = {param: passed[param] for block in joins for param in block.params if param in passed}

    def original(self, operand: Operand) -> Operand:
        return self.copies.get(operand, operand) if isinstance(operand, Node) else operand

    def resolved(self, size: Size) -> Size:
        while (simpler := substituted(size, self.values)) is not size:
            size = simpler
        return size

    def value(self, operand: Operand) -> Size:
        return self.resolved(atom(operand)) if isinstance(operand, Node) else to_size(operand)

    def note_definition(self, node: Node) -> None:
        """Takes the nodes that only name a value."""
        if node in self.copies:
            self.values[node] = self.value(self.copies[node])
        elif node.op == "size":
            self.values[node] = self.resolved(node.attr)
        elif node.op == "positive":
            self.values[node] = self.value(node.args[0])
        elif len(found := set(map(self.value, self.joined.get(node, ())))) == 1:
            self.values[node] = found.pop()

    def note_counters(self, loop: CountedLoop) -> None:
        """Finds the header's parameters that change by the same step on every trip."""
        inside, count, plain = loop.defined, atom(loop.counter), self._within_a_trip(loop)
        found: dict[Node, Size] = {}
        followers = []
        for param, first, following in zip(loop.header.params, loop.entry.args, loop.back.args):
            if param.kind == "scalar" and param.dtype == INT and param not in self.copies:
                start, after = self.value(first), plain.value(following)
                if inside.isdisjoint(atoms([after - atom(param)])):
                    found[param] = start + (after - atom(param)) * count
                else:
                    followers.append((param, start, after))
        for param, start, after in followers:  # Such a one holds what a counter was on the trip before.
            before = substituted(substituted(after, found), {loop.counter: count - 1})
            if inside.isdisjoint(atoms([before])) and substituted(before, {loop.counter: 0}) == start:
                found[param] = before
        self.values |= found

    def _within_a_trip(self, loop: CountedLoop) -> "Integers":
        """Returns the values of the loop's nodes in terms of its header's parameters."""
        plain = copy.copy(self)
        plain.values = {node: value for node, value in self.values.items() if node not in loop.defined}
        for block in loop.cycle.body:
            for node in (*block.params, *block.nodes):
                if node.kind == "scalar" and node.dtype == INT:
                    plain.note_definition(node)
        return plain

    def inequalities(self, condition: Operand, truth: bool) -> Facts | None:
        """Returns facts that all hold exactly when the condition has this truth, if there are such."""
        condition = self.original(condition)
        if not isinstance(condition, Node):
            return (0 if bool(condition) == truth else -1,)
        op, args = condition.op, condition.args
        if op in ("logical_not", "invert") and args[0].dtype.kind == "b":
            return self.inequalities(args[0], not truth)
        if op == ("bitwise_and" if truth else "bitwise_or"):
            first, second = (self.inequalities(arg, truth) for arg in args)
            return None if first is None or second is None else first + second
        if op == "less" and truth and args[0].dtype == args[1].dtype == _UNSIGNED:
            return self._index_in_range(*args)
        if len(args) != 2 or any(arg.dtype != INT for arg in args):
            return None
        sides = a, b = self.value(args[0]), self.value(args[1])
        if op in _ORDERINGS:
            larger, gap = _ORDERINGS[op]
            excess = sides[larger] - sides[1 - larger] - gap
            return (excess if truth else -excess - 1,)
        if op == ("equal" if truth else "not_equal"):
            return a - b, b - a
        if op.endswith("_overflows") and not truth:
            return fits_int64(a + b if op.startswith("add") else a - b if op.startswith("subtract") else a * b)
        return None

    def _index_in_range(self, *sides: Operand) -> Facts | None:
        """One unsigned comparison with a length checks both ends of an index."""
        signed = []
        for side in sides:
            if isinstance(side, Node) and side.op == "cast" and side.args[0].dtype == INT:
                signed.append(side.args[0])
            elif isinstance(side, np.integer) and int(side) <= sizes.INT64[1]:
                signed.append(np.int64(side))
        if len(signed) < 2 or sizes.bounds(to_size(signed[1]))[0] < 0:
            return None
        index, length = map(self.value, signed)
        return index, length - 1 - index

    def note_tests(self, loop: CountedLoop) -> None:
        inside = loop.defined.union(inner.counter for each in loop.inner for inner in each.with_inner())
        nested = loop.inner_blocks()
        for block, _ in loop.ways_out():
            if block in loop.cycle.always and block not in nested and isinstance(block.end, Branch):
                limit, *others = self.inequalities(block.end.condition, loop.staying(block)[0]) or (0,)
                slope = factor_of(limit, loop.counter)
                if not others and slope is not None and inside.isdisjoint(atoms([limit])) and _falls(slope):
                    loop.tests[block] = limit
        for limit in loop.tests.values():
            start, step = start_and_step(loop, limit)
            if isinstance(step, int):
                most = max(sizes.bounds(start)[1] // step + 1, 0)
                loop.counter.bounds = 0, min(loop.counter.bounds[1], most, MOST_TRIPS)


def fits_int64(size: Size) -> Facts:
    return size - sizes.INT64[0], sizes.INT64[1] - size


def _falls(slope: Size) -> bool:
    """Returns whether it is negative, or is likely to be."""
    return sizes.estimate(slope) < 0


def start_and_step(loop: CountedLoop, limit: Size) -> tuple[Size, Size]:
    """Returns a test's value on the first trip, and how much it falls on each."""
    start = substituted(limit, {loop.counter: 0})
    return start, start - substituted(limit, {loop.counter: 1})
