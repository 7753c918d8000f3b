"""Python's own arithmetic on run-time numbers. Where Python would raise or outgrow int64, a check fails."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_index, cast, numeric
from sot_kernels.arrays.elementwise import elementwise, from_parts, plain_product
from sot_kernels.arrays.symbolic import Array, Dim, Int, Scalar, as_int, as_size, require, unwrapped
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current, to_size
from sot_kernels.ir.graph import BOOL, COMPLEX, FLOAT, INT, PYTHON_TYPES

_EXACT_IN_FLOAT = 2**53
_LONGEST_POWER = 8
_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
_BITWISE = (operator.and_, operator.or_, operator.xor)
_OVERFLOWS = {operator.add: "add_overflows", operator.sub: "subtract_overflows", operator.mul: "multiply_overflows"}

# Each takes and gives ordinary or symbolic Python numbers.
FUNCTIONS: dict[object, Callable[..., Any]] = {}


def python_type(value: Any) -> type | None:
    """The type of a Python number, symbolic or not."""
    if isinstance(value, Scalar):
        return PYTHON_TYPES[value.dtype.kind] if value.python else None
    return int if isinstance(value, Dim) else type(value) if type(value) in (bool, int, float, complex) else None


def as_python(value: Any) -> Any:
    """`item()` of a scalar."""
    if not isinstance(value, Scalar):
        return value
    if value.dtype.kind in "iu":
        return as_index(value)
    dtype = np.dtype(PYTHON_TYPES[value.dtype.kind])
    return Scalar(_as(value, dtype).operand, python=True)


def _as(value: Any, dtype: np.dtype[Any]) -> Any:
    return cast(unwrapped(numeric(value)), dtype)


def _real(value: Any) -> Any:
    """A float64 scalar, as `math` and `float` take their arguments."""
    value = float(value) if isinstance(value, int) else numeric(value)
    require(isinstance(value, float) or (not value.ndim and value.dtype.kind != "c"))
    return _as(value, FLOAT)


def _integer(value: Any) -> Int:
    if isinstance(value, int):
        require(sizes.INT64[0] <= value <= sizes.INT64[1])
        return int(value)
    return value if isinstance(value, Dim) else as_index(_as(value, INT))


def _within(value: Int, limit: int) -> None:
    require(value <= limit)
    require(value >= -limit)


def binary(op: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    kinds = {python_type(a), python_type(b)}
    if complex in kinds:
        return as_python(_complex(op, _as(a, COMPLEX), _as(b, COMPLEX)))
    if float not in kinds:
        if kinds == {bool} and op in _BITWISE:
            return as_python(op(numeric(a), numeric(b)))
        if op in _COMPARISONS and any(type(x) is int and not sizes.INT64[0] <= x <= sizes.INT64[1] for x in (a, b)):
            return op(*(x if type(x) is int else 0 for x in (a, b)))  # Every run-time int is on the same side of it.
        return _integers(op, _integer(a), _integer(b))
    for value in a, b:
        if op in _COMPARISONS and python_type(value) is int:
            _within(value, _EXACT_IN_FLOAT)
    x, y = _real(a), _real(b)
    if op is operator.pow:
        return _finite(x ** (b if type(b) in (int, float) else y), x)
    if op in (operator.truediv, operator.floordiv, operator.mod):
        require(y != 0)
    return as_python(op(x, y))


def _integers(op: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    builder = current()
    if op in _COMPARISONS:
        return op(a, b)
    if op in _OVERFLOWS:
        result = op(a, b)
        low, high = sizes.bounds(as_size(result))
        if low < sizes.INT64[0] or high > sizes.INT64[1]:
            operands = builder.from_size(as_size(a)), builder.from_size(as_size(b))
            require(~Scalar(builder.scalar(_OVERFLOWS[op], BOOL, *operands)))
            if sizes.example(as_size(result)) is None and op is operator.mul:  # Products of sums soon have many terms.
                return as_index(numeric(a) * numeric(b))
        return result
    if op is operator.truediv:
        _within(a, _EXACT_IN_FLOAT)
        _within(b, _EXACT_IN_FLOAT)
        return binary(op, as_python(_real(a)), b)
    if op in (operator.floordiv, operator.mod):
        require(b != 0)
        if sizes.bounds(as_size(b))[0] < 0:
            require(a != sizes.INT64[0])
        if op is operator.floordiv:
            return a // b
        least, most = sizes.bounds(as_size(b))
        return as_int(builder.narrowed(to_size((numeric(a) % numeric(b)).operand), min(least + 1, 0), max(most - 1, 0)))
    if op is operator.pow:
        if type(b) is not int or not 0 <= b <= _LONGEST_POWER:
            require(b >= 0)
            if type(a) is int and a in (-1, 2):
                return _integers(operator.lshift, 1, b) if a == 2 else 1 - 2 * _integers(operator.mod, b, 2)
            require(abs(_real(a)) ** _real(b) < 2.0**62)  # The margin covers the float's rounding.
            return as_index(numeric(a) ** numeric(b))
        return 1 if b == 0 else _integers(operator.mul, _integers(op, a, b - 1), a)
    if op in (operator.lshift, operator.rshift):
        require(b >= 0)
    result = op(numeric(a), numeric(b))
    if op is operator.lshift:
        require(result >> numeric(b) == numeric(a))
    return as_index(result)


def _complex(op: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if op is operator.mul:
        result = plain_product(a, b)
    elif op is operator.pow and isinstance(b.operand, np.generic) and b.operand == 2:
        result = _complex(operator.mul, a, a)
    elif op is operator.pow and _is_plain_base(a.operand):
        result = _power_of_positive(float(a.operand.real), b)
    elif op in (operator.add, operator.sub, operator.truediv, operator.eq, operator.ne):
        result = op(a, b)
    else:
        raise Unsupported("this operation on run-time complex numbers is left to Python")
    if op in (operator.mul, operator.pow, operator.truediv):
        require(np.isfinite(result))  # Versions of Python differ on the rest.
    return result


def _is_plain_base(base: Any) -> bool:
    return isinstance(base, np.complexfloating) and bool(base.imag == 0 and 0 < base.real < math.inf and base != 1)


def _power_of_positive(base: float, exponent: Any) -> Any:
    """As in `math.e ** (1j * angle)`. CPython also finds the length and the angle apart."""
    real, imag = np.real(exponent), np.imag(exponent)
    require(np.isfinite(exponent) & ((imag != 0) | (real == 0)))  # CPython has other rules for a real exponent.
    length, angle = numeric(base) ** real, imag * math.log(base) + 0.0
    return from_parts(length * np.cos(angle), length * np.sin(angle))


def _finite(result: Any, argument: Any) -> Any:
    """Python raises where C gives an infinity or a NaN, unless the like went in."""
    require(np.isfinite(result) | np.isnan(argument) | np.isinf(result) & np.isinf(argument))
    return as_python(result)


def unary(op: Callable[[Any], Any], value: Any) -> Any:
    if python_type(value) is complex and op is abs:
        return _finite(abs(numeric(value)), value)
    if python_type(value) in (float, complex):
        return as_python(op(numeric(value)))
    number = _integer(value)
    if op is operator.invert:
        require(python_type(value) is int)
        return -1 - number
    negative = number if op is operator.pos else _integers(operator.sub, 0, number)
    return as_int(current().larger(as_size(number), as_size(negative))) if op is abs else negative


def truth(value: Any) -> Any:
    """A Python bool, symbolic or not."""
    if isinstance(value, Array):
        require(value.size == 1)
        value = value[(0,) * value.ndim]
    return value != 0 if isinstance(value, Dim) else as_python(_as(value, BOOL))


def choose(condition: Scalar, yes: Any, no: Any) -> Any:
    """One of two numbers of the same type, with no branch."""
    dtype = numeric(yes).dtype
    chosen = elementwise("where", [condition, numeric(yes), numeric(no)], [BOOL, dtype, dtype], dtype)
    return as_python(chosen) if python_type(yes) else chosen


def _rounding(ufunc: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def to_integer(value: Any) -> Any:
        value = value if isinstance(value, Dim) else numeric(value)
        if isinstance(value, Dim) or (not value.ndim and value.dtype.kind in "biu"):
            return _integer(value) if isinstance(value, Dim) or value.dtype == BOOL else as_index(value)
        number = _real(value)
        require(abs(number) < 2.0**63)
        return as_index(_as(ufunc(number), INT))

    return to_integer


def mathematical(ufunc: np.ufunc) -> Callable[..., Any]:
    """Returns the function of `math` that computes what this ufunc does."""

    def apply(*args: Any) -> Any:
        require(len(args) == ufunc.nin)
        result = ufunc(*map(_real, args))
        if ufunc in (np.log, np.log2, np.log10):  # A test of the argument need not wait for the result, or keep it.
            require(~(_real(args[0]) <= 0))
            return as_python(result)
        return as_python(result) if result.dtype == BOOL else _finite(result, _real(args[0]))

    return apply


def _logarithm(value: Any, base: Any = None) -> Any:
    natural = mathematical(np.log)
    return natural(value) if base is None else binary(operator.truediv, natural(value), natural(base))


def _to_complex(real: Any, imag: Any = None) -> Any:
    if numeric(real).dtype.kind == "c" and imag is None and not numeric(real).ndim:
        return as_python(_as(real, COMPLEX))
    return as_python(from_parts(_real(real), _real(0.0 if imag is None else imag)))


_SAME_NAMES = (
    "sqrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh cbrt fabs copysign fmod "
    "degrees radians isnan isinf isfinite"
)
_OTHER_NAMES = {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2}
_OTHER_NAMES |= {"asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh}
for _name, _ufunc in ({name: getattr(np, name) for name in _SAME_NAMES.split()} | _OTHER_NAMES).items():
    FUNCTIONS[getattr(math, _name)] = mathematical(_ufunc)
FUNCTIONS |= {
    math.log: _logarithm,
    math.pow: lambda a, b: binary(
        operator.pow, as_python(_real(a)), b if python_type(b) is float else as_python(_real(b))
    ),
    math.floor: _rounding(np.floor),
    math.ceil: _rounding(np.ceil),
    math.trunc: _rounding(np.trunc),
    round: _rounding(np.rint),
    int: _rounding(np.trunc),
    float: lambda value: as_python(_real(value)),
    complex: _to_complex,
    operator.index: as_index,
    divmod: lambda a, b: (
        (binary(operator.floordiv, a, b), binary(operator.mod, a, b))
        if python_type(a) and python_type(b)
        else divmod(a, b)
    ),
}
