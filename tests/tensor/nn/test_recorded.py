"""Functions and layers give the values and gradients that real Paddle gave."""

import network_programs as programs
import pytest

import tensor


@pytest.mark.parametrize("name", programs.functions(tensor))
def test_function(name):
    programs.assert_recorded(programs.run_function(tensor, name), f"functions/{name}")


@pytest.mark.parametrize("name", programs.layers(tensor))
def test_layer(name):
    programs.assert_recorded(programs.run_layer(tensor, name), f"layers/{name}")
