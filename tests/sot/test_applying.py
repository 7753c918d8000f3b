"""`np.vectorize`, `np.apply_along_axis` and the other functions that call the user's."""

import math

import numpy as np
import pytest
from graphs import assert_match
from tracing import assert_same, assert_same_calls

from sot.tracer.polyfills import applying, vectorizing

rng = np.random.default_rng(0)
X, Y = rng.normal(size=40), rng.normal(size=40)
TABLE = rng.integers(1, 50, (20, 3, 19)) * 1.0


@np.vectorize
def charge(usage, allowance=0.25):
    return allowance + (usage - allowance) * 3 if usage > allowance else usage


def clipped(x):
    return 0 if x < 0 else x * 10


@pytest.mark.parametrize(
    "args",
    [
        (X, Y),
        (X, 0.5),
        (X[:, None], Y),
        (TABLE.T, 7.0),
        (TABLE.transpose(1, 0, 2)[:, ::-2], TABLE[0, 0]),
        (X.astype("f4"), np.float32(0.1)),
        (np.arange(40), 7),
        (X[:3], np.array(0.5)),
        (1.5, 0.5),
    ],
)
def test_operands_broadcast_and_give_numpys_layout(args):
    assert_same(lambda a, b: charge(a, b), *args, graphs=1)


def test_sizes_may_change():
    assert_same_calls(lambda a: charge(a), (X,), (X[:30],), (X[:20],), (X[:25],), graphs=2)


@pytest.mark.parametrize("first", [-1.0, 1.0])
def test_the_first_result_decides_the_dtype(first):
    assert_same(lambda a: np.vectorize(clipped)(a), np.array([first, *X]), graphs=1)


def test_first_results_of_two_types_with_one_dtype():
    def tiers(x):
        return 0.0 if x < -1 else x * 0.1 if x < 0 else x * 0.2 + 1

    assert_same(
        lambda a: (np.vectorize(tiers)(a), np.apply_along_axis(lambda row: tiers(row[0]), 1, a)), X.reshape(20, 2)
    )


@pytest.mark.parametrize("otypes", [[float], "f", [bool], ["i2"], (np.complex128,)])
def test_output_types(otypes):
    outside = np.vectorize(clipped, otypes=otypes)
    assert_same(lambda a: (outside(a), np.vectorize(clipped, otypes)(a), outside(a[:0])), X, graphs=1)


def test_elements_are_python_numbers_after_the_first_call():
    assert_same(lambda a: np.vectorize(lambda x: x * x * (type(x) is int))(a), np.arange(40, dtype="i1") % 11, graphs=1)
    assert_same(lambda a: np.vectorize(lambda x: 1 / x)(a), np.arange(-20.0, 20))


def test_keywords_and_excluded_arguments():
    def scaled(x, table, *, by, mode):
        return table[int(x > 0)] * by if mode == "up" else x

    outside = np.vectorize(scaled, excluded={1, "mode"})

    def f(a, b):
        inside = np.vectorize(scaled, excluded=["table", "mode"])
        return outside(a, b, by=b, mode="up"), inside(a, table=b, by=2, mode="up"), charge(allowance=a, usage=b)

    assert_same(f, X, Y, graphs=1)


def test_several_outputs():
    assert_same(lambda a: np.vectorize(lambda x: (x > 0, math.floor(x), np.where(x > 0, x, 0)))(a), X, graphs=1)


def test_a_decorator_inside_the_function():
    def f(a, k):
        @np.vectorize(otypes=[int])
        def steps(n):
            count = 0
            while n > k:
                n, count = n // 2, count + 1
            return count

        return steps(a) + np.vectorize(math.gcd if k < 0 else abs)(a)

    assert_same(f, np.arange(100), 1, graphs=1)


@pytest.mark.parametrize("cache", [False, True])
def test_effects_include_the_first_call_and_follow_memory(cache):
    def f(a):
        total = calls = 0

        def running(x):
            nonlocal total, calls
            total, calls = total * 0.5 + x, calls + 1
            return total

        return np.vectorize(running, cache=cache)(a), calls

    assert_same(f, TABLE.transpose(2, 0, 1)[::-1], graphs=1)


def test_the_function_may_print_or_write_to_its_operand():
    def f(a):
        def spoil(x):
            a[-1] += 1
            print(x)
            return x

        return np.vectorize(spoil)(a)

    assert_same(f, X, breaks=None)


def test_a_new_operand_that_the_function_overwrites():
    def f(a):
        b = a * 2

        def spoil(x):
            b[-1] += 1
            return x

        return np.vectorize(spoil)(b), b

    assert_same(f, X, breaks=None)


def test_a_vectorized_function_outlives_the_graph():
    def f(a):
        g = np.vectorize(clipped, otypes=[float], excluded=["y"])
        b = g(a)
        return sorted(vars(g)), g.otypes, g.excluded, g.__name__, g(b)

    assert_same(f, X, breaks=None)


