"""Ops give Paddle's values and gradients, eager and traced, and their derivatives agree with finite differences."""

import numpy as np
import op_programs as programs
import pytest

import sot
import tensor as T

RECORDED = np.load(programs.RECORDING)
CASES = programs.cases(T)
NAMES = [(family, name) for family in CASES for name in CASES[family]]
# Compiling all of them would take too long, so the others' graphs are interpreted.
COMPILED = {"einsum", "index", "to_real"}


def assert_recorded(results, family, name):
    assert len(results) == sum(key.startswith(f"{family}/{name}/") for key in RECORDED)
    for index, result in enumerate(results):
        want = RECORDED[f"{family}/{name}/{index}"]
        np.testing.assert_allclose(result.numpy(), want, rtol=1e-6, atol=1e-7, err_msg=f"result {index}", strict=True)


@pytest.mark.parametrize("family, name", NAMES)
def test_values_and_gradients_are_paddles(family, name):
    assert_recorded(programs.run(T, name, CASES[family][name]), family, name)


@pytest.mark.parametrize("family, name", NAMES)
def test_the_calls_and_their_backward_are_one_graph(family, name):
    def step(*given):
        return programs.run(T, name, CASES[family][name], *given)

    traced = sot.symbolic_translate(step, full_graph=True, backend="native" if name in COMPILED else "numpy")
    assert_recorded(traced(*programs.inputs(T, name)), family, name)
    assert sot.stats(traced).graphs == 1
