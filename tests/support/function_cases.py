"""NumPy code for the functions that are lowered to primitives."""

import numpy as np
from cases import EVERY, FLOATS, NUMBERS, ORDERED, REALS, Case

S, V, M, T = (), (19,), (5, 9), (3, 4, 9)
SQUARE, EMPTY = (6, 6), (0, 3)
SUM = 16  # The ulps allowed to a reordered sum.


def special(*shape):
    """Floats with NaNs, infinities and zeros of both signs among them."""

    def make(rng, dtype):
        values = rng.normal(0, 3, shape)
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
        return np.where(rng.random(shape) < 0.4, odd, values).astype(dtype)

    return make


def gappy(*shape):
    """Numbers of which a few are NaN, where the dtype allows."""
    return lambda rng, dtype: np.where(
        (rng.random(shape) < 0.15) & (dtype.kind == "f"), np.nan, rng.uniform(0, 9, shape)
    ).astype(dtype)


def positions(low, high, *shape):
    return lambda rng, dtype: rng.integers(low, high, shape)


def mask(*shape):
    return lambda rng, dtype: rng.random(shape) < 0.5


def scalar(rng, dtype):
    return dtype.type(3)


def refused(fn, *args, dtypes="f8 i8", **options):
    """NumPy raises or warns, or the call is one that need not be lowered."""
    return Case(fn, *args, dtypes=dtypes, may_refuse=True, **options)


AXES = [
    Case(lambda a: (np.swapaxes(a, 0, 2), a.swapaxes(-1, -2), a.swapaxes(1, 1), a.mT, np.matrix_transpose(a)), T),
    Case(lambda a: (np.moveaxis(a, 0, -1), np.moveaxis(a, [0, 1], [2, 0])), T),
    Case(lambda a, s: (np.expand_dims(a, -1), np.expand_dims(a, (0, 2)), np.expand_dims(s, 0)), M, S),
    Case(lambda a, b: (np.squeeze(a), a.squeeze(1), b.squeeze(), a[:1, :, :1].squeeze()), (3, 1, 4), M),
    Case(
        lambda s, v, m: (np.atleast_1d(s, v, 2), np.atleast_2d(s, v, m), np.atleast_3d(s, v, m), np.atleast_2d(v)),
        S,
        V,
        M,
    ),
    Case(lambda a, s: (np.flip(a), np.flip(a, 1), np.flipud(a), np.fliplr(a), np.flip(s)), T, S),
    Case(lambda a: [np.rot90(a, k, (2, 0)) for k in range(-1, 4)], T),
    Case(lambda a, b: [x + 1 for x in np.broadcast_arrays(a, b, 2)], M, (9,), layout=False),
    Case(
        lambda a: (np.split(a, 3), np.split(a, [2, 5, 20], axis=-1), np.array_split(a, 4, 2), np.array_split(a, 5)), T
    ),
    Case(lambda a: (np.hsplit(a, 2), np.vsplit(a, [1]), np.dsplit(a, 3), np.hsplit(a[0, 0], 3)), T),
    Case(lambda a, cuts: np.split(a, np.cumsum(cuts)), V, positions(0, 7, 3)),
    Case(lambda a, b: (np.flip(a, b.size - 1), np.split(a, b.size + 1), np.rot90(a, b.size)), T, (2,)),
    refused(lambda a: np.split(a, 2), V),
    refused(lambda a: np.squeeze(a, 0), M),
    refused(lambda s: (np.squeeze(s), np.flip(s)), scalar),
    *[Case(lambda a: (np.unstack(a, axis=1), np.unstack(a[0, 0])), T)] * hasattr(np, "unstack"),
]

