"""Products of vectors, matrices and tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes, require_shape, stretched
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_axes, as_index, asarray, cast, copy, numeric, result_type
from sot_kernels.arrays.functions.arguments import as_tuple
from sot_kernels.arrays.functions.creation.filled import empty
from sot_kernels.arrays.functions.results import into, is_dense, laid_out, stack_order
from sot_kernels.arrays.functions.shapes.axes import expand_dims, moveaxis, transpose
from sot_kernels.arrays.functions.shapes.reshaping import reshape
from sot_kernels.arrays.python_numbers import choose
from sot_kernels.arrays.reduce import UNROLLED, reduce
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Condition, Scalar, as_int, as_size, as_sizes, require, unwrapped
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT
from sot_kernels.ir.layout import TINY
from sot_kernels.ir.sizes import bounds

_SHALLOW = 4  # A complex product with so few terms is quicker as elementwise work than as a call.


def sum_of_products(terms: Array, axes: Sequence[int], is_dot: bool = False) -> Any:
    """In the terms' own dtype, unlike `np.sum`."""
    return reduce("logical_or" if terms.dtype.kind == "b" else "add", terms, axes, terms.dtype, is_dot=is_dot)


@implements(np.matmul)
def matmul(a: Array, b: Array) -> Any:
    """Both have the result's dtype already."""
    require(a.ndim > 0 and b.ndim > 0)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    require(left.shape[-1] == right.shape[-2])
    batch = as_sizes(broadcast_shapes(left.shape[:-2], right.shape[:-2]))
    rows, columns = left.memory.shape[-2], right.memory.shape[-1]
    depth = as_size(left.shape[-1] if isinstance(left.shape[-1], int) else right.shape[-2])
    left, right = stretched(left, (*batch, rows, depth)), stretched(right, (*batch, depth, columns))
    order = (*stack_order([left, right], 2, batch), len(batch), len(batch) + 1)
    tiny = isinstance(count := rows * columns, int) and count <= TINY and isinstance(depth, int) and depth <= UNROLLED
    tiny |= a.dtype.kind == "c" and isinstance(depth, int) and depth <= _SHALLOW
    if not (tiny or 1 in (rows, columns) or a.dtype.kind in "biu"):
        if a.dtype.kind == "c":
            return call(np.matmul, [left, right], returns=Returns(a.dtype, (*left.shape[:-1], right.shape[-1]), order))
        operands = [left.memory, right.memory]
        return Array(current().buffer("matmul", a.dtype, (*batch, rows, columns), operands, order))
    terms = left[..., :, :, None] * right[..., None, :, :]
    axes = [terms.ndim - 2] + [terms.ndim - 3] * (a.ndim == 1) + [terms.ndim - 1] * (b.ndim == 1)
    total = sum_of_products(terms, axes, is_dot=True)
    return copy(total, order=order[: total.ndim]) if isinstance(total, Array) and total.ndim > 1 else total


def _contracted(a: Array, b: Array, a_axes: Sequence[int], b_axes: Sequence[int], as_matrices: bool = False) -> Any:
    """The sum of products over these pairs of axes, in C order: `a`'s other axes, then `b`'s."""
    require_shape(tuple(a.shape[axis] for axis in a_axes), tuple(b.shape[axis] for axis in b_axes))
    _require_no_zero_factor(a, b)
    rows = [axis for axis in range(a.ndim) if axis not in a_axes]
    columns = [axis for axis in range(b.ndim) if axis not in b_axes]
    left, right = (
        grouped(a, [rows, a_axes] if rows else [a_axes]),
        grouped(b, [b_axes, columns] if columns else [b_axes]),
    )
    if a.memory.size == b.memory.size == 1 and (as_matrices or max(a.ndim, b.ndim) <= 2):
        # NumPy adds this product to nothing, so a zero keeps its sign.
        product = unwrapped(reshape(left * right, (1,) * (bool(rows) + bool(columns))))
    else:
        product = np.matmul(left, right)
        if product.dtype.kind in "fc" and (as_matrices or max(a.ndim, b.ndim) <= 2):
            product = _minding_single_elements(product, left, right)
    if len(rows) <= 1 and len(columns) <= 1:
        return product
    return reshape(product, [*(a.shape[axis] for axis in rows), *(b.shape[axis] for axis in columns)])


def _minding_single_elements(product: Any, left: Array, right: Array) -> Any:
    """Only the running code may find that a factor is one number, which changes `dot`'s zeros and NaNs."""
    if current().is_differentiated or not any(isinstance(each.size == 1, Condition) for each in (left, right)):
        return product
    if product.ndim == 0 and product.dtype.kind == "f":
        is_single: Any = numeric(left.size == 1)
        can_peek = all(bounds(size)[0] > 0 for each in (left, right) for size in each.memory.base.shape)
        terms = _first_or_any(left, is_single) * _first_or_any(right, is_single) if can_peek else left * right
        return choose(is_single & np.signbit(terms).all(), -abs(product), product)
    are_both, is_either = (left.size == 1) & (right.size == 1), (left.size == 1) | (right.size == 1)
    doubtful = (is_either & np.isnan(product)) | (are_both & ((product.real == 0) | (product.imag == 0)))
    require(~doubtful.any())
    return product


