"""`try`, `with`, `raise` and `assert`."""

import contextlib
import sys
import traceback

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot

X = np.arange(4.0)


class Diverged(ArithmeticError):
    def __init__(self, step=0, *, value=None):
        super().__init__(f"diverged at {step}")
        self.step, self.value = step, value


def test_every_clause_of_try():
    def f(x, table, log):
        for key in "abc":
            try:
                x = x * table[key]
                if key == "c":
                    break
            except (IndexError, KeyError):
                log.append("missing")
                continue
            else:
                log.append("found")
            finally:
                log.append(key)
        return x

    assert_same(f, X, {"a": 2, "c": 3}, [], graphs=1)


def test_an_exception_with_its_own_init():
    def check(x, bare):
        if bare:
            raise Diverged
        raise Diverged(3, value=x + 1) from ValueError("cause")

    def f(x, bare):
        try:
            try:
                check(x, bare)
            except Diverged:
                raise
        except ArithmeticError as error:
            return x * error.step, error.value, error.args, str(error)

    assert_same_calls(f, (X, True), (X, False), graphs=2)


def test_an_exception_that_was_never_raised_is_rebuilt():
    with strictly():
        error = sot.symbolic_translate(lambda x: Diverged(2, value=x + 1), full_graph=True)(X)
    assert (type(error), error.args, error.step) == (Diverged, ("diverged at 2",), 2)
    np.testing.assert_array_equal(error.value, X + 1)


def test_a_caught_exception_that_is_kept_is_the_real_one():
    def f(x):
        try:
            try:
                {}["key"]
            except KeyError:
                raise Diverged(1)
        except Diverged as error:
            kept = error
        return x + 1, kept

    with strictly():
        _, error = sot.symbolic_translate(f)(X)
    assert error.__context__.args == ("key",)
    assert error.__traceback__.tb_lineno == f.__code__.co_firstlineno + 5


@pytest.mark.parametrize(
    "fail",
    [
        lambda: [1][5],
        lambda: [1].index(2),
        lambda: max([n for n in ()], key=abs),
        lambda: {}.popitem(),
        lambda: {}[1, 2],
        lambda: Diverged() + 1,
        lambda: list(zip("a", "ab", strict=True)),
        lambda: [a for a, *_ in [()]],
        lambda: dict(**5),
        lambda: pow(Diverged(), 2, 3),
    ],
)
def test_a_builtin_error_has_cpythons_message(fail):
    def f(x):
        try:
            return fail()
        except Exception as error:
            return x + 1, type(error), str(error), error.args

    assert_same(f, X, breaks=None)


def test_a_handler_can_ask_for_its_exception():
    def f(x):
        try:
            raise Diverged(1)
        except Diverged as error:
            return x + 1, sys.exception() is error

    assert_same(f, X, breaks=None)


def test_an_uncaught_error_has_the_users_traceback():
    def inner(x, index):
        return x[index[0]]

    def outer(x, index):
        return inner(x + 1, index) * 2

    translated = sot.symbolic_translate(outer)
    with strictly(), pytest.raises(IndexError, match="index 9 is out of bounds") as caught:
        translated(X, np.array([9]))
    lines = [frame.line for frame in traceback.extract_tb(caught.value.__traceback__) if frame.filename == __file__]
    assert lines[-2:] == ["return inner(x + 1, index) * 2", "return x[index[0]]"]


class Manager:
    def __init__(self, log, swallows):
        self.log, self.swallows = log, swallows

    def __enter__(self):
        self.log.append("enter")
        return 2

    def __exit__(self, kind, error, traceback):
        self.log.append((kind, traceback is None))
        return self.swallows


@pytest.mark.parametrize("fails, swallows", [(False, False), (True, True), (True, False)])
def test_with(fails, swallows):
    def f(x, log):
        with Manager(log, swallows) as factor, Manager(log, False):
            x = x * factor
            if fails:
                raise Diverged(1)
        return x

    assert_same(f, X, [])


@contextlib.contextmanager
def guarded(log):
    try:
        yield 3
    except KeyError:
        log.append("swallowed")
    finally:
        log.append("closed")


@pytest.mark.parametrize("error", [None, KeyError, ValueError])
def test_contextlib(error):
    def f(x, log):
        with contextlib.suppress(ValueError), guarded(log) as factor:
            x = x * factor
            if error:
                raise error("inside")
        return x

    assert_same(f, X, [], graphs=1)


def test_except_star_runs_in_python():
    def f(x, log):
        x = x + 1
        try:
            raise ExceptionGroup("both", [KeyError(1), ValueError(2)])
        except* KeyError as group:
            log.append(len(group.exceptions))

    assert_same(f, X, [], breaks=None)


def test_a_bare_raise_sees_the_callers_exception():
    def f(x):
        x + 1
        raise

    with strictly(), pytest.raises(KeyError):
        try:
            raise KeyError
        except KeyError:
            sot.symbolic_translate(f)(X)


@pytest.mark.parametrize("make", [np.zeros, lambda size: np.ones((size, 2)), lambda size: np.broadcast_to(1, size)])
def test_a_bool_is_no_size(make):
    assert_same(lambda size: make(size) + 1, True, breaks=1)


def test_a_builtin_method_words_its_error_by_how_it_was_called():
    def bound_first(x):
        method = x.swapaxes
        return method(axis1=0, axis2=0)

    assert_same(lambda x: x.swapaxes(axis1=0, axis2=0), np.ones(3), breaks=1)
    assert_same(bound_first, np.ones(3), breaks=1)


def test_paths_that_handle_different_exceptions_meet():
    def f(a, names, flag):
        try:
            raise ValueError
        except ValueError:
            try:
                if a.sum():
                    raise OSError
                return names["missing"]
            except Exception:
                return a + 1 if flag else a - 1

    assert assert_same(f, np.ones(3), {}, True, breaks=None, fallbacks=0).translations
