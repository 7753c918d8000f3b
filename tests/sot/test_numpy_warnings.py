"""NumPy's warnings other than floating-point errors come on every call, as they do without sot."""

import math
import pickle
import threading
import warnings

import numpy as np
import pytest
from graphs import assert_match
from tracing import strictly

import sot
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import Unsupported

Z = np.complex128(1 + 2j)


def write_to_stretched(a):
    np.broadcast_arrays(a[0, :1], a)[0][0] = 1


def write_to_unstretched(a):
    np.broadcast_arrays(a[0, :1], a)[1][0] = 1


ALWAYS = {
    "complex array": lambda a: (a * 1j).astype(float),
    "complex constant": lambda a: np.asarray(Z, float),
    "complex scalar type": lambda a: np.float32(np.complex128(1)),
    "complex float": lambda a: float(Z),
    "complex math": lambda a: math.sqrt(Z),
    "complex out": lambda a: np.add(a, a, out=a + 1j, where=a > 2),
    "empty mean": lambda a: a[a < 0].mean(),
    "empty median": lambda a: np.median(a[a < 0]),
    "freedom": lambda a: a.std(0, ddof=3),
    "one observation": lambda a: np.cov(a[:, :1]),
    "all NaN": lambda a: np.nanmax(a * np.nan, 0),
    "NaN mean": lambda a: np.nanmean(a * np.nan),
    "NaN variance": lambda a: np.nanvar(a * np.nan),
    "histogram of bools": lambda a: np.histogram(a > 2),
    "sizes without axes": lambda a: np.fft.fftn(a, (2, 2)),
    "stretched": write_to_stretched,
}
IN_SOME_VERSIONS = {
    "maximum": lambda a: np.maximum(a, 3, a),
    "minimum": lambda a: np.minimum(a, 3, None),
    "plane cross": lambda a: np.cross(a[:, :2], a[:, 1:]),
    "finfo": lambda a: np.finfo(None).bits,
    "abstract dtype": lambda a: a.astype(np.floating),
    "one element": lambda a: np.float64(a[0, :1]),
    "fix": lambda a: np.fix(a),
    "unstretched": write_to_unstretched,
}


def observe(function):
    with np.errstate(all="ignore"), warnings.catch_warnings(record=True, action="always") as seen:
        try:
            result = function(np.arange(9.0).reshape(3, 3))
        except (TypeError, ValueError) as error:
            result = str(error)
    return result, [(each.category, str(each.message)) for each in seen]


@pytest.mark.parametrize("name", ALWAYS | IN_SOME_VERSIONS)
def test_each_call_warns_as_numpy_does(name):
    form = (ALWAYS | IN_SOME_VERSIONS)[name]

    def f(a):
        b = a * 2 + 1
        return form(b), b

    translated = sot.symbolic_translate(f)
    want, warned = observe(f)
    assert warned or name in IN_SOME_VERSIONS
    for _ in range(2):
        with strictly():
            got, seen = observe(translated)
        assert seen == warned
        assert_match(got, want)
    assert sot.stats(translated).graphs or isinstance(want, str)


def test_out_by_keyword_or_for_another_ufunc_stays_in_the_graph():
    translated = sot.symbolic_translate(lambda a: np.add(np.maximum(a, 3, out=a), 1, a), full_graph=True)
    assert observe(translated)[1] == [] and sot.stats(translated).graphs == 1


def test_tracing_leaves_other_threads_and_the_filters_alone():
    def warn():
        warnings.warn("mine", UserWarning)

    with warnings.catch_warnings(record=True, action="default") as seen:
        before = list(warnings.filters)
        with pytest.raises(Unsupported, match="FutureWarning"), refusing_warnings():
            with refusing_warnings():
                (thread := threading.Thread(target=warn)).start()
                thread.join()
                assert not pickle.loads(pickle.dumps(warnings.filters))[0][1].match("mine")
            warnings.warn("NumPy's", FutureWarning)
        assert len(seen) == 1
        warn()  # It has been shown once already.
        assert warnings.filters == before and len(seen) == 1
