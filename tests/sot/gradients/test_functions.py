"""Every registered function is differentiated, or is named here as having no derivative."""

import cmath
import copy
import math
import types
import warnings

import call_cases
import function_cases
import numpy as np
import pytest
from call_cases import definite, regular
from cases import Case
from finite_differences import assert_gradient, on_backend

import sot
from sot_kernels.arrays import math_calls
from sot_kernels.arrays.registry import ATTRIBUTES, FUNCTIONS, METHODS, NAMED
from sot_kernels.derivatives.rules import special
from sot_kernels.derivatives.rules.elementwise import PARTIALS, STEPWISE
from sot_kernels.ir.primitives import ELEMENTWISE

linalg, scipy_special = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.special")


def is_inexact(value):
    return isinstance(value, np.ndarray | np.generic | float | complex) and np.result_type(value).char in "dD"


def floats_in(value, path):
    """Yields an expression for each of the floats in a result, with its value."""
    if isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from floats_in(item, f"{path}[{at}]")
    elif is_inexact(value):
        yield path, value


def check(fn, *args):
    """Differentiates a weighted sum of the results, and of what is left in the arguments, by all of the floats."""
    chosen = [at for at, arg in enumerate(args) if is_inexact(arg)]
    spelled = ", ".join(f"varied[{chosen.index(at)}]" if at in chosen else f"given[{at}]" for at in range(len(args)))
    names, terms, rng = {"np": np, "fn": fn}, [], np.random.default_rng(0)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        given = copy.deepcopy(args)
        result = fn(*given)
        written = [
            (f"varied[{k}]", given[at]) for k, at in enumerate(chosen) if not np.array_equal(given[at], args[at])
        ]
        for path, value in [*floats_in(result, "result"), *written]:
            weights = names[f"w{len(terms)}"] = rng.normal(size=np.shape(value)) * (
                1 + 2j if np.iscomplexobj(value) else 1
            )
            terms.append(f"np.{'nansum' if np.isnan(value * weights).any() else 'sum'}({path} * w{len(terms)}).real")
        exec(f"def loss(varied, given):\n result = fn({spelled})\n return {' + '.join(terms)}", names)
        sot.reset()
        assert_gradient(names["loss"], [args[at] for at in chosen], args, before=lambda: np.random.seed(0))


# These give only integers, bools, constants or facts about an array, or are constant between steps.
FLAT = """all allclose any argmax argmin argpartition argsort argwhere array_equal bartlett blackman count_nonzero
diag_indices diag_indices_from digitize dtype empty empty_like eye flatnonzero hamming hanning identity indices isclose
iscomplexobj isin isneginf isposinf isrealobj itemsize ix_ nanargmax nanargmin nbytes ndarray ndim nonzero ones
ones_like result_type searchsorted shape size tri tril_indices tril_indices_from triu_indices triu_indices_from
unravel_index zeros zeros_like around round isqrt gcd lcm comb perm factorial isnan isinf isfinite ulp"""
# Their draws are constants. It is an error if a parameter is differentiated.
DRAWS = """beta binomial chisquare choice dirichlet f geometric multinomial negative_binomial pareto permutation poisson
rand randint randn random random_sample seed shuffle standard_cauchy standard_exponential standard_gamma standard_normal
standard_t vonmises wald weibull zipf"""
NO_DERIVATIVE = {*FLAT.split(), *DRAWS.split()}

la, sp, V, M = linalg, scipy_special, (5,), (4, 3)


def between(low, high, *shape):
    return lambda rng, dtype: rng.uniform(low, high, shape)[()]


def both(fn, *args):
    return Case(fn, *args, dtypes="f8 c16")


def real(fn, *args):
    return Case(fn, *args, dtypes="f8")


def projections(vectors):
    """What is left of the columns without their phases."""
    return vectors * vectors[:1].conj()


