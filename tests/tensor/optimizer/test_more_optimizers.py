"""Lazy updates, ratios of the rate, L-BFGS, and mixed precision on a CPU."""

import io

import numpy as np
import pytest

import sot
import tensor as T
from tensor import nn, optimizer


@pytest.mark.parametrize("sparse, lazy, rests", [(True, True, True), (True, False, False), (False, True, False)])
def test_lazy_mode_rests_the_unused_rows_of_a_sparse_embedding(sparse, lazy, rests):
    table = nn.Embedding(3, 2, sparse=sparse)
    adam = optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=lazy)

    def step(row):
        table(row).sum().backward()
        adam.step()
        adam.clear_grad()

    step = T.jit.to_static(step, full_graph=True) if rests else step
    step(T.to_tensor([0]))
    before = table.weight.numpy()
    step(T.to_tensor([1]))
    assert (table.weight.numpy() != before).any(1).tolist() == [not rests, True, False]


def test_lr_ratio_scales_each_parameters_step():
    layer = nn.Linear(1, 1, nn.initializer.Constant(0))
    layer(T.ones([1])).backward()
    optimizer.AdamW(0.1, parameters=layer.parameters(), lr_ratio=lambda each: each.ndim / 4).step()
    assert [each.item() for each in layer.parameters()] == pytest.approx([-0.05, -0.025])


def rosenbrock(start):
    x = T.to_tensor(start, "float64", stop_gradient=False)
    lbfgs = optimizer.LBFGS(max_iter=10, max_eval=100, line_search_fn="strong_wolfe", parameters=[x])

    def closure():
        lbfgs.clear_grad()
        loss = (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2
        loss.backward()
        return loss

    return x, lbfgs, lambda: float(lbfgs.step(closure))


def test_lbfgs_finds_rosenbrocks_minimum_and_resumes_from_a_checkpoint():
    x, lbfgs, step = rosenbrock([-1.2, 1.0])
    assert step() == pytest.approx(24.2)
    T.save(lbfgs.state_dict(), file := io.BytesIO())
    y, resumed, other_step = rosenbrock(x.tolist())
    resumed.set_state_dict(T.load(io.BytesIO(file.getvalue())))
    assert [step() for _ in range(4)] == [other_step() for _ in range(4)]
    np.testing.assert_allclose([x.numpy(), y.numpy()], 1, atol=1e-3)


def test_a_step_with_mixed_precision_is_one_graph_in_float32():
    layer = nn.Linear(1, 1, nn.initializer.Constant(0))
    layer, sgd = T.amp.decorate(layer, optimizer.SGD(0.1, layer.parameters(), multi_precision=True), "O2")
    scaler = T.amp.GradScaler(init_loss_scaling=1024)

    @T.jit.to_static
    def step(x):
        with T.amp.auto_cast(custom_black_list={"exp"}, level="O2"):
            loss = layer(x).sum()
        scaler.scale(loss).backward()
        scaler.step(sgd)
        scaler.update()
        return loss

    assert step(T.ones([1])).dtype == T.float32 and layer.weight.item() == pytest.approx(-0.1)
    assert sot.stats(step).graphs == 1 and not sot.stats(step).breaks
    with pytest.raises(ValueError, match="level"):
        T.amp.auto_cast(level="O3")


def test_minimize_trains_a_static_program():
    T.enable_static()
    try:
        with T.static.program_guard(T.static.Program()):
            layer = nn.Linear(1, 1, nn.initializer.Constant(1), False)
            loss = (layer(T.static.data("x", [1])) ** 2).sum()
            optimizer.SGD(0.25, layer.parameters()).minimize(loss)
            losses = [T.static.Executor().run(feed={"x": np.ones(1, "float32")}, fetch_list=[loss]) for _ in range(3)]
    finally:
        T.disable_static()
    assert np.ravel(losses).tolist() == [1, 0.25, 0.0625]
