"""Cases for the functions that run as call nodes, and for their native short cuts."""

import numpy as np
from cases import FLOATS, INEXACT, INTEGERS, NUMBERS, ORDERED, REALS, Case, random_array

SOLVED = 64  # ULPs, for a matrix with a condition number of a few.
MATRICES = "f8 f4 i8 c16"


def regular(*shape):
    """Well conditioned, with the large entries off the diagonal so that rows must be swapped."""
    return lambda rng, dtype: random_array(rng, dtype, shape) + 40 * np.roll(np.eye(shape[-1], dtype=dtype), 1, 0)


def definite(*shape):
    def make(rng, dtype):
        root = random_array(rng, dtype, shape)
        return root @ root.conj().mT + 50 * np.eye(shape[-1], dtype=dtype)

    return make


def rising(count):
    return lambda rng, dtype: np.sort(random_array(rng, dtype, (count,)))


def counts(*shape):
    return lambda rng, dtype: rng.integers(0, 6, shape).astype(dtype)


def scalar(rng, dtype):
    return random_array(rng, dtype, ())[()]


def with_nan(rng, dtype):
    return np.array([2, np.nan, -0.0, 2, np.inf, np.nan, 1], dtype)


LINALG = [
    Case(lambda a, b: np.linalg.solve(a, b), regular(3, 3), (3,), dtypes=MATRICES, ulps=SOLVED),
    Case(lambda a, b: np.linalg.solve(a, b), regular(2, 2), (2, 4), dtypes=FLOATS, ulps=SOLVED),
    Case(lambda a, b: np.linalg.solve(a, b), regular(9, 9), (9, 2), dtypes=MATRICES, ulps=SOLVED),
    Case(lambda a, b: np.linalg.solve(a, b), regular(4, 1, 3, 3), (2, 3, 2), dtypes=FLOATS),
    Case(lambda a, b: np.linalg.solve(a, b), regular(4, 2, 3, 3), (3,), dtypes="f8"),
    Case(lambda a: np.linalg.solve(a, [1, 2]), regular(2, 2), dtypes="f4", ulps=SOLVED),
    Case(lambda a, b: np.linalg.solve(a, b), regular(3, 3), (2,), dtypes="f8", may_refuse=True),
    Case(lambda a: np.linalg.inv(a), regular(3, 3), dtypes=MATRICES, ulps=SOLVED),
    Case(lambda a: np.linalg.inv(a), regular(1, 1), dtypes="f8", ulps=SOLVED),
    Case(lambda a: np.linalg.inv(a), regular(4, 2, 3, 3), dtypes="f4 c8"),
    Case(lambda a: (np.linalg.inv(a), np.linalg.det(a), np.linalg.slogdet(a)), (0, 0), dtypes="f8"),
    Case(lambda a: np.linalg.inv(a), (2, 3), dtypes="f8", may_refuse=True),
    Case(lambda a: np.linalg.inv(a), lambda rng, dtype: np.ones((2, 2)), dtypes="f8", may_refuse=True),
    Case(lambda a: np.linalg.inv(a), lambda rng, dtype: np.ones((9, 9)), dtypes="f8", may_refuse=True),
    Case(lambda a: (np.linalg.det(a), np.linalg.slogdet(a)), regular(4, 4), dtypes=MATRICES, ulps=SOLVED),
    Case(lambda a: (np.linalg.det(a), np.linalg.slogdet(a)), regular(4, 2, 3, 3), dtypes="f4 c16"),
    Case(lambda a: (np.linalg.cholesky(a), np.linalg.cholesky(a, upper=True)), definite(3, 3), dtypes=MATRICES, ulps=8),
    Case(lambda a: np.linalg.cholesky(a), definite(2, 9, 9), dtypes=FLOATS),
    Case(lambda a: np.linalg.cholesky(-a), definite(2, 2), dtypes="f8", may_refuse=True),
    Case(lambda a: [np.linalg.matrix_power(a, n) for n in (0, 1, 2, 3, 6)], (3, 3), dtypes="i8 ?"),
    Case(lambda a: np.linalg.matrix_power(a, -2), regular(3, 3), dtypes="f8", ulps=SOLVED),
    Case(lambda a: (np.linalg.pinv(a), np.linalg.pinv(a, rcond=0.5)), (4, 3), dtypes=MATRICES),
    Case(
        lambda a: (np.linalg.svd(a), np.linalg.svd(a, False), np.linalg.svd(a, compute_uv=False)),
        (4, 3),
        dtypes=INEXACT,
    ),
    Case(lambda a: np.linalg.svd(a, full_matrices=False), (2, 3, 5), dtypes="f8"),
    Case(lambda a: (np.linalg.qr(a), np.linalg.qr(a, "complete"), np.linalg.qr(a, mode="r")), (4, 3), dtypes=INEXACT),
    Case(lambda a: (np.linalg.eigh(a), np.linalg.eigvalsh(a, UPLO="U")), definite(3, 3), dtypes=MATRICES),
    Case(lambda a: (np.linalg.eig(a), np.linalg.eigvals(a)), definite(3, 3), dtypes=MATRICES),
    Case(lambda a: np.linalg.eig(a).eigenvectors[:, 1:] * 2, definite(3, 3), dtypes="f8"),
    Case(lambda a, b: np.linalg.lstsq(a, b), (5, 3), (5,), dtypes=INEXACT),
    Case(lambda a, b: np.linalg.lstsq(a, b, rcond=None), (3, 5), (3, 2), dtypes="f8"),
]

