"""Every gradient agrees with finite differences."""

import itertools
import tracemalloc

import network_programs as programs
import numpy as np
import pytest

import tensor
from tensor.algorithms import windows
from tensor.nn import functional as F

STEP = 1e-6


def dropouts(x):
    return F.dropout(x, 0.3), F.dropout(x, 0.5, axis=1, mode="downscale_in_infer"), F.dropout2d(x)


CASES = programs.functions(tensor) | {
    "dropout": (dropouts, programs.real(2, 3, 2, 2)),
    "unnormalized_labels": (
        lambda x, y: (F.binary_cross_entropy(x, y), F.cross_entropy(x, y, soft_label=True), F.kl_div(x, y)),
        programs.unit(2, 3),
        programs.fixed([[0.1, 0.7, 0.6], [0.3, 0.2, 0.1]], "float64"),
    ),
}


def assert_gradients(name, wrap=lambda call: call):
    """Along one random direction for each input."""
    call, *makers = CASES[name]

    def loss(function, inputs):
        tensor.seed(0)
        return programs.weighted_sum(tensor, programs.leaves(function(*inputs)))

    inputs = programs.tensors(tensor, name, makers, "float64")
    value = loss(wrap(call), inputs)
    value.backward()
    assert value.item() == pytest.approx(loss(call, inputs).item())
    for index, x in enumerate(inputs):
        if not x.stop_gradient:
            direction = np.random.default_rng(index).normal(size=x.shape)
            ahead, behind = (
                loss(call, [*inputs[:index], x + direction * step, *inputs[index + 1 :]]).item()
                for step in (STEP, -STEP)
            )
            assert (x.grad.numpy() * direction).sum() == pytest.approx(
                (ahead - behind) / (2 * STEP), rel=1e-5, abs=1e-7
            )


@pytest.mark.parametrize("name", CASES)
def test_eager(name):
    assert_gradients(name)


@pytest.mark.parametrize("name", CASES)
def test_traced(name):
    assert_gradients(name, lambda call: tensor.jit.to_static(call, full_graph=True))


@pytest.mark.parametrize("room", [1, 150, 700])
@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("conv")])
def test_convolution_in_pieces(name, room, monkeypatch):
    monkeypatch.setattr(windows, "_UNFOLDED", room)
    programs.assert_recorded(programs.run_function(tensor, name), f"functions/{name}")


def test_convolution_and_its_transpose_are_adjoint_in_every_geometry():
    tensor.seed(0)
    for size, taps, stride, dilation, before, after in itertools.product(
        (1, 4, 7), (1, 2, 3), (1, 2, 3, 4), (1, 2, 3), (0, 1, 5), (0, 2)
    ):
        if size + before + after > (taps - 1) * dilation:
            x, weight = tensor.randn([1, 2, size], dtype="float64"), tensor.randn([3, 2, taps], dtype="float64")
            x.stop_gradient = False
            y = F.conv1d(x, weight, None, stride, [before, after], dilation)
            y.backward(y.detach())
            assert (x * x.grad).sum().item() == pytest.approx((y * y).sum().item())


def test_a_large_input_is_not_unfolded_whole():
    x, weight = tensor.ones([2, 2, 150, 150]), tensor.ones([2, 2, 25, 25])
    x.stop_gradient = weight.stop_gradient = False
    tracemalloc.start()
    F.conv2d(x, weight, padding=12).sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size * 25 * 25 * 4 / 8