@pytest.mark.parametrize(
    "f",
    [
        lambda a: charge(a[:0]),
        lambda a: charge(a, a[:3]),
        lambda a: charge(a, a, a),
        lambda a: charge(list(a), [1] * 40),
        lambda a: np.vectorize(3)(a),
        lambda a: np.vectorize(clipped, otypes="x")(a),
        lambda a: np.vectorize(clipped, otypes=[float, float])(a),
        lambda a: np.vectorize(clipped, otypes=[object])(a),
        lambda a: np.vectorize(lambda x: np.nan if x > 1 else 1, otypes=[int])(a),
        lambda a: np.vectorize(lambda x: 300 if x > 1 else 1, otypes=["u1"])(a),
        lambda a: np.vectorize(lambda x: np.int64(-300) if x > 1 else 1, otypes=["u1"])(a),
        lambda a: np.vectorize(lambda x: 1j if x > 1 else 1.0)(a),
        lambda a: np.vectorize(lambda x: None if x > 1 else 1.0)(a),
        lambda a: np.vectorize(lambda x: "yes" if x > 1 else "no")(a),
        lambda a: np.vectorize(lambda x: (x,))(a),
        lambda a: np.vectorize(lambda x: [x, x])(a),
        lambda a: np.vectorize(lambda x: 2**63)(a),
        lambda a: np.vectorize(math.sqrt)(a),
        lambda a: np.vectorize(np.sum, signature="(n)->()")(a),
    ],
)
def test_odd_vectorizing_is_numpys(f):
    assert_same(f, X, breaks=None)


@pytest.mark.parametrize("last", [1.5, 2**70, None])
def test_cpython_takes_over_after_the_function_has_written_to_a_live_list(last):
    def f(a, items):
        def shifted(x):
            items[0] += 1
            return x + items[items[0]]

        return np.vectorize(shifted, otypes=[float])(a), np.apply_along_axis(shifted, 1, a[:, None])

    items = [0] + [0.5] * (2 * len(X))
    assert_same(f, X, items)
    for at in len(X) - 2, len(items) - 2:
        assert_same(f, X, [*items[:at], last, *items[at + 1 :]], breaks=None)


def test_cpython_can_finish_the_loop():
    layout = TABLE.shape, (0, 1, 2), (0, 1, 2)
    got = vectorizing._each(clipped, (TABLE - 20.5,), layout, (np.dtype(int),), ())
    assert_match(got, np.vectorize(clipped, otypes=[int])(TABLE - 20.5))
    assert_match(applying.apply_along_axis(np.sort, 1, TABLE), np.apply_along_axis(np.sort, 1, TABLE))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(
    "g",
    [
        np.sum,
        lambda row: row[0] if row[0] > row[1] else 0,
        lambda row: row[1:] - row[:-1],
        lambda row: (row.min(), row.argmax()),
        lambda row: np.outer(row[:2], row).T,
    ],
)
def test_apply_along_axis(g, axis):
    assert_same(lambda a: np.apply_along_axis(g, axis, a), TABLE, graphs=1)
    assert_same(lambda a: np.apply_along_axis(g, 0, a), TABLE[0, 0], graphs=1)


def test_apply_along_axis_passes_arguments_on():
    def f(a, k):
        return np.apply_along_axis(lambda row, k, *, by: row[k] * by, 1, a, k, by=2.5)

    assert_same_calls(f, (TABLE[:, 0], 2), (TABLE[1:, 0], 3), (TABLE[2:, 0], 4), graphs=2)


def double_in_place(row):
    row *= 2
    return row[0]


@pytest.mark.parametrize(
    "f",
    [
        lambda a: np.apply_along_axis(np.sum, 3, a),
        lambda a: np.apply_along_axis(np.sum, 1.0, a),
        lambda a: np.apply_along_axis(np.sum, 1, a[:0]),
        lambda a: np.apply_along_axis(lambda row: 1, 1, a[:0]),
        lambda a: np.apply_along_axis(np.sum, 0, a[:0]),
        lambda a: np.apply_along_axis(lambda row: row[row > 25], 2, a),
        lambda a: np.apply_along_axis(lambda row: row[: int(row[0]) % 2 + 1], 2, a),
        lambda a: np.apply_along_axis(lambda row: str(row[0]), 2, a),
        lambda a: np.apply_along_axis(double_in_place, 2, a),
        lambda a: np.piecewise(a, [a > 3], [1, 2, 3]),
        lambda a: np.piecewise(a, a > 3, [1, 2]),
        lambda a: np.piecewise(a, [a > 3], [np.ones(2)]),
        lambda a: np.fromfunction(lambda i: i, (2, 3)),
    ],
)
def test_odd_applying_is_numpys(f):
    assert_same(f, TABLE, breaks=None)


def test_fromfunction():
    assert_same(lambda a: a + np.fromfunction(lambda i, j, k: i * j + k, a.shape, dtype=int, k=2), TABLE[0], graphs=1)


def test_piecewise():
    def f(a):
        return np.piecewise(a, [a < -0.5, a > 1], [lambda x, k: -x * k, 2, lambda x, k: x - x.max()], 3)

    assert_same_calls(f, (X,), (abs(X),), (abs(X) + 1,), graphs=1)


def test_matrix_power_with_an_exponent_from_the_data():
    def f(a, powers):
        total = np.zeros_like(a)
        for n in powers:
            total += np.linalg.matrix_power(a, n)
        same = np.linalg.matrix_power(a, powers[1])
        same[0, 0] = 5
        return total

    a = rng.random((6, 6))
    assert_same_calls(f, (a, np.arange(20) % 5), (a, np.arange(20) - 3), graphs=1)
    assert_same(f, a[:5], np.ones(20, int), breaks=None)
    assert_same(f, a * 0, np.arange(20) - 3)


@pytest.mark.parametrize("extra", [{"gain": 2.5}, None, lambda: 2.5])
def test_a_dict_a_function_or_none_goes_whole_to_each_call(extra):
    def scaled(x, given):
        return x if given is None else x * (given() if callable(given) else given["gain"])

    assert_same(lambda a, given: np.vectorize(scaled)(a, given), X, extra, graphs=1)
