"""The float functions: within 4 ULP of the true value, with NumPy's special values."""

import functools

import mpmath
import numpy as np
import pytest

PROMISED_ULPS = 4
FLOATS = [np.dtype("f4"), np.dtype("f8")]

# The true function, and an interval that holds all of its changes of method.
UNARY = {
    "exp": (mpmath.exp, -3, 3),
    "exp2": (lambda x: 2**x, -3, 3),
    "expm1": (mpmath.expm1, -2, 2),
    "sinh": (mpmath.sinh, -2, 2),
    "cosh": (mpmath.cosh, -3, 3),
    "tanh": (mpmath.tanh, -2, 2),
    "log": (mpmath.log, 0, 3),
    "log2": (lambda x: mpmath.log(x, 2), 0, 3),
    "log10": (mpmath.log10, 0, 3),
    "log1p": (mpmath.log1p, -1, 2),
    "arcsinh": (mpmath.asinh, -2, 2),
    "arccosh": (mpmath.acosh, 1, 2),
    "arctanh": (mpmath.atanh, -1, 1),
    "sin": (mpmath.sin, -7, 7),
    "cos": (mpmath.cos, -7, 7),
    "tan": (mpmath.tan, -7, 7),
    "arcsin": (mpmath.asin, -1, 1),
    "arccos": (mpmath.acos, -1, 1),
    "arctan": (mpmath.atan, -3, 3),
    "cbrt": (lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)), -9, 9),
}
BINARY = {
    "arctan2": mpmath.atan2,
    "hypot": mpmath.hypot,
    "power": mpmath.power,
    "logaddexp": lambda a, b: max(a, b) + mpmath.log1p(mpmath.exp(-abs(a - b))),
}


def specials(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_subnormal * 2, info.tiny, 0.5, 1, 2, 3, 1 / info.eps + 1]
    sizes += [info.max / 2, info.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)], dtype)


def any_size(rng, dtype, count):
    return rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)


def spread(rng, low, high, count):
    """Numbers of either sign whose binary exponents are uniform."""
    return 2 ** rng.uniform(low, high, count) * rng.choice([-1, 1], count)


def unary_points(op, dtype, count, rng):
    info, (_, low, high) = np.finfo(dtype), UNARY[op]
    groups = [any_size(rng, dtype, count), rng.uniform(low, high, 3 * count), spread(rng, -60, 60, count)]
    groups += [1 + spread(rng, -info.nmant, 0, count), spread(rng, info.minexp - info.nmant, info.minexp + 3, count)]
    if op in ("sin", "cos", "tan"):
        groups += [np.rint(spread(rng, 0, 42, count)) * (np.pi / 2), np.arange(count) * (np.pi / 2)]
    elif op.startswith("exp") or op in ("sinh", "cosh", "tanh"):
        ends = np.array([info.maxexp, info.maxexp + 1, info.minexp, info.minexp - info.nmant - 1, info.nmant / 2])
        ends = ends * (1 if op == "exp2" else np.log(2))
        groups += [rng.choice(ends, count) + spread(rng, -20, 2, count), rng.uniform(ends[3], ends[0], count)]
    else:
        groups += [-groups[3]]
    return [np.concatenate([specials(dtype), *groups], dtype=dtype)]


def binary_points(op, dtype, count, rng):
    info, anything = np.finfo(dtype), any_size(rng, dtype, count)
    pairs = [np.meshgrid(specials(dtype), specials(dtype)), (anything, any_size(rng, dtype, count))]
    pairs += [(anything, anything * rng.uniform(-3, 3, count)), rng.uniform(-9, 9, (2, 2 * count))]
    pairs += [rng.integers(-20, 20, (2, count)) * info.smallest_subnormal]
    if op == "logaddexp":
        pairs += [(spread(rng, -60, 0, count), rng.uniform(-40, 0, count))]
    if op == "power":
        pairs += [(rng.uniform(-9, 9, count), rng.integers(-40, 40, count))]
        for base in (abs(anything), rng.uniform(0.5, 2, count), 1 + spread(rng, -info.nmant, -1, count)):
            pairs += [(base, rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, count) / np.log2(base))]
    return [np.concatenate([np.ravel(pair[side]) for pair in pairs], dtype=dtype) for side in (0, 1)]


def points(op, dtype, count, seed=0):
    return (unary_points if op in UNARY else binary_points)(op, dtype, count, np.random.default_rng(seed))


