"""Arrays and scalars of `datetime64` and `timedelta64`."""

import itertools
import operator
import warnings

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

rng = np.random.default_rng(0)
NAT = np.iinfo(np.int64).min


def times(dtype, nat=False, limit=10**6):
    counts = rng.integers(-limit, limit, 40) | 1
    counts[rng.integers(0, 40, 5 * nat)] = NAT
    return counts.view(dtype).copy()


STAMPS = np.sort(times("M8[s]"))


def sessions(stamps, gap):
    start = last = stamps[0]
    longest, count = np.timedelta64(0, "s"), 1
    for stamp in stamps[1:]:
        if stamp - last > gap:
            longest, start, count = max(longest, last - start), stamp, count + 1
        last = stamp
    return longest, count, start


def test_a_loop_over_dates():
    calls = [(STAMPS[:count], np.timedelta64(count * 20, "m")) for count in (40, 30, 35, 38)]
    assert_same_calls(sessions, *calls, graphs=2)


def test_a_loop_that_writes_dates():
    def f(days, steps):
        due, hours = np.empty(len(days), "datetime64[h]"), np.zeros(len(days))
        for i in range(len(days)):
            due[i] = days[i] + np.timedelta64(steps[i], "D") + i * np.timedelta64(90, "m")
            hours[i] = (due[i] - np.datetime64("2020-02-29")) / np.timedelta64(1, "h")
            days[i] += np.timedelta64(1, "W")
        return due, hours

    assert_same(f, times("M8[D]", True), rng.integers(-9, 9, 40), graphs=1)


