import copy
import pickle

import numpy as np
import pytest

import tensor
from tensor import nn, ones
from tensor.nn import functional as F
from tensor.nn import initializer


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(2, 2)
        self.again = self.first
        self.gain = self.create_parameter([2])
        self.register_buffer("kept", ones([1]))
        self.register_buffer("scratch", ones([1]), persistable=False)

    def forward(self, x):
        return self.again(self.first(x)) * self.gain


def test_shared_members_are_listed_once_but_saved_under_each_name():
    model = Model()
    assert [name for name, _ in model.named_parameters()] == ["gain", "first.weight", "first.bias"]
    assert [name for name, _ in model.named_buffers()] == ["kept", "scratch"]
    assert list(model.state_dict()) == ["gain", "kept", "first.weight", "first.bias", "again.weight", "again.bias"]
    assert model.sublayers() == [model.first]


def test_train_and_eval_reach_every_sublayer():
    model = nn.Sequential(nn.Sequential(nn.Dropout()))
    assert model.eval()(ones([50])).numpy().all()
    assert not model.train()(ones([50])).numpy().all()


def test_hooks_change_arguments_and_results_until_removed():
    layer = nn.Identity()
    before = layer.register_forward_pre_hook(lambda layer, args: args[0] + 1)
    layer.register_forward_post_hook(lambda layer, args, output: output * 10)
    assert layer(1) == 20
    before.remove()
    assert layer(1) == 10


def test_a_parameter_is_not_replaced_by_a_plain_tensor():
    with pytest.raises(TypeError, match="weight is a Parameter"):
        nn.Linear(2, 2).weight = ones([2, 2])


@pytest.mark.parametrize("bad", [np.zeros(3, "float32"), np.zeros(2, "float64")])
def test_a_state_that_does_not_fit_changes_nothing(bad):
    layer = nn.Linear(2, 2)
    before = layer.weight.numpy()
    with pytest.raises(ValueError, match=r"bias is a float32\[2\]"):
        layer.set_state_dict({"weight": np.zeros((2, 2), "float32"), "bias": bad})
    np.testing.assert_array_equal(layer.weight, before)


def test_missing_and_unexpected_keys_are_reported():
    with pytest.warns(UserWarning, match="bias"):
        assert nn.Linear(1, 1).set_state_dict({"weight": ones([1, 1]), "other": 1}) == (["bias"], ["other"])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_has_its_own_weights(duplicate):
    model = nn.Sequential(Model(), nn.ReLU())
    twin = duplicate(model)
    twin[0].gain.set_value(ones([2]) * 7)
    assert twin[0].first is twin[0].again and model[0].gain.tolist() != [7, 7] == twin.parameters()[0].tolist()


def test_containers():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Linear(1, 1)
    layers = nn.LayerList([a, b])
    layers.insert(0, c)
    del layers[1]
    layers[-1] = a
    assert list(layers) == [c, a] and list(layers[1:]) == [a] and list(layers.state_dict()) == ["0.weight", "0.bias"]
    chain = nn.Sequential(("first", a))
    chain.add_sublayer("last", c)
    assert list(chain) == [a, c] and chain["last"] is c
    named = nn.LayerDict({"x": a, "y": c})
    assert named.pop("x") is a and named.items() == [("y", c)] and "x" not in named
    assert len(nn.ParameterList(c.parameters()).parameters()) == 2


def test_a_name_is_used_once_in_a_scope():
    with tensor.utils.unique_name.guard():
        assert nn.Linear(1, 1, "shared").bias.name == "linear_0.b_0"
        with pytest.raises(ValueError, match="shared"):
            nn.Linear(1, 1, tensor.ParamAttr(name="shared"))


@pytest.mark.parametrize(
    "make, std",
    [
        (lambda: nn.Linear(100, 300), (2 / 400) ** 0.5),
        (lambda: nn.Conv2D(40, 80, 3, groups=2), (2 / 360) ** 0.5),
        (lambda: nn.Conv2DTranspose(40, 60, 3), (2 / 900) ** 0.5),
        (lambda: nn.Linear(100, 300, initializer.KaimingUniform()), (2 / 100) ** 0.5),
        (lambda: nn.Linear(100, 300, initializer.TruncatedNormal()), 0.8796),
    ],
)
def test_initial_spread(make, std):
    tensor.seed(0)
    assert make().weight.numpy().std() == pytest.approx(std, rel=0.03)