def by_wider_floats(op, operands):
    """Like `by_mpmath`, this gives the true values as a leading part and a remainder."""
    wider = np.float64 if operands[0].dtype == np.float32 else np.longdouble
    if np.finfo(wider).nmant <= np.finfo(operands[0].dtype).nmant:
        pytest.skip("this platform's long double is no wider than float64")
    return getattr(np, op)(*(operand.astype(wider) for operand in operands)), 0


def by_mpmath(op, operands):
    """Where the answer is zero or not finite, or an operand is, NumPy's special value stands."""
    function = UNARY[op][0] if op in UNARY else BINARY[op]
    high = getattr(np, op)(*(operand.astype(float) for operand in operands))
    low = np.zeros_like(high)
    with mpmath.workprec(100):
        for index in np.flatnonzero(np.all([np.isfinite(x) & (x != 0) for x in (high, *operands)], axis=0)):
            true = function(*(mpmath.mpf(float(operand[index])) for operand in operands))
            high[index] = true.real
            low[index] = true.real - high[index]
    return high, low


@functools.cache
def known(op, dtype, oracle, count):
    operands = points(op, dtype, count)
    return operands, oracle(op, operands)


def ulps(op, operands, actual, truth):
    """The error of each result. A wrong NaN, infinity or sign counts as an infinite error."""
    info, (high, low) = np.finfo(actual.dtype), truth
    rounded = high.astype(actual.dtype)
    size = abs(rounded)
    if op == "logaddexp":  # Its two terms can cancel, here as in NumPy.
        size = np.maximum(size, abs(np.maximum(*operands)))
    error = abs(actual - high - low) / np.spacing(np.minimum(size, info.max / 2 * 1.5))
    same = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    error = np.where(np.isfinite(error), error, np.where(same, 0, np.inf))
    return np.where(np.isnan(rounded) | (np.signbit(actual) == np.signbit(rounded)), error, np.inf)


def assert_accurate(op, operands, actual, truth):
    error = ulps(op, operands, actual, truth)
    at = error.argmax()
    assert error[at] <= PROMISED_ULPS, f"{op}{[x[at] for x in operands]} gave {actual[at]!r}, not {truth[0][at]!r}"


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("op", [*UNARY, *BINARY])
@pytest.mark.parametrize(("oracle", "count"), [(by_mpmath, 40), (by_wider_floats, 4000)], ids=["mpmath", "dense"])
def test_error_over_the_whole_range(machine, op, dtype, oracle, count):
    operands, truth = known(op, dtype, oracle, count)
    (actual,) = machine.run([(op, operands, dtype)])
    assert_accurate(op, operands, actual, truth)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_power_with_a_literal_exponent(machine, dtype):
    (x,) = points("log", dtype, 1000)
    exponents = np.array([0, 1, 2, 3, 4, -1, -2, 0.5, 1.5, -0.5, -1.5, 5, -2.5], dtype)
    for exponent, actual in zip(exponents, machine.run([("power", [x, y], dtype) for y in exponents])):
        operands = [x, np.full_like(x, exponent)]
        assert_accurate("power", operands, actual, by_wider_floats("power", operands))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_results_that_people_expect_to_be_exact(machine, dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    twos, roots, digits = np.ldexp(1.0, exponents), np.arange(-255, 256), np.arange(info.precision + 4)
    powers = [(x, y, x**y) for x in range(-1000, 1000) for y in range(54) if abs(x**y) <= 2**info.nmant]
    table = [
        ("exp", [0], [1]),
        ("exp2", exponents, twos),
        ("log", [1, np.e], [0, 1]),
        ("log2", twos, exponents),
        ("log10", 10.0**digits, digits),
        ("power", *zip(*powers)),
        ("cbrt", roots**3, roots),
        ("hypot", [3, 5, 8], [4, 12, 15], [5, 13, 17]),
        ("sin", [np.pi / 2, -np.pi / 2], [1, -1]),
        ("cos", [0, np.pi], [1, -1]),
        ("cosh", [0], [1]),
        ("tanh", [20, -np.inf], [1, -1]),
        ("arcsin", [1], [np.pi / 2]),
        ("arccos", [-1, 0, 1], [np.pi, np.pi / 2, 0]),
        ("arctan", [1, np.inf], [np.pi / 4, np.pi / 2]),
        ("arctan2", [1, 0, 1], [0, -1, 1], [np.pi / 2, np.pi, np.pi / 4]),
    ]
    machine.check([(op, [np.array(x, dtype) for x in xs], np.array(result, dtype)) for op, *xs, result in table])
