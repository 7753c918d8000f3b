"""Tells how the loops of a translated function ran."""

import contextlib
from unittest import mock

from tracing import assert_same_calls

from sot_kernels import backends
from sot_kernels.backends.native import compiler


@contextlib.contextmanager
def loop_reports(target=None):
    """Yields a list, which gets the report on each loop that is compiled meanwhile."""
    reports, rewrite, host = [], backends.rewrite, compiler.host

    def noting(graph):
        reports.extend(found := rewrite(graph))
        return found

    with mock.patch.object(backends, "rewrite", noting), mock.patch.object(compiler, "host", lambda: target or host()):
        yield reports


def anew(fn):
    """What has been compiled belongs to the code object."""
    fn.__code__ = fn.__code__.replace()
    return fn


def manner(report):
    if not report.trips or not report.trips.record[1]:
        return "in order"
    lanes = "threads" if not report.lanes else "own lanes" if report.lanes == [report.line] else "inner lanes"
    return f"ahead, {lanes}" if report.is_partial else lanes


def assert_loops(fn, *calls, expected, target=None, **options):
    """Compares with CPython. `expected` are the manners of the last graph's loops, as far as they were considered."""
    with loop_reports(target) as reports:
        assert_same_calls(anew(fn), *calls, **options)
    found = list(map(manner, reports))[-len(expected) :]
    assert found == expected, [(manner(each), each.hindrance) for each in reports]
    return reports
