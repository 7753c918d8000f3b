import network_programs as programs
import numpy as np
import pytest

import tensor
from tensor import nn, optimizer
from tensor.ops import updates


@pytest.mark.parametrize("name", programs.optimizers(tensor))
def test_training_matches_paddle(name):
    programs.assert_recorded(programs.run_optimizer(tensor, name), f"optimizers/{name}")


@pytest.mark.parametrize("name", programs.schedules(tensor))
def test_schedule_matches_paddle(name):
    programs.assert_recorded(programs.run_schedule(tensor, name), f"schedules/{name}")


def stepped(make):
    with tensor.utils.unique_name.guard():
        layer = nn.Linear(2, 2)
    made = make(0.1, parameters=layer.parameters())
    layer(tensor.ones([2])).backward()
    made.step()
    return layer, made


def test_a_parameter_with_no_gradient_is_left_alone():
    layer = nn.Linear(2, 2)
    before = layer.weight.numpy()
    optimizer.AdamW(0.1, parameters=layer.parameters()).step()
    np.testing.assert_array_equal(layer.weight, before)


def test_a_parameter_can_be_unfrozen_later():
    layer = nn.Linear(1, 1)
    layer.bias.trainable = False
    adam = optimizer.Adam(0.1, parameters=layer.parameters())
    layer.bias.trainable = True
    layer(tensor.ones([1])).backward()
    adam.step()
    assert layer.bias.item() == pytest.approx(-0.1)


def test_a_step_between_forward_and_backward_is_an_error():
    layer, sgd = stepped(optimizer.SGD)
    loss = layer(layer(tensor.ones([2])))
    sgd.step()
    with pytest.raises(RuntimeError, match="modified in place"):
        loss.backward()


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda state: state.update({"linear_0.b_0_moment2_0": tensor.ones([3])}), r"float32\[3\]"),
        (lambda state: state.pop("linear_0.b_0_moment2_0"), "no moment2"),
        (lambda state: state.update({"linear_1.b_0_moment2_0": tensor.ones([2])}), "unique_name.guard"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(change, message):
    _, adam = stepped(optimizer.Adam)
    state = {key: value * 0 for key, value in adam.state_dict().items()}
    change(state)
    with pytest.raises(ValueError, match=message):
        adam.set_state_dict(state)
    assert all(value.numpy().all() for value in adam.state_dict().values())


def test_bad_arguments():
    parameters = nn.Linear(1, 1).parameters()
    with pytest.raises(TypeError, match="learning rate comes first"):
        optimizer.SGD(parameters)
    with pytest.raises(NotImplementedError, match="multi_precision"):
        optimizer.Adam(parameters=nn.Linear(1, 1).half().parameters(), multi_precision=True)
    with pytest.raises(NotImplementedError, match="beta1"):
        optimizer.Adam(parameters=[{"params": parameters, "beta1": 0.5}])
    with pytest.raises(ValueError, match="twice"):
        optimizer.SGD(0.1, parameters * 2)


@pytest.mark.parametrize("name", programs.optimizers(tensor))
def test_updating_in_blocks_changes_nothing(name, monkeypatch):
    monkeypatch.setattr(updates, "_BLOCK", 3)
    test_training_matches_paddle(name)
