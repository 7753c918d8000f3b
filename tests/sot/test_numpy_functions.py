"""Every supported function, through the tracer: it matches NumPy, and it is captured."""

import warnings

import call_cases
import function_cases
import numpy as np
import pytest
from graphs import assert_match
from tracing import observe, strictly

import sot


def has_raised(observation):
    outcome = observation[0]
    return type(outcome) is tuple and len(outcome) == 3 and type(outcome[0]) is str


def grown(args):
    """The same arguments with longer axes, so that tracing them first makes the real sizes symbolic."""
    return [np.resize(a, [size + 2 * (size > 1) for size in a.shape]) if type(a) is np.ndarray else a for a in args]


@pytest.mark.parametrize("case", function_cases.CASES + call_cases.CASES, ids=lambda case: case.name)
def test_is_captured_and_matches_numpy(case):
    for number, dtype in enumerate(case.dtypes):
        args = case.arguments(dtype)
        translated = sot.symbolic_translate(case.fn, backend="numpy" if number else "native")
        with strictly(), warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            np.random.seed(0)
            want = observe(case.fn, args)
            is_ordinary = not warned and not has_raised(want)
            if number == 1 and not has_raised(observe(case.fn, grown(args))):
                observe(translated, grown(args))
            before = sot.stats(translated)
            np.random.seed(0)
            assert_match(observe(translated, args), want, case.ulps, case.layout)
        stats = sot.stats(translated)
        if is_ordinary and not case.may_refuse:
            assert stats.breaks == before.breaks, (dtype, stats)
            assert stats.graphs or not any(isinstance(arg, np.ndarray) for arg in args), (dtype, stats)


def test_a_call_node_obeys_the_errstate_around_it():
    def f(a):
        with np.errstate(invalid="ignore"):
            return np.spacing(a * 2) + np.percentile(a, 50)

    translated = sot.symbolic_translate(f)
    with strictly(), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        assert np.isnan(translated(np.array([np.inf, -np.inf]))).all()
    assert not warned and not sot.stats(translated).breaks