JOINING = [
    Case(lambda a, b: (np.concatenate((a, b)), np.concatenate([a, a], -1), np.concatenate([a, b], None)), T, (2, 4, 9)),
    Case(lambda a, b: (np.concatenate([a, b, [1, 2]]), np.concatenate([a], dtype=complex)), V, (0,)),
    Case(lambda a: (np.concatenate(a), np.stack(a, 1), np.vstack(a), np.hstack(a)), T),
    Case(lambda a, out: np.concatenate([a, a], out=out), (3,), (6,)),
    Case(lambda a: np.concatenate([a[a > 0], a, a[a > 100]]), V, dtypes=ORDERED),
    Case(lambda a, b: [np.stack([a, b], axis) for axis in (0, 1, -1)], M, M),
    Case(lambda s, t: (np.stack([s, t]), np.hstack([s, t, 1.5]), np.vstack([s, t]), np.append(s, t)), S, scalar),
    Case(
        lambda v, m: (np.hstack([v, v]), np.hstack([m, m]), np.vstack([m, v]), np.dstack([m, m]), np.dstack([v, v])),
        (9,),
        M,
    ),
    Case(lambda v, m: (np.column_stack([v, m]), np.column_stack((v, v))), (5,), M),
    Case(lambda v, m: (np.append(0.0, v), np.append(m, v), np.append(m, v[None], axis=0), np.append(v, [])), (9,), M),
    Case(
        lambda a: (
            np.insert(a, 0, 1, axis=1),
            np.insert(a, -1, a[0], 0),
            np.insert(a, 3, [1, 2]),
            np.insert(a, 9, a[:, 0], 1),
        ),
        M,
    ),
    refused(
        lambda a, v: (np.block([[a, a], [a, a]]), np.block([a, a]), np.block([v, 1, v]), np.block([[a], [v]])), M, (9,)
    ),
    refused(lambda a, b: np.concatenate([a, b]), M, (5, 1)),
    refused(lambda a, b: np.stack([a, b]), V, (1,)),
    refused(lambda a: np.concatenate([a, a]), S),
    refused(lambda a: np.insert(a, 20, 1), V),
    Case(
        lambda a: (
            np.pad(a, 1),
            np.pad(a, (2, 0), constant_values=3),
            np.pad(a, ((0, 1), (2, 3), (0, 0)), constant_values=(1, 2)),
        ),
        T,
    ),
    Case(lambda a: [np.pad(a, ((1, 3), (4, 2)), mode) for mode in ("edge", "reflect", "symmetric", "wrap")], M),
    Case(lambda a: [np.pad(a, (0, 2), mode) for mode in ("edge", "reflect", "symmetric", "wrap")], V),
    Case(lambda a: np.pad(a, 1, constant_values=1), EMPTY),
    refused(lambda a: np.pad(a, 7, "reflect"), M),
    refused(lambda a: np.pad(a, 1, "edge"), EMPTY),
    refused(lambda a: np.pad(a, 1, constant_values=np.nan), V),
    refused(lambda a: np.pad(a, 1, constant_values=-1.5), V, dtypes=EVERY),
]

STATISTICS = [
    Case(
        lambda a: (a.mean(), np.mean(a, 1), a.mean((0, 2), keepdims=True), a.mean(keepdims=True), a.mean(())),
        T,
        ulps=SUM,
    ),
    Case(
        lambda a: (a.var(), np.var(a, -1, ddof=1), a.std((0, 2), keepdims=True), np.std(a, keepdims=True)), T, ulps=SUM
    ),
    Case(lambda a: (a.mean(0, dtype=np.float64), a.var(1, dtype=np.float32)), M, dtypes=REALS, ulps=SUM),
    Case(lambda s, t: (s.mean(), s.var(), np.mean(t), np.mean([t, t, 1.0]), t.std()), S, scalar, ulps=SUM),
    Case(lambda a: (a.mean(1), a.std(1)), EMPTY),
    Case(lambda a: (a.mean(), a.fill(1), a.mean()), V, ulps=SUM),
    Case(lambda a: a[a > 0].std(), V, dtypes=REALS, ulps=SUM),
    refused(lambda a: a.mean(), EMPTY),
    refused(lambda a: a[a > 100].mean(), V),
    refused(lambda a: a.var(ddof=1), (1,)),
    Case(
        lambda a: (
            np.average(a),
            np.average(a, 1, abs(a) + 1),
            np.average(a, (2, 0), abs(a[:, 0].T) + 1, keepdims=True),
        ),
        T,
        ulps=SUM,
    ),
    refused(lambda a: np.average(a, weights=a * 0), V),
    Case(lambda a: (np.ptp(a), np.ptp(a, axis=1, keepdims=True)), T, dtypes=REALS),
    Case(lambda a: (np.count_nonzero(a), np.count_nonzero(a, 0), np.count_nonzero(a, keepdims=True)), M),
    Case(
        lambda a: (np.cov(a), np.cov(a, rowvar=False, bias=True), np.cov(a[0]), np.cov(a[0], a[1], ddof=2)), M, ulps=SUM
    ),
    Case(lambda a: (np.corrcoef(a), np.corrcoef(a[0], a[1]), np.corrcoef(a[0])), M, dtypes=REALS, ulps=SUM),
    Case(lambda a: [np.linalg.norm(a, ord) for ord in (None, 0, 1, 2, 3, 0.5, np.inf, -np.inf)], V, ulps=SUM),
    Case(lambda a: [np.linalg.norm(a, ord) for ord in (None, "fro", 1, -1, np.inf, -np.inf)], M, ulps=SUM),
    Case(
        lambda a: (
            np.linalg.norm(a, axis=-1, keepdims=True),
            np.linalg.norm(a, 1, (2, 0)),
            np.linalg.norm(a, keepdims=True),
        ),
        T,
        ulps=SUM,
    ),
    Case(lambda s, e: (np.linalg.norm(s), np.linalg.norm(e), np.linalg.norm([s, s])), S, EMPTY, ulps=SUM),
    refused(lambda a: np.linalg.norm(a, 2), M, ulps=SUM),
]

