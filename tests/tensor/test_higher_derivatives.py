"""`create_graph=True`, `jacobian` and `hessian`."""

import numpy as np
import op_programs as programs
import pytest
from derivatives import assert_derivatives

import sot
import tensor as T
from tensor import nn
from tensor.autograd import hessian, jacobian
from tensor.nn import functional as F
from tensor.ops.define import primitive

LABELS, ROWS, PLACES = T.to_tensor([1, 0, 3]), T.to_tensor([2, 0, 2]), T.to_tensor([[1, 1], [0, 3], [2, 1]])
UNARY = "neg abs square reciprocal sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh"
UNARY += " asinh atanh erf sigmoid tril triu diag sort cumsum sum mean var std prod max min logsumexp norm"
ACTIVATIONS = "relu gelu elu silu softplus mish hardswish leaky_relu log_sigmoid softsign softmax log_softmax normalize"


def assigned(x, y, v, m):
    z = x * y
    z[0] = v
    z[ROWS, 1] = v[:3]
    return z.multiply_(x)


def image(x, m):
    return (m[..., None] * x).unsqueeze(0)  # [1, 2, 3, 3, 4]


# fmt: off
CALLS = {
    **{f"{family}/{name}": call for family, calls in programs.cases(T, True).items() for name, call in calls.items()},
    "unary": lambda x, y, v, m: [getattr(T, name)(x) for name in UNARY.split()],
    "binary": lambda x, y, v, m: [x * v, x / v, x**y, 2**x, x % y, T.maximum(x, y), T.atan2(x, v), x @ v, m @ m, m @ x],
    "moves": lambda x, y, v, m: [
        x[ROWS], x[x > 0.5], x[::-1, None, 1:], x.tile([2, 2]), *T.split(x, 2, 1), T.stack([x, y]), x.roll(1),
        x.flip(0), T.diag(v, 1), T.take_along_axis(x, PLACES, 1), T.put_along_axis(x, PLACES, y[:, :2], 1),
        T.scatter(x, ROWS, y),
    ],
    "writes": assigned,
    "activations": lambda x, y, v, m: [getattr(F, name)(x * v) for name in ACTIVATIONS.split()],
    "layers": lambda x, y, v, m: [F.linear(x, y.T, v[:3]), F.embedding(ROWS, x), F.layer_norm(x, 4, v, v)],
    "losses": lambda x, y, v, m: [
        F.cross_entropy(x * v, LABELS), F.nll_loss(x, LABELS), F.binary_cross_entropy(x, T.full_like(x, 0.3)),
    ],
    "windows": lambda x, y, v, m: [
        F.conv2d(image(x, m)[0], (m[..., None] * v).reshape([2, 3, 3, 4])[:, :, :2, :3], stride=2, padding=1),
        F.conv1d_transpose(m, m[:, :, :2].transpose([1, 0, 2]), stride=2), F.conv1d(m, x[:, None, :2], groups=3),
        F.max_pool2d(image(x, m)[0], 2, 1, 1), F.avg_pool2d(image(x, m)[0], 2, 2, 1),
    ],
}
# fmt: on
# Their `detach` hides a dependence from the tape, which finite differences would see.
for name in "arithmetic/rounding arithmetic/bits shapes/creation products/covariance".split():
    del CALLS[name]


def leaf(values):
    return T.to_tensor(values, "float64", stop_gradient=False)


@pytest.mark.parametrize("name", CALLS)
def test_first_and_second_derivatives_match_finite_differences(name):
    assert_derivatives(CALLS[name], programs.inputs(T, name))


@pytest.mark.parametrize("name", ["binary", "moves", "writes", "losses", "linalg/solve"])
def test_third_derivatives_match_finite_differences(name):
    assert_derivatives(CALLS[name], programs.inputs(T, name), orders=3)


@pytest.mark.parametrize("name", ["writes", "losses", "layers", "windows"])
def test_a_traced_step_finds_the_same_second_derivatives(name):
    def step(*xs):
        first = T.grad(programs.loss(T, [each * each for each in CALLS[name](*xs)]), xs, None, None, True, True, True)
        return T.grad([each * each for each in first if each is not None], xs[0])[0]

    traced = sot.symbolic_translate(step, full_graph=True, backend="numpy")
    np.testing.assert_allclose(traced(*programs.inputs(T, name)), step(*programs.inputs(T, name)), rtol=1e-9)