def low_rank(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return projections(u), s, projections(vh.T), (u[:, :2] * s[:2]) @ vh[:2]


def writes(a, b):
    np.fill_diagonal(a, b[:3] ** 2)
    np.putmask(a, a > 1, b[3])
    np.copyto(b[:3], a[0] * a[1], where=a[2] > 0)
    np.subtract.at(b, [0, 0, 4], a[3] * a[2])


POSITIVE, SHARE, NUMBER = between(0.5, 3, 4), between(0.1, 0.9, 4), between(0.2, 0.8)
OWN_CASES = [
    real(writes, M, V),
    both(lambda a: (low_rank(a), low_rank(a.T), np.linalg.svd(a, compute_uv=False), la.svd(a)[1]), M),
    both(lambda a: (np.linalg.qr(a), np.linalg.qr(a.T), np.linalg.qr(a, "r"), la.qr(a, mode="economic")), M),
    both(lambda a, b: (np.linalg.pinv(a), la.pinv(a.T), np.linalg.lstsq(a, b)), M, (4,)),
    both(lambda a: (projections(np.linalg.eigh(a)[1]), np.linalg.eigvalsh(a, "U")), (4, 4)),
    both(lambda a: (projections(np.linalg.eig(a + a.T)[1]), np.linalg.eigvals(a + a.T)), (3, 3)),
    both(lambda a: (np.linalg.cholesky(a), la.cholesky(a), np.linalg.slogdet(a)), definite(60, 60)),
    both(lambda a, b: (la.cho_solve(la.cho_factor(a), b), la.solve(a, b, assume_a="pos")), definite(4, 4), M),
    both(lambda a, b: (la.inv(a), la.expm(a / 9), la.solve(a, b), a @ b), regular(4, 4), M),
    both(lambda a, b: (la.solve_triangular(a, b, "T"), la.solve_triangular(a, b, 2, lower=True)), regular(4, 4), M),
    both(lambda a, b: (la.block_diag(a, b), la.hankel(b, b * 2), la.toeplitz(b, b[:2] + 1), la.toeplitz(b)), M, V),
    real(lambda a: (np.fft.irfft(a + 1j * a[::-1], 7), np.fft.hfft(a * 1j + 1), np.fft.irfft2(a), np.fft.irfftn(a)), M),
    real(lambda a, b: (np.block([[a, a], [b[:3], b[2:]]]), a.astype(complex), np.astype(b, float)), M, V),
    real(lambda a, w: (np.histogram(a, 3, (-9, 9), weights=w), np.histogram(a, 3)[1]), V, V),
    real(
        lambda x: (np.arange(x, 3 + 2 * x, x + 1)[:2], np.mgrid[x:2:3j], np.ogrid[x:2:3j], np.fft.fftfreq(5, x)), NUMBER
    ),
    real(lambda x: (np.random.normal(x, x), np.random.laplace(x, x), np.random.logistic(x, x)), POSITIVE),
    real(lambda x: (np.random.gumbel(x, x), np.random.lognormal(x, x), np.random.uniform(-x, x)), POSITIVE),
    real(lambda x: (np.random.exponential(x), np.random.rayleigh(x), np.random.gamma(2, x)), POSITIVE),
    real(lambda x: (np.random.triangular(-x, x, 3 * x), np.random.multivariate_normal(x, np.eye(4))), POSITIVE),
    real(lambda x: (math.gamma(-x), math.lgamma(x), math.erf(x), math.erfc(x), math.ldexp(x, 2), math.modf(x)), NUMBER),
    real(
        lambda x: (math.frexp(x), math.remainder(9 * x, x + 1), math.nextafter(x, 0), math.hypot(x, 1, x * x)), NUMBER
    ),
    real(lambda x: (math.dist((x, 1), (2, x)), cmath.rect(x, 2 * x), cmath.phase(x + 1j), cmath.polar(x + 1j)), NUMBER),
    real(lambda x: (cmath.log(x + 1j, x + 2), math.log(x, x + 2), round(x, 1), x % 0.15), NUMBER),
    real(
        lambda a, w: (sp.logsumexp(a), sp.logsumexp(a, 1, w, True), sp.softmax(a, 0), sp.log_softmax(a)),
        M,
        between(1, 2, 3),
    ),
    real(
        lambda x, p: (sp.gammainc(2.5, x), sp.gammaincc(2.5, x), sp.betainc(2.5, 1.5, p), np.ldexp(x, 3)),
        POSITIVE,
        SHARE,
    ),
    real(
        lambda x: (sp.jv(1.5, x), sp.yv(1.5, x), sp.iv(1.5, x), sp.kv(1.5, x), np.sign(x + 1j), sp.erf(x), sp.expit(x)),
        POSITIVE,
    ),
]
# The shared cases of these test a lower precision, a step or an arbitrary choice, which have no slope to measure.
UNSUITABLE = {"float32", "arange", "svd", "qr", "pinv", "eig", "eigh", "histogram", "random"}


def names_in(code):
    inner = (names_in(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*inner)


def registered_names():
    modules = np, np.ufunc, np.linalg, np.fft, np.random, np.lib.stride_tricks
    found = {id(value): name for module in modules for name, value in vars(module).items()}
    names = {getattr(each, "__name__", None) or found[id(each)] for each in (*FUNCTIONS, *math_calls.FUNCTIONS)}
    names |= {*METHODS, *ATTRIBUTES, *(name for _, name in NAMED)}
    return {name for name in names if not name.startswith("__")} - {"pow"}


def is_smooth(case):
    if case.may_refuse or "f8" not in case.dtypes or names_in(case.fn.__code__) & UNSUITABLE:
        return False
    floats = [each for each in case.arguments("f8") if is_inexact(each)]
    try:
        with warnings.catch_warnings(action="error"):
            result = case.fn(*case.arguments("f8"))
    except Exception:  # Such a case tests an error.
        return False
    results = [value for _, value in floats_in(result, "")]
    is_finite = not any(np.isinf(each).any() for each in floats + results)
    return is_finite and any(map(np.size, floats)) and (result is None or bool(results))


def covering_cases():
    """Chooses few of the cases that compare each function with NumPy, which between them use every name."""
    wanted = registered_names() - NO_DERIVATIVE - {*ONE_BY_ONE, *COMPLEX}
    wanted -= set().union(*(names_in(case.fn.__code__) for case in OWN_CASES))
    offers = {case: names_in(case.fn.__code__) for case in function_cases.CASES + call_cases.CASES if is_smooth(case)}
    chosen = []
    while (best := max(offers, key=lambda case: len(offers[case] & wanted))) and offers[best] & wanted:
        chosen.append(best)
        wanted -= offers[best]
    return chosen, wanted


ONE_BY_ONE = {
    name: ufunc
    for name in special.CALL_PARTIALS
    for ufunc in [getattr(np, name, None) or getattr(sp, name, None)]
    if isinstance(ufunc, np.ufunc) and "d" * ufunc.nin + "->d" in ufunc.types
    if NotImplemented not in special.CALL_PARTIALS[name]
}
COMPLEX = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split()
SHARED_CASES, UNCOVERED = covering_cases()


def test_every_name_is_differentiated_or_has_no_derivative():
    assert " ".join(sorted(UNCOVERED - {"fma"})) == ""  # That is new in Python 3.13, and is tested below.
    with_floats = {name for name, row in ELEMENTWISE.items() if row.reference and set(row.kinds) & set("fc")}
    tests = "equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit bitcast"
    assert {name for name in with_floats - {*PARTIALS, *STEPWISE} if "logical" not in name} == set(tests.split())


@pytest.mark.parametrize("case", OWN_CASES + SHARED_CASES, ids=lambda case: case.name)
def test_function(case):
    for dtype in case.dtypes if case in OWN_CASES else ["f8"]:
        check(case.fn, *case.arguments(dtype))


@pytest.mark.parametrize("name", ONE_BY_ONE)
def test_ufunc(name):
    ufunc, rng = ONE_BY_ONE[name], np.random.default_rng(0)
    args = rng.uniform(0.1, 0.9, (ufunc.nin, 4)) + (name in ("arccosh", "acosh"))
    assert_gradient(lambda args: ufunc(*args) @ np.arange(1, 5), list(args))


@pytest.mark.parametrize("name", COMPLEX)
def test_math_and_cmath(name):
    of_real, of_complex = getattr(math, name), getattr(cmath, name)
    assert_gradient(lambda x: of_real(x + (name == "acosh")) + abs(1 + of_complex(complex(x, x - 1))), 0.4)


@pytest.mark.skipif(not hasattr(math, "fma"), reason="it is new in Python 3.13")
def test_fma():
    assert_gradient(lambda x: math.fma(*x), [1.5, 2.5, 3.5])


def test_a_choice_that_is_arbitrary_has_no_derivative():
    a = np.random.default_rng(0).normal(size=(4, 3))
    for fn in (
        lambda a: np.linalg.svd(a)[0][0, 3],
        lambda a: np.linalg.eigh(a[1:] * (1 + 1j))[1][1, 1].real,
        lambda a: np.linalg.pinv(a, 0.9).sum(),
    ):
        with pytest.raises(sot.GradientError, match="arbitrary"):
            sot.grad(on_backend(fn, "numpy"))(a)