POINTWISE = [
    Case(
        lambda a: (np.clip(a, 1, 4), a.clip(0.5, 2.5), np.clip(a, None, 3), a.clip(min=1), np.clip(a, 4, 1)),
        M,
        dtypes=ORDERED,
    ),
    Case(lambda a, b: (np.clip(a, b, b + 2), np.clip(a, 0, b), np.clip(2, a, 5)), M, (9,), dtypes=REALS),
    Case(
        lambda a: (np.clip(a, 0, 1), np.clip(a, -0.0, 0.0), np.clip(a, np.nan, 1), np.clip(a, -a, 1)),
        special(40),
        dtypes=FLOATS,
    ),
    Case(lambda a, s, x: (np.clip(a, 0, 3, out=a), np.clip(s, 0, 1), np.clip(x, 0, 1)), M, S, 0.5, dtypes=REALS),
    refused(lambda a: (np.clip(a, -1000, 1000), np.clip(a, min=2)), V, dtypes="i1 u1"),
    Case(lambda a, s: (np.round(a), np.around(a, 2), a.round(1), np.round(s, 1)), M, S, dtypes=REALS),
    refused(lambda a: (np.round(a), a.round(1)), M, dtypes="c16 ?"),
    Case(lambda a: (np.divmod(a, 3), a**2), M, dtypes=REALS),
    Case(lambda a: np.power(a, 2), M, dtypes=REALS, ulps=1),  # NumPy 2.0 on AVX-512 does not round it exactly.
    Case(lambda a: (np.round(a * 100, -1), np.round(a, 3), np.round(a)), special(5, 9), dtypes=FLOATS),
    Case(
        lambda a, s: (np.real(a), np.imag(a), a.real, a.imag, a.conj(), a.conjugate(), np.real(s), np.imag(s)),
        M,
        scalar,
    ),
    Case(lambda a: (np.angle(a), np.angle(a, deg=True)), M, dtypes="f8 f4 i8 c8 c16", ulps=4),
    Case(lambda a: np.sinc(a), M, dtypes="f8 f4 i8", ulps=8),
    Case(
        lambda a: (np.isposinf(a), np.isneginf(a), np.nan_to_num(a), np.nan_to_num(a, nan=1, posinf=2.5, neginf=-7)),
        special(5, 9),
        dtypes=FLOATS,
    ),
    Case(lambda a, s: (np.nan_to_num(s), np.nan_to_num(a), np.nan_to_num(a, copy=False)), gappy(5, 9), S, dtypes=REALS),
    Case(lambda p, x: (np.polyval(p, x), np.polyval([1, 0.5], x), np.polyval(p, 2.0)), (4,), M, dtypes=REALS),
]

