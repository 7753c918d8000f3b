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


def network():
    T.seed(0)
    return T.nn.Sequential(T.nn.Linear(3, 4), T.nn.BatchNorm1D(4), T.nn.ReLU(), T.nn.Dropout(0.25), T.nn.Linear(4, 1))


def adam(model):
    rate = T.optimizer.lr.StepDecay(0.1, 1, 0.5)
    return rate, T.optimizer.AdamW(rate, parameters=model.parameters(), grad_clip=T.nn.ClipGradByGlobalNorm(0.5))


def test_a_program_trains_as_eager_code_does_and_can_be_tested_and_saved(program, tmp_path):
    rng, executor = np.random.default_rng(0), T.static.Executor()
    feed = {"x": rng.normal(size=(6, 3)).astype("float32"), "y": rng.normal(size=(6, 1)).astype("float32")}
    model, x, y = network(), T.static.data("x", [None, 3]), T.static.data("y", [None, 1])
    with T.static.amp.fp16_guard():
        loss = ((guess := model(x)) - y).square().mean()
    (rate, optimizer), losses = adam(model), []
    optimizer.minimize(loss, no_grad_set=[model[0].bias])
    for _ in range(3):
        losses += executor.run(feed=feed, fetch_list=[loss])
        rate.step()
    [tested] = executor.run(program.clone(for_test=True), {"x": feed["x"][:2]}, [guess])
    T.static.save_inference_model(tmp_path / "model", [x], [guess], executor)
    loaded, names, fetches = T.static.load_inference_model(tmp_path / "model", executor)
    [served] = executor.run(loaded, {names[0]: feed["x"][:2]}, fetches)
    with pytest.raises(ValueError, match="needs an input that is not fed"):
        T.static.save_inference_model(tmp_path / "model", [x], [loss], executor)
    assert names == ["x"] and isinstance(loss, T.static.Variable)

    T.disable_static()
    model, x, y = network(), T.to_tensor(feed["x"]), T.to_tensor(feed["y"])
    model[0].bias.trainable, (rate, optimizer) = False, adam(model)
    for got in losses:
        (loss := (model(x) - y).square().mean()).backward()
        np.testing.assert_allclose(got, loss, rtol=1e-4)
        optimizer.step(), optimizer.clear_grad(), rate.step()
    for got in tested, served, T.jit.load(tmp_path / "model")(x[:2])[0]:
        np.testing.assert_allclose(got, model.eval()(x[:2]), atol=1e-4)


def test_an_optimizer_with_no_parameters_takes_the_programs(program):
    loss = T.static.nn.fc(T.static.data("x", [1, 1]), 1, weight_attr=T.nn.initializer.Constant(2.0)).sum()
    T.optimizer.Momentum(0.25, weight_decay=0.5).minimize(loss)
    losses = [T.static.Executor().run(feed={"x": np.ones((1, 1), "float32")}, fetch_list=[loss]) for _ in range(2)]
    assert losses == [[2], [1.25]]


def test_layers_as_functions(program):
    layers, ids, image = T.static.nn, T.static.data("ids", [None, 1], "int64"), T.static.data("image", [None, 1, 3, 3])
    table = T.ParamAttr(T.utils.unique_name.generate("table"), T.nn.initializer.Constant(3.0))
    rows = (
        layers.sparse_embedding(ids, [5, 4], param_attr=table) + layers.embedding(ids, [5, 4], param_attr=table)[:, 0]
    )
    counts = layers.continuous_value_model(rows, rows[:, :2])
    features = layers.layer_norm(layers.batch_norm(layers.conv2d(image, 2, 2), "relu"))
    out = layers.fc([counts, features], 3, weight_attr=T.nn.initializer.Constant(1.0), activation="tanh")
    shapes = [[5, 4], [2, 1, 2, 2], *[[2]] * 5, [8], [8], [4, 3], [8, 3], [3]]
    assert sorted(each.shape for each in program.all_parameters()) == sorted(shapes)
    feed = {"ids": np.array([[0], [4]]), "image": np.arange(18, dtype="float32").reshape(2, 1, 3, 3)}
    got = T.static.Executor().run(feed=feed, fetch_list=[counts, features, out])
    np.testing.assert_allclose(got[0], [[np.log(7), 0, 6, 6]] * 2, rtol=1e-6)
    np.testing.assert_allclose(got[1].mean((1, 2, 3)), 0, atol=1e-5)
    np.testing.assert_allclose(got[2], np.ones((2, 3)), rtol=1e-5)
    with pytest.raises(ValueError, match="size that is None"):
        layers.fc(T.static.data("free", [2, None]), 1)
