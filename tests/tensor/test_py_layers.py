"""`PyLayer` and hooks: the user's own code in a backward, eager and traced."""

import copy

import pytest

import sot
import tensor as T
from tensor.autograd import PyLayer

SETTINGS = {"factor": 2.0}


def leaf(*values):
    return T.to_tensor(list(values), "float64", stop_gradient=False)


class Scaled(PyLayer):
    """Its gradient is not that of its forward, so a test sees which one is used."""

    @staticmethod
    def forward(ctx, x, shift):
        ctx.shift = shift
        return x + 1

    @staticmethod
    def backward(ctx, grad):
        return grad * SETTINGS["factor"] + ctx.shift


class Exp(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp())
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensor()[0]


class Product(PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        ctx.set_materialize_grads(False)
        return x * y, "label", x + y

    @staticmethod
    def backward(ctx, grad, unused):
        assert unused is None
        x, y = ctx.saved_tensor()
        return grad * y, grad * x


def residual(x):
    h = x * x
    for _ in range(2):
        h = h + Scaled.apply(h, 0.5)
    return Product.apply(h, x)[0]


def assert_one_graph(function):
    stats = sot.stats(function)
    assert stats.graphs == 1 and not stats.breaks


def test_a_step_with_py_layers_is_one_graph_and_reads_current_values(monkeypatch):
    def step(x):
        residual(x).backward()

    traced = T.jit.to_static(step, full_graph=True)
    for factor, want in (2.0, 29), (3.0, 44):
        monkeypatch.setitem(SETTINGS, "factor", factor)
        for function in step, traced:
            function(x := leaf(1.0))
            assert x.grad.item() == want
    assert_one_graph(traced)


def test_a_model_with_py_layers_is_one_graph():
    traced = T.jit.to_static(residual, full_graph=True)
    for _ in range(2):
        traced(x := leaf(1.0)).backward()
        assert x.grad.item() == 29
    assert_one_graph(traced)


def test_a_loop_between_forward_and_backward():
    @T.jit.to_static
    def step(x, scale):
        y = Scaled.apply(x * x, 0.0).sum()
        while scale < 10:
            scale = scale * 2
        (y * scale).backward()

    for start, want in (1.0, 64), (3.0, 48):
        step(x := leaf(1.0), T.to_tensor(start))
        assert x.grad.item() == want
    assert_one_graph(step)


def test_a_break_inside_a_backward_resumes_the_walk(wrap):
    class Breaking(Scaled):
        @staticmethod
        def backward(ctx, grad):
            sot.psdb.breakgraph()
            return grad * 2

    @wrap
    def step(x):
        first, second = T.split(x * x, 2)
        (Breaking.apply(first, 0) + second * first + x[0]).backward()

    step(x := leaf(1.0, 2.0))
    assert x.grad.tolist() == [13, 4]


def test_grad_passes_through_and_stops_between(wrap):
    def gradients(x):
        inner = Scaled.apply(x * x, 0.0)
        return T.grad(Scaled.apply(inner, 0.0) * 3, [x, inner])

    assert [each.item() for each in wrap(gradients)(leaf(1.0))] == [24, 6]


def test_second_derivatives_see_saved_inputs_and_results(wrap):
    def second(x):
        [first] = T.grad(Exp.apply(x - 1) + Product.apply(x, x * x)[0], x, create_graph=True)
        return first, T.grad(first, x)[0]

    assert [each.item() for each in wrap(second)(leaf(1.0))] == [4, 7]


def test_a_saved_intermediate_has_no_second_derivative():
    class Square(Exp):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x * 2)
            return x * x

    [first] = T.grad(Square.apply(x := leaf(3.0)), x, create_graph=True)
    assert first.item() == 6
    with pytest.raises(NotImplementedError, match="Square cannot be differentiated again"):
        first.backward()


def test_misuse_is_named(wrap):
    class Wrong(Scaled):
        backward = staticmethod(lambda ctx, grad: (grad, grad))

    with pytest.raises(ValueError, match=r"Wrong\.backward gave 2 gradients for 1"):
        wrap(lambda x: Wrong.apply(x, 0).backward())(leaf(1.0))
    with pytest.raises(RuntimeError, match="modified in place"):
        wrap(lambda x: Exp.apply(x).zero_().backward())(leaf(1.0))
    y = wrap(lambda x: Exp.apply(x))(leaf(1.0))
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_a_leafs_hook_stays_in_the_graph_and_can_be_removed():
    x, step = leaf(1.0), T.jit.to_static(lambda x: (x * x + x).backward(), full_graph=True)
    handle = x.register_hook(lambda grad: grad * 10)
    step(x)
    assert x.grad.item() == T.grad(x * 3, x)[0].item() == 30
    assert not copy.deepcopy(x)._hooks
    assert_one_graph(step)
    assert handle.remove() and not handle.remove()
    step(x)
    assert x.grad.item() == 33


def test_hooks_and_retain_grads_on_an_intermediate(wrap):
    seen, x = [], leaf(1.0)
    y, z = wrap(lambda x: (y := x * 2, y * y))(x)
    y.retain_grads()
    y.register_hook(lambda grad: seen.append(grad.item()))
    y.register_hook(lambda grad: grad * 10)
    T.grad(z, x, retain_graph=True)
    assert y.grad is None
    (z + y).backward()
    assert (seen, y.grad.item(), x.grad.item()) == ([4, 5], 50, 100)


def test_a_hook_may_be_registered_inside_a_step(wrap):
    @wrap
    def step(x):
        y = x * x
        y.register_hook(lambda grad: -grad)
        (y * 3).backward()

    step(x := leaf(1.0))
    assert x.grad.item() == -6


def test_a_bad_hook_is_named():
    with pytest.raises(RuntimeError, match="stop_gradient"):
        T.ones([1]).register_hook(print)
    (x := leaf(1.0)).register_hook(lambda grad: grad.sum())
    with pytest.raises(ValueError, match=r"hook returned a float64\[\]"):
        (x * 2).backward()