FFT = [
    Case(lambda a: (np.fft.fft(a), np.fft.ifft(a, 7, 0, "ortho")), (3, 4)),
    Case(lambda a: (np.fft.rfft(a), np.fft.rfft(a, n=4, axis=0), np.fft.ihfft(a)), (3, 5), dtypes="f8 f4 i1 c16"),
    Case(lambda a: (np.fft.irfft(a), np.fft.irfft(a, a.shape[1] + 3), np.fft.hfft(a)), (3, 5), dtypes="c8 f4 i1"),
    Case(
        lambda a: (np.fft.fft2(a), np.fft.ifft2(a, (3, 6)), np.fft.fftn(a), np.fft.ifftn(a)), (2, 3, 4), dtypes=INEXACT
    ),
    Case(lambda a: (np.fft.rfft2(a), np.fft.rfftn(a, axes=(2, 0))), (2, 3, 4), dtypes=FLOATS),
    Case(lambda a: (np.fft.irfft2(a), np.fft.irfftn(a, (5, 2), (1, 0))), (2, 3, 4), dtypes="c16 c8"),
    Case(lambda a: np.fft.rfft(a[a[:, 0] > 100]), (3, 8), dtypes="f8"),
    Case(lambda a: np.fft.fft(a), (0,), dtypes="f8", may_refuse=True),
    Case(lambda a: (np.fft.fftshift(a), np.fft.ifftshift(a, axes=1)), (3, 4), dtypes="f8 i1"),
    Case(
        lambda a: (np.fft.fftfreq(a.size), np.fft.fftfreq(a.size + 1, 3), np.fft.rfftfreq(a.size, d=0.1)),
        (5,),
        dtypes="f8",
    ),
    Case(lambda a, d: (np.fft.fftfreq(a.size, d), np.fft.rfftfreq(a.size, d)), (6,), scalar, dtypes=FLOATS),
    Case(lambda a, d: np.fft.rfftfreq(a.size, d), (6,), 0.0, dtypes="f8", may_refuse=True),
]

SORTING = [
    Case(lambda a: (np.sort(a), np.sort(a, axis=0, kind="stable"), np.sort(a, None)), (3, 4)),
    Case(lambda a: (np.argsort(a), a.argsort(0, stable=True), np.argsort(a, axis=None)), (3, 4)),
    Case(lambda a: (np.sort(a), np.argsort(a), np.unique(a), np.median(a)), with_nan, dtypes=FLOATS),
    Case(lambda a: (np.sort(a), np.argsort(a), np.unique(a, return_counts=True)), (0,), dtypes="f8"),
    Case(lambda a: np.sort(a), (), dtypes="f8", may_refuse=True),
    Case(lambda a: a[1:].sort(axis=0), (4, 3), dtypes="f8 i1"),
    Case(lambda a: (np.partition(a, 7), np.argpartition(a, [1, -2]), a.argpartition(1, 0)), (2, 9), dtypes="f8 i1"),
    Case(lambda a, v: (np.searchsorted(a, v), a.searchsorted(v, side="right")), rising(6), (3, 2), dtypes=ORDERED),
    Case(lambda a, v: (np.searchsorted(a, v), np.searchsorted(a, 0.1), np.searchsorted(a, [1])), rising(6), ()),
    Case(lambda a, v: np.searchsorted(a, v, sorter=np.argsort(a)), (6,), scalar, dtypes="f8"),
    Case(lambda x, bins: (np.digitize(x, bins), np.digitize(1, bins[::-1], True)), (3, 4), rising(5), dtypes=REALS),
    Case(lambda a: (np.median(a), np.median(a, 0), np.median(a, (0, 2), keepdims=True)), (2, 3, 4), dtypes=REALS),
    Case(lambda a: (np.percentile(a, 99.5), np.percentile(a, [25, 75], axis=1)), (2, 3, 4), dtypes=REALS),
    Case(lambda a, q: np.quantile(a, q, 0, method="nearest", keepdims=True), (5, 3), 0.3, dtypes=REALS),
    Case(lambda a, q: (np.quantile(a, q), np.quantile(a, 1)), (5,), 0.3, dtypes=REALS),
    Case(lambda a: np.quantile(a, 1.5), (5,), dtypes="f8", may_refuse=True),
    Case(
        lambda x, xp, fp: (np.interp(x, xp, fp), np.interp(0.5, xp, fp, left=0)), (2, 3), rising(5), (5,), dtypes=REALS
    ),
    Case(lambda x: np.interp(x, [0, 1, 3], [1j, 2, 0], period=4), (5,), dtypes="f8"),
]

