"""What a recording cannot show: random draws, changes to layers, errors, and results that are wrong in Paddle."""

import copy
import pickle

import numpy as np
import pytest

import sot
import tensor as T
from tensor import nn
from tensor.nn import functional as F


def test_a_mismatched_state_shows_how_to_fine_tune_a_new_head():
    state, model = (
        nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 9)).state_dict(),
        nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 4)),
    )
    with pytest.raises(ValueError, match=r"1.weight is a float32\[3, 4\].*float32\[3, 9\].*new head") as caught:
        model.set_state_dict(state)
    with pytest.warns(UserWarning, match="1.weight, 1.bias"):
        exec(str(caught.value).splitlines()[-1].strip(), {"model": model, "state": state})
    assert model[0].weight.tolist() == state["0.weight"].tolist()


def test_paddles_private_attributes_are_live():
    model = nn.Sequential(nn.Conv2D(1, 2, 3, stride=2), nn.BatchNorm2D(2), nn.AdaptiveAvgPool2D(1))
    conv, _, pool = model._sub_layers.values()
    assert (conv._kernel_size, conv._stride, conv._out_channels) == ([3, 3], [2, 2], 2)
    assert list(conv._parameters) == ["weight", "bias"] and pool._name is None
    model._sub_layers["1"], pool._output_size = nn.Identity(), 2
    assert model(T.ones([1, 1, 9, 9])).shape == [1, 2, 2, 2] and len(model.parameters()) == 2
    del conv._parameters["bias"]
    assert list(model.state_dict()) == ["0.weight"]


def test_to_converts_floats_in_place():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2))
    model.register_buffer("count", T.to_tensor(1))
    weight = model[0].weight
    model(T.ones([3, 2])).sum().backward()
    assert model.to("cpu").to("float64") is model and model[0].weight is weight
    assert weight.grad.dtype == model(T.ones([3, 2], "float64")).dtype == T.float64 and model.count.dtype == T.int64
    with pytest.raises(ValueError, match="gpu"):
        model.to("gpu")


def test_paths_state_hooks_and_new_parameters():
    model = nn.LayerDict({"half": nn.Sequential(nn.ReLU()), "own": nn.ParameterDict({"w": nn.Parameter(T.ones([2]))})})
    model.set_sublayer("half.0", nn.Tanh(), strict=True)
    assert isinstance(model.get_sublayer("half.0"), nn.Tanh) and model.get_parameter("own.w").trainable
    handle = model.register_state_dict_hook(lambda state: {key.upper(): value for key, value in state.items()})
    assert list(model.state_dict()) == ["OWN.W"] and list(model.state_dict(use_hook=False)) == ["own.w"]
    handle.remove()
    with pytest.raises(RuntimeError, match="own.w"):
        model.load_state_dict({})


def test_sync_batch_norm_on_one_rank_is_the_layer_that_it_replaces():
    model, x = nn.Sequential(nn.Sequential(nn.BatchNorm2D(2))), T.randn([3, 2, 2, 2])
    expected, weight = model(x).numpy(), model[0][0].weight
    model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    assert isinstance(model[0][0], nn.SyncBatchNorm) and model[0][0].weight is weight
    np.testing.assert_allclose(T.jit.to_static(copy.deepcopy(model), full_graph=True)(x), expected, atol=1e-5)


def test_weight_norm_can_be_pickled_and_removed():
    layer, x = nn.Linear(3, 2), T.randn([4, 3])
    expected = layer(x).numpy()
    layer = pickle.loads(pickle.dumps(nn.utils.weight_norm(layer)))
    np.testing.assert_allclose(nn.utils.remove_weight_norm(layer)(x), expected, atol=1e-5)
    assert sorted(layer.state_dict()) == ["bias", "weight"]


def test_interpolation_serves_every_size_with_one_more_translation():
    resize = T.jit.to_static(lambda x, y: F.interpolate(x, y.shape[2:], mode="bilinear"), full_graph=True)
    for size in 3, 5, 6, 9:
        x, y = T.randn([1, 1, size, size + 1]), T.ones([1, 1, 2 * size + 1, size + 4])
        np.testing.assert_allclose(resize(x, y), F.interpolate(x, y.shape[2:], mode="bilinear"), atol=1e-5)
    assert sot.stats(resize).graphs == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.SpectralNorm([2, 3], power_iters=50, dtype="float64"),
        lambda: lambda x: F.gaussian_nll_loss(x * 2, x, x),
        lambda: lambda x: F.rms_norm(x, [3], x[0])[0],
        lambda: (
            lambda x: T.vision.ops.roi_align(
                x[None, None], T.to_tensor([[1, 1, 1.4, 1.3]], "float64"), T.to_tensor([1]), 2
            )
        ),
    ],
)
def test_gradients_that_paddle_lacks_or_gets_wrong(make):
    call, x = make(), T.to_tensor(np.random.default_rng(0).uniform(0.5, 2, (2, 3)), stop_gradient=False)
    (call(x) ** 3).sum().backward()
    steps = T.to_tensor(np.eye(6).reshape(6, 2, 3) * 1e-6)
    slopes = [float((call(x + step) ** 3 - call(x - step) ** 3).sum()) / 2e-6 for step in steps]
    np.testing.assert_allclose(x.grad.flatten(), slopes, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    "call", [lambda x: F.layer_norm(x, 3), F.instance_norm, lambda x: F.interpolate(x, [5], mode="linear")]
)
def test_second_derivatives(call):
    def gradient(values):
        x = T.to_tensor(values, stop_gradient=False)
        return x, T.grad((call(x) ** 3).sum(), x, create_graph=True)[0]

    start, way = np.random.default_rng(0).normal(size=(2, 1, 2, 3))
    x, slope = gradient(start)
    expected = (gradient(start + way * 1e-6)[1] - gradient(start - way * 1e-6)[1]) / 2e-6
    np.testing.assert_allclose(T.grad((slope * way).sum(), x)[0], expected, rtol=1e-4, atol=1e-7)


