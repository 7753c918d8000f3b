"""Each of Paddle's arguments works, or is refused by name."""

import network_programs as programs
import numpy as np
import pytest
import signatures

import tensor as paddle
from tensor import io, nn, optimizer
from tensor.nn import functional as F

PADDLE = signatures.recorded()
OFFERED = dict(signatures.offered())
X, INDEX = paddle.ones([2, 2]), paddle.to_tensor([0, 1])
HEADS = paddle.ones([1, 2, 4, 2])
ENCODER = nn.TransformerEncoderLayer(2, 1, 2)

# The required arguments, and a value that is refused for each of some others.
REFUSED = {
    "bitwise_and": ((INDEX, INDEX), {"out": INDEX}),
    "bitwise_or": ((INDEX, INDEX), {"out": INDEX}),
    "bitwise_xor": ((INDEX, INDEX), {"out": INDEX}),
    "bitwise_not": ((INDEX,), {"out": INDEX}),
    "gather": ((X, INDEX), {"out": X}),
    "scatter": ((X, INDEX, X), {"out": X}),
    "prod": ((X,), {"out": X}),
    "norm": ((X,), {"out": X}),
    "scale": ((X,), {"act": "tanh"}),
    "unstack": ((X,), {"num": 3}),
    "assign": ((X,), {"output": INDEX}),
    "take_along_axis": ((X[:1], X.astype("int64"), 1), {"broadcast": False}),
    "grad": ((X, X), {"no_grad_vars": [X]}),
    "disable_static": ((), {"place": "gpu"}),
    "get_rng_state": ((), {"device": "gpu"}),
    "set_rng_state": ((paddle.get_rng_state(),), {"device": "gpu"}),
    "static.data": (("x", [1]), {"lod_level": 1}),
    "static.Executor.run": (
        (paddle.static.Executor(),),
        {"feed_var_name": "a", "fetch_var_name": "a", "scope": object(), "use_prune": True},
    ),
    "io.DataLoader": (
        ([1],),
        {"feed_list": [X], "places": "gpu"},
    ),
    "io.random_split": (([1], [1]), {"generator": object()}),
    "nn.Embedding": ((2, 2), {"max_norm": 1.0, "norm_type": 1.0}),
    "nn.LSTM": ((2, 2), {"proj_size": 1}),
    "nn.LSTMCell": ((2, 2), {"proj_size": 1}),
    "nn.Silu": ((), {"inplace": True}),
    "nn.Layer.create_parameter": ((ENCODER, [1]), {"device": "gpu"}),
    "nn.Layer.named_sublayers": ((ENCODER,), {"layers_set": set()}),
    "nn.Layer.state_dict": ((ENCODER,), {"include_sublayers": "prefix."}),
    "nn.Layer.train": ((ENCODER,), {"mode": "eval"}),
    "nn.initializer.Constant.__call__": ((nn.initializer.Constant(), X), {"block": object()}),
    "nn.functional.embedding": (
        (INDEX, X),
        {"max_norm": 1.0, "norm_type": 1.0, "scale_grad_by_freq": True},
    ),
    "nn.functional.group_norm": ((X, 1), {"epsilon": X[0]}),
    "nn.functional.normalize": ((X,), {"out": X}),
    "nn.functional.silu": ((X,), {"inplace": True}),
    "nn.functional.scaled_dot_product_attention": (
        (HEADS, HEADS[:, :, :2], HEADS[:, :, :2]),
        {"backend": "p2p", "enable_gqa": False},
    ),
    "optimizer.Momentum": ((), {"rescale_grad": 0.5}),
    "optimizer.AdamW": ((), {"use_lowprecision_moment": True}),
    "optimizer.SGD.minimize": (
        (optimizer.SGD(parameters=[X]), X),
        {"startup_program": object(), "parameters": [X], "no_grad_set": set()},
    ),
}


@pytest.mark.parametrize("path,option", [(path, option) for path in REFUSED for option in REFUSED[path][1]])
def test_an_argument_at_paddles_position_is_refused_by_name(path, option):
    required, refused = REFUSED[path]
    rest = PADDLE[path][len(required) :]
    between = rest[: [each.name for each in rest].index(option)]
    with pytest.raises((NotImplementedError, TypeError, ValueError), match=rf": .*\b{option}\b"):
        OFFERED[path](*required, *[each.default for each in between], refused[option])


@pytest.mark.parametrize("name", programs.options(paddle))
def test_values_and_gradients_are_paddles(name, wrap):
    programs.assert_recorded(programs.run_option(paddle, name, wrap), f"options/{name}")


@pytest.mark.parametrize("loss", [F.kl_div, F.binary_cross_entropy, F.binary_cross_entropy_with_logits])
def test_a_target_alone_puts_no_loss_on_the_tape(loss, wrap):
    target = paddle.to_tensor([0.2, 0.9], stop_gradient=False)
    assert wrap(lambda x, y: loss(x, y))(paddle.to_tensor([0.3, 0.6]), target).stop_gradient


def test_uniform_draws_from_zero_to_one(wrap):
    values = wrap(lambda: paddle.uniform([10000]))().numpy()
    assert 0 <= values.min() < 0.01 and 0.99 < values.max() < 1


