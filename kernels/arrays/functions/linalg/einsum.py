"""`np.einsum`, as matrix products where it holds any, and otherwise as sums of elementwise products."""

import bisect
from typing import Any, NamedTuple

import numpy as np

from sot_kernels.arrays.convert import as_dtype, asarray
from sot_kernels.arrays.functions.creation.diagonals import diagonal_view
from sot_kernels.arrays.functions.linalg.products import grouped, sum_of_products
from sot_kernels.arrays.functions.results import into, is_dense, laid_out
from sot_kernels.arrays.functions.shapes.axes import expand_dims, transpose
from sot_kernels.arrays.functions.shapes.reshaping import reshape
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_size, require, unwrapped
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import estimate

_BROADCAST_LABELS = "0123456789"  # For the axes that an ellipsis stands for, counted from the last.
_MOST_LABELS = 16  # The stand-ins' work doubles with each.


class _Factor(NamedTuple):
    array: Array
    labels: str

    def aligned(self, labels: str) -> Array:
        """With an axis for each of these labels, which include its own."""
        moved = transpose(self.array, [self.labels.index(label) for label in labels if label in self.labels])
        return expand_dims(moved, [axis for axis, label in enumerate(labels) if label not in self.labels])

    def summed(self, kept: str) -> "_Factor":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return _Factor(asarray(sum_of_products(self.array, axes)), _among(self.labels, kept))

    def axes(self, labels: str) -> list[int]:
        return [self.labels.index(label) for label in labels]


def _among(labels: str, wanted: str) -> str:
    return "".join(label for label in dict.fromkeys(labels) if label in wanted)


def _without(labels: str, unwanted: str) -> str:
    return "".join(label for label in labels if label not in unwanted)


@implements(np.einsum)
def einsum(subscripts: str, /, *operands: Any, out: Any = None, optimize: Any = False) -> Any:
    require(type(subscripts) is str and (type(optimize) is bool or optimize in ("greedy", "optimal")))
    arrays = [asarray(each) for each in operands]
    terms, output = _parse(subscripts, arrays)
    require(len(set("".join(terms))) <= _MOST_LABELS)
    shells = [np.broadcast_to(0.0, [estimate(size) for size in each.memory.shape]) for each in arrays]
    path = np.einsum_path(subscripts, *shells, optimize=optimize or "greedy")[0]
    if optimize:
        # NumPy then works pair by pair: each in its own dtype, and in an order that the sizes decide.
        require(len({each.dtype for each in arrays}) == 1 or all(each.dtype.kind in "fc" for each in arrays))
        static = all(isinstance(size, int) for each in arrays for size in each.shape)
        require(static or len(arrays) < 3 or len(output) < 2)
    lengths = sorted({size for each in shells for size in each.shape if size > 1}) if optimize else []
    stand_ins = [_stand_in(each, lengths) for each in arrays]
    model = np.einsum(subscripts, *stand_ins, optimize=path if optimize else False)
    if len(arrays) == 1 and output and set(terms[0]) == set(output):
        require(out is None)
        return _diagonals(_Factor(arrays[0], terms[0])).aligned(output)
    require(not any(np.may_share_memory(model, each) for each in stand_ins))
    factors = _factors(arrays, terms, as_dtype(model.dtype))
    for array, labels in factors if len(factors) > 1 else ():
        for size, label in zip(array.shape, labels):
            if label not in output and (len(factors) > 2 or not all(label in each.labels for each in factors)):
                require(size != 0)  # An empty sum that is taken early would meet the others' infinities.
    for positions in path[1:]:
        chosen = [factors.pop(position) for position in sorted(positions, reverse=True)][::-1]
        factors.append(_contracted(chosen, output + "".join(each.labels for each in factors)))
    result = laid_out(factors[0].aligned(output), sorted(range(model.ndim), key=lambda axis: -model.strides[axis]))
    return into(out, result if isinstance(model, np.ndarray) else unwrapped(result))


