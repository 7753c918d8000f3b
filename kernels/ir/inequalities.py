"""Proves that a polynomial is never negative, from others that are known not to be.

It takes the goal's latest node and replaces it by one of its bounds, as in Fourier-Motzkin elimination, until only a
constant is left. To prove `n - 1 - j` from the facts `i - 1 - j` and `n - 1 - i`:

    n - 1 - j   >=   n - i   >=   1

The search is cut short after a fixed number of steps, so a true goal may go unproved. A false one is never proved.
"""

from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from sot_kernels.ir.graph import Node
from sot_kernels.ir.sizes import Polynomial, Size, atom, atoms, bounds, exact_quotient, factor_of

Facts: TypeAlias = tuple[Size, ...]  # None of them is negative.
Proof: TypeAlias = Facts | None  # What has been assumed, or None if there is no proof.
# It may end the search at a goal, by giving a proof or None.
Shortcut: TypeAlias = Callable[[Polynomial], Proof | Literal["go on"]]

_MOST_STEPS = 60  # For one goal.
_MODEST = 2**32  # A wider bound says so little that an assumption which rests on it would never hold.


class Prover:
    def __init__(self, steps: Iterator[object]) -> None:
        """Each step takes an item from `steps`. When there are no more, only the plainest goals are proved."""
        self.steps = steps
        self.ranks: dict[Node, float] = {}  # The order in which the nodes come to exist.
        self.cases: dict[Node, list[Facts]] = {}  # What defines a node: all the facts of some case hold.

    def latest(self, size: Size) -> Node | None:
        return max(atoms([size]), key=lambda node: self.ranks.get(node, -1), default=None)

    def prove(self, goal: Size, facts: Facts, shortcut: Shortcut | None = None) -> Proof:
        return _Search(self, shortcut).prove(goal, facts, frozenset())


class _Search:
    def __init__(self, prover: Prover, shortcut: Shortcut | None) -> None:
        self._prover, self._shortcut, self._steps = prover, shortcut, _MOST_STEPS

    def prove(self, goal: Size, facts: Facts, opened: frozenset[Node]) -> Proof:
        """The cases of the `opened` nodes have been told apart already."""
        if bounds(goal)[0] >= 0:
            return ()
        self._steps -= 1
        if isinstance(goal, int) or self._steps < 0 or next(self._prover.steps, None) is None:
            return None
        if self._shortcut and (answer := self._shortcut(goal)) != "go on":
            return answer
        node = self._prover.latest(goal)
        assert node
        factor = factor_of(goal, node)
        if factor is None:
            return None
        own = [fact for fact in reversed(facts) if node in atoms([fact]) and self._prover.latest(fact) is node]
        proof = self._by_elimination(goal, node, factor, own, facts, opened)
        if proof is None and node not in opened:
            proof = self._by_cases(goal, node, facts, opened)
        if proof is None:
            proof = self._by_elimination(goal, node, factor, list(self._numeric(node)), facts, opened)
        return proof

    def _numeric(self, node: Node) -> Iterator[Size]:
        for sign, limit in zip((1, -1), node.bounds):
            if self._shortcut is None or abs(limit) <= _MODEST:
                yield (atom(node) - limit) * sign

    def _by_cases(self, goal: Size, node: Node, facts: Facts, opened: frozenset[Node]) -> Proof:
        assumed: Proof = None
        for case in self._prover.cases.get(node, ()):
            if (proof := self.prove(goal, facts + case, opened | {node})) is None:
                return None
            assumed = (assumed or ()) + proof
        return assumed

    def _by_elimination(
        self, goal: Size, node: Node, factor: Size, limits: list[Size], facts: Facts, opened: frozenset[Node]
    ) -> Proof:
        for limit in limits:
            other = factor_of(limit, node)
            if isinstance(other, int):
                # Both sides are whole numbers, so a goal that is scaled up may fall a little short of zero.
                weight, rest = factor * (1 if other > 0 else -1), (goal + 1) * abs(other) - 1
            elif other is not None and (quotient := exact_quotient(factor, other)) is not None:
                weight, rest = quotient, goal
            else:
                continue
            if (first := self.prove(weight, facts, opened)) is None:
                continue
            if (second := self.prove(rest - weight * limit, facts, opened)) is not None:
                return first + second
        return None