def test_dropout_keeps_the_mean():
    tensor.seed(0)
    dropped = F.dropout(ones([20000]), 0.25).numpy()
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.01) and dropped.mean() == pytest.approx(1, abs=0.02)
    assert not F.dropout(ones([5]), 1).numpy().any()


def test_a_convolutions_result_leaves_in_c_order():
    y = nn.Conv2D(2, 3, 3)(tensor.randn([2, 2, 5, 6])).detach()
    assert y.numpy().flags.c_contiguous and np.asarray(y).flags.c_contiguous
    assert y.flatten().tolist() == np.from_dlpack(y).ravel().tolist() == y.numpy().ravel().tolist()


def test_batch_statistics_are_accurate_with_the_channels_innermost():
    x = (tensor.randn([64, 96, 96, 2]) + 100).transpose([0, 3, 1, 2])
    assert abs(nn.BatchNorm2D(2)(x).numpy().mean(dtype="float64")) < 1e-4


def test_a_tied_maximum_sends_its_gradient_to_the_first():
    x = tensor.to_tensor([[[[0.0, 1], [1, 1]]]], stop_gradient=False)
    F.max_pool2d(x, 2).backward()
    assert x.grad.tolist() == [[[[0, 1], [0, 0]]]]


def test_losses_survive_extreme_scores():
    scores = tensor.to_tensor([[1e4, -1e4, -np.inf]], stop_gradient=False)
    loss = F.cross_entropy(scores, tensor.to_tensor([1]))
    loss.backward()
    assert loss.item() == 2e4 and scores.grad.tolist() == [[1, -1, 0]]
    assert F.cross_entropy(scores, tensor.to_tensor([1]), ignore_index=1).item() == 0


def labels(*values):
    return tensor.to_tensor(list(values))


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: nn.Linear(3, 2)(ones([2, 4])), ValueError, r"linear\(float32\[2, 4\], float32\[3, 2\]\)"),
        (lambda: nn.Linear(3, 2)(ones([3], "float64")), TypeError, r"linear\(float64\[3\], float32\[3, 2\]"),
        (lambda: nn.Conv2D(3, 2, 1)(ones([1, 2, 4, 4])), ValueError, r"conv.*\[1, 2, 4, 4\].*\[2, 3, 1, 1\].*channels"),
        (lambda: nn.Conv1D(1, 1, 5)(ones([1, 1, 4])), ValueError, "larger than"),
        (lambda: nn.BatchNorm1D(1)(ones([2, 3])), ValueError, r"batch_norm\(float32\[2, 3\], float32\[1\]"),
        (lambda: nn.LayerNorm(1)(ones([2, 3])), ValueError, r"layer_norm.*\[2, 3\].*\[1\]"),
        (lambda: nn.Embedding(3, 2)(labels(-1)), ValueError, "embedding.*below 3"),
        (lambda: nn.Embedding(3, 2)(labels(1.0)), TypeError, "embedding.*integers"),
        (lambda: F.cross_entropy(ones([1, 3]), labels(-1)), ValueError, "cross_entropy.*below 3"),
        (lambda: F.cross_entropy(ones([2, 3]), labels(1)), ValueError, r"cross_entropy\(float32\[2, 3\], int64\[1\]\)"),
        (lambda: F.mse_loss(ones([1]), ones([1]), "avg"), ValueError, "reduction"),
        (lambda: F.binary_cross_entropy(ones([1]) * 2, ones([1])), ValueError, "probabilities"),
        (lambda: F.max_pool1d(ones([1, 1, 5]), 2, 2, 1, ceil_mode=True), ValueError, "only padding"),
        (lambda: nn.Conv2D(1, 1, 1, padding_mode="mirror"), ValueError, "padding_mode"),
        (lambda: nn.Embedding(1, 1, max_norm=1), NotImplementedError, "max_norm"),
        (lambda: nn.LSTM(2, 2)(ones([3, 1, 2]), (ones([1, 1, 2]), ones([1, 1, 2]))), ValueError, "LSTM.*states"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
