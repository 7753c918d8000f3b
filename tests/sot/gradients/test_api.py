"""The conventions, effects and errors of `sot.grad`, `sot.value_and_grad` and `sot.jacobian`."""

import collections
import functools
import logging
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import sot

X = np.array([1.0, 2.0, 3.0])
Pair = collections.namedtuple("Pair", "first second")


def line_in(fn, offset):
    return rf"{Path(__file__).name}:{fn.__code__.co_firstlineno + offset}: "


def test_the_gradient_has_the_structure_of_the_argument():
    def f(p):
        return p["w"] @ p["w"] * p["rest"][0] + p["rest"][1].first ** 2 + p["small"].sum()

    small = np.ones((2, 2), np.float32)
    g = sot.grad(f)({"w": X, "rest": [2.0, Pair(np.float64(3), None)], "small": small, "unused": (1.0,)})
    assert g["w"].tolist() == [4, 8, 12] and g["rest"] == [14.0, (6.0, None)] and g["unused"] == (0.0,)
    assert (type(g["rest"][0]), type(g["rest"][1]), type(g["rest"][1].first)) == (float, Pair, np.float64)
    assert g["small"].dtype == np.float32 and g["small"].tolist() == small.tolist()


def test_argnums_keywords_and_aux():
    def f(a, b, scale=1.0):
        return a @ b * scale, {"sum": a + b}

    (value, aux), (by_b, by_a) = sot.value_and_grad(f, (1, 0), has_aux=True)(X, 2 * X, scale=2.0)
    assert (value, aux["sum"].tolist(), by_a.tolist(), by_b.tolist()) == (56, [3, 6, 9], [4, 8, 12], [2, 4, 6])
    gradient, aux = sot.grad(f, -1, has_aux=True)(X, X)  # The other name for the array is a constant.
    assert gradient.tolist() == X.tolist() and list(aux) == ["sum"]


def test_any_callable_can_be_differentiated():
    class Model:
        def __call__(self, x, power=2):
            return x**power

    callables = Model(), Model().__call__, functools.partial(Model(), power=2), sot.symbolic_translate(lambda x: x * x)
    assert [sot.grad(each)(3.0) for each in (*callables, np.square)] == [6.0] * 5


def test_derivatives_compose():
    assert sot.grad(sot.grad(sot.grad(lambda x: x**4)))(2.0) == 48.0
    assert sot.grad(lambda x: x * sot.grad(lambda y: x * y * y)(x))(2.0) == 24.0
    assert sot.jacobian(sot.grad(lambda x: np.sum((x - X) ** 2)))(X).tolist() == (2 * np.eye(3)).tolist()


def test_a_jacobian_has_the_axes_of_each_result_first():
    found = sot.jacobian(lambda x, s: {"outer": np.outer(x, x[:2]), "sum": x.sum() * s}, (0, 1))(X, 2.0)
    assert found["outer"][0].shape == (3, 2, 3) and found["outer"][0][2, 1].tolist() == [0, 3, 2]
    assert found["outer"][1].tolist() == np.zeros((3, 2)).tolist()
    assert found["sum"][0].tolist() == [2, 2, 2] and found["sum"][1] == 6


def test_a_jacobian_runs_the_function_once(capsys):
    def f(x):
        print("once")
        out = []
        while len(out) < 20:
            out.append(x[0] * len(out))
        return np.array(out)

    assert sot.jacobian(f)(X)[:, 0].tolist() == list(range(20)) and capsys.readouterr().out == "once\n"


def test_a_whole_optimisation_loop_is_one_graph():
    def loss(w, target):
        for _ in range(20):
            w = w + 0.01 * np.sin(w)
        return np.sum((w - target) ** 2)

    def descend(w, target):
        for _ in range(100):
            value, gradient = sot.value_and_grad(loss)(w, target)
            w = w - 0.2 * gradient
        return value

    translated = sot.symbolic_translate(descend)
    assert translated(np.zeros(3), X) < 1e-12
    assert sot.stats(translated).graphs == 1 and not sot.stats(translated).breaks


