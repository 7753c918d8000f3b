"""Traced code gives eager's results, gradients and errors, and is captured."""

import subprocess
import sys

import numpy as np
import pytest

import sot
import tensor as T
from sot.tracer import translate
from tensor import nn
from tensor.jit import to_static


def leaf(*values):
    return T.to_tensor(values, stop_gradient=False)


class LanguageModel(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding, self.gates, self.head = nn.Embedding(50, 10), nn.Linear(20, 40), nn.Linear(10, 50)

    def forward(self, tokens, h, c):
        embedded, outputs = self.embedding(tokens), []
        for step in range(3):
            i, j, f, o = T.split(self.gates(T.concat([embedded[:, step], h], 1)), 4, axis=-1)
            c = c * T.sigmoid(f) + T.sigmoid(i) * T.tanh(j)
            outputs.append(h := T.tanh(c) * T.sigmoid(o))
        return nn.functional.cross_entropy(self.head(T.stack(outputs, 1)), tokens), h, c


def test_a_language_model_is_one_graph_each_way_compiled_once():
    model = to_static(LanguageModel())
    optimizer, tokens = T.optimizer.SGD(0.5, parameters=model.parameters()), T.arange(12).reshape([4, 3])
    for _ in range(200):
        loss, _, _ = model(tokens, T.zeros([4, 10]), T.zeros([4, 10]))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
    stats = sot.stats(model.forward)
    assert (stats.translations, stats.graphs, stats.breaks) == (1, 1, ()) and float(loss) < 1
    [backward] = loss._node.edges[0]._linker.backwards.values()
    assert len(backward.run.entries) == 1


@pytest.mark.parametrize("size, graphs", [(3, 1), (4, 0)])
def test_the_minimum_graph_size_decides_what_is_compiled(size, graphs):
    function = to_static(lambda x: (x + 1) * x - 2)
    with sot.utils.min_graph_size_guard(size):
        assert function(T.ones([2])).tolist() == [0, 0]
    assert sot.stats(function).graphs == graphs


def test_changing_sizes_compile_twice():
    function = to_static(lambda x: T.tanh(x.reshape([x.shape[0], -1])).mean())
    for size in range(2, 7):
        x = T.to_tensor(np.ones((size, 2, 2)), stop_gradient=False)
        function(x).backward()
        np.testing.assert_allclose(x.grad, (1 - np.tanh(1) ** 2) / size / 4)
    assert sot.stats(function).translations == 2


def test_gradients_pass_branches_and_breaks(wrap):
    def function(x):
        y = x * x + 1
        y = y * 3 if y.sum() > 4 else y * x
        sot.psdb.breakgraph()
        return y * x + y

    function = wrap(function)
    for value, want in (1.0, 10), (2.0, 51):
        function(x := leaf(value)).backward()
        assert x.grad.tolist() == [want]


def test_a_gradient_is_found_at_a_result_that_another_depends_on(wrap):
    y, z = wrap(lambda x: ((y := x * x), y * 3))(x := leaf(2.0))
    assert [float(each) for each in T.grad(z * y, [y, x])] == [24, 96]


def test_separate_results_are_freed_separately(wrap):
    y, z = wrap(lambda x: (x * x, x * x * x))(x := leaf(2.0))
    y.backward()
    z.backward()
    assert x.grad.tolist() == [16]
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_changing_a_saved_value_is_an_error(wrap):
    def changes_it_inside(x):
        y = T.exp(x)
        y[0] = 0.0
        return y * 2

    def write(x):
        x[0] = x[0] * 2 + 1

    after = wrap(lambda x: T.exp(x * 2))(leaf(1.0))
    after.detach()[0] = 0.0
    before = leaf(1.0) * (other := T.ones([1]))
    wrap(write)(other)
    for result in wrap(changes_it_inside)(leaf(1.0)), after, before:
        with pytest.raises(RuntimeError, match="modified in place"):
            result.backward()


def test_the_grad_mode_is_guarded(wrap):
    function = wrap(lambda x: x * x + 1)
    assert not function(leaf(1.0)).stop_gradient
    with T.no_grad():
        assert function(leaf(1.0)).stop_gradient


def test_random_draws_are_those_of_eager_code():
    def function(x):
        return nn.functional.dropout(x + T.randn([8]), 0.5) + T.rand([8])

    results = []
    for call in function, to_static(function, full_graph=True):
        T.seed(1)
        results.append([call(T.ones([8])).numpy() for _ in range(2)])
    np.testing.assert_allclose(*results, rtol=1e-6)


def test_py_layer(wrap):
    class Doubled(T.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x: x + 1)
        backward = staticmethod(lambda ctx, grad: grad * 2)

    wrap(lambda x: Doubled.apply(x * x + x) * 3 + 1)(x := leaf(1.0)).backward()
    assert x.grad.tolist() == [18]


def test_mismatches_name_the_op_and_both_operands(wrap):
    with pytest.raises(ValueError, match=r"add\(float32\[2\], float32\[3\]\)"):
        wrap(lambda x, y: x * 2 + y)(T.ones([2]), T.ones([3]))
    with pytest.raises(TypeError, match=r"add\(float32\[2\], int64\[2\]\)"):
        wrap(lambda x, y: x * 2 + y)(T.ones([2]), T.arange(2))


def test_full_graph_on_a_method_with_an_input_spec():
    class Model(nn.Layer):
        @to_static(input_spec=[T.static.InputSpec([None, 2])], full_graph=True)
        def forward(self, x):
            return x.mean()

    assert float(Model()(np.ones((3, 2), "float32"))) == 1
    assert [op.name() for op in Model().forward.concrete_program.main_program.global_block().ops] == ["pd_op.mean"]
    with pytest.raises(ValueError, match="does not fit"):
        Model()(T.ones([3]))
    with pytest.raises(sot.GraphBreakError):
        to_static(lambda x: sot.psdb.breakgraph(), full_graph=True)(T.ones([1]))


def test_a_value_with_history_lives_across_a_branch_on_data(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 1000)  # Enough for a few attempts only.

    def function(x, switch):
        y = x * x
        scale = 2.0 if switch.sum() > 0 else 3.0
        return y * scale

    translated = to_static(function)
    for switch, want in (1.0, 8), (-1.0, 12):
        with sot.utils.strict_mode_guard(True):
            translated(x := leaf(2.0), T.to_tensor([switch])).backward()
        assert x.grad.tolist() == [want]
    assert sot.stats(translated).graphs


def test_a_subpackage_may_first_be_used_inside_a_full_graph():
    program = """
import sys, tensor as T
assert "tensor.amp" not in sys.modules

@T.jit.to_static(full_graph=True)
def f(x):
    with T.amp.auto_cast():
        return x + 1

print(f(T.ones([2])).tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[2.0, 2.0]"
