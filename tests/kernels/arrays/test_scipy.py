"""SciPy's functions keep a graph whole, though only the user imports SciPy."""

import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import pytest
from call_cases import definite, regular
from cases import Case
from graphs import Traced, assert_like_numpy

import sot_kernels
from sot_kernels.arrays.registry import NAMED, lookup
from sot_kernels.arrays.symbolic import Symbolic
from sot_kernels.errors import Unsupported

linalg, special = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.special")


class _Dispatching:
    def __getattr__(self, name):
        real = getattr(linalg, name)
        return lambda *args, **kwargs: (lookup(real) if isinstance(args[-1], Symbolic) else real)(*args, **kwargs)


la = _Dispatching()

CASES = [
    Case(lambda a: (la.inv(a), la.expm(a // 9 if a.dtype == int else a), la.pinv(a)), regular(3, 3)),
    Case(lambda a: (la.cholesky(a), la.cholesky(a, lower=True, check_finite=False)), definite(4, 4)),
    Case(lambda a, b: la.cho_solve(la.cho_factor(a, lower=True), b), definite(4, 4), (4,)),
    Case(lambda a, b: la.cho_solve((a, False), b), definite(4, 4), (4, 2)),
    Case(lambda a, b: (la.solve(a, b), la.solve(a, b[:, 0], assume_a="pos")), definite(4, 4), (4, 2)),
    Case(lambda a, b: la.solve(a, b), regular(4, 4), (4, 5)),
    Case(lambda a, b: (la.solve_triangular(a, b), la.solve_triangular(a, b[:, 0], trans="T")), definite(4, 4), (4, 2)),
    Case(lambda a: (la.qr(a), la.qr(a, mode="economic", pivoting=True), la.qr(a, mode="r")), (5, 3)),
    Case(lambda a: (la.qr(a, mode="economic"), la.pinv(a, return_rank=True)), (3, 5)),
    Case(lambda a: (la.svd(a), la.svd(a, full_matrices=False), la.svd(a, compute_uv=False)), (5, 3)),
    Case(lambda a, b: la.block_diag(a, [1, 2], 3, b), (2, 3), (4,)),
    Case(lambda a, b: (la.hankel(a), la.hankel(a, b), la.toeplitz(a, b)), (3,), (4,)),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_linalg_matches_scipy(case):
    for dtype in "f8", "f4", "i8", "c16":
        for layout in "C", "F", "strided":
            assert_like_numpy(case.fn, *case.arguments(dtype, layout), symbolic=layout == "F", targets=["numpy"])
    assert_like_numpy(case.fn, *case.arguments("f8"), targets=[None])


def test_every_name_has_a_case():
    tested = {name for case in CASES for name in case.fn.__code__.co_names}
    assert {name for module, name in NAMED if module == "scipy.linalg"} <= tested


def test_overwriting_is_left_to_scipy():
    with pytest.raises(Unsupported):
        Traced(lambda a: la.cholesky(a, overwrite_a=True), np.eye(3))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i1"])
def test_special_functions_are_call_nodes(dtype):
    def f(x):
        return special.ndtr(x), special.gammaln(x[0, 0]), special.xlogy(x, 2.5), special.jv(1, x), special.sici(x)

    assert_like_numpy(f, np.arange(1, 7, dtype=dtype).reshape(2, 3).T)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("name", ["erf", "expit"])
def test_inline_special_functions_are_within_4_ulps(name, dtype):
    function, exact = getattr(special, name), {"erf": mpmath.erf, "expit": mpmath.sigmoid}[name]
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(0, 1, 1500), rng.uniform(-80, 80, 500), np.geomspace(1e-44, 7, 200)]).astype(dtype)
    traced = Traced(function, x)
    assert "call" not in traced.ops()
    with mpmath.workprec(100):
        for value, got in zip(x.tolist(), traced.compiled()(x)):
            assert abs(exact(value) - float(got)) <= 4 * float(np.spacing(abs(got)))
    assert_like_numpy(function, np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e30, -1e30], dtype))
    assert_like_numpy(lambda a: (function(a), function(a[0, 0]), function(a > 0)), x[:6].reshape(2, 3).T, ulps=4)


def test_erf_of_complex_numbers_is_scipys():
    assert_like_numpy(special.erf, np.array([1j, 2 - 1j]))


def test_a_patched_function_is_not_mistaken_for_scipys(monkeypatch):
    monkeypatch.setattr(linalg, "inv", lambda a: a)
    assert lookup(linalg.inv) is None


def test_lookup_runs_none_of_an_objects_code():
    class Odd:
        __hash__ = __eq__ = __getattribute__ = None

    assert lookup(Odd()) is None and lookup([]) is None and lookup([].append) is None


def test_scipy_is_never_imported():
    code = "import sys, sot_kernels.arrays as a; a.registry.lookup(print); sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(sot_kernels.__path__[0]).parent)
