"""Operators and ufuncs of dates and durations. NumPy chooses the units, and takes over on an overflow."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import assign, cast, numeric, weak_type
from sot_kernels.arrays.functions.encoded.units import NAT, choose, converted, require_all
from sot_kernels.arrays.functions.encoded.values import FUNCTIONS, Encoded, time
from sot_kernels.arrays.symbolic import Array, require, unwrapped
from sot_kernels.errors import Unsupported
from sot_kernels.ir.graph import FLOAT, INT
from sot_kernels.ir.primitives import is_supported
from sot_kernels.ir.views import DType

_SAFE = 2.0**63 - 2.0**12  # A product that is less than this as a float has not overflowed.


def sample(value: Any) -> Any:
    """Returns a real value of the same dtype, on which NumPy shows its result's dtype, its errors and its warnings."""
    if kind := weak_type(value):
        return kind(1)
    dtype = value.dtype if isinstance(value, Encoded) else numeric(value).dtype
    return np.ones(1, INT).view(dtype) if dtype.kind in "Mm" else np.ones(1, dtype)


def counts_in(value: Any, dtype: DType) -> Any:
    """Returns a time's counts in the unit of this dtype. A plain integer is a count already."""
    if isinstance(value, Encoded):
        require(value.is_time)
        return converted(value.data, value.dtype, dtype)
    require(numeric(value).dtype.kind in "iu" and numeric(value).dtype != np.uint64)
    return cast(numeric(value), INT)


def apply(ufunc: np.ufunc, /, *values: Any) -> Any:
    require(len(values) == ufunc.nin)
    samples = [sample(each) for each in values]
    result = ufunc(*samples).dtype
    *dtypes, _ = ufunc.resolve_dtypes((*(np.asarray(each).dtype for each in samples), None))
    operands = []
    for value, dtype in zip(values, dtypes):
        if dtype.kind in "Mm":
            operands.append(counts_in(value, dtype))
        else:
            require(dtype.kind in "if" and not isinstance(value, Encoded) and np.can_cast(numeric(value).dtype, dtype))
            operands.append(cast(numeric(value), INT if dtype.kind == "i" else FLOAT))
    if ufunc is np.multiply and dtypes[0].kind != "m":
        operands.reverse()
    rule = _BY_NUMBER.get(ufunc) if any(dtype.kind in "if" for dtype in dtypes) else _OF_TIMES.get(ufunc)
    if rule is None:
        raise Unsupported(f"numpy's {ufunc.__name__} of these times is left to NumPy")
    answer = rule(*map(unwrapped, operands))
    return answer if is_supported(result) else time(result, answer)  # `//` of durations gives a `longlong`.


def _either_nat(a: Any, b: Any) -> Any:
    return (a == NAT) | (b == NAT)


def _sum(is_difference: bool, a: Any, b: Any) -> Any:
    total, is_nat = a - b if is_difference else a + b, _either_nat(a, b)
    has_wrapped = (a ^ total) & (a ^ b if is_difference else b ^ total) < 0
    require_all(is_nat | ~(has_wrapped | (total == NAT)))
    return choose(is_nat, NAT, total)


def _comparison(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    return ufunc(a, b) | _either_nat(a, b) if ufunc is np.not_equal else ufunc(a, b) & ~_either_nat(a, b)


def _ratio(a: Any, b: Any) -> Any:
    require_all(b != 0)
    return choose(_either_nat(a, b), np.nan, cast(a, FLOAT) / cast(b, FLOAT))


def _whole_ratio(a: Any, b: Any) -> Any:
    require_all((b != 0) & ~_either_nat(a, b))
    return a // b


def _remainder(a: Any, b: Any) -> Any:
    require_all(b != 0)
    return choose(_either_nat(a, b), NAT, a % b)


def _truncated(counts: Any, number: Any) -> Any:
    """Returns the count for a float that was computed from these counts."""
    require_all((counts == NAT) | (abs(number) < _SAFE))
    return choose(counts == NAT, NAT, cast(choose(counts == NAT, 0.0, number), INT))


def _product(counts: Any, factor: Any) -> Any:
    rough = _truncated(counts, cast(counts, FLOAT) * cast(factor, FLOAT))
    return rough if factor.dtype == FLOAT else choose(counts == NAT, NAT, counts * factor)


def _quotient(counts: Any, divisor: Any) -> Any:
    """Both `/` and `//` round towards zero."""
    require_all(divisor != 0)
    if divisor.dtype == FLOAT:
        return _truncated(counts, cast(counts, FLOAT) / divisor)
    safe = choose(counts == NAT, 0, counts)
    return choose(counts == NAT, NAT, (safe - np.fmod(safe, divisor)) // divisor)


_COMPARISONS = {operator.lt: np.less, operator.le: np.less_equal, operator.gt: np.greater}
_COMPARISONS |= {operator.ge: np.greater_equal, operator.eq: np.equal, operator.ne: np.not_equal}
_BY_NUMBER: dict[Any, Callable[..., Any]] = {np.multiply: _product, np.divide: _quotient, np.floor_divide: _quotient}
# NaT is the least int64. So it is its own negative, and taking 1 from every count makes it the greatest.
_OF_TIMES: dict[Any, Callable[..., Any]] = {
    **{ufunc: functools.partial(_comparison, ufunc) for ufunc in _COMPARISONS.values()},
    **{ufunc: ufunc for ufunc in (np.negative, np.positive, np.absolute, np.minimum)},
    np.add: functools.partial(_sum, False),
    np.subtract: functools.partial(_sum, True),
    np.maximum: lambda a, b: np.maximum(a - 1, b - 1) + 1,
    np.fmax: np.maximum,
    np.fmin: lambda a, b: np.minimum(a - 1, b - 1) + 1,
    np.divide: _ratio,
    np.floor_divide: _whole_ratio,
    np.remainder: _remainder,
    np.isnat: lambda a: a == NAT,
}
_ARITHMETIC: dict[str, np.ufunc] = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide}
_ARITHMETIC |= {"floordiv": np.floor_divide, "mod": np.remainder}
_UNARY = {operator.neg: np.negative, operator.pos: np.positive, abs: np.absolute}


def _operator(ufunc: np.ufunc, *values: Any) -> Any:
    require(not any(isinstance(each, list | tuple) for each in values))  # A sequence may be repeated or joined.
    return apply(ufunc, *values)


def _in_place(ufunc: np.ufunc, target: Any, other: Any) -> Any:
    result = _operator(ufunc, target, other)
    if isinstance(target, Encoded) and target.is_scalar:
        return result
    if not isinstance(target, Encoded):
        require(not isinstance(target, Array))
        return result
    require(isinstance(result, Encoded) and result.dtype == target.dtype and len(result.shape) == len(target.shape))
    assign(target.data, result.data)
    return target


for _ufunc in (*_OF_TIMES, *_BY_NUMBER):
    FUNCTIONS[_ufunc] = functools.partial(apply, _ufunc)
for _function, _ufunc in (*_COMPARISONS.items(), *_UNARY.items()):
    FUNCTIONS[_function] = functools.partial(_operator, _ufunc)
for _name, _ufunc in _ARITHMETIC.items():
    FUNCTIONS[getattr(operator, _name)] = functools.partial(_operator, _ufunc)
    FUNCTIONS[getattr(operator, f"i{_name}")] = functools.partial(_in_place, _ufunc)
