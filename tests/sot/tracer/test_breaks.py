"""A break at any instruction gives CPython's outcome, and capture goes on after it."""

import contextlib
import itertools

import numpy as np
import pytest
from graphs import assert_match
from tracing import assert_same, assert_same_calls, observe, strictly

import sot
from sot.api import translate_privately
from sot.frontend import decode, label
from sot.report.stats import Stop
from sot.runtime import sites
from sot.tracer.hints import Cause, Hints


class Account:
    def __init__(self, balance):
        self.balance = balance

    def __enter__(self):
        self.balance = self.balance + 1
        return self

    def __exit__(self, kind, error, traceback):
        self.balance = self.balance * 2
        return kind is KeyError

    def scaled(self, by=1, *, plus=0):
        return self.balance * by + plus


class Savings(Account):
    def scaled(self, by=1, *, plus=0):
        return super().scaled(by, plus=plus) - 1


def expressions(x, log):
    y = -x[1:] * 2 + x[:-1] if 0 < len(x) <= 9 and not log else None
    x[::2] += y[0]
    print(f"{y[1]:>6.2f}|{len(log)!r}")
    return y, x is y, 3 in (1, 3)


def calls(x, log):
    account = Savings(x)
    log.append(account.scaled(2, plus=x))
    return account.scaled(*[3], **{"plus": 1}), Savings.scaled(account, by=x.sum())


def closures(x, log):
    def add(amount: float = 1, *, times=2):
        nonlocal x
        x = x + amount * times

    add()
    del add
    return (lambda: x)()


def comprehensions(x, log):
    n = 5
    rows = [x * n for n in range(3) if n]
    return rows, {key: row + n for key, row in zip("ab", rows)}, {n for n in (1, 9)}, sum(row for row in rows)


def unpacking(x, log):
    a, (b, *rest), c = x, x + 1, {"k": 1}
    a, b = b, a
    return [*rest, a], {**c, "b": b}


def loops(x, log):
    for at, value in enumerate(reversed([1, 2, 3])):
        if value == 2:
            continue
        while at < 2:
            at += 1
            x = x + at
        else:
            log.append(at)
        if value == 1:
            break
    return x


def native_loops(x, log):
    for step in range(40):
        x = x * 0.5 + step
        if x[0] > 20:
            break
    return x, step


def handlers(x, log):
    try:
        try:
            x = x + 1
            x = x + {}["missing"]
        finally:
            log.append(x)
    except KeyError as error:
        log.append(type(error))
    return x * 2


def managers(x, log):
    with Account(x) as account, contextlib.nullcontext(2) as factor:
        log.append(account.balance * factor)
        raise KeyError
    return account.balance


def raising(x, log):
    log.append(x + 1)
    if log:
        raise ValueError(f"{len(log)} entries") from None


def generators(x, log):
    def steps():
        for n in 1, 2:
            log.append(n)
            yield x * n

    for a, b in itertools.zip_longest(steps(), "abc"):
        log.append((a, b))


def matching(x, log):
    match [Account(x), {"k": 2, "j": 3}]:
        case [Account(balance=value), {"k": 1 | 2 as factor, **rest}]:
            return value * factor, rest


def imports(x, log):
    global imported
    from math import pi

    imported = x * pi
    log.append(imported)
    del imported


PROGRAMS = [expressions, calls, closures, comprehensions, unpacking, loops, native_loops, handlers, managers]
PROGRAMS += [raising, generators, matching, imports]


class Forced(dict):
    """The table of breaks, with one at each of some offsets of one code object, on every trip of every loop."""

    def __init__(self, code, offsets, reached):
        self.code, self.offsets, self.reached = code, offsets, reached

    def get(self, position):
        code, offset, _ = position
        if code != label(self.code) or offset not in self.offsets:
            return super().get(position)
        self.reached.add(offset)
        return Cause(Stop("forced", __file__, offset))


def run_with_breaks(monkeypatch, program, args, offsets):
    """Returns the offsets at which the tracer did break."""
    reached = set()
    monkeypatch.setattr(sites, "Hints", lambda: Hints(breaks=Forced(program.__code__, offsets, reached)))
    translated = translate_privately(program, backend="numpy")
    with strictly():
        for _ in "cold", "warm":
            assert_match(observe(translated, args), observe(program, args))
    return reached


@pytest.mark.parametrize(
    "program, args",
    [*((each, (np.arange(4.0), [])) for each in PROGRAMS), (Savings.scaled, (Savings(np.arange(4.0)), 2))],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_break_at_each_instruction(monkeypatch, program, args):
    legal = {offset for offset, each in decode(program.__code__).instructions.items() if each.resumable}
    reached = run_with_breaks(monkeypatch, program, args, legal)
    assert len(reached) > len(legal) / 2  # The others are on paths that these arguments do not take.
    for offset in sorted(reached):
        assert run_with_breaks(monkeypatch, program, args, {offset}) == {offset}


def test_a_break_in_a_callee_after_a_fork_uses_its_own_path():
    def check(condition):
        if not condition:
            id(condition)

    def f(x):
        check(x.sum() > 0)
        return x + id([1]) * 0

    assert_same_calls(f, (np.ones(2),), (-np.ones(2),), breaks=None)


def test_a_break_inside_enter_leaves_the_variables_alone():
    class Manager(contextlib.nullcontext):
        def __enter__(self):
            sot.psdb.breakgraph()

    def f(manager, callback):
        with manager:
            return callback

    with strictly():
        assert sot.symbolic_translate(f)(Manager(), expressions) is expressions


def test_an_error_past_column_127_after_a_break_has_its_line():
    scope = {"sot": sot}
    exec("def f(a):\n b = a * 2 + 1\n sot.psdb.breakgraph()\n b = sorted(b)\n return (" + " " * 130 + "b[99])", scope)
    with pytest.raises(IndexError) as caught:
        sot.symbolic_translate(scope["f"])(np.ones(3))
    assert caught.traceback[-1].lineno + 1 == 5


def test_the_counter_of_a_loop_with_a_break_is_no_constant_though_it_lies_in_a_cell():
    def f(a):
        for at in range(6):
            id(a)
            a = sum([a * at + n for n in range(2)]) * 0.5
        return a

    assert_same(f, np.arange(50.0), breaks=1, graphs=1)