PRODUCTS = [
    Case(lambda a, v: (np.dot(a, a.T), a.dot(v), v.dot(a.T), v.dot(v), a @ v, np.matmul(a.T, a)), M, (9,), ulps=SUM),
    Case(
        lambda a, m: (
            np.dot(a, m.T),
            np.dot(m, a.mT),
            np.dot(a, m[0]),
            np.dot(m[0], a.mT),
            np.inner(a, m),
            np.inner(m[0], m[1]),
        ),
        T,
        M,
        ulps=SUM,
    ),
    Case(lambda v, s: (np.dot(v, 2.0), np.dot(s, v), np.dot(s, s), np.inner(v, 2)), V, S, ulps=SUM),
    Case(lambda a, s: (np.dot(a.copy(), s), np.dot(2.0, a[:, :1].copy())), M, S, ulps=SUM),
    Case(lambda e: (np.dot(e, e.T), np.dot(e.T, e)), EMPTY),
    refused(lambda a, out: np.dot(a, a.T, out=out), M, (5, 5), ulps=SUM),
    refused(lambda a, b: np.dot(a, b), V, (1,)),
    Case(lambda a, b: (np.vdot(a, b), np.vdot(a, b.T), np.vecdot(a, b), np.vecdot(a, b[0])), M, M, ulps=SUM),
    Case(
        lambda a: (
            np.tensordot(a, a, 3),
            np.tensordot(a, a.T, 1),
            np.tensordot(a, a, ([2, 0], [2, 0])),
            np.tensordot(a[0], a[1, 0], 0),
            np.tensordot(a, a, (1, 1)),
        ),
        T,
        ulps=SUM,
    ),
    Case(
        lambda a, v: (np.outer(a, v), np.outer(v, 2), np.add.outer(a, v), np.multiply.outer(v, a), np.add.outer(v, 1)),
        M,
        V,
        ulps=1,
    ),
    Case(
        lambda a, v: (np.cross(v, v[::-1]), np.cross(a, v), np.cross(a.T, a.T[::-1], axis=0), np.cross(v, [1, 0, 2])),
        (7, 3),
        (3,),
        dtypes=REALS,
    ),
    refused(lambda a: np.cross(a, a), (2,)),
]


CREATION = [
    Case(
        lambda a: (
            np.zeros(a.shape, a.dtype),
            np.ones(3, a.dtype),
            np.full(a.shape, 2, a.dtype, "F"),
            np.full((2, 9), a[0]),
        ),
        M,
    ),
    Case(lambda a: (np.zeros_like(a), np.ones_like(a, float), np.full_like(a, 1.5), np.zeros_like(a, shape=(2, 3))), T),
    Case(lambda a: [(x.fill(1), x) for x in (np.empty(a.shape), np.empty_like(a), np.ndarray((2, 3), a.dtype))], M),
    Case(
        lambda a: (np.array(a), np.asarray(a), np.asanyarray(a, complex), np.copy(a), a.copy(), np.array(a, ndmin=4)), T
    ),
    Case(lambda a, s, x: (np.array([a, a]), np.array([[s, 1], [x, 2]]), np.asarray(x), np.array([])), V, scalar, 0.5),
    Case(lambda a: (a.astype(np.float32), np.astype(a, bool), a.astype(a.dtype, copy=False)), T, dtypes=ORDERED),
    Case(lambda a, s: (np.ascontiguousarray(a), np.asfortranarray(a), np.ascontiguousarray(s)), T, S),
    Case(
        lambda a: (
            np.shape(a),
            np.ndim(a),
            np.size(a),
            np.size(a, -1),
            np.ndim(1.0),
            np.shape([a, a]),
            a.itemsize,
            a.nbytes,
        ),
        M,
    ),
    Case(lambda a, x: (np.iscomplexobj(a), np.isrealobj(a), np.result_type(a, x), np.result_type(a, np.int16)), V, 0.5),
]

VIEWS = [
    Case(lambda a: a.imag, T),
    Case(lambda a: (a.T, np.transpose(a, (1, 0, 2)), a.transpose(2, 0, 1), np.permute_dims(a, (0, 2, 1)), a.view()), T),
    Case(
        lambda a: (
            a.reshape(-1, 9),
            np.reshape(a, (3, 2, 2, 9)),
            np.ravel(a),
            a.ravel("F"),
            a.flatten(),
            a.flatten("F"),
        ),
        T,
    ),
    Case(lambda s, e: (s.flatten(), s.ravel(), e.flatten(), e.reshape(3, 0)), S, EMPTY),
    refused(lambda a, n: a[: n[0], :2].reshape(-1), M, positions(1, 2, 1)),
    refused(lambda a, n: a[: n[0], :2].ravel(), M, positions(1, 2, 1)),
    Case(lambda a, n: (a[: n[0], :2].reshape(-1), a[: n[0], :2].ravel()), M, positions(3, 4, 1)),
    Case(lambda a: np.broadcast_to(a, (2, *a.shape)), M),
    Case(
        lambda a: (
            np.lib.stride_tricks.sliding_window_view(a, 3, -1),
            np.lib.stride_tricks.sliding_window_view(a, (2, 9)),
        ),
        M,
    ),
    Case(lambda a: np.lib.stride_tricks.sliding_window_view(a * a, 8)[::3].sum(1), V, ulps=SUM),
    refused(lambda a: np.lib.stride_tricks.sliding_window_view(a, 20), V),
]

