"""Complex arithmetic: within 4 ULP of the true value's modulus, with NumPy's special values."""

import functools

import mpmath
import numpy as np
import pytest

PROMISED_ULPS = 4
COMPLEXES = [np.dtype("c8"), np.dtype("c16")]
TRUE = {
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "absolute": abs,
    "sqrt": mpmath.sqrt,
    "exp": mpmath.exp,
    "log": mpmath.log,
}


def join(real, imag, dtype):
    return np.stack([np.ravel(real), np.ravel(imag)], -1).astype(np.finfo(dtype).dtype).view(dtype)[:, 0]


def points(op, dtype, count, seed=0):
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    # Like NumPy's, products and quotients are only accurate while their intermediate values are normal.
    whole_range = op in ("absolute", "sqrt", "exp", "log")
    low, high = (info.minexp - info.nmant, info.maxexp - 1) if whole_range else (info.minexp // 3, info.maxexp // 3)

    def spread(low, high):
        return 2 ** rng.uniform(low, high, count) * rng.choice([-1, 1], count)

    def numbers():
        turn = np.exp(1j * spread(-20, 2))
        groups = [join(*rng.uniform(-9, 9, (2, count)), dtype), join(spread(low, high), spread(low, high), dtype)]
        groups += [turn * spread(low, high), turn * (1 + spread(-info.nmant, 0))]
        groups += [join(rng.uniform(-1.1, 1.1, count) * np.log(info.max), spread(-30, 30), dtype)]
        return np.concatenate(groups, dtype=dtype)

    return [numbers() for _ in range(getattr(np, op).nin)]


@functools.cache
def known(op, dtype):
    operands = points(op, dtype, 60)
    expected = getattr(np, op)(*operands)
    operands = [operand[np.isfinite(expected) & (expected != 0)] for operand in operands]
    with mpmath.workprec(100):
        return operands, [TRUE[op](*(mpmath.mpc(complex(z)) for z in row)) for row in zip(*operands)]


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
@pytest.mark.parametrize("op", TRUE)
def test_error_over_the_whole_range(machine, op, dtype):
    operands, truth = known(op, dtype)
    real = np.finfo(dtype).dtype
    (actual,) = machine.run([(op, operands, real if op == "absolute" else dtype)])
    for got, true, *arguments in zip(actual, truth, *operands):
        unit = float(np.spacing(real.type(min(abs(true), float(np.finfo(real).max) * 0.75))))
        error = complex(got) - true
        assert max(abs(error.real), abs(error.imag)) <= PROMISED_ULPS * unit, f"{op}{arguments} gave {got!r}"


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
@pytest.mark.parametrize("op", TRUE)
def test_special_values(machine, op, dtype):
    parts = [0.0, -0.0, 1, -1, 2, -4, np.inf, -np.inf, np.nan]
    numbers = join(*np.meshgrid(parts, parts), dtype)
    operands = [axis.ravel() for axis in np.meshgrid(*[numbers] * getattr(np, op).nin)]
    expected = getattr(np, op)(*operands)
    (actual,) = machine.run([(op, operands, expected.dtype)])
    for got, wanted in ((actual.real, expected.real), (actual.imag, expected.imag)):
        np.testing.assert_allclose(got, wanted, rtol=PROMISED_ULPS * np.finfo(dtype).eps)
        np.testing.assert_array_equal(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0]))