def test_rms_norm():
    output, factor = F.rms_norm(T.to_tensor([[1.0, 7.0]]), [2], T.to_tensor([5.0, 10.0]), 0.0)
    assert output[0].tolist() == pytest.approx([1, 14]) and factor.tolist() == pytest.approx([0.2])


def test_random_functions():
    T.seed(0)
    dropped = F.alpha_dropout(T.randn([20000]), 0.3).numpy()
    assert abs(dropped.mean()) < 0.03 and abs(dropped.std() - 1) < 0.03
    assert set(nn.Dropout3D()(T.ones([4, 4, 2, 2, 2])).mean([2, 3, 4]).flatten().tolist()) == {0, 2}
    logits = T.to_tensor(np.log([[0.1, 0.9]] * 4000), stop_gradient=False)
    drawn = F.gumbel_softmax(logits, hard=True)
    drawn[:, 0].sum().backward()
    assert set(drawn.flatten().tolist()) == {0, 1} and abs(float(drawn[:, 0].mean()) - 0.1) < 0.02
    assert bool((logits.grad[:, 0] > 0).all())


def test_initializers():
    wide = nn.init.orthogonal_(T.zeros([2, 3, 2]), 2).flatten(1)
    np.testing.assert_allclose(wide @ wide.T, 4 * np.eye(2), atol=1e-5)
    x, doubling = T.randn([1, 1, 3, 3]), nn.Conv2DTranspose(1, 1, 4, 2, 1, weight_attr=nn.initializer.Bilinear())
    np.testing.assert_allclose((doubling(x) - F.interpolate(x, None, 2, "bilinear"))[0, 0, 1:-1, 1:-1], 0, atol=1e-6)
    nn.initializer.set_global_initializer(nn.initializer.Constant(2), nn.initializer.Constant(3))
    try:
        assert [each.item() for each in nn.Linear(1, 1).parameters()] == [2, 3]
    finally:
        nn.initializer.set_global_initializer(None)


def test_paddles_inner_paths():
    from tensor.nn.layer.norm import _BatchNormBase

    from tensor.base.param_attr import ParamAttr

    assert ParamAttr is T.ParamAttr
    assert isinstance(nn.BatchNorm2D(1), _BatchNormBase) and nn.layer.activation.ReLU is nn.layer.ReLU is nn.ReLU
    assert nn.layer.transformer._convert_attention_mask(T.to_tensor([True, False]), "float32").tolist() == [0, -1e9]


def test_second_spellings():
    assert F.softmax(input=T.ones([2, 1]), dim=0).tolist() == [[0.5], [0.5]]
    assert F.normalize(T.ones([1]), dim=0, eps=4).item() == 0.25 and nn.LayerNorm(2, eps=0.5)._epsilon == 0.5


IMAGE, ONE = T.ones([1, 2, 3, 3]), T.to_tensor([1])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: F.interpolate(IMAGE), "either size or scale_factor"),
        (lambda: F.interpolate(IMAGE, [2]), "2 spatial axes"),
        (lambda: F.interpolate(IMAGE, 2, mode="linear"), r"'linear' takes \[3\] axes"),
        (lambda: F.interpolate(IMAGE, scale_factor=0.1), "resized to 0"),
        (lambda: F.pad(IMAGE, [1, 1, 1]), "pair"),
        (lambda: F.pad(IMAGE, [3, 0, 0, 0], "reflect"), "at most 2"),
        (lambda: F.pad(IMAGE, [-2, -2]), "crop more"),
        (lambda: F.grid_sample(IMAGE, IMAGE), r"grid_sample\(float32"),
        (lambda: F.pixel_shuffle(IMAGE, 2), "divide into 4"),
        (lambda: F.unfold(IMAGE, 4), "larger than"),
        (lambda: F.fold(T.ones([1, 4, 3]), 3, 2), "a column for each window"),
        (lambda: F.max_unpool2d(IMAGE, IMAGE.astype("int32") * 99, 2), "below 36"),
        (lambda: F.ctc_loss(T.ones([2, 1, 3]), ONE[None], ONE * 3, ONE), "input_lengths"),
        (lambda: nn.BatchNorm(2, "gleu"), "gleu"),
        (lambda: nn.utils.weight_norm(nn.utils.weight_norm(nn.Linear(1, 1))), "normalized already"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