SETS = [
    Case(lambda a: np.flatnonzero(a), (3, 4)),
    Case(lambda a: (np.flatnonzero(a), np.flatnonzero(a[..., None][:0])), (), dtypes="f8"),
    Case(lambda a: (np.argwhere(a > 0), np.argwhere(a[0, 0]), np.argwhere(a > 99)), (2, 3, 4), dtypes="f8 i1"),
    Case(lambda a: (np.unique(a), np.unique(a, True, True, True)), (3, 4)),
    Case(lambda a: np.unique(a % 2, axis=0, return_inverse=True, return_counts=True), (6, 2), dtypes="i8"),
    Case(lambda a: np.unique(a, return_inverse=True, return_counts=True), (40, 30), dtypes="i8 i1"),
    Case(lambda a: np.unique(a * 14, return_inverse=True), (1200,), dtypes="i1"),
    Case(lambda a: np.unique(a << 59, return_inverse=True), (1200,), dtypes="i8"),
    Case(lambda a: (np.isin(a, [1, 2, -3]), np.isin(a, 1.0, invert=True)), (3, 4)),
    Case(lambda a, b: (np.isin(a, b), np.isin(a[0, 0], b, invert=True)), (3, 4), (9,), dtypes=NUMBERS),
    Case(lambda a: (np.delete(a, 1), np.delete(a, -1, 0), np.delete(a, [0, 4], axis=1)), (3, 5), dtypes="f8 i1"),
    Case(
        lambda a: (np.delete(a, slice(1, 3), 1), np.delete(a, a[0] > 0, 1), np.delete(a, [1], 1)), (3, 5), dtypes="f8"
    ),
    Case(lambda a: np.delete(a, np.argmax(a)), (5,), dtypes="f8"),
    Case(lambda a: np.delete(a, 5), (5,), dtypes="f8", may_refuse=True),
    Case(lambda x: (np.bincount(x), np.bincount(x, minlength=9)), counts(40), dtypes=INTEGERS + " ?"),
    Case(lambda w: np.bincount((w > 0) + 2 * (w > 2), weights=w), (40,), dtypes=ORDERED),
    Case(lambda x: np.bincount(x, x), counts(1), dtypes="i8"),
    Case(lambda x: np.bincount(x - 9), counts(4), dtypes="i8 f8", may_refuse=True),
    Case(lambda x: np.bincount(x, x, 2), (0,), dtypes="i8", may_refuse=True),
    Case(lambda a: (np.histogram(a), np.histogram(a, a.shape[1], (0, 4), density=True)), (3, 8), dtypes=REALS),
    Case(lambda a, bins: (np.histogram(a, bins, weights=a), np.histogram(a, [0, 1, 5])), (9,), rising(4), dtypes=REALS),
]


def continuous_draws(a, b):
    r = np.random
    return [
        [f(a, b) for f in (r.beta, r.f, r.gamma, r.gumbel, r.laplace, r.logistic, r.lognormal, r.vonmises, r.wald)],
        [f(a) for f in (r.chisquare, r.exponential, r.pareto, r.power, r.rayleigh, r.standard_gamma, r.standard_t)],
        [f(a.shape) for f in (r.random, r.random_sample, r.standard_cauchy, r.standard_exponential, r.standard_normal)],
        *(r.weibull(b), r.normal(a, b), r.uniform(-b, a), r.triangular(0, 1, a + 1), r.rand(), r.randn(*a.shape)),
    ]


def discrete_draws(a):
    r, p = np.random, np.full(a.size, 0.25)
    r.seed(a.size)
    r.shuffle(a)
    numbers = r.binomial(a.size, p), r.negative_binomial(3, p), r.geometric(p), r.poisson(2), r.zipf(2), r.randint(9)
    vectors = r.multinomial(9, p), r.dirichlet(p), r.multivariate_normal(p, np.ones((4, 4)), 2)
    return numbers, vectors, r.choice(a, 3, p=p), r.permutation(a)


RANDOM = [
    Case(continuous_draws, lambda rng, dtype: rng.uniform(1, 2, (2, 3)).astype(dtype), 1.5, dtypes=FLOATS),
    Case(discrete_draws, (4,), dtypes="f4 i1 ?"),
]

CASES = [*LINALG, *FFT, *SORTING, *SETS, *RANDOM]
