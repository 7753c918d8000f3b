"""Under `to_static`, a layer or an optimizer's step is one graph, with Paddle's results."""

import network_programs as programs
import pytest

import tensor


def whole(function):
    return tensor.jit.to_static(function, full_graph=True)


@pytest.mark.parametrize(
    "name",
    [
        "Conv1D",
        "Conv1DTranspose",
        "BatchNorm1D",
        "GroupNorm",
        "Sequential",
        "LSTM_lengths",
        "GRU",
        "TransformerEncoder_pre_norm",
    ],
)
def test_layer(name):
    programs.assert_recorded(programs.run_layer(tensor, name, whole), f"layers/{name}")


@pytest.mark.parametrize("name", ["SGD", "Momentum", "RMSProp_centered", "Adam", "AdamW"])
def test_an_optimizers_step_compiles_once(name):
    made = []

    def kept(function):
        made.append(whole(function))
        return made[0]

    programs.assert_recorded(programs.run_optimizer(tensor, name, kept), f"optimizers/{name}")
    assert made[0].get_traced_count() == 1


def test_switching_modes_and_clearing_gradients_need_no_break():
    model = tensor.nn.Sequential(tensor.nn.Linear(2, 2), tensor.nn.Dropout())
    model(tensor.ones([2])).backward()

    @whole
    def evaluate(x):
        model.clear_gradients()
        return model.eval()(x)

    assert evaluate(tensor.ones([2])).tolist() == pytest.approx(model(tensor.ones([2])).tolist())
    assert not model[1].training and not model[0].bias.grad.numpy().any()
