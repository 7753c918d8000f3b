"""Every registered NumPy function, method and attribute against NumPy itself."""

import itertools
import random
import sys
import types
import warnings

import call_cases
import function_cases
import numpy as np
import pytest
from cases import LAYOUTS
from graphs import Traced, assert_match, duplicate

from sot_kernels.arrays.registry import ATTRIBUTES, FUNCTIONS, METHODS
from sot_kernels.errors import Unsupported

CASES = function_cases.CASES + call_cases.CASES
REFUSALS = (Unsupported, TypeError, ValueError, IndexError, OverflowError)
NATIVE_SHARE = 0.5  # Of the cases, each in one of its variants.


class Routed:
    """A module, ufunc or index object whose calls go through FUNCTIONS, as they do in a trace."""

    def __init__(self, real):
        self._real = real

    def __getattr__(self, name):
        if isinstance(self._real, np.ufunc) and getattr(np.ufunc, name, None) in FUNCTIONS:
            return lambda *args, **kwargs: FUNCTIONS[getattr(np.ufunc, name)](self._real, *args, **kwargs)
        return routed(getattr(self._real, name))

    def __call__(self, *args, **kwargs):
        if isinstance(self._real, np.ufunc):
            return FUNCTIONS[np.ufunc.__call__](self._real, *args, **kwargs)
        return FUNCTIONS[self._real](*args, **kwargs)

    def __getitem__(self, index):
        return FUNCTIONS[self._real](index)


def routed(value):
    registered = getattr(value, "__hash__", None) and value in FUNCTIONS
    return Routed(value) if registered or isinstance(value, types.ModuleType | np.ufunc) else value


def with_routed_modules(fn):
    names = {
        name: routed(value) if isinstance(value, types.ModuleType) else value for name, value in fn.__globals__.items()
    }
    return types.FunctionType(fn.__code__, names, closure=fn.__closure__, argdefs=fn.__defaults__)


def arrays_in(value):
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value] if isinstance(value, np.ndarray) else []


def relations(result, args):
    """Which results are read-only, and which are an argument or share memory with an argument or each other."""
    results = arrays_in(result)
    others = arrays_in(args) + results
    return [
        (each.flags.writeable, [(each is other, np.shares_memory(each, other)) for other in others]) for each in results
    ]


def check(case, dtype, layout, symbolic, target):
    args = case.arguments(dtype, layout)
    want_args, got_args = duplicate(args), duplicate(args)
    np.random.seed(0)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
            want = case.fn(*want_args)
    except Exception as error:
        want = error
    try:
        traced = Traced(with_routed_modules(case.fn), *args, symbolic=symbolic)
    except REFUSALS:
        if case.may_refuse or isinstance(want, Exception):
            return False
        raise
    np.random.seed(0)
    with warnings.catch_warnings(action="error"):
        got = traced.compiled(target)(*got_args)
    if got is NotImplemented and (case.may_refuse or isinstance(want, Exception)):
        return False
    assert not isinstance(want, Exception), f"NumPy raises {want!r}"
    assert_match((got, got_args), (want, want_args), case.ulps, case.layout)
    assert relations(got, got_args) == relations(want, want_args)
    return True


def variants(case):
    """Each dtype, and each layout with both kinds of size."""
    layouts = list(LAYOUTS) if arrays_in(case.arguments(case.dtypes[0])) else ["C"]
    forms = list(itertools.product(layouts, (False, True)))
    count = max(len(forms), len(case.dtypes))
    return [(case.dtypes[index % len(case.dtypes)], *forms[index % len(forms)]) for index in range(count)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_matches_numpy(case):
    runs = [(*variant, "numpy") for variant in variants(case)]
    sample = random.Random(case.name)
    if sample.random() < NATIVE_SHARE:
        runs.append((*sample.choice(variants(case)), None))
    compared = False
    for run in runs:
        try:
            compared |= check(case, *run)
        except Exception as error:
            error.add_note(f"dtype, layout, symbolic, target: {run}")
            raise
    assert compared or case.may_refuse, "NumPy raises for every variant"


def test_every_registered_name_has_a_case():
    def names_in(code):
        yield from code.co_names
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from names_in(constant)

    used = {name for case in CASES for name in names_in(case.fn.__code__)}
    modules = [np, np.ufunc, np.linalg, np.fft, np.random, np.lib.stride_tricks]
    modules += [sys.modules[name] for name in ("scipy.linalg", "scipy.special") if name in sys.modules]
    covered = {id(vars(module).get(name)) for module in modules for name in used}
    missing = [
        getattr(function, "__name__", function)
        for function in FUNCTIONS
        if id(function) not in covered and getattr(function, "__name__", "") not in (*used, "__call__", "pow")
    ]
    missing += [name for name in (*METHODS, *ATTRIBUTES) if name not in used and not name.startswith("__")]
    assert not missing