def test_derivatives_go_on_to_zeros(wrap):
    def derivatives(x):
        found = [x**3]
        for _ in range(5):
            found += T.grad(found[-1], x, create_graph=True)
        return found

    assert [each.item() for each in wrap(derivatives)(leaf(2.0))] == [8, 12, 12, 6, 0, 0]


def test_a_gradient_depends_on_the_gradient_that_was_given():
    x, given = leaf([1.0, 2.0]), leaf([1.0, 1.0])
    [found] = T.grad(x * x, x, given, create_graph=True)
    assert T.grad(found, given)[0].tolist() == [2, 4]


def test_a_compiled_model_has_second_derivatives():
    T.seed(0)
    model, x = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.LayerNorm(5), nn.Linear(5, 1)), T.randn([3, 2])

    def penalty_gradient():
        x.stop_gradient = False
        model.clear_gradients(False)
        T.grad(model(x), x, create_graph=True)[0].square().sum().backward()
        return model[0].weight.grad

    want = penalty_gradient()
    T.jit.to_static(model)
    np.testing.assert_allclose(penalty_gradient(), want, rtol=1e-4, atol=1e-5)
    assert sot.stats(model.forward).graphs == 1


def test_a_rule_that_cannot_be_recorded_gives_its_value_and_then_an_error(wrap):
    layer, x = nn.LSTM(2, 3), T.randn([2, 4, 2]).requires_grad_()
    [want] = T.grad(layer(x)[0], x)
    [found] = wrap(lambda x: T.grad(layer(x)[0], x, create_graph=True))(x)
    np.testing.assert_allclose(found, want, rtol=1e-4, atol=1e-6)
    with pytest.raises(NotImplementedError, match=r"gradient of \w+ cannot be differentiated again"):
        found.sum().backward()


def test_a_result_whose_gradient_a_rule_drops_is_an_error_and_not_a_zero():
    pair = primitive(lambda x: [x * x, x * 2], "pair")
    pair.gradient(x=lambda grad, out: grad[0] * out[1])
    [found] = T.grad(pair(x := leaf(3.0))[0], x, create_graph=True)
    assert found.item() == 6
    with pytest.raises(NotImplementedError, match="result 1 has no gradient"):
        found.backward()


def test_a_write_to_what_a_second_derivative_needs_is_an_error():
    x = leaf([[1.0, 2.0]])
    logits = x * 1
    loss = F.cross_entropy(logits, LABELS[:1])
    logits.zero_()
    [found] = T.grad(loss, x, create_graph=True)
    with pytest.raises(NotImplementedError, match="changed in place"):
        found.sum().backward()


def test_jacobians_and_hessians(wrap):
    def matrices(x, y):
        by_x, by_y = jacobian(x * x * y.sum(), (x, y))
        (xx, xy), (yx, yy) = hessian((x * x).sum() * y[0], (x, y))
        return by_x, by_y, xx, xy, yx, yy

    found = [each.tolist() for each in wrap(matrices)(leaf([1.0, 2.0]), leaf([3.0]))]
    assert found == [[[6, 0], [0, 12]], [[1], [4]], [[6, 0], [0, 6]], [[2], [4]], [[2, 4]], [[0]]]


def test_a_batch_has_a_matrix_for_each_sample(wrap):
    def matrices(x):
        return jacobian(x[:, :1] * x, x, batch_axis=0), hessian(x[:, 0] ** 2 * x[:, 1], x, batch_axis=0)

    first, second = wrap(matrices)(leaf([[1.0, 2.0], [3.0, 4.0]]))
    assert first.tolist() == [[[2, 0], [2, 1]], [[6, 0], [4, 3]]]
    assert second.tolist() == [[[4, 2], [2, 0]], [[8, 6], [6, 0]]]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: jacobian(x * 2, x), "a number or a vector"),
        (lambda x: jacobian(x * 2, x, 1), "batch_axis must be"),
        (lambda x: jacobian(x * 2, x.detach(), 0), "stop_gradient=True"),
        (lambda x: hessian(x * x, x, 0), "one for each sample"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(leaf([[1.0, 2.0]]))
