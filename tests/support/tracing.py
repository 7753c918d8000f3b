"""Compares a translated function with the original, and asserts what was captured."""

import contextlib
import io

import numpy as np
from graphs import assert_match, duplicate

import sot


@contextlib.contextmanager
def strictly(min_graph_size=0):
    with sot.utils.strict_mode_guard(True), sot.utils.min_graph_size_guard(min_graph_size):
        yield


def observe(fn, args):
    """The result or the exception, the arguments afterwards, and what was printed."""
    args = duplicate(args)
    with contextlib.redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
        try:
            outcome = fn(*args)
        except sot.SotError:
            raise
        except Exception as error:
            outcome = "raised", type(error).__name__, str(error)
    return outcome, args, printed.getvalue()


def assert_same_calls(fn, *calls, ulps=0, backend="native", **expected):
    """Each call is a tuple of arguments, and all go to one wrapper. Returns its stats.

    `expected` gives counts from the stats. Unless it says otherwise, there is no break.
    """
    translated = sot.symbolic_translate(fn, backend=backend)
    with strictly():
        for args in calls:
            assert_match(observe(translated, args), observe(fn, args), ulps)
    stats = sot.stats(translated)
    for name, count in {"breaks": 0, **expected}.items():
        found = getattr(stats, name)
        assert count is None or (len(found) if isinstance(found, tuple) else found) == count, stats
    return stats


def assert_same(fn, *args, **options):
    """On a cold call and a warm one."""
    return assert_same_calls(fn, args, args, **options)


def each_of(function):
    """Returns a function that calls this one in a loop, on each of its items."""

    def run(items):
        results = []
        for item in items:
            results.append(function(item))
        return results

    run.__code__ = run.__code__.replace()  # What has been compiled belongs to the code object.
    return run
