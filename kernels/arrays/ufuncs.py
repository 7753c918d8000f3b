"""Calling a ufunc. NumPy itself resolves the dtypes."""

import functools
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes, is_uniform, require_shape, stretched
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_dtype, assign, cast, numeric, operand, weak_type, writeable
from sot_kernels.arrays.elementwise import elementwise, plain_product
from sot_kernels.arrays.hazards import require_apart
from sot_kernels.arrays.registry import FUNCTIONS, implements, named
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, as_operator, as_sizes, require, unwrapped
from sot_kernels.errors import Unsupported
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL, ShortCut
from sot_kernels.ir.layout import iteration_order
from sot_kernels.ir.primitives import ELEMENTWISE, HAS_TWINS
from sot_kernels.ir.views import DType, View

_ORDERINGS = {np.less, np.less_equal, np.greater, np.greater_equal}
_COMPARISONS = {np.equal, np.not_equal, *_ORDERINGS}
_LONGEST_PRODUCT = 4  # Beyond this exponent, repeated multiplication is less accurate than promised.
# Early in NumPy 2 it is `**` that takes the short cuts, for any kind of scalar, and the ufunc's loop has none.
_POWER_TAKES_ROOTS = bool(np.signbit(np.power([-0.0, -0.0], 0.5)[0]))
_WARN_OF_POSITIONAL_OUT = (np.maximum, np.minimum) if np.lib.NumpyVersion(np.__version__) >= "2.4.0.dev0" else ()