REDUCTIONS = [
    Case(
        lambda a: (a.sum(), np.sum(a, (0, 2), keepdims=True), np.prod(a, 1), a.prod(-1), np.add.reduce(a)), T, ulps=SUM
    ),
    Case(
        lambda a: (a.max(), np.max(a, 1), np.amax(a, -1), a.min(0), np.min(a, keepdims=True), np.amin(a, (0, 1))),
        T,
        dtypes=ORDERED,
    ),
    Case(lambda a: (a.argmax(), np.argmax(a, 1), a.argmin(-1), np.argmin(a, keepdims=True)), T, dtypes=ORDERED),
    Case(lambda a: (a.any(), np.any(a, 1), a.all(0), np.all(a)), T),
    Case(
        lambda a, m: (a.sum(1, where=m), np.sum(a, initial=2), a.max(0, initial=1, where=m), a.all(where=m)),
        M,
        mask(9),
        dtypes=ORDERED,
        ulps=SUM,
    ),
    Case(lambda a, out: np.max(a.copy("K"), 0, out=out), M, (9,), dtypes=ORDERED),  # NumPy 2.0 errs if reversed.
    refused(lambda a, m: a.max(where=m), V, mask(19)),
    refused(lambda e: e.max(0, initial=1), EMPTY),
    Case(
        lambda a: (np.nansum(a), np.nansum(a, axis=1), np.nanprod(a, 0), np.nancumsum(a, 1), np.nancumprod(a, 0)),
        gappy(5, 9),
        ulps=SUM,
    ),
    Case(
        lambda a: (np.nanmean(a), np.nanmean(a, 1, keepdims=True), np.nanvar(a, 0), np.nanstd(a, ddof=1)),
        gappy(5, 9),
        ulps=SUM,
    ),
    Case(
        lambda a: (np.nanmax(a), np.nanmin(a, 1), np.nanargmax(a), np.nanargmin(a, axis=0, keepdims=True)),
        gappy(5, 9),
        dtypes=ORDERED,
    ),
    refused(lambda a: np.nanmax(a * np.nan), V),
    refused(lambda a: np.nanmin(a * np.nan, 0), M),
    refused(lambda a: np.nanargmax(a * np.nan), V),
    refused(lambda a: np.nanmean(a * np.nan), V),
]

DIAGONALS = [
    Case(
        lambda a: (
            np.eye(3),
            np.eye(*a.shape, k=2, dtype=a.dtype),
            np.eye(4, k=-1, order="F"),
            np.identity(a.shape[1]),
            np.eye(0),
        ),
        M,
    ),
    Case(
        lambda a: (
            np.tri(3),
            np.tri(*a.shape, -1, a.dtype),
            np.tril(a),
            np.triu(a, 1),
            np.tril(a[0], -2),
            np.triu(a[None]),
        ),
        M,
    ),
    Case(lambda a: (np.tril(a, 1), np.triu(a)), T),
    Case(lambda a: [(np.diag(a, k), np.diag(a[0], k), np.trace(a, k)) for k in (0, 2, -1, 12)], M, ulps=SUM),
    Case(
        lambda a: (np.diagonal(a, 1, 2, 0), a.diagonal(), a.trace(axis1=1, axis2=2), np.diagflat(a[0, :2, :2])),
        T,
        ulps=SUM,
    ),
    Case(lambda a, b, v: (np.fill_diagonal(a, 1), np.fill_diagonal(b, v)), M, (9, 5), (5,)),
    refused(lambda a, v: np.fill_diagonal(a, v), M, (2,)),
    refused(lambda a: np.fill_diagonal(a, a[::-1, 0]), SQUARE),
    Case(lambda a: (np.diag_indices(3), np.diag_indices_from(a), a[np.diag_indices_from(a)]), SQUARE),
    Case(
        lambda a: (
            np.tril_indices(4, -1),
            np.triu_indices(a.shape[0], 1),
            np.tril_indices_from(a),
            np.triu_indices_from(a, 2),
        ),
        M,
    ),
]

