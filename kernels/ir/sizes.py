"""Sizes: polynomials over int64 nodes, in a normal form, so that equal sizes compare equal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from sot_kernels.ir.graph import Node

INT64 = (-(2**63), 2**63 - 1)
LARGEST_SIZE = 2**48
_TYPICAL_SIZE = 1009  # Stands in for a size that only the running code knows.

Monomial: TypeAlias = "tuple[Node, ...]"


class Polynomial:
    """Never constant: arithmetic gives a plain int when the nodes cancel. `==` compares the form, not the value."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __add__(self, other: Size) -> Size:
        if other == 0:
            return self
        terms = dict(self.terms)
        for monomial, factor in terms_of(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _normal(terms)

    def __mul__(self, other: Size) -> Size:
        if other == 1:
            return self
        terms: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in terms_of(other).items():
                monomial = tuple(sorted(left + right, key=lambda node: node.id))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return _normal(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __repr__(self) -> str:
        def term(monomial: Monomial, factor: int) -> str:
            return "*".join(map(repr, monomial if factor == 1 and monomial else (factor, *monomial)))

        return " + ".join(term(*each) for each in self.terms.items()).replace("+ -", "- ")


Size: TypeAlias = int | Polynomial
Shape: TypeAlias = tuple[Size, ...]


def terms_of(size: Size) -> dict[Monomial, int]:
    """Returns the factor of each product of nodes. The caller must not change the dict."""
    return size.terms if isinstance(size, Polynomial) else {(): size}


def _normal(terms: dict[Monomial, int]) -> Size:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return Polynomial(terms) if any(terms) else terms.get((), 0)


def atom(node: Node) -> Polynomial:
    return Polynomial({(node,): 1})


def atoms(sizes: Iterable[Size]) -> list[Node]:
    return [node for size in sizes if type(size) is Polynomial for monomial in size.terms for node in monomial]


def product(sizes: Iterable[Size]) -> Size:
    return math.prod(sizes)


def substituted(size: Size, values: Mapping[Node, Size]) -> Size:
    if not any(node in values for node in atoms([size])):
        return size
    terms = terms_of(size).items()
    return sum(product(values.get(node, atom(node)) for node in monomial) * factor for monomial, factor in terms)


def factor_of(size: Size, node: Node) -> Size | None:
    """Returns what the node is multiplied by, or None if the size has a higher power of it."""
    terms = {monomial: factor for monomial, factor in terms_of(size).items() if node in monomial}
    if any(monomial.count(node) > 1 for monomial in terms):
        return None
    return _normal({tuple(each for each in monomial if each is not node): terms[monomial] for monomial in terms})


def evaluate(size: Size, value_of: Callable[[Node], int]) -> int:
    if isinstance(size, int):
        return size
    total = 0
    for monomial, factor in size.terms.items():
        for node in monomial:
            factor *= value_of(node)
        total += factor
    return total


def example(size: Size) -> int | None:
    """The value during tracing, if the size depends only on the graph's inputs."""
    if type(size) is int:
        return size
    if any(node.example is None for node in atoms([size])):
        return None
    return evaluate(size, lambda node: node.example or 0)


def estimate(size: Size) -> int:
    """A likely value. It may steer a choice, but never proves anything."""
    if type(size) is int:
        return size

    def likely(node: Node) -> int:
        return min(max(_TYPICAL_SIZE, node.bounds[0]), node.bounds[1]) if node.example is None else node.example

    return evaluate(size, likely)


def bounds(size: Size) -> tuple[int, int]:
    """The least and greatest values that the nodes' own bounds allow."""
    if isinstance(size, int):
        return size, size
    low = high = 0
    for monomial, factor in size.terms.items():
        least = most = factor
        for node in monomial:
            corners = [a * b for a in (least, most) for b in node.bounds]
            least, most = min(corners), max(corners)
        low, high = low + least, high + most
    return low, high


def exact_quotient(size: Size, divisor: Size) -> Size | None:
    """`size / divisor`, where the form alone shows that it divides."""
    if divisor == 0:
        return None
    if size == divisor:
        return 1
    (by, scale), *others = terms_of(divisor).items()
    if others:
        return None
    terms = {}
    for monomial, factor in terms_of(size).items():
        rest = list(monomial)
        for node in by:
            if node not in rest:
                return None
            rest.remove(node)
        if factor % scale:
            return None
        terms[tuple(rest)] = factor // scale
    return _normal(terms)
