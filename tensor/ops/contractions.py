"""Sums of products over labelled axes. They are taken pair by pair as matrix products, whose gradients serve."""

import itertools
import math
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensor.core import Tensor, arrays
from tensor.ops import reduction
from tensor.ops.arguments import as_axis, as_ints
from tensor.ops.define import composite, signature
from tensor.ops.operands import same_dtype
from tensor.ops.products import matmul
from tensor.ops.shape import reshape, squeeze, transpose
from tensor.ops.views import diagonal

__all__ = ["einsum", "tensordot"]

Label = str | int  # A letter, or an axis under the ellipsis as counted from its end.


class _Factor(NamedTuple):
    tensor: Tensor
    labels: list[Label]

    def size(self, label: Label) -> arrays.Int:
        return self.tensor._data.shape[self.labels.index(label)]

    def arranged(self, *groups: Sequence[Label]) -> Tensor:
        """Returns the tensor with one axis for each group of labels."""
        moved = transpose(self.tensor, [self.labels.index(label) for group in groups for label in group])
        return reshape(moved, [math.prod(map(self.size, group)) for group in groups])

    def reduced_to(self, needed: Sequence[Label]) -> "_Factor":
        """Sums over every other label."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        tensor = reduction.sum(self.tensor, axes, self.tensor.dtype) if axes else self.tensor
        return _Factor(tensor, [label for label in self.labels if label in needed])


def _without_repeats(tensor: Tensor, labels: list[Label]) -> _Factor:
    """A label that is repeated within an operand means its diagonal."""
    for first, second in itertools.combinations(range(len(labels)), 2):
        if labels[first] == labels[second]:
            if tensor._data.shape[first] != tensor._data.shape[second]:
                raise ValueError(f"the axes labelled {labels[first]!r} differ in size")
            rest = [label for axis, label in enumerate(labels) if axis not in (first, second)]
            return _without_repeats(diagonal(tensor, 0, first, second), [*rest, labels[first]])
    return _Factor(tensor, labels)


def _unstretched(factors: list[_Factor]) -> list[_Factor]:
    """Drops each axis of size 1 that is broadcast, so that a label has one size."""
    sizes: dict[Label, arrays.Int] = {}
    for factor in factors:
        for label in factor.labels:
            if factor.size(label) != 1 and sizes.setdefault(label, factor.size(label)) != factor.size(label):
                raise ValueError(f"the axes labelled {label if isinstance(label, str) else '...'!r} differ in size")
    result = []
    for factor in factors:
        axes = [axis for axis, label in enumerate(factor.labels) if label in sizes and factor.size(label) == 1]
        labels = [label for axis, label in enumerate(factor.labels) if axis not in axes]
        result.append(_Factor(squeeze(factor.tensor, axes), labels) if axes else factor)
    return result


def _product(a: _Factor, b: _Factor, needed: list[Label]) -> _Factor:
    a, b = a.reduced_to(needed + b.labels), b.reduced_to(needed + a.labels)
    shared = [label for label in a.labels if label in b.labels]
    batch, inner = [each for each in shared if each in needed], [each for each in shared if each not in needed]
    rows, columns = ([label for label in each.labels if label not in shared] for each in (a, b))
    stacked = [batch] if batch else []
    left, right = a.arranged(*stacked, rows, inner), b.arranged(*stacked, inner, columns)
    if not inner:
        result = left * right
    elif rows or columns:
        result = matmul(left, right)
    else:  # A batch of dot products is far slower as a batch of matrix products.
        result = reduction.sum(a.arranged(batch, inner) * b.arranged(batch, inner), -1, left.dtype)
    return _Factor(reshape(result, [*map(a.size, batch + rows), *map(b.size, columns)]), batch + rows + columns)


def _contracted(factors: list[_Factor], output: list[Label]) -> Tensor:
    """Takes first the pair whose product has the fewest axes."""

    def needed_after(pair: tuple[int, int]) -> list[Label]:
        return output + [label for at, factor in enumerate(factors) if at not in pair for label in factor.labels]

    def rank_of(pair: tuple[int, int]) -> int:
        return len({*factors[pair[0]].labels, *factors[pair[1]].labels} & set(needed_after(pair)))

    factors = _unstretched(factors)
    while len(factors) > 1:
        pair = min(itertools.combinations(range(len(factors)), 2), key=rank_of)
        product = _product(factors[pair[0]], factors[pair[1]], needed_after(pair))
        factors = [product, *[factor for at, factor in enumerate(factors) if at not in pair]]
    last = factors[0].reduced_to(output)
    return transpose(last.tensor, [last.labels.index(label) for label in output])


def _labels(term: str, rank: int) -> list[Label]:
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before + after)
    if not set(before + after) <= set(string.ascii_letters):
        raise ValueError(f"{term!r} may hold only letters and one ellipsis")
    if hidden < 0 or (hidden and not ellipsis):
        raise ValueError(f"{term!r} does not label {rank} axes")
    return [*before, *range(-hidden, 0), *after]


def _parsed(equation: str, operands: Sequence[Tensor]) -> tuple[list[list[Label]], list[Label]]:
    inputs, arrow, result = equation.replace(" ", "").partition("->")
    if inputs.count(",") + 1 != len(operands):
        raise ValueError(f"the equation has {inputs.count(',') + 1} operands")
    terms = [_labels(term, x.ndim) for term, x in zip(inputs.split(","), operands)]
    used = [label for term in terms for label in term]
    hidden = len({label for label in used if isinstance(label, int)})
    if not arrow:
        result = "..." + "".join(sorted(each for each in used if isinstance(each, str) and used.count(each) == 1))
    output = _labels(result, len(result.replace("...", "")) + (hidden if "..." in result else 0))
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise ValueError("each label of the result must be that of an operand, and come once")
    return terms, output


@composite
def einsum(equation: str, *operands: Tensor) -> Tensor:
    if len(operands) == 1 and isinstance(listed := operands[0], list | tuple):
        operands = tuple(listed)
    same_dtype("einsum", operands)
    try:
        terms, output = _parsed(equation, operands)
        return _contracted(list(map(_without_repeats, operands, terms)), output)
    except ValueError as error:
        raise ValueError(f"{signature('einsum', operands)} with {equation!r}: {error}") from None


@composite
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """`axes` is how many of the last axes of `x` meet the first of `y`, or one list for both, or a list for each."""
    same_dtype("tensordot", (x, y))
    if arrays.is_int(axes):
        own, other = list(range(-axes, 0)), list(range(axes))
    elif len(axes) and isinstance(axes[0], list | tuple):
        own, other = list(axes[0]), list(axes[min(len(axes), 2) - 1])
        own, other = own + other[len(own) :], other + own[len(other) :]  # The shorter goes on as the longer does.
    else:
        own = other = list(as_ints(axes))
    left: list[Label] = list(range(x.ndim))
    right: list[Label] = list(range(x.ndim, x.ndim + y.ndim))
    for first, second in zip(own, other):
        right[as_axis(second, y.ndim)] = as_axis(first, x.ndim)
    output = [label for label in left + right if (label in left) != (label in right)]
    try:
        return _contracted([_Factor(x, left), _Factor(y, right)], output)
    except ValueError:
        raise ValueError(f"{signature('tensordot', (x, y))}: axes {own} and {other} differ in size") from None
