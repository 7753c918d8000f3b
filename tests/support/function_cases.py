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
    Case(lambda a, s: (np.round(a), np.around(a, 2), a.round(1), np.round(s, 1)), M, S, dtypes=NUMBERS),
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

CASES = AXES + JOINING + STATISTICS + POINTWISE + PRODUCTS