def test_effects_happen_once():
    calls, scratch, rng = [], np.zeros(3), np.random.default_rng(0)

    def f(x):
        calls.append(len(calls))
        scratch[:] += x
        x *= 2
        return scratch @ x * rng.random()

    x, reference = X.copy(), np.random.default_rng(0)
    np.testing.assert_allclose(sot.grad(f)(x), 4 * X * reference.random())
    assert (calls, scratch.tolist(), x.tolist(), rng.random()) == ([0], [1, 2, 3], [2, 4, 6], reference.random())


def test_untraceable_code_is_fine_off_the_path_of_the_derivative(caplog):
    calls, rng = [], np.random.default_rng(0)

    @sot.skip
    def table(size):
        calls.append(size)
        return np.arange(size) * float(len(calls))

    def f(x):
        noise = rng.random()
        value = x @ table(3) * noise
        logging.getLogger("fit").warning("value %s", value)
        return value * table(2)[1]

    gradient, reference = sot.grad(f), np.random.default_rng(0)
    for factor in 1 * 2, 3 * 4:
        np.testing.assert_allclose(gradient(X), np.arange(3) * factor * reference.random())
    assert calls == [3, 2, 3, 2] and len(caplog.records) == 2


def test_untraceable_code_may_follow_writes_that_it_cannot_see(caplog):
    history, state = [], {"scale": 1.0}
    constant, reading = sot.skip(lambda: 3.0), sot.skip(lambda: state["scale"])

    def f(x):
        history.append(x.sum())
        state["scale"] = x[0]
        logging.getLogger("fit").warning("called")
        return x.sum() * constant()

    def stale(x):
        state["scale"] = x[0]
        return x.sum() * reading()

    assert sot.grad(f)(X).tolist() == [3, 3, 3] and history == [6] and len(caplog.records) == 1
    with pytest.raises(sot.GradientError, match=line_in(stale, 2)):
        sot.grad(stale)(X)


def test_writes_happen_once_while_an_untraceable_result_is_learnt():
    @sot.skip
    def fill(out):
        out[:] = 4
        return 2.0

    def f(x, total):
        total += 1
        fresh = np.zeros(3)
        factor = fill(fresh)
        return x @ (fresh + total) * factor

    total = np.zeros(3)
    assert sot.grad(f)(X, total).tolist() == [10] * 3 and total.tolist() == [1] * 3


def test_a_generator_may_be_made_inside():
    def f(x):
        return np.sum(np.random.default_rng(0).normal(x, 2) ** 2)

    np.testing.assert_allclose(sot.grad(f)(X), 2 * np.random.default_rng(0).normal(X, 2))


def test_an_error_in_untraceable_code_is_raised_once():
    calls = []

    @sot.skip
    def load():
        calls.append(None)
        raise OSError("no data")

    with pytest.raises(OSError, match="no data"):
        sot.grad(lambda x: x.sum() * load())(X)
    assert len(calls) == 1


def test_floats_that_travel_as_bits_are_an_error():
    def through_integers(x):
        return (x.view(np.int64) + 0).view(np.float64).sum()

    def through_records(x):
        records = np.zeros(3, [("value", "f8"), ("count", "i8")])
        records["value"] = x
        return records.copy()["value"].sum()

    for fn in through_integers, through_records:
        with pytest.raises(sot.GradientError, match="another dtype"):
            sot.grad(fn)(X)


def test_untraceable_code_on_the_path_is_an_error():
    hidden = sot.skip(lambda x: x * 2)

    def f(x):
        y = hidden(x)
        return y.sum()

    def g(x):
        return np.random.permutation(x)[0]

    for fn in f, g:
        with pytest.raises(sot.GradientError, match=line_in(fn, 1) + "(?s:.*)differentiated value reaches(?s:.*)hint"):
            sot.grad(fn)(X)
    with pytest.raises(sot.GradientError, match=line_in(f, 1)):
        sot.symbolic_translate(lambda x: sot.grad(f)(x + 1) * 2)(X)


def test_a_value_that_untraceable_code_keeps_and_returns_later_is_an_error():
    kept = [0.0]
    put, get = sot.skip(lambda value: kept.append(float(value))), sot.skip(lambda: kept[-1])

    def later(x):
        put(x[0])
        return x[1] * get()

    def on_the_next_trip(x):
        total = 0.0
        while total < 100:
            total += x[1] + get()
            put(x[0])
        return total

    def before(x):
        factor = get()
        put(x[0])
        return x[1] * factor

    for fn in later, on_the_next_trip:
        with pytest.raises(sot.GradientError, match="differentiated value reaches"):
            sot.grad(fn)(X)
    kept[:] = [5.0]
    assert sot.grad(before)(X).tolist() == [0, 5, 0] and kept == [5, X[0]]


