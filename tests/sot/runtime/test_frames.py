"""What looks at frames or at reference counts finds what it would in CPython."""

import logging
import sys
import warnings

import numpy as np
from tracing import assert_same, strictly

import sot
from sot.runtime.callees import may_be_moved


def deprecated(x):
    y = x * 2 + 1
    warnings.warn("use new()", DeprecationWarning, stacklevel=2)
    return y + 1


def logs(x):
    y = x * 2 + 1
    logging.getLogger("frames").warning("here")
    logging.getLogger("frames").warning("there", stacklevel=2)
    return y + 1


def test_a_stacklevel_names_the_caller_of_the_wrapper():
    def places(function):
        with warnings.catch_warnings(record=True, action="always") as seen, strictly():
            function(np.ones(4))
        return [(each.filename, each.lineno) for each in seen]

    translated = sot.symbolic_translate(deprecated)
    assert places(translated) == places(deprecated) and sot.stats(translated).graphs == 2


def test_log_records_have_the_users_lines(caplog):
    translated = sot.symbolic_translate(logs)
    for function in logs, translated:
        with strictly():
            function(np.ones(4))
    places = [(each.pathname, each.funcName, each.lineno) for each in caplog.records]
    assert places[:2] == places[2:] and sot.stats(translated).graphs


def test_a_function_that_counts_frames_gets_no_stub():
    assert not may_be_moved(logs.__code__)


def test_a_new_array_can_be_resized():
    def pad(x):
        a = x * 2 + 1
        a.resize(50)
        b = a + 1
        b.resize(3, 30)
        return a, b

    assert assert_same(pad, np.ones(10), breaks=2).graphs


def test_a_function_whose_comprehension_counts_references_runs_in_python():
    def counts(x):
        arrays = [x + 1, x + 2]
        return [sys.getrefcount(each) for each in arrays]

    translated = sot.symbolic_translate(counts)
    assert translated(np.ones(4)) == counts(np.ones(4))
    assert "getrefcount" in sot.stats(translated).fallbacks[0].reason