def test_a_seed_of_uniform_repeats_and_spares_the_stream(wrap):
    draw, state = wrap(lambda seed: paddle.uniform([9], "float64", 2, 3, seed)), paddle.get_rng_state()
    assert draw(7).tolist() == draw(7).tolist() != draw(8).tolist()
    assert draw(-1).floor().tolist() == [2] * 9
    assert paddle.get_rng_state() == state


def test_dtypes_by_position():
    assert paddle.randn_like(INDEX, "float64").dtype is paddle.float64
    assert paddle.randn([2], "float64", "noise").dtype is paddle.float64
    assert paddle.zeros(2, "int32").dtype is paddle.int32
    assert X.sum(1, True, "float64").dtype is X.norm(2, 1, False, None, "float64").dtype is paddle.float64
    assert [each.dtype for each in X.unique(False, False, True, None, "int32")] == [paddle.float32, paddle.int32]


def test_round_does_not_overflow_float16():
    assert paddle.to_tensor([1000.5, 0.126], "float16").round(2).tolist() == np.float16([1000.5, 0.13]).tolist()


def test_a_name_may_come_right_after_the_operands():
    x = paddle.to_tensor([1.4, 2.0])
    assert paddle.round(x, "label").tolist() == [1, 2]
    assert paddle.diag(x.round(), 0, "label").tolist() == [[1, 0], [0, 2]]
    assert paddle.bitwise_and(INDEX, INDEX, "label").tolist() == [0, 1]
    assert paddle.prod(X, None, False, None, "label").item() == 1
    assert paddle.norm(X, None, None, False, "label").item() == 2


@pytest.mark.parametrize("name", ["ReLU", "Conv2D", "BatchNorm2D", "GRU", "ZeroPad2D", "ClipGradByNorm"])
def test_an_unknown_keyword_names_the_class_and_not_its_base(name):
    with pytest.raises(TypeError, match=rf"^{name}\.__init__\(\) .* 'inplace'"):
        getattr(nn, name)(inplace=True)


@pytest.mark.parametrize(("name", "args"), [("sort", ()), ("topk", (1,)), ("kthvalue", (1,)), ("mode", ())])
def test_an_op_that_orders_refuses_a_0d_tensor_by_its_own_name(name, args, wrap):
    function = getattr(paddle, name)
    with pytest.raises(ValueError, match=rf"^{name}\(float32\[\]\): a 0-d tensor has no axis"):
        wrap(lambda x: function(x, *args))(paddle.to_tensor(1.0))


def test_paddles_second_order_of_arguments_to_group_norm_is_refused():
    with pytest.raises(TypeError):
        F.group_norm(X, 1, None, X[0])


def test_both_keywords_of_an_aliased_parameter_work(wrap):
    pools, loss = [nn.AdaptiveAvgPool1D(1), nn.AdaptiveMaxPool1D(1), nn.MaxPool1D(2)], nn.BCEWithLogitsLoss()

    def pairs(x):
        return [
            (paddle.trunc(input=x), paddle.trunc(x=x)),
            *[(pool(input=x), pool(x=x)) for pool in pools],
            (loss(logit=x, label=x), loss(input=x, label=x)),
        ]

    for first, second in wrap(pairs)(paddle.rand([1, 2, 3]) * 3):
        assert first.tolist() == second.tolist()
    with pytest.raises(TypeError, match="name one argument"):
        paddle.trunc(x=X, input=X)


def test_containers_take_paddles_keywords():
    layer = nn.ReLU()
    listed = nn.LayerList().append(sublayer=layer).append(member=layer).extend(sublayers=[layer])
    chain = nn.Sequential().append(module=layer).extend(sequential=[layer]).extend(members=[layer])
    listed.insert(0, sublayer=layer)
    chain.insert(0, module=layer)
    assert list(listed) == list(chain) == [layer] * 4
    assert len(nn.ParameterList().append(parameter=ENCODER.linear1.weight)) == 1


def test_assign_writes_to_a_parameter():
    weight = nn.Linear(2, 2).weight
    assert paddle.assign(np.ones((2, 2), "float32"), weight) is weight
    assert weight.tolist() == X.tolist() and weight.is_leaf and not weight.stop_gradient


def test_train_takes_a_mode():
    model = nn.Sequential(nn.Dropout())
    assert not model.train(False)[0].training and model.train(True)[0].training


def test_the_options_of_state_dict():
    layer, destination = nn.Linear(1, 1), {"epoch": 1}
    layer.register_buffer("scratch", X, persistable=False)
    assert layer.state_dict(destination, True, "a.", True, True, False) is destination
    assert list(destination) == ["epoch", "a.weight", "a.bias", "a.scratch"]
    assert destination["a.weight"].stop_gradient and layer.state_dict()["weight"] is layer.weight


def test_later_arguments_by_position():
    assert not paddle.ParamAttr(None, None, 1.0, None, True, True, False).need_clip
    assert list(io.RandomSampler(range(5), False, 2, iter([4, 0, 3]))) == [4, 0]
    assert [batch.tolist() for batch in io.DataLoader(range(3), None, None, True, None, 2)] == [[0, 1], [2]]