def test_untraceable_code_may_not_change_what_the_function_uses():
    settings = {"scale": 1}
    bump, clear = sot.skip(lambda: settings.update(scale=settings["scale"] + 1)), sot.skip(lambda x: x.fill(0))

    @sot.skip
    def put(out, x):
        out[0] = float(x[0])

    def reads_later(x):
        bump()
        return x.sum() * settings["scale"]

    def loses_values(x):
        y = x * 2
        clear(y)
        return y.sum()

    def writes_out(x):
        y = np.zeros(3)
        put(y, x)
        return y.sum()

    def scatters(x):
        y = x * 2
        np.logical_and.at(y, [0], 0.0)
        return y.sum()

    def fills_list(x):
        out = [0.0]
        put(out, x)
        return out[0]

    for fn in reads_later, loses_values, writes_out, scatters, fills_list:
        with pytest.raises(sot.GradientError):
            sot.grad(fn)(X)


@pytest.mark.parametrize("result,words", [(X, "shape"), (1j, "real floats"), ((1.0, 2.0), "has_aux"), (None, "None")])
def test_the_result_must_be_a_real_scalar(result, words):
    def f(x):
        return result

    with pytest.raises(sot.GradientError, match=line_in(f, 1) + f"(?s:.*){words}"):
        sot.grad(f)(X)


@pytest.mark.parametrize("argument", [1, True, np.arange(3), [1.0, 2], "text"])
def test_the_argument_must_hold_floats(argument):
    with pytest.raises(TypeError, match=Path(__file__).name + r":\d+: it cannot differentiate by (?s:.*)hint"):
        sot.grad(lambda x: 1.0)(argument)


def test_bad_options():
    for attempt in (
        lambda: sot.grad(3),
        lambda: sot.grad(abs, "x"),
        lambda: sot.grad(abs, 1)(1.0),
        lambda: sot.grad(abs, (0, 0))(1.0),
        lambda: sot.grad(abs, has_aux=True)(1.0),
    ):
        with pytest.raises(TypeError, match="callable|argnums|has_aux"):
            attempt()


def test_the_functions_own_errors_are_raised():
    seen = []

    def f(x, at):
        seen.append(at)
        if x[0] < 0:
            raise KeyError("negative")
        return x[at[0]] + np.linalg.cholesky(np.diag(x))[0, 0]

    for x, at, error in (-X, 0, KeyError), (X, 7, IndexError), (X - [0, 5, 0], 0, np.linalg.LinAlgError):
        seen.clear()
        with pytest.raises(error) as caught:
            sot.grad(f)(x, np.array([at]))
        assert len(seen) == 1 and "f" in [entry.name for entry in caught.traceback]
    with pytest.raises(ValueError, match="broadcast"):
        sot.grad(lambda x: np.sum(x + x[:2]))(X)
    with pytest.raises(ValueError, match="broadcast"):
        sot.grad(lambda x: np.copyto(x * 2, x[:2]) or x.sum())(X)


def test_floating_point_errors_follow_the_users_settings():
    def f(x):
        print(end="")
        return np.sum(np.sqrt(x) ** 3)

    derivative = sot.value_and_grad(f)
    with np.errstate(all="raise"):
        assert derivative(np.array([4.0]))[1] == 3
        with pytest.raises(FloatingPointError, match="invalid value encountered in sqrt"):
            derivative(np.array([-4.0]))
    with warnings.catch_warnings(action="error"):
        assert derivative(np.array([4.0]))[1] == 3
        with pytest.raises(RuntimeWarning, match="invalid value encountered in sqrt"):
            derivative(np.array([-4.0]))


def test_the_differentiator_is_loaded_on_first_use():
    program = "import sys, sot; sot.grad(abs); print([name for name in sys.modules if 'derivatives' in name])"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=Path(sot.__file__).parents[1]).strip() == b"[]"
