"""Calls of ops, written so that they run on `tensor` and on Paddle. `tools/record_ops.py` records Paddle's results."""

import math
import zlib
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).parents[1] / "tensor" / "recorded" / "ops.npz"


def inputs(paddle, name):
    """Returns float64 leaves: x and y of [3, 4], v of [4] and m of [2, 3, 3]. Only v has negative elements."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    values = [rng.uniform(0.1, 0.9, (3, 4)), rng.uniform(0.1, 0.9, (3, 4)), rng.uniform(0.2, 2, 4) * [1, -1, -1, 1]]
    values.append(rng.uniform(0.1, 0.9, (2, 3, 3)) + np.eye(3))
    return [paddle.to_tensor(each, stop_gradient=False) for each in values]


def flat(results):
    return [x for each in results for x in flat(each)] if isinstance(results, list | tuple) else [results]


def loss(paddle, results):
    """Returns a sum in which every element of every result that has a gradient has its own weight, or None."""
    total = None
    for at, x in enumerate(results):
        if not x.stop_gradient and (x.is_floating_point() or x.is_complex()):
            x = (paddle.as_real(x) if x.is_complex() else x).astype("float64").flatten()
            term = (x * paddle.cos(paddle.arange(x.shape[0], dtype="float64") * 1.7 + at)).sum()
            total = term if total is None else total + term
    return total


def run(paddle, name, call, *given):
    """Returns the results, and then the gradients of the inputs, with zeros for an input that has none."""
    given = given or inputs(paddle, name)
    results = flat(call(*given))
    if (total := loss(paddle, results)) is not None:
        total.backward()
    return [x.detach() for x in results] + [paddle.zeros_like(x) if x.grad is None else x.grad for x in given]


def cases(P, every_gradient=False):
    """Returns the calls by family and name. Each takes the four `inputs`."""
    D, G, L, t, nan = P.distribution, P.geometric, P.linalg, P.to_tensor, math.nan

    def f64(values):
        return t(values, "float64")

    def z(x, y):
        return P.complex(x, y - 0.5)

    def positive(m):
        return m @ m.transpose([0, 2, 1])

    def hermitian(m):
        c = z(m, m.flip(0))
        return c @ c.conj().transpose([0, 2, 1])

    def holes(x):
        return P.where(t([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 1]]) > 0, f64(nan), x)

    def gapped(x):
        return x * f64([[1, 0, 1, 1], [1, 1, 1, 1], [0, 1, 0, 1]])

    def magnitudes(results):
        """The signs of a factorisation's vectors are arbitrary."""
        return [each.abs() for each in results]

    def detached(results):
        """For what Paddle gives no gradient, or a wrong one. Finite differences check ours."""
        return [each if every_gradient else each.detach() for each in flat(results)]

    def at():
        return t([[1, 1], [0, 2], [2, 1]])

    def whole():
        return t([[3, -7, 3, 12], [0, 5, 5, -2], [8, 8, 1, 8]])

    def combined(x, y, how):
        return P.put_along_axis(x, at(), y[:, :2], 1, how), P.put_along_axis(x, at(), y[:, :2], 1, how, False)

    def described(p, q, value):
        return [p.mean, p.variance, p.entropy(), p.log_prob(value), D.kl_divergence(p, q)]

    def shares(x):
        return x / x.sum(-1, keepdim=True)

    def counts():
        return f64([2, 0, 5, 1])

    # fmt: off
    return {
        "arithmetic": {
            "alpha": lambda x, y, v, m: [P.add(x, v, alpha=2), P.sub(x, y, alpha=0.5), P.add_n([x, y, x]), +x],
            "rounding": lambda x, y, v, m: [
                P.div(a, b, rounding_mode=how).detach()
                for a, b in ((x * 9, v), (whole(), t([2, 2, -2, 5]))) for how in ("floor", "trunc")
            ],
            "fmax": lambda x, y, v, m: [P.fmax(holes(x), y), P.fmin(y, holes(x))],
            "pairs": lambda x, y, v, m: [P.hypot(x, v), P.logaddexp(x, v), P.copysign(x, v), P.heaviside(gapped(x), y)],
            "single": lambda x, y, v, m: [
                P.logit(x), P.logit(x, 0.3), P.sinc(v), P.frac(v), P.deg2rad(v), P.rad2deg(v), P.stanh(v), P.sgn(v),
            ],
            "nan_to_num": lambda x, y, v, m: [P.nan_to_num(holes(x) + f64([0, 0, math.inf, -math.inf]), 1.0, 2.0, 3.0)],
            "bits": lambda x, y, v, m: [
                P.gcd(whole(), t([6, 14, 9, 8])), P.lcm(whole(), t([6, 14, 9, 8])), whole() << t([1, 2, 0, 3]),
                whole() >> t([1, 2, 0, 3]), P.signbit(v), P.isposinf(v / 0), P.isneginf(v / 0),
                detached([P.nextafter(x, y), P.frexp(v * 5), P.ldexp(x, whole().astype("float64"))]),
            ],
            "gamma": lambda x, y, v, m: [P.lgamma(v * 3), P.lgamma(x * 30), P.digamma(v * 3), P.multigammaln(x + 2, 3)],
            "polygamma": lambda x, y, v, m: [P.polygamma(x * 9, 1), P.polygamma(x, 2), P.erfinv(x * 2 - 1)],
        },
        "complex": {
            "parts": lambda x, y, v, m: [
                z(x, y).real(), z(x, y).imag(), z(x, y).conj(), z(x, y).abs(), P.angle(z(x, y)), P.polar(x, y),
                P.as_complex(x.reshape([3, 2, 2])), P.as_real(z(x, v)), P.isreal(z(x, y)),
            ],
            "operators": lambda x, y, v, m: [
                z(x, y) * z(y, x), z(x, y) / z(y, v), z(x, y) * y, z(x, y).exp(), z(x, y).sum(0), z(x, y) @ z(y, x).T,
                z(x, y)[1:, ::2], P.concat([z(x, y), z(y, x)]), x.astype("complex128"),
            ],
            "numbers": lambda x, y, v, m: [t([1 + 2j]), t([1.0]) * 2j, z(x, y) * 2j + 1],
        },
        "shapes": {
            "stacks": lambda x, y, v, m: [
                P.hstack([x, y]), P.hstack([v, v]), P.vstack([x, v]), P.dstack([x, y]), P.column_stack([x.T, v]),
                P.atleast_3d(v, x), P.atleast_2d(v[0]), P.block_diag([x, v, m[0]]), P.broadcast_tensors([x[:, :1], v]),
            ],
            "splits": lambda x, y, v, m: [
                P.tensor_split(x, 3, 1), P.tensor_split(v, [1, 3]), P.hsplit(x, 2), P.vsplit(x, [1]), P.dsplit(m, 3),
            ],
            "products": lambda x, y, v, m: [
                P.cartesian_prod([v, x[:, 0]]), P.combinations(v, 3), P.meshgrid(v, x[:, 0], indexing="xy"),
            ],
            "repeat": lambda x, y, v, m: [
                P.repeat_interleave(x, 2), x.repeat_interleave(3, 0), x.repeat_interleave(t([2, 0, 1, 3]), 1),
                v.repeat(2, 3),
            ],
            "views": lambda x, y, v, m: [
                m.permute(2, 0, 1), m.transpose(0, 2), x.view([2, 6]), x.view_as(y.T), x.unflatten(1, [2, -1]),
                P.ravel(m), x.narrow(1, 1, 2), P.strided_slice(x, [1], [3], [0], [-2]), P.crop(x, [2, -1], [1, 2]),
                P.rot90(x), P.rot90(m, 3, [1, 2]), P.rot90(x, 2), x.unfold(1, 2, 2), P.rank(m),
            ],
            "diagonals": lambda x, y, v, m: [
                P.diagonal(x, 1), P.diagonal(m, -1, 2, 1), P.trace(m, 0, 1, 2), detached([
                    P.diag_embed(x, 1), P.diag_embed(x, -1, 0, 2), P.diagflat(m[0], 1), P.diagonal_scatter(x, v[:3], 1),
                ]),
            ],
            "creation": lambda x, y, v, m: [
                P.logspace(0, 2, 5, 2.0, "float64"), P.tril_indices(3, 4, 1), P.triu_indices(3),
                P.vander(v.detach(), 3),
                P.zeros(size=[2, 1]), x.new_ones(2, 3), x.new_full([2], 7), x.to("int32").detach(), x.float(),
            ],
            "spellings": lambda x, y, v, m: [
                P.cat([x, y], dim=1), x.sum(dim=0, keepdim=True), P.stack(tensors=[x, y], dim=-1), x.mul(y),
                m.flatten(start_dim=1), x.clamp(min=0.5), x.eq(y), P.add(input=x, other=y), x.gather(1, at()),
                x.index_select(1, t([3, 0])), x.mean(dim=1), x.var(1, correction=0), x.amax(1), x.amin(),
                x.softmax(dim=0), P.softmax(m),
            ],
        },
        "scattering": {
            "index": lambda x, y, v, m: [
                P.index_add(x, t([2, 0, 2]), 0, y), P.index_fill(x, t([3, 1]), 1, 2.0), P.index_sample(x, at()),
                P.index_put(x, (t([0, 2]), t([1, 1])), v[:2]), P.index_put(x, (t([2, 2]), t([1, 1])), v[:2], True),
            ],
            "nd": lambda x, y, v, m: [
                P.scatter_nd_add(x, at(), v[:3]), P.scatter_nd(t([[1], [1], [0]]), x, [2, 4]),
                P.multiplex([x, y], t([[1], [0], [1]], "int32")),
            ],
            "slices": lambda x, y, v, m: [
                P.select_scatter(x, v, 0, 1), P.slice_scatter(x, y[:, :2], [1], [0], [4], [2]),
                P.masked_scatter(x, whole() > 4, y), P.take(x, whole(), "wrap"), P.take(x, whole(), "clip"),
            ],
            "reducing": lambda x, y, v, m: detached([
                combined(x, y, "mul"), combined(x, y, "mean"), combined(x, y, "amax"), combined(x, y, "amin"),
            ]),
            "corner": lambda x, y, v, m: [
                P.scatter_add(x, 1, at()[:2], y[:2, :2]), detached(P.scatter_reduce(x, 0, at(), y, "sum")),
                x.scatter(1, at()[1:], y[1:, :2]),
            ],
            "in_place": lambda x, y, v, m: [
                (x * 1).tanh_(), (x * 1).masked_fill_(whole() > 4, 2.0), (x * 1).triu_(1), (x * 1).unsqueeze_(0),
                (x[None] * 1).squeeze_(0), (x * 1).reshape_([2, 6]), (x * 1).exp_(), (x * 1).fill_diagonal_(3.0, 1),
                P.zeros([7, 3]).fill_diagonal_(1.0, wrap=True), (x * 9).floor_(),
            ],
        },
        "statistics": {
            "nans": lambda x, y, v, m: [
                P.nansum(holes(x), 1), P.nanmean(holes(x), 0), P.count_nonzero(gapped(x), 1),
                detached([P.nanmedian(holes(x), 1), P.nanquantile(holes(x), 0.3, 1), P.median(holes(x), 1)]),
            ],
            "median": lambda x, y, v, m: [
                P.median(x), P.median(x, 0, True), P.median(x, 1, mode="min"), P.median(whole(), 1),
            ],
            "quantile": lambda x, y, v, m: [
                P.quantile(x, 0.3), P.quantile(m, [0.2, 0.9], [0, 2], True), P.quantile(x, [0.5], 0),
                *[P.quantile(x, 0.4, 1, interpolation=how) for how in ("lower", "higher", "midpoint", "nearest")],
            ],
            "order": lambda x, y, v, m: [P.kthvalue(x, 2), P.kthvalue(x, 3, 0, True), P.mode(whole()), P.msort(x)],
            "counts": lambda x, y, v, m: [
                P.bincount(t([1, 4, 1, 0])), P.bincount(t([1, 4, 1, 0]), v.detach(), 7), P.histogram(x.detach(), 4),
                P.histogram(v.detach(), 3, -1, 2), P.histogram(x.detach(), 3, 0, 1, y.detach()),
                P.histogram(x.detach(), 4, 0, 1, density=True), P.histogram_bin_edges(x.detach(), 3),
            ],
            "search": lambda x, y, v, m: [
                P.searchsorted(x.sort(), y), P.searchsorted(t([0, 3, 8]), whole(), True, True),
                P.bucketize(x, f64([0.3, 0.6])), P.isin(whole(), t([3, 8])), P.argwhere(whole() > 4),
                P.unique(at() // 2, True, True, True, 0), P.unique_consecutive(whole(), True, True),
            ],
            "scans": lambda x, y, v, m: [
                P.cumprod(x, 1), P.cumprod(gapped(x), 1), P.cummax(x, 1), P.cummin(whole(), 1), P.cummax(x),
                P.logcumsumexp(x * 9, 1), P.diff(x, 2), P.diff(x, 1, 0, y[:1], y), P.trapezoid(x, v),
                P.cumulative_trapezoid(x, dx=0.5, axis=0),
            ],
        },
        "products": {
            "einsum": lambda x, y, v, m: [
                P.einsum("ij,kj->ik", x, y), P.einsum("bij,bjk,kl->bil", m, m, x), P.einsum("ij,ij->i", x, y),
                P.einsum("...j,j", x, v), P.einsum("ji", x), P.einsum("i,j->ij", v, v), P.einsum("bii->b", m),
                P.einsum("...i,...i->...", m[:, :1], m), P.einsum("ij,bki->", x, m),
            ],
            "matrices": lambda x, y, v, m: [
                P.mv(x, v), P.addmm(m[0], x, y.T, 0.5, 2.0), P.baddbmm(m, m, m), P.inner(x, y), P.kron(x, m),
                P.cross(x, y), P.vecdot(x, y), L.multi_dot([x[:, 0], x, y.T, m[0]]), P.tensordot(m, x, 1),
                P.tensordot(m, m, [[0, 2], [0, 1]]),
            ],
            "distances": lambda x, y, v, m: [
                P.cdist(x, y), P.cdist(x, y, 1.0), P.cdist(x, y, 2.0, "use_mm_for_euclid_dist"), P.dist(x, y, 3),
                P.pdist(x), detached(P.renorm(x, 2.0, 0, 1.0)),
            ],
            "covariance": lambda x, y, v, m: [
                L.cov(x), L.cov(x, False, False), L.cov(x, True, True, t([1, 2, 1, 3]), y[0].detach()), L.corrcoef(x),
            ],
        },
        "linalg": {
            "solve": lambda x, y, v, m: [
                L.inv(m), L.solve(m[0], x), L.solve(m[1], v[:3]), L.solve(m, m.flip(0), left=False), L.det(m),
                L.slogdet(-m), L.matrix_power(m, 5), L.matrix_power(m, -2), L.matrix_power(m, 0),
                detached(L.matrix_exp(m * 2)),
            ],
            "triangular": lambda x, y, v, m: [
                L.triangular_solve(m[0], x), L.triangular_solve(m, m, False, True), L.cholesky(positive(m)),
                L.cholesky(positive(m), True), L.cholesky_solve(x, m[0].tril()), L.cholesky_inverse(m[0].tril()),
                detached(L.triangular_solve(m[0], x, unitriangular=True)),
            ],
            "qr": lambda x, y, v, m: magnitudes([*L.qr(x), *L.qr(y.T), *L.qr(m), *detached(L.qr(x, "r"))]),
            "svd": lambda x, y, v, m: magnitudes([*L.svd(x), *L.svd(y.T), *L.svd(m, True), L.svdvals(x)]),
            "eigh": lambda x, y, v, m: magnitudes([
                *L.eigh(positive(m)[0]), L.eigvalsh(positive(m)[1], "U"), *detached(L.eigh(positive(m))),
            ]),
            "eig": lambda x, y, v, m: detached([L.eigvals(m).abs().sort(), (L.eig(m)[1].abs() ** 3).sum(-1)]),
            "pinv": lambda x, y, v, m: [
                L.pinv(x), L.pinv(y.T), L.matrix_rank(P.concat([x[:2], x[:2]])), L.matrix_rank(m, 1.2),
                detached([L.lstsq(x.T, y.T, driver="gelsd"), L.lstsq(x, y)[0]]),
            ],
            "norms": lambda x, y, v, m: [
                *[L.matrix_norm(m, p) for p in ("fro", "nuc", 1, -1, 2, -2, math.inf)], L.norm(m, 1, [2, 0], True),
                L.vector_norm(m, 3, [1, 2]), L.norm(x, math.inf, 1), L.norm(x), L.cond(m), L.cond(m, 1),
            ],
            "complex": lambda x, y, v, m: [
                L.inv(hermitian(m)), L.det(z(m, m * m)), detached(magnitudes([
                    *L.eigh(hermitian(m)), *L.svd(z(x, y)), *L.qr(z(x, y)), L.pinv(z(x, y)),
                ])),
            ],
        },
        "distribution": {
            "normal": lambda x, y, v, m: detached([
                described(D.Normal(y, x), D.Normal(x, y), y), described(D.LogNormal(y, x), D.LogNormal(x, y), y),
            ]),
            "uniform": lambda x, y, v, m: detached([
                D.Uniform(-x, y + 1).log_prob(y), D.Uniform(-x, y).entropy(),
            ]),
            "laplace": lambda x, y, v, m: detached([
                described(D.Laplace(y, x), D.Laplace(x, y), y), D.Laplace(v, x).cdf(y), D.Laplace(v, x).icdf(y),
            ]),
            "tails": lambda x, y, v, m: detached([
                D.Cauchy(v, x).log_prob(y), D.Cauchy(v, x).cdf(y), D.Cauchy(v, x).entropy(),
                D.kl_divergence(D.Cauchy(v, x), D.Cauchy(x, y)), D.Gumbel(v, x).log_prob(y), D.Gumbel(v, x).cdf(y),
                D.Gumbel(v, x).entropy(), D.StudentT(x * 9, v, y).log_prob(x), D.StudentT(x * 9, v, y).entropy(),
                D.StudentT(x + 2, v, y).variance,
            ]),
            "gamma": lambda x, y, v, m: detached([
                described(D.Gamma(x * 4, y), D.Gamma(y, x), y), D.Chi2(x * 4).log_prob(y),
                described(D.Exponential(x), D.Exponential(y), y), D.Exponential(x).cdf(y), D.Exponential(x).icdf(y),
            ]),
            "beta": lambda x, y, v, m: detached([
                described(D.Beta(x * 4, y), D.Beta(y, x), y), described(D.Dirichlet(x * 4), D.Dirichlet(y), shares(y)),
            ]),
            "trials": lambda x, y, v, m: detached([
                described(D.Bernoulli(x), D.Bernoulli(y), (whole() > 4).astype("float64")),
                described(D.Binomial(5, x), D.Binomial(5, y), counts()), D.Geometric(x).log_pmf(2),
                D.Geometric(x).entropy(), D.Geometric(x).cdf(2), described(D.Poisson(x * 9), D.Poisson(y), counts()),
            ]),
            "outcomes": lambda x, y, v, m: detached([
                D.Categorical(x).log_prob(at()), D.Categorical(x).probs(t([3, 0])), D.Categorical(x[0]).probs(at()),
                D.Categorical(x * v).entropy(), D.kl_divergence(D.Categorical(x), D.Categorical(y)),
                D.Multinomial(8, x).log_prob(counts()), D.Multinomial(8, x).variance, D.Multinomial(8, x).entropy(),
            ]),
            "vectors": lambda x, y, v, m: detached([
                described(D.MultivariateNormal(x[0, :3], positive(m)), D.MultivariateNormal(v[:3], None, positive(m)),
                          y[:2, :3]),
                D.Independent(D.Normal(x, y), 1).log_prob(v), D.Independent(D.Normal(x, y), 2).entropy(),
            ]),
            "transforms": lambda x, y, v, m: detached([
                D.TransformedDistribution(D.Normal(x, y), [D.AffineTransform(x, y), D.TanhTransform()]).log_prob(y),
                D.TransformedDistribution(D.Normal(x, y), [D.ExpTransform(), D.PowerTransform(x)]).log_prob(y),
                D.SigmoidTransform().inverse_log_det_jacobian(y), D.SigmoidTransform().forward(v),
            ]),
        },
        "geometric": {
            "messages": lambda x, y, v, m: [
                G.send_u_recv(x, t([0, 1, 2, 0]), t([1, 2, 1, 1])), G.send_u_recv(x, t([0, 1]), t([3, 3]), "max", 4),
                G.send_ue_recv(x, y, t([0, 1, 2]), t([1, 0, 1]), "mul", "mean"),
                G.send_uv(x, y, t([0, 1]), t([2, 2]), "sub"), G.segment_sum(x, t([0, 0, 2])),
                G.segment_mean(x, t([0, 1, 1])), G.segment_max(x, t([0, 0, 1])), G.segment_min(x, t([0, 0, 0])),
            ],
        },
        "fft": {
            "complex": lambda x, y, v, m: [
                P.fft.fft(z(x, y)), P.fft.ifft(z(x, y), 5, 0, "ortho"), P.fft.fft(x, 3), P.fft.fft2(z(x, y)),
                P.fft.ifftn(z(m, m), norm="forward"),
            ],
            "from_real": lambda x, y, v, m: [
                P.fft.rfft(x), P.fft.rfft(x, 7, 0), P.fft.rfft2(m, norm="ortho"), P.fft.rfftn(m, [4, 2], [0, 2]),
                P.fft.ihfft(x),
            ],
            "to_real": lambda x, y, v, m: [
                P.fft.irfft(z(x, y)), P.fft.irfft(z(x, y), 5), P.fft.irfft2(z(x, y), norm="ortho"),
                P.fft.irfftn(z(m, m), [3, 8]), P.fft.hfft(z(x, y)), P.fft.hfft2(z(x, y)),
            ],
            "frequencies": lambda x, y, v, m: [
                P.fft.fftfreq(5, 0.5), P.fft.rfftfreq(6), P.fft.fftshift(x), P.fft.ifftshift(m, [0, 2]),
            ],
        },
    }
    # fmt: on
