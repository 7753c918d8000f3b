"""Functions, methods and layers survive pickling."""

import pickle

import pytest

import tensor as T
from tensor import nn


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("module", [T.tensor, nn.functional])
def test_every_function_pickles_by_name(module):
    for function in map(vars(module).get, module.__all__):
        assert reloaded(function) is function


def test_every_method_pickles_by_name():
    for method in filter(callable, vars(T.Tensor).values()):
        assert reloaded(method) is method
    x = T.to_tensor([1.0, 3.0])
    assert reloaded(x.mean)().item() == 2 and reloaded(x.__add__)(1).tolist() == [2, 4]


@T.jit.to_static
def doubled(x):
    return x * 2


def test_a_decorated_function_pickles_by_name():
    assert reloaded(doubled) is doubled


@pytest.mark.parametrize(
    "make",
    [nn.GELU, lambda: nn.TransformerEncoderLayer(4, 2, 8, activation="gelu"), lambda: T.jit.to_static(nn.ReLU())],
)
def test_a_layer_that_holds_a_function_pickles(make):
    layer, x = make().eval(), T.randn([2, 3, 4])
    assert reloaded(layer)(x).tolist() == layer(x).tolist()
