"""Static programs run as native code, with or without decomposition."""

import numpy as np
import pytest

import tensor as T
from tensor.autograd.ir_backward import grad


@pytest.fixture
def program():
    T.enable_static()
    with T.static.program_guard(made := T.static.Program()):
        yield made
    T.disable_static()
    T.base.core._set_prim_all_enabled(False)


@pytest.mark.parametrize("decomposed", [False, True])
def test_a_layer_and_its_gradient_at_any_batch_size(program, decomposed):
    T.base.core._set_prim_all_enabled(decomposed)
    layer, x = T.nn.Linear(3, 2), T.static.data("x", [None, 3])
    [loss] = T.decomposition.decompose(program, [T.nn.functional.relu(layer(x)).mean()])
    fetch_list, weight = [loss, grad(loss, layer.weight)], layer.weight.numpy()
    names = [op.name() for op in program.global_block().ops]
    assert x.shape == [-1, 3] and ("pd_op.relu" in names) == ("pd_op.relu_grad" in names) != decomposed
    for size in 2, 4, 5:
        value = np.random.default_rng(size).normal(size=(size, 3)).astype("float32")
        got = T.static.Executor().run(feed={"x": value}, fetch_list=fetch_list)
        np.testing.assert_allclose(got[0], np.maximum(value @ weight, 0).mean(), atol=1e-6)
        np.testing.assert_allclose(got[1], value.T @ (value @ weight > 0) / size / 2, atol=1e-6)
    assert [len(each.run.entries) for each in program._compiled.values()] == [2]


def test_a_gradient_that_cannot_be_spelled_in_primitives_stays_one_op(program):
    T.base.core._set_prim_all_enabled(True)
    x = T.static.data("x", [2, 2])
    x.stop_gradient = False
    [got] = T.static.Executor().run(feed={"x": np.ones((2, 2), "float32")}, fetch_list=grad(x[1] * 3, x))
    names = [op.name() for op in program.ops]
    assert got.tolist() == [[0, 0], [3, 3]] and "pd_op.index_grad" in names and "pd_op.multiply_grad" not in names


def test_bad_input(program):
    x = T.static.data("x", [2])
    with pytest.raises(ValueError, match=r"add\(float32\[2\], float32\[3\]\)"):
        x + T.ones([3])
    with pytest.raises(NotImplementedError, match="sizes that are known"):
        x.reshape([T.to_tensor(2)])
    for feed in {}, {"x": np.ones(3, "float32")}, {"x": np.ones(2)}, {"y": np.ones(2)}:
        with pytest.raises(ValueError, match="Executor.run"):
            T.static.Executor().run(feed=feed, fetch_list=[x * 2])
    with pytest.raises(NotImplementedError):
        T.optimizer.SGD(0.1, parameters=T.nn.Linear(1, 1).parameters()).step()