GRIDS = [
    Case(
        lambda a: (
            np.arange(a.size),
            np.arange(2, a.size, 3),
            np.arange(a.size, 0, -2),
            np.arange(3, 1),
            np.arange(a.size, dtype=a.dtype),
        ),
        V,
        dtypes=REALS,
    ),
    Case(
        lambda: (
            np.arange(start=1, stop=7, step=2),
            np.arange(1, stop=4),
            np.arange(6, step=2),
            np.arange(0, 1, 0.3),
            np.arange(0.1, 5e3, 0.1),
        ),
        dtypes="f8",
    ),
    Case(
        lambda x, h: (
            np.arange(x),
            np.arange(0.1, x, h),
            np.arange(x, -1, -h),
            np.arange(x, 0, h),
            np.arange(-0.0, x, h),
        ),
        7.3,
        0.1,
        dtypes="f8",
    ),
    Case(lambda s: np.arange(s), scalar, dtypes="f8 i8 i4"),
    refused(lambda h: np.arange(0, 1, h), 0.0),
    refused(lambda: np.arange(120, 300, dtype=np.int8)),
    refused(lambda s: np.arange(s, s + s), scalar, dtypes="f4 u1 u8"),
    Case(lambda s, x: [np.linspace(s, x, num) for num in (0, 1, 2, 50)], scalar, 7.7, dtypes=REALS),
    Case(
        lambda a: (
            np.linspace(0, 1, a.size, endpoint=False, retstep=True),
            np.linspace(-5, 5, 7, dtype=int),
            np.linspace(a[0], a[1]),
            np.linspace(1, 1, 3),
        ),
        V,
        dtypes=REALS,
    ),
    refused(lambda x: np.linspace(0, x, 5), 5e-324),
    Case(lambda x: (np.logspace(-2, x, 9), np.logspace(0, 3, 4, base=2)), 1.5, dtypes="f8", ulps=4),
    Case(
        lambda a, b: (
            np.meshgrid(a, b),
            np.meshgrid(a, b, [1, 2], indexing="ij"),
            np.meshgrid(a, b, sparse=True),
            np.meshgrid(a),
        ),
        V,
        (2, 2),
    ),
    Case(lambda a: (np.indices(a.shape), np.indices((2, 3), float, sparse=True), np.indices([4])), T, dtypes="f8"),
    Case(
        lambda a: (
            np.mgrid[: a.shape[0], 1 : a.shape[1] : 2],
            np.ogrid[: a.shape[0], -2:3],
            np.mgrid[1:5],
            np.ogrid[:3],
        ),
        M,
        dtypes="f8",
    ),
    Case(
        lambda x: (np.mgrid[-x:x:7j, 0:3], np.ogrid[0:x:0.3, 0:1:3j], np.mgrid[0.1:x:5j], np.mgrid[0.1:x:0.2]),
        1.7,
        dtypes="f8",
    ),
    Case(lambda a, i, m: (a[np.ix_(i, [0, 2])], a[np.ix_(i, m)]), M, positions(0, 5, 3), mask(9)),
    Case(
        lambda a, s, x: (np.r_[a, 0, s, a], np.r_[x, a], np.r_[1:4, 0:1:3j], np.r_[a], np.r_[[1, 2], 3]), V, scalar, 0.5
    ),
    Case(lambda a, v: (np.c_[a, v], np.c_[v, v], np.c_[v], np.r_[a, a], np.c_[1, 2.5], np.c_[0:5, v]), M, (5,)),
    refused(lambda a: np.r_["1", a, a], M),
    Case(
        lambda a: (np.hanning(a.size), np.hamming(8), np.blackman(a.size), np.bartlett(1), np.hanning(0)),
        V,
        dtypes="f8",
    ),
]

REPETITION = [
    Case(
        lambda a, s: (
            np.repeat(a, 2),
            a.repeat(3, 0),
            np.repeat(a, a.shape[0], -1),
            np.repeat(s, 4),
            np.repeat(a, 0, 1),
        ),
        M,
        S,
    ),
    Case(
        lambda a, n: (np.repeat(a, n, 0), np.repeat(a, [1, 0, 2, 1, 1], 0), np.repeat(a, n[0], 1), np.repeat(a, [2])),
        M,
        positions(0, 4, 5),
    ),
    Case(
        lambda a, s: (
            np.tile(a, 2),
            np.tile(a, (2, 1, 3)),
            np.tile(a, (2, 1)),
            np.tile(a, (1, 1, 1)),
            np.tile(s, 3),
            np.tile(a, 0),
        ),
        M,
        S,
    ),
    Case(lambda v: (np.kron(v, v[:3]), np.kron(np.eye(2), v), np.kron(v, 2)), V, ulps=1),
    refused(lambda a: (np.kron(a, a), np.kron(a, a[:1, :1])), M),
    Case(
        lambda a: (
            np.roll(a, 1),
            np.roll(a, -2, 1),
            np.roll(a, (1, 11), (0, 2)),
            np.roll(a, 1, (0, 1)),
            np.roll(a, (1, 2), 0),
            np.roll(a, 0, 0),
        ),
        T,
    ),
    Case(lambda a, n, e: (np.roll(a, n[0]), np.roll(e, 1, 0), np.roll(a + a, 1) + a), V, positions(-30, 30, 1), EMPTY),
]

