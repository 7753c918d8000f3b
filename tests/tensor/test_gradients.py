"""Every op's gradient against finite differences, eager and traced."""

import numpy as np
import pytest

import tensor as T

UNARY = "neg abs sign square floor ceil trunc round reciprocal sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan"
UNARY += " asin acos atan sinh cosh tanh asinh atanh erf sigmoid clone assign t tril triu diag flatten sort cumsum"
BINARY = "add subtract multiply divide remainder pow maximum minimum atan2"
REDUCTIONS = "sum mean var std prod max min logsumexp"
ROWS, COLUMNS = T.to_tensor([2, 0, 2]), T.to_tensor([[1, 1], [0, 3], [2, 1]])


def each(names, *args):
    return [getattr(T, name)(*args) for name in names.split()]


def writes(x, y):
    z = x * 2
    z[0] = y
    z[1:, 2] = 5.0
    z[ROWS, 1] = y[:3]
    deep = T.stack([x, x])
    deep[1, :, ROWS] = x[:, 1:] * y[0]
    return [z, deep, (x * 1).multiply_(x).add_(y).subtract_(y * y).divide_(y).scale_(2.0).clip_(max=1.0)]


# fmt: off
GROUPS = {
    "unary": lambda x, y: [*each(UNARY, x), T.acosh(x + 1), T.diag(y, 1)],
    "binary": lambda x, y: [*each(BINARY, x, y), 2**x, x**3, 1 / x, T.lerp(x, y, x), T.clip(x, 0.3, 0.6)],
    "reduction": lambda x, y: [*each(REDUCTIONS, x), *each(REDUCTIONS, x, 1), T.norm(x), T.norm(x, 3, 0)],
    "products": lambda x, y: [
        x @ y, y @ x.T, y @ y, x @ x.T, T.stack([x, x * x]) @ x.T, T.stack([x, x]) @ y, y @ T.stack([x.T, x.T]),
        T.bmm(x[None], x.T[None]), T.dot(y, y), T.outer(y, x[0]),
    ],
    "shape": lambda x, y: [
        x.reshape([2, -1]), x.unsqueeze([0, 2]).squeeze(0), y.expand([2, 4]), y.expand_as(x), x.tile([2, 1, 2]),
        T.concat([x, y[None], x]), *T.split(x, [1, -1], 1), T.unbind(x)[1], x.flip(0), x.roll(1, 1), x.roll(2),
        *T.meshgrid(y, x[:, 0]), x[None].moveaxis(0, 2),
    ],
    "indexing": lambda x, y: [
        x[1], x[::-1, None, 1:], x[ROWS], x[ROWS, ROWS], x[x > 0.5], T.gather(x, ROWS, 1), T.gather_nd(x, COLUMNS),
        T.take_along_axis(x, COLUMNS, 1), T.put_along_axis(x, COLUMNS, x[:, :2] * 2, 1), x.topk(2)[0],
        T.put_along_axis(x, COLUMNS, x[:, :2], 1, "add"), T.scatter(x, ROWS, x * y), T.scatter(x, ROWS, x * y, False),
        T.where(x > 0.5, x, y), x.masked_fill(x > 0.5, 1.0), x[None][0, :, ROWS], x[ROWS[0], ROWS], x[ROWS[1]],
    ],
    "writes": writes,
}
# fmt: on


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("name", GROUPS)
def test_gradients_match_finite_differences(name, traced):
    rng, function = np.random.default_rng(0), GROUPS[name]
    values = [rng.uniform(0.1, 0.9, shape) for shape in ((3, 4), (4,))]
    weights = [rng.uniform(0.5, 1.5, out.shape) for out in function(*map(T.to_tensor, values))]

    def loss(outs):
        return sum((out * T.to_tensor(weight)).sum() for out, weight in zip(outs, weights, strict=True))

    inputs = [T.to_tensor(value, stop_gradient=False) for value in values]
    loss((T.jit.to_static(function, full_graph=True) if traced else function)(*inputs)).backward()
    for x, value in zip(inputs, values):
        want = np.zeros_like(value)
        for index in np.ndindex(value.shape):
            middle = value[index]
            for sign in 1, -1:
                value[index] = middle + sign * 1e-6
                want[index] += sign * float(loss(function(*map(T.to_tensor, values))))
            value[index] = middle
        np.testing.assert_allclose(np.zeros(4) if x.grad is None else x.grad, want / 2e-6, rtol=1e-5, atol=1e-5)
