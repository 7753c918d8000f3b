"""Every registered function is differentiated, or is named here as having no derivative."""

import cmath
import math
import types
import warnings

import call_cases
import function_cases
import numpy as np
import pytest
from call_cases import definite, regular
from cases import Case
from derivatives import assert_gradient

from sot_kernels.arrays import math_calls
from sot_kernels.arrays.registry import ATTRIBUTES, FUNCTIONS, METHODS, NAMED
from sot_kernels.derivatives.rules import special
from sot_kernels.derivatives.rules.elementwise import PARTIALS, STEPWISE
from sot_kernels.ir.primitives import ELEMENTWISE

linalg, scipy_special = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.special")


def score(value):
    """Reduces any result to a real number, with a different weight for each element."""
    if isinstance(value, list | tuple):
        total = 0.0
        for at, item in enumerate(value):
            total = total + (1 + at / 3) * score(item)
        return total
    if not isinstance(value, np.ndarray | np.generic | float | complex):
        return 0.0
    array = np.asarray(value)
    weighted = array * np.cos(np.arange(array.size) + 0.5).reshape(array.shape)
    return np.sum(np.where(np.isfinite(weighted), weighted.real + weighted.imag / 2, 0))


def is_inexact(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.char in "dD"


def check(fn, *args):
    """By all of the arguments that are NumPy's floats."""
    chosen = [at for at, arg in enumerate(args) if is_inexact(arg)]

    def loss(varied, given):
        given = list(given)
        for at, value in zip(chosen, varied):
            given[at] = value
        return score((fn(*given), varied))

    loss.__code__ = loss.__code__.replace(co_firstlineno=fn.__code__.co_firstlineno)  # It gets graphs of its own.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        assert_gradient(loss, [args[at] for at in chosen], args, before=lambda: np.random.seed(0))