CALCULUS = [
    Case(
        lambda a: (
            np.diff(a),
            np.diff(a, 2, 0),
            np.diff(a, prepend=0),
            np.diff(a, axis=0, append=a[:1]),
            np.diff(a, 6, 0),
        ),
        M,
    ),
    Case(lambda a: np.ediff1d(a), M, dtypes=NUMBERS),
    Case(
        lambda a, h: (np.gradient(a), np.gradient(a, h, axis=1), np.gradient(a, 2, h), np.gradient(a[0, :2], 0.3)),
        M,
        0.1,
        dtypes=REALS,
    ),
    Case(
        lambda a, x: (
            np.trapezoid(a),
            np.trapezoid(a, x),
            np.trapezoid(a, dx=0.1, axis=0),
            np.trapezoid(a.T, x, axis=0),
            np.trapezoid(a, a),
            np.trapezoid(x[:1]),
        ),
        M,
        (9,),
        dtypes=NUMBERS,
        ulps=SUM,
    ),
    Case(lambda a: np.trapezoid(a[a > 0], (a * a)[a > 0]), V, dtypes=FLOATS, ulps=SUM),
    Case(
        lambda a, s, e: (
            np.cumsum(a),
            a.cumsum(1),
            np.cumsum(a, 0, complex),
            s.cumsum(),
            e.cumsum(0),
            np.add.accumulate(a),
        ),
        T,
        S,
        EMPTY,
    ),
    Case(lambda a: (np.cumprod(a, -1), a.cumprod(0), np.multiply.accumulate(a, 1)), M, ulps=SUM),
    Case(lambda a: (np.maximum.accumulate(a), np.minimum.accumulate(a, axis=1)), M, dtypes=ORDERED),
    Case(
        lambda a, v: [
            (np.convolve(a, v, mode), np.convolve(v[:3], a, mode), np.correlate(a, v, mode))
            for mode in ("full", "same", "valid")
        ],
        V,
        (8,),
        ulps=SUM,
    ),
    Case(lambda a, v: np.convolve(a, v, "same"), (70,), (40,), ulps=SUM),
    refused(lambda a: np.convolve(a, [1, np.inf]), V),
    refused(lambda a: np.correlate(a[:4], a, "same"), V, ulps=SUM),
]

CHOICES = [
    Case(lambda a, m: (np.where(m, a, 0), np.where(a, 1.5, a), np.where(m[0])), M, mask(5, 9)),
    Case(lambda a, m: (np.nonzero(a[0]), m[0].nonzero()), M, mask(5, 9)),
    Case(lambda a: (np.select([a > 2, a > 0], [a, 1], 7), np.select([a > 0], [0.5])), M, dtypes=ORDERED),
    Case(
        lambda a, i: (np.take(a, i), a.take(i, 1), np.take(a, 2, 0), np.take(a, 7), np.take(a, [0, 1], -1)),
        T,
        positions(-4, 4, 2, 3),
    ),
    Case(lambda a, i: (np.take(a, i, mode="wrap"), np.take(a, i, mode="clip")), V, positions(-40, 40, 12)),
    refused(lambda a, i: np.take(a, i), V, positions(19, 40, 3)),
    Case(
        lambda a, i: (
            np.take_along_axis(a, i, 1),
            np.take_along_axis(a, i[0], None),
            np.put_along_axis(a, i, 1, axis=-1),
        ),
        M,
        positions(0, 9, 5, 2),
    ),
    Case(lambda a, m: (np.compress(m[0], a, 1), np.extract(m, a)), M, mask(5, 9)),
    Case(lambda a: np.unravel_index(a.argmax(), a.shape), T, dtypes=ORDERED),
    refused(lambda i: np.unravel_index(i[0], (2, 3)), positions(6, 9, 1)),
    Case(
        lambda a, x: (np.isclose(a, a + 1e-6), np.isclose(a, x, atol=2), np.isclose(x, a, 0.5), np.isclose(x, 1)),
        M,
        1.0,
    ),
    Case(
        lambda a: (
            np.isclose(a, a),
            np.isclose(a, a[::-1], equal_nan=True),
            np.array_equal(a, a),
            np.array_equal(a, +a, True),
        ),
        special(40),
        dtypes=FLOATS,
    ),
    Case(
        lambda a: (
            np.allclose(a, a),
            np.allclose(a, 0),
            np.array_equal(a, a),
            np.array_equal(a, a.T),
            np.array_equal(a, a[::-1]),
            np.array_equal(a, 1),
        ),
        M,
    ),
]