def _parse(subscripts: str, arrays: list[Array]) -> tuple[list[str], str]:
    """The labels of each operand and of the result. NumPy finds the errors, when it is given the stand-ins."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = []
    for term, array in zip(inputs.split(","), arrays, strict=True):
        hidden = array.ndim - len(term.replace("...", ""))
        terms.append(term.replace("...", _BROADCAST_LABELS[:hidden][::-1]))
        require(len(terms[-1]) == array.ndim)
    labels = "".join(terms)
    if not arrow:
        output = "..." + "".join(sorted(label for label in labels if label.isalpha() and labels.count(label) == 1))
    return terms, output.replace("...", _among(_BROADCAST_LABELS[::-1], labels))


def _stand_in(array: Array, lengths: list[int]) -> np.ndarray[Any, Any]:
    """A tiny array with the same order of axes, from which NumPy works out the result's type and order.

    Its sizes keep their ranks among `lengths`, since NumPy sorts the axes of an intermediate result by size.
    It is never empty, since einsum can then write past the end of an empty result.
    """
    view = array.memory
    order = kept_order(view)
    shape = [1 if size == 1 else 2 + bisect.bisect_left(lengths, size) for size in map(estimate, view.shape)]
    gap = int(array.ndim > 1 and not is_dense(array, "C") and not is_dense(array, "F"))
    padded = np.zeros([shape[axis] + gap for axis in order], array.dtype).transpose(np.argsort(order))
    corner: list[Any] = [slice(size if step != 0 else min(size, 1)) for size, step in zip(shape, view.strides)]
    return np.broadcast_to(padded[(*corner, ...)], shape)


def _diagonals(factor: _Factor) -> _Factor:
    """Without repeated labels."""
    array, labels = factor
    for label in labels:
        while labels.count(label) > 1:
            first, second = labels.index(label), labels.rindex(label)
            require(array.shape[first] == array.shape[second])
            array = diagonal_view(array, 0, first, second)
            labels = labels[:first] + labels[first + 1 : second] + labels[second + 1 :] + label
    return _Factor(array, labels)


def _factors(arrays: list[Array], terms: list[str], dtype: np.dtype[Any]) -> list[_Factor]:
    """Without the axes of size 1, so that a label has one size wherever it remains."""
    factors = []
    known: dict[str, Any] = {}
    for array, labels in map(_diagonals, map(_Factor, arrays, terms)):
        long = [axis for axis, size in enumerate(array.shape) if as_size(size) != 1]
        for axis in long:
            require(known.setdefault(labels[axis], array.shape[axis]) == array.shape[axis])
        factors.append(
            _Factor(asarray(array.viewed(array.memory.pick(long)), dtype), "".join(labels[axis] for axis in long))
        )
    return factors


def _contracted(factors: list[_Factor], kept: str) -> _Factor:
    """The product, summed over the labels that are not kept."""
    if len(factors) == 2:
        left, right = factors
        shared = _among(left.labels, right.labels)
        batch = _among(shared, kept)
        rows, columns = (_without(_among(each.labels, kept), shared) for each in factors)
        inner = _without(shared, kept)
        if rows and columns and inner:
            return _matrix_product(left, right, batch, rows, inner, columns)
    labels = "".join(each.labels for each in sorted(factors, key=lambda each: -len(each.labels)))
    labels = _among(labels, labels)
    product: Any = factors[0].aligned(labels)
    for each in factors[1:]:
        product = product * each.aligned(labels)
    return _Factor(asarray(product), labels).summed(kept)


def _matrix_product(left: _Factor, right: _Factor, batch: str, rows: str, inner: str, columns: str) -> _Factor:
    operands = []
    for factor, first, second in (left, rows, inner), (right, inner, columns):
        used = batch + first + second
        factor = factor if len(factor.labels) == len(used) else factor.summed(used)
        operands.append(grouped(factor.array, [factor.axes(group) for group in (*batch, first, second)]))
    shape = [left.array.shape[axis] for axis in left.axes(batch + rows)]
    shape += [right.array.shape[axis] for axis in right.axes(columns)]
    product = operands[0] @ operands[1]
    if product.dtype.kind == "c":
        product = product + 0  # BLAS may leave a negative zero, where NumPy adds to a positive one.
    return _Factor(reshape(product, shape), batch + rows + columns)
