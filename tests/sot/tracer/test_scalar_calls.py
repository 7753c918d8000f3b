"""Functions of scalars that have no primitive keep a loop whole, and give the real function's results."""

import cmath
import contextlib
import math
import warnings

import numpy as np
import pytest
from tracing import assert_same, strictly

import sot
from sot_kernels.backends.native.entry import inner_loops

X = np.linspace(0.25, 6, 60)


def over(function, dtype=float):
    def f(x):
        out = np.zeros(len(x), dtype)
        for i in range(len(x)):
            out[i] = function(x[i], i)
        return out

    return f


@pytest.fixture
def special():
    return pytest.importorskip("scipy.special")


@pytest.fixture
def calls_in_python(monkeypatch):
    """Collects the calls for which the inner loop alone was not enough."""
    calls, original = [], inner_loops._call_in_python
    monkeypatch.setattr(inner_loops, "_call_in_python", lambda *args: calls.append(original(*args)))
    return calls


MATH = {
    "gamma": lambda x, i: math.gamma(x) + math.lgamma(i + 1),
    "erf": lambda x, i: math.erf(x) - math.erfc(float(x)),
    "integers": lambda x, i: math.isqrt(i) + math.gcd(i, 12, np.int64(i)) + math.comb(i, 3) + math.factorial(i % 21),
    "dist": lambda x, i: math.dist((x, i, 1), [0.5, x, x]) + math.hypot(x, i, 2.5) + math.hypot(x),
    "isclose": lambda x, i: math.isclose(x, i / 10, rel_tol=0.1) + 2 * math.isclose(i, 3.0, abs_tol=x),
    "parts": lambda x, i: math.ldexp(*math.frexp(x)) + math.modf(x)[0] + math.remainder(x, 0.7),
    "cmath": lambda x, i: cmath.exp(complex(x, i)) + cmath.sqrt(-x) + cmath.rect(*cmath.polar(i - 2j)),
    "complex tests": lambda x, i: cmath.isclose(x, 1j, abs_tol=i) + cmath.isnan(x) + cmath.phase(x),
}


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("name", MATH)
def test_math_keeps_a_loop_whole(name, backend):
    assert_same(over(MATH[name], complex), X, backend=backend, graphs=1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: math.gamma(40 - i),
        lambda x, i: (math.isqrt(40 - i), 1)[1],
        lambda x, i: math.factorial(i),
        lambda x, i: math.comb(2 * i, i),
        lambda x, i: math.ldexp(x, np.int64(i)),
        lambda x, i: math.isqrt(x),
        lambda x, i: math.isclose(x, 1, rel_tol=40 - i),
        lambda x, i: math.dist([x], [x, i]),
        lambda x, i: cmath.log(40 - i).real,
    ],
)
def test_errors_and_large_results_are_left_to_cpython(function):
    assert_same(over(function), X, breaks=None)


def test_special_values_in_math():
    def f(x):
        out = np.zeros((len(x), len(x), 3))
        for i in range(len(x)):
            for j in range(len(x)):
                out[i, j, 0] = math.isclose(x[i], x[j])
                out[i, j, 1] = math.isclose(x[i], x[j], rel_tol=2.0)
                out[i, j, 2] = math.dist((x[i], x[j]), (1.5, x[i]))
        return out

    assert_same(f, np.array([0.0, -0.0, 1.0, 1 + 1e-10, 5e-324, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]))


SPECIAL = {
    "betaln": lambda special, x, i: special.betaln(x, i + 1) * special.j0(x),
    "float32": lambda special, x, i: special.j1(np.float32(x)),
    "complex": lambda special, x, i: special.wofz(complex(x, i)),
    "integer": lambda special, x, i: special.eval_legendre(i, x / 7),
    "several results": lambda special, x, i: sum(special.airy(x)) - special.sici(x)[1],
    "poles": lambda special, x, i: special.gammaln(-i) + special.ndtri(x),
}


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("name", SPECIAL)
def test_scipy_runs_through_its_inner_loops(name, backend, special, calls_in_python):
    function = SPECIAL[name]
    assert_same(over(lambda x, i: function(special, x, i), complex), X, backend=backend, graphs=1)
    assert len(calls_in_python) <= 2


def test_numpy_runs_through_its_inner_loops(calls_in_python):
    assert inner_loops._can_hear_warnings()
    assert inner_loops._find_loop(np.spacing, (np.dtype(float),) * 2)
    assert_same(over(lambda x, i: np.spacing(x) + np.frexp(x)[1] + np.arccos(complex(x, i)), complex), X, graphs=1)
    assert len(calls_in_python) <= 2


def assert_same_reports(f, context):
    def observe(run):
        with warnings.catch_warnings(record=True) as caught, context():
            warnings.simplefilter("always")
            filters = list(warnings.filters)
            try:
                outcome = run(X).tobytes()
            except Exception as error:
                outcome = repr(error)
            assert warnings.filters == filters
        return outcome, [(each.category, str(each.message), each.filename, each.lineno) for each in caught]

    translated = sot.symbolic_translate(f)
    with strictly():
        translated_once = observe(translated)
        assert translated_once == observe(translated) == observe(f)
    assert sot.stats(translated).graphs


@pytest.mark.parametrize("action", ["ignore", "warn", "raise"])
def test_scipy_error_states_are_respected(action, special):
    assert_same_reports(over(lambda x, i: special.y0(55 - i)), lambda: special.errstate(all=action))


def test_a_warning_from_an_inner_loop_names_the_users_line(special):
    assert_same_reports(over(lambda x, i: special.yn(x, 2.0)), contextlib.nullcontext)


@pytest.mark.parametrize("action", ["ignore", "warn", "raise"])
def test_numpy_error_states_are_respected(action):
    assert_same_reports(over(lambda x, i: np.ldexp(x, 40 * (i - 30))), lambda: np.errstate(all=action))


def test_our_own_errors_are_reported_beside_an_inner_loop(special):
    assert_same_reports(over(lambda x, i: special.erfcx(x / (i - 50)) + special.j0(x)), contextlib.nullcontext)


def test_an_error_in_the_argument_of_a_call_is_reported():
    assert_same_reports(over(lambda x, i: math.erf(x / (i - 50))), contextlib.nullcontext)


def test_an_error_before_a_lone_inner_loop_is_reported(special):
    assert_same_reports(lambda x: special.j0(x[1] / (x[0] - 0.25)) + x, contextlib.nullcontext)