WRITES = [
    Case(lambda a, b, s, x: (a.fill(1), b[1:].fill(s), s.fill(x)), M, M, S, 2.5),
    refused(lambda a: a.fill(300), V, dtypes="u1"),
    Case(
        lambda a, b, c, m: (np.copyto(a, b[0]), np.copyto(b, a[::-1], where=m), np.copyto(c, 1, where=m)),
        M,
        M,
        M,
        mask(9),
        dtypes=NUMBERS,
    ),
    refused(lambda a: np.copyto(a, 0.5), V),
    Case(lambda a, b: (np.putmask(a, a > 0, 1), np.putmask(b, a < 1, a)), M, M, dtypes=REALS),
    Case(
        lambda a, i, v: (
            np.add.at(a, i, v),
            np.maximum.at(a, i[::-1], v),
            np.subtract.at(a, [0, 0], 1),
            np.add.at(a, 1, 2),
        ),
        V,
        positions(-19, 19, 40),
        (40,),
        dtypes=REALS,
    ),
    Case(
        lambda a, i: (np.add.at(a, (i, i), 1), np.add.at(a, i, a[0]), np.multiply.at(a, (slice(None), i), 2)),
        M,
        positions(0, 5, 7),
        dtypes=REALS,
    ),
    refused(lambda a, i: np.add.at(a, i, 0.1), V, positions(0, 5, 30), dtypes="f8 f4 i8"),
    refused(lambda a, i: np.add.at(a, i, 1), V, positions(19, 30, 3)),
    refused(lambda a, i: np.logical_and.at(a, i, 7), V, positions(0, 5, 30)),
]

EINSUM = [
    Case(
        lambda a: [np.einsum(each, a) for each in ("ii", "ii->i", "ij->ji", "ij->", "ij->j", "ji", "...j->...")],
        SQUARE,
        ulps=SUM,
    ),
    Case(
        lambda a, b: [
            np.einsum(each, a, b)
            for each in ("ij,kj", "ij,kj->ki", "ij,ij->j", "ij,ij", "ij,kl->ikl", "ij,ik->jk", "...j,...j->...")
        ],
        M,
        M,
        ulps=SUM,
    ),
    Case(
        lambda a, b: [np.einsum(each, a, b, optimize=True) for each in ("ij,kj", "ij,ij->i", "ij,ij", "ij,ij->ji")],
        M,
        M,
        ulps=SUM,
    ),
    Case(
        lambda p, v: [np.einsum("bhqk,bhkd->bqhd", p, v, optimize=each) for each in (False, True)],
        (2, 3, 5, 8),
        (2, 3, 8, 4),
        ulps=SUM,
    ),
    Case(
        lambda a, m: [np.einsum(each, a, m) for each in ("abc,dc->abd", "abc,dc->da", "...c,dc", "abc,de->")],
        T,
        M,
        ulps=4 * SUM,
    ),
    Case(
        lambda a, v: (
            np.einsum("ij,kj,j->ik", a, a, v),
            np.einsum("j,ij,ik,k", v, a, a, v),
            np.einsum("ij,ij->ij", a, v[None]),
            np.einsum(",j", 2, v),
        ),
        M,
        (9,),
        ulps=SUM,
    ),
    refused(lambda a: np.einsum("ij,kj,kl->il", a, a, a, optimize="optimal"), M, ulps=SUM),
    Case(lambda e: (np.einsum("ij,ik", e, e), np.einsum("ij,kj", e, e)), EMPTY),
    refused(lambda a: np.einsum("ij,jk", a, a), M),
    refused(lambda a: np.einsum("ij->k", a), M),
]

CASES = [
    *AXES,
    *JOINING,
    *STATISTICS,
    *POINTWISE,
    *PRODUCTS,
    *CREATION,
    *VIEWS,
    *REDUCTIONS,
    *DIAGONALS,
    *GRIDS,
    *REPETITION,
    *CALCULUS,
    *CHOICES,
    *WRITES,
    *EINSUM,
]