@pytest.mark.parametrize("nat", [False, True])
@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_arithmetic(nat, backend):
    def f(t, u, d, e):
        results = []
        for t_, u_, d_, e_ in (t, u, d, e), (t[0], u[0], d[0], e[0]), (t, u[1], d[1], e):
            results += [t_ - u_, t_ + d_, e_ + t_, t_ - e_, d_ + e_, -d_, abs(d_), d_ / e_, d_ % e_, d_ // e_]
            results += [d_ * 3, 2.5 * e_, d_ / 7, d_ // -7, d_ / 0.3, np.maximum(t_, u_), np.fmin(d_, e_)]
            results += [t_ < u_, t_ >= u_, d_ == d_, e_ != e_, np.isnat(t_), np.minimum(d_, e_), np.fmax(t_, u_)]
        return results

    def g(t, u, d, e):
        return t - u, t + d, d / e, d % e, d * 3, 2.5 * e, d / 7, d / 0.3, t < u, e != e, np.maximum(t, u), -d, abs(e)

    args = [times(dtype, nat) for dtype in ("M8[s]", "M8[m]", "m8[ms]", "m8[2s]")]
    assert_same(g if nat else f, *args, graphs=1, backend=backend)


def test_whole_ratios_count_and_index():
    def f(stamps, width):
        buckets, counts, total = (stamps - stamps[0]) // width, np.zeros(99), 0
        for i, stamp in enumerate(stamps):
            bucket = (stamp - stamps[0]) // width
            counts[bucket] += 1
            if bucket % 2 and bucket == buckets[i]:
                total += bucket
            counts[98] += int(bucket) + bucket / 2
        last = buckets[-1] * width + stamps[0]
        return counts, total, last, buckets, buckets * 2.0, 1 + buckets, np.bincount(buckets), buckets.astype("i2")

    assert_same(f, STAMPS, np.timedelta64(1, "D"), graphs=1)


UNITS = ["Y", "3M", "M", "W", "D", "7h", "s", "ms"]


@pytest.mark.parametrize("source", UNITS)
def test_dates_change_their_unit(source):
    a = np.concatenate([times(f"M8[{source}]", True), np.arange(-150_000, 150_000).view(f"M8[{source}]")])
    assert_same(lambda a: [a.astype(f"M8[{unit}]") for unit in UNITS] + [a[0].astype("M8[D]")], a, graphs=1)


def test_ranges():
    def f(t):
        days = np.arange(np.datetime64("2020-01"), np.datetime64("2020-03-05"))
        return days, np.arange(t[0], t[-1], np.timedelta64(7, "h")), np.arange(t[1], t[0]), np.arange(t[0], t[1], 999)

    assert_same(f, STAMPS, graphs=1)


def test_casts():
    def f(d, n):
        plain = d.astype(int), d.astype("f8"), d[0].astype(np.int64), d.view("i8"), d.astype("m8[h]").astype("i4")
        return plain, n.astype("m8[D]"), n.view("M8[s]"), n[0].astype("m8[s]"), np.timedelta64(d[0], "m"), d.dtype

    assert_same(f, times("m8[s]", True), np.arange(5), graphs=1)


@pytest.mark.parametrize("nat", [False, True])
def test_functions_of_whole_arrays(nat):
    def f(t, u):
        ordered, square = np.sort(t), t.reshape(5, 8)
        extremes = t.min(), np.max(t), square.max(axis=0), t.argmax(), np.argmin(t)
        found = np.searchsorted(ordered, u), ordered.searchsorted(u[0], side="right"), np.argsort(t[t > u])
        moved = np.concatenate([t, u]), np.where(t > u, t, u[0]), np.roll(t, 2), t.copy(), np.full(3, t[0]), t[[1, 2]]
        return ordered, np.diff(t), np.diff(square, 2, axis=0), extremes, found, moved, np.zeros_like(t), t.shape

    assert_same(f, times("M8[s]", nat), times("M8[m]", nat, 10**4), graphs=1)


@pytest.mark.parametrize("nat", [False, True])
def test_sums_of_durations(nat):
    assert_same(lambda d: (d.sum(), np.cumsum(d), d.mean(), d.reshape(5, 8).mean(1)), times("m8[s]", nat), graphs=1)


def test_writes_in_place():
    def f(t, d):
        same = t
        t += d
        t[t > t[0]] = t[1]
        t[:3] -= d[0]
        return same is t

    assert_same(f, times("M8[s]"), times("m8[h]"), graphs=1)


def outcome(op, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_same(lambda *args: op(*args), *args, breaks=None)


HUGE = np.array([2**63 - 1, -(2**63) + 1, 0, NAT])
ODD = [HUGE.view("m8[s]"), HUGE.view("M8[D]"), np.timedelta64(0, "s"), np.timedelta64(1, "M"), np.timedelta64(3, "as")]
ODD += [np.datetime64("2020-03"), np.timedelta64("NaT", "s"), 2, 0, np.nan, np.uint64(3), True, None, [1]]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "eq", "lt", "iadd", "imul"])
def test_odd_operands_are_numpys(name):
    for a, b in itertools.product(ODD, ODD):
        if any(getattr(each, "dtype", np.dtype(int)).kind in "Mm" for each in (a, b)):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert_same(lambda a, b: getattr(operator, name)(a, b), a, b, breaks=None, backend="numpy")


def assign(a, value):
    a[0] = value


@pytest.mark.parametrize(
    "f",
    [
        lambda t: t.sum(),
        lambda t: t[:0].max(),
        lambda t: t[99],
        lambda t: (t[0, ...].astype("M8[D]"), t[0, ...] - t[1, ...], t[0, ...].copy()),
        lambda t: t[t],
        lambda t: t[0][0],
        lambda t: len(t[0]),
        lambda t: list(t[0]),
        lambda t: (bool(t[0] - t[0]), not t[1] - t[0], t[0] in t, t[0] in [t[1], t[0]]),
        lambda t: ({t[0]: 1}, {t[1], t[1]}, sorted([t[1], t[0]])),
        lambda t: (str(t[0]), t[0].item(), t.tolist(), t.astype(str), t[0].astype(object), print(t[1], t)),
        lambda t: (type(t[0]), isinstance(t[1] - t[0], np.integer), np.isscalar(t[0])),
        lambda t: int(t[1] - t[0]),
        lambda t: np.array([t[0], t[1]]),
        lambda t: [stamp + np.timedelta64(1, "s") for stamp in t],
        lambda t: (t.astype("M8[as]"), t.astype("m8[s]"), t.astype("M8"), np.diff(t).astype("m8[M]")),
        lambda t: t.astype("M8[nonsense]"),
        lambda t: np.datetime64("nonsense"),
        lambda t: np.datetime64("today") > t,
        lambda t: np.datetime64(len(t)),
        lambda t: np.timedelta64(t[0]),
        lambda t: np.timedelta64(1.5, "s"),
        lambda t: (
            np.timedelta64(len(t)) + t,
            np.timedelta64(0),
            np.datetime64("NaT"),
            np.full(2, np.datetime64("NaT")),
        ),
        *(lambda t, value=value: assign(t, value) for value in (1, 1.5, "2020", None, np.timedelta64(1, "s"))),
        lambda t: assign(np.zeros(3), t[0]),
        lambda t: np.concatenate([t, np.diff(t)]),
        lambda t: np.where(t > t[3], t, 0),
    ],
)
def test_odd_uses_are_numpys(f):
    outcome(f, STAMPS)