def _first_or_any(vector: Array, has_first: Scalar) -> Scalar:
    """Loads the vector's first element, or else any one of its buffer, which has some."""
    view, factor = vector.memory, as_size(as_index(cast(has_first, INT)))
    return Scalar(current().load(view._replace(start=tuple(at * factor for at in view.start)).pick([])))


def _require_no_zero_factor(a: Array, b: Array) -> None:
    """BLAS scales by a single number without reading the other operand if that is zero, and so drops its NaNs."""
    for factor, other in (a, b), (b, a):
        if factor.memory.size == 1 != other.memory.size and result_type(a, b).kind in "fc":
            require(np.all(factor != 0) | np.all(np.isfinite(other)))


def grouped(a: Array, groups: Sequence[Sequence[int]]) -> Array:
    """With one axis for each group of axes."""
    moved = transpose(a, [axis for group in groups for axis in group])
    if all(len(group) == 1 for group in groups):
        return moved
    return reshape(moved, [as_int(a.memory.pick(group).size) for group in groups])


def _scaled(a: Array, b: Array) -> Any:
    """A product with a 0-d factor, which NumPy lays out by BLAS's rules if it can use that."""
    require(all(each.ndim <= 1 or (each.ndim == 2 and is_dense(each, "C")) for each in (a, b)))
    _require_no_zero_factor(a, b)
    product = a * b
    # BLAS adds several products to zeros, which takes the sign from a product that is zero.
    return product + 0 if product.dtype.kind in "fc" and product.size != 1 else product


@implements(np.dot, method="dot")
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = asarray(a), asarray(b)
    require(out is None or (isinstance(out, Array) and laid_out(out) is out))
    return into(out, _contracted(a, b, [a.ndim - 1], [max(b.ndim - 2, 0)]) if a.ndim and b.ndim else _scaled(a, b))


@implements(np.inner)
def _inner(a: Any, b: Any, /) -> Any:
    a, b = asarray(a), asarray(b)
    require(bool(a.ndim and b.ndim) or max(a.ndim, b.ndim) <= 1)
    return _contracted(a, b, [a.ndim - 1], [b.ndim - 1]) if a.ndim and b.ndim else _scaled(a, b)


@implements(np.vdot)
def _vdot(a: Any, b: Any, /) -> Any:
    a, b = asarray(a), asarray(b)
    if a.memory.shape != b.memory.shape:
        return reshape(a, -1).conj() @ reshape(b, -1)
    terms = asarray(a.conj() * b)
    return sum_of_products(terms, range(terms.ndim))


@implements(np.vecdot)
def _vecdot(a: Array, b: Array) -> Any:
    require(a.ndim > 0 and b.ndim > 0)
    require(a.shape[-1] == b.shape[-1])
    terms = a.conj() * b
    return laid_out(sum_of_products(terms, [terms.ndim - 1]), stack_order([a, b], 1, terms.memory.shape[:-1]))


@implements(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    a, b = asarray(a), asarray(b)
    require(isinstance(axes, tuple | list) or (type(axes) is int and axes >= 0))
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    a_axes, b_axes = map(as_tuple, pair)
    return asarray(_contracted(a, b, as_axes(a_axes, a.ndim), as_axes(b_axes, b.ndim), as_matrices=True))


@implements(np.outer)
def _outer(a: Any, b: Any, out: Any = None) -> Any:
    return into(out, laid_out(reshape(a, -1)[:, None] * reshape(b, -1)))


@implements(np.ufunc.outer)
def _ufunc_outer(ufunc: np.ufunc, a: Any, b: Any, /, **options: Any) -> Any:
    a, b = asarray(a), asarray(b)
    require(ufunc.nin == 2 and not ufunc.signature)
    return ufunc(expand_dims(a, tuple(range(a.ndim, a.ndim + b.ndim))), b, **options)


@implements(np.cross)
def _cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None) -> Array:
    """Of vectors in three dimensions. NumPy warns of those in two."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    dtype = result_type(asarray(a), asarray(b))
    a, b = moveaxis(asarray(a), axisa, -1), moveaxis(asarray(b), axisb, -1)
    require(a.shape[-1] == 3)
    require(b.shape[-1] == 3)
    u, v = ([cast(unwrapped(each[..., index]), dtype) for index in range(3)] for each in (a, b))
    components = [u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    result = empty((*components[0].shape, 3), dtype)
    for index, component in enumerate(components):
        result[..., index] = component
    return moveaxis(result, -1, axisc)