@implements(np.ufunc.__call__)
def call_ufunc(
    ufunc: np.ufunc, *args: Any, out: Any = None, where: Any = True, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    is_plain = where is True and dtype is None and casting == "same_kind"
    if is_plain and (result := _call_plainly(ufunc, args, out)) is not None:
        return result
    if len(args) > ufunc.nin and ufunc in _WARN_OF_POSITIONAL_OUT:
        raise Unsupported("NumPy warns unless `out` is passed by keyword")
    inputs = [value if weak_type(value) else numeric(value) for value in args[: ufunc.nin]]
    outs = args[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
    require(len(inputs) == ufunc.nin and len(outs) == ufunc.nout and (out is None or len(args) == ufunc.nin))
    if all(map(weak_type, inputs)) and dtype is None:
        inputs = [numeric(value) for value in inputs]
    elif ufunc in _COMPARISONS and any(not weak_type(value) and value.dtype.kind in "iu" for value in inputs):
        inputs = [_exactly_comparable(value, other) for value, other in zip(inputs, inputs[::-1])]
    given = [weak_type(value) or value.dtype for value in inputs]
    given += [None if each is None else writeable(each).dtype for each in outs]
    signature = (None,) * ufunc.nin + (None if dtype is None else np.dtype(dtype),) * ufunc.nout
    resolved = ufunc.resolve_dtypes(tuple(given), signature=signature, casting=casting)
    # The loop that compares int64 with uint64 calls them `longlong`.
    loop = [as_dtype(each.str if index < ufunc.nin else each) for index, each in enumerate(resolved)]
    if ufunc in _ORDERINGS and loop[0].kind == "c" and not any(isinstance(value, Array) for value in inputs):
        # The operators of complex scalars order a NaN differently from the ufuncs that stand for them here.
        require(~(np.isnan(numeric(inputs[0])) | np.isnan(numeric(inputs[1]))))
    builder = current()
    # The elements that `where` leaves out are computed too, and so are the steps of a function that is made of others.
    is_exact = where is True and (ufunc.__name__ in ELEMENTWISE or ufunc is np.divmod)
    with builder.warning_as(builder.operation if is_exact else None):
        result = _compute(ufunc, inputs, loop)
    if all(each is None for each in outs) and where is True:
        return result
    if ufunc.nout > 1 or outs[0] is None:
        raise Unsupported("`where` without `out`, and `out` for several results, are left to NumPy")
    if ufunc.signature:
        require_shape(result.shape, outs[0].shape)
    require(result.ndim <= outs[0].ndim)
    if where is not True and result.dtype != outs[0].dtype:
        if outs[0].dtype.kind == "c" and result.dtype.kind not in "cb":
            raise Unsupported("NumPy warns as it reads a complex `out` for a real loop with `where`")
        # Given an overlap, NumPy passes even the elements that `where` leaves out through the loop's dtype.
        require_apart(outs[0].memory, *inputs, where)
    result = result.astype(outs[0].dtype, copy=False)
    if where is not True:
        require(numeric(where).dtype.kind == "b" and numeric(where).ndim <= outs[0].ndim)
        result = np.where(where, result, outs[0])
    assign(outs[0], result)
    return outs[0]


def _call_plainly(ufunc: np.ufunc, args: tuple[Any, ...], out: Any) -> Array | None:
    """Takes a short way for the commonest call: arrays of floats that have one dtype and shape, and perhaps numbers.

    Returns None for any other. It only saves tracing time: the rest of `call_ufunc` can make these calls too.
    """
    first = next((each.memory for each in args if type(each) is Array), None)
    if first is None or not first.shape or len(args) != ufunc.nin or not _keeps_dtype(ufunc, first.dtype):
        return None
    dtype, shape = first.dtype, first.shape
    (target,) = out if type(out) is tuple and len(out) == 1 else (out,)
    for each in args if target is None else (*args, target):
        if type(each) is Array:
            if each.memory.shape != shape or each.memory.dtype != dtype:
                return None
        elif each is target or weak_type(each) not in (int, float):
            return None
    builder = current()
    operands = [each.memory if type(each) is Array else operand(each, dtype, shape) for each in args]
    order = iteration_order([each for each in operands if type(each) is View], len(shape))
    result = Array(builder.buffer(ufunc.__name__, dtype, shape, operands, order))
    if target is None:
        return result
    builder.store(writeable(target), result.memory)
    return target  # type: ignore[no-any-return]


@functools.cache
def _keeps_dtype(ufunc: np.ufunc, dtype: DType) -> bool:
    """Returns whether the dtype is of floats, and the ufunc a primitive that both takes and gives it."""
    primitive = ELEMENTWISE.get(ufunc.__name__)
    is_primitive = primitive is not None and primitive.reference is ufunc and "f" in primitive.kinds
    loop = f"{dtype.char * ufunc.nin}->{dtype.char}"
    return dtype.kind == "f" and is_primitive and ufunc not in FUNCTIONS and loop in ufunc.types


def _exactly_comparable(value: Any, other: Any) -> Any:
    """A Python int is compared exactly even where it does not fit the other side's dtype."""
    if weak_type(value) is not int or (
        type(value) is int and np.iinfo(other.dtype).min <= value <= np.iinfo(other.dtype).max
    ):
        return value
    return numeric(value)


def _compute(ufunc: np.ufunc, inputs: list[Any], loop: list[DType]) -> Any:
    primitive = ELEMENTWISE.get(ufunc.__name__)
    lowering = FUNCTIONS.get(ufunc) or (None if primitive else named(ufunc))
    if not lowering and primitive and primitive.reference is ufunc and loop[ufunc.nin - 1].kind in primitive.kinds:
        return elementwise(ufunc.__name__, inputs, loop[:-1], loop[-1])
    inputs = [_cast_input(unwrapped(value), dtype) for value, dtype in zip(inputs, loop)]
    if not lowering:
        return in_numpy(ufunc, inputs, loop[ufunc.nin :])
    result = lowering(*inputs)
    if not HAS_TWINS:
        return result
    # A lowering's steps may have come to the other twin.
    return cast(result, loop[-1]) if ufunc.nout == 1 else tuple(map(cast, result, loop[ufunc.nin :]))


def _cast_input(value: Any, dtype: DType) -> Any:
    """An axis that repeats one element still does so afterwards, and so has no say in the result's layout."""
    if not isinstance(value, Array) or value.dtype == dtype or 0 in value.memory.shape:
        return cast(value, dtype)
    view = value.memory
    core = view._replace(shape=tuple(1 if stride == 0 else size for size, stride in zip(view.shape, view.strides)))
    return stretched(cast(value.viewed(core), dtype), view.shape)


def in_numpy(ufunc: np.ufunc, inputs: list[Array | Scalar], dtypes: list[DType]) -> Any:
    """A call node for a loop that has no primitive."""
    if ufunc.signature:
        raise Unsupported(f"{ufunc.__name__} is not supported")
    shape = broadcast_shapes(*(value.shape for value in inputs))
    views = [stretched(value, as_sizes(shape)).memory for value in inputs if isinstance(value, Array)]
    results = tuple(Returns(dtype, shape or None, iteration_order(views, len(shape))) for dtype in dtypes)
    short_cut = None if views else ShortCut("inner loop", ufunc, tuple(dtypes))
    return call(ufunc, inputs, returns=results if len(results) > 1 else results[0], short_cut=short_cut)


_multiply = as_operator(np.multiply)


def multiply_operator(a: Any, b: Any) -> Any:
    """`*`, which for two scalars is not quite `np.multiply`."""
    result = _multiply(a, b)
    if result.dtype.kind != "c" or isinstance(a, Array) or isinstance(b, Array):
        return result
    return plain_product(cast(a, result.dtype), cast(b, result.dtype))


@implements(pow)
def power_operator(base: Any, exponent: Any, out: Any = None) -> Any:
    """`**`, which is not always `np.power`."""
    if isinstance(base, Array) or isinstance(exponent, Array):
        if isinstance(base, Array) and base.dtype.kind in "bc" and weak_type(exponent):
            if isinstance(exponent, Dim | Scalar):
                raise Unsupported("which function `**` stands for depends on the exponent's value")
            if type(exponent) is int and exponent == 2:
                return np.square(base, out=out)
            if base.dtype.kind == "c" and (type(exponent), exponent) in ((float, 0.5), (int, -1)):
                return (np.sqrt if exponent == 0.5 else np.reciprocal)(base, out=out)
        is_square = isinstance(base, Array) and type(exponent) is int and exponent == 2
        if HAS_TWINS and is_square and base.dtype.kind in "iu":
            return np.square(base, out=out)  # It keeps the twin, which `np.power` may not.
        if not _POWER_TAKES_ROOTS and isinstance(base, Array) and not numeric(exponent).ndim:
            if type(exponent) is float and exponent == 0.5 and base.dtype.kind == "f":
                return np.sqrt(base, out=out)
            if type(exponent) is float and exponent == 2 and base.dtype.kind == "c":
                return np.square(base, out=out)
            if type(exponent) not in (int, float, Dim):
                require((numeric(exponent) != 0.5) & ((numeric(exponent) != 2) | (base.dtype.kind == "f")))
        return np.power(base, exponent, out=out)
    dtype = np.power.resolve_dtypes((*(weak_type(x) or numeric(x).dtype for x in (base, exponent)), None))[-1]
    if dtype.kind != "f":
        return as_operator(np.power)(base, exponent)
    if type(exponent) in (int, float) and exponent == 2:
        return elementwise("scalar_square", [base], [dtype], dtype)
    return elementwise("power", [base, exponent], [dtype, dtype], dtype)


@implements(np.power)
def _power(base: Array | Scalar, exponent: Array | Scalar) -> Any:
    dtype = base.dtype
    constant = exponent.operand if isinstance(exponent, Scalar) and isinstance(exponent.operand, np.generic) else None
    if constant is not None and constant in range(2, _LONGEST_PRODUCT + 1):
        times: Any = plain_product if dtype.kind == "c" else np.multiply
        square = times(base, base)
        product = square if constant == 2 else times(square, base if constant == 3 else square)
        if dtype.kind != "c" or current().is_differentiated:
            return product
        # NumPy begins a longer product with 1, which turns infinities into NaN, and gives powers of zero no sign.
        product = times(product, dtype.type(1)) if constant == _LONGEST_PRODUCT else product
        return elementwise("where", [base == 0, 0, product], [BOOL, dtype, dtype], dtype)
    if dtype.kind == "c":
        return in_numpy(np.power, [base, exponent], [dtype])
    if dtype.kind == "i":
        require(np.all(exponent >= 0))
    if dtype.kind != "f" or not is_uniform(exponent):
        return elementwise("power", [base, exponent], [dtype, dtype], dtype)
    # For one exponent throughout, NumPy's loop takes these exact short cuts.
    short_cuts = {2: np.square, -1: np.reciprocal, 1: np.positive} | ({0.5: np.sqrt} if _POWER_TAKES_ROOTS else {})
    if constant in short_cuts:
        return short_cuts[constant](base)  # type: ignore[index]
    result: Any = elementwise("power", [base, exponent], [dtype, dtype], dtype)
    with current().warning_as(None):
        for special, short_cut in short_cuts.items() if constant is None and not current().is_differentiated else ():
            result = np.where(exponent == special, short_cut(base), result)
    return unwrapped(result)


@implements(np.divmod)
def _divmod(a: Array | Scalar, b: Array | Scalar) -> Any:
    return a // b, a % b
