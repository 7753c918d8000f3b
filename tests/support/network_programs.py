"""Small programs in Paddle's API, whose results `tools/record_paddle.py` records from the real package."""

import zlib
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).parents[1] / "tensor" / "recorded"


def _generator(*key):
    return np.random.RandomState(zlib.crc32(repr(key).encode()))


def real(*shape, low=-2.0, high=2.0):
    return lambda r: r.uniform(low, high, shape)


def unit(*shape):
    return real(*shape, low=0.05, high=0.95)


def ints(*shape, high=5):
    return lambda r: r.randint(0, high, shape).astype("int64")


def fixed(values, dtype="int64"):
    """An input that needs no gradient."""
    return np.array(values, dtype)


def arrays(name, makers, dtype):
    generator = _generator(name)
    made = [make(generator) if callable(make) else make for make in makers]
    return [each.astype(dtype) if each.dtype.kind == "f" else each for each in made]


def tensors(paddle, name, makers, dtype="float32"):
    return [
        paddle.to_tensor(each, stop_gradient=each.dtype.kind != "f" or not callable(make))
        for make, each in zip(makers, arrays(name, makers, dtype))
    ]


def with_weights(name, layer):
    for key, value in layer.named_parameters():
        low = 0.5 if key.endswith("_variance") else -0.7
        value.set_value(_generator(name, key).uniform(low, 1.0, list(value.shape)).astype("float32"))
    return layer


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def weighted_sum(paddle, outputs):
    generator = _generator("weights")
    factors = [np.asarray(generator.uniform(-1, 1, list(out.shape)), out.numpy().dtype) for out in outputs]
    return sum((out * paddle.to_tensor(factor)).sum() for out, factor in zip(outputs, factors))


def functions(paddle):
    """name -> (function, *inputs)"""
    F = paddle.nn.functional
    x, image, volume = real(3, 4, low=-7, high=7), real(2, 2, 5, 6), real(1, 2, 4, 3, 5)
    logits, labels, classes = real(4, 5), ints(4), fixed([0.5, 1, 2, 3, 0.2], "float64")
    soft = fixed(_generator().dirichlet([1] * 5, 4), "float64")
    qkv = [real(2, 3, 2, 4)] * 3
    return {
        "linear": (lambda x, w, b: F.linear(x, w, b), real(2, 3, 4), real(4, 2), real(2)),
        "bilinear": (lambda x, y, w, b: F.bilinear(x, y, w, b), real(2, 3), real(2, 4), real(2, 3, 4), real(1, 2)),
        "embedding": (lambda i, w: F.embedding(i, w, -2), ints(3, 4), real(5, 3)),
        "one_hot": (lambda i, x: F.one_hot(i, 5).astype(x.dtype) * x, labels, logits),
        "normalize": (lambda x: (F.normalize(x), F.normalize(x, 1, 0), F.normalize(x, 3, -1)), x),
        "rectifiers": (
            lambda x: (
                F.relu(x),
                F.relu6(x),
                F.leaky_relu(x, 0.2),
                F.hardtanh(x, -2.0, 3.0),
                F.hardswish(x),
                F.hardsigmoid(x),
            ),
            x,
        ),
        "smooth_rectifiers": (
            lambda x: (
                F.elu(x, 0.7),
                F.silu(x),
                F.mish(x),
                F.softplus(x),
                F.softplus(x, 2, 3),
                F.gelu(x),
                F.gelu(x, True),
            ),
            x,
        ),
        "squashers": (lambda x: (F.sigmoid(x), F.tanh(x), F.softsign(x), F.log_sigmoid(x)), x),
        "softmax": (lambda x: (F.softmax(x), F.softmax(x, 0), F.log_softmax(x), F.log_softmax(x, 0)), x),
        "prelu": (lambda x, w: F.prelu(x, w, "NHWC"), image, real(6)),
        "conv1d": (lambda x, w, b: F.conv1d(x, w, b, 2, [1, 2], 2, 2), real(2, 4, 9), real(6, 2, 3), real(6)),
        "conv2d": (
            lambda x, w: (
                F.conv2d(x, w, None, (2, 3), 1),
                F.conv2d(x, w, padding="valid"),
                F.conv2d(x, w, padding=[[0, 0], [0, 0], [1, 0], [0, 2]]),
            ),
            image,
            real(3, 2, 2, 3),
        ),
        "conv2d_wide": (lambda x, w: F.conv2d(x, w), real(3, 2, 3, 3), real(6, 2, 2, 2)),
        "conv2d_depthwise": (lambda x, w: F.conv2d(x, w, None, 2, "same", 1, 2), image, real(2, 1, 3, 3)),
        "conv2d_channels_last": (
            lambda x, w, b: F.conv2d(x, w, b, padding=1, data_format="NHWC"),
            real(1, 4, 5, 2),
            real(3, 2, 3, 2),
            real(3),
        ),
        "conv3d": (lambda x, w: F.conv3d(x, w, None, (2, 1, 2), [0, 1, 1, 0, 1, 1]), volume, real(2, 2, 2, 2, 3)),
        "conv1d_transpose": (
            lambda x, w, b: F.conv1d_transpose(x, w, b, 3, 1, 2, 2, 2),
            real(2, 4, 3),
            real(4, 3, 2),
            real(6),
        ),
        "conv2d_transpose": (
            lambda x, w: (
                F.conv2d_transpose(x, w, None, 2, output_size=[8, 7]),
                F.conv2d_transpose(x, w, None, (4, 2), [0, 1, 2, 0], dilation=2),
            ),
            real(1, 2, 3, 3),
            real(2, 2, 3, 3),
        ),
        "conv3d_transpose": (
            lambda x, w: F.conv3d_transpose(x, w, None, (1, 2, 1), 1, 0, 2),
            real(1, 2, 3, 2, 3),
            real(2, 1, 2, 3, 2),
        ),
        "pool1d": (
            lambda x: (
                F.max_pool1d(x, 3, 2, 1),
                F.avg_pool1d(x, 3, 2, 1),
                F.avg_pool1d(x, 3, 2, 1, False),
                F.avg_pool1d(x, 7),
            ),
            real(2, 2, 7),
        ),
        "pool2d": (
            lambda x: (
                F.max_pool2d(x, 2, ceil_mode=True),
                F.max_pool2d(x, 3, 2, "SAME"),
                F.max_pool2d(x, [5, 2], 1),
                F.avg_pool2d(x, 2, divisor_override=3),
            ),
            image,
        ),
        "pool2d_edges": (
            lambda x: (
                F.avg_pool2d(x, 3, 2, 1, True, False),
                F.avg_pool2d(x, 3, 2, 1, True),
                F.avg_pool2d(x, 2, data_format="NHWC"),
            ),
            image,
        ),
        "pool3d": (lambda x: (F.max_pool3d(x, 2), F.avg_pool3d(x, 2, 1, 1)), volume),
        "adaptive_pool": (
            lambda x: (
                F.adaptive_avg_pool2d(x, 1),
                F.adaptive_avg_pool2d(x, [3, 2]),
                F.adaptive_max_pool2d(x, [2, 4]),
                F.adaptive_max_pool2d(x, [None, 1]),
            ),
            image,
        ),
        "layer_norm": (lambda x, w, b: (F.layer_norm(x, [5, 6], w, b), F.layer_norm(x, 6)), image, real(30), real(30)),
        "group_norm": (lambda x, w, b: F.group_norm(x, 2, 1e-3, w, b), real(2, 4, 3), real(4), real(4)),
        "batch_norm": (
            lambda x, m, v, w, b: (F.batch_norm(x, m * 1, v * 1, w, b, True), F.batch_norm(x, m, v, w, b)),
            image,
            fixed([0.1, 0.2], "float64"),
            fixed([1, 2], "float64"),
            real(2),
            real(2),
        ),
        "cross_entropy": (
            lambda x, y, w: (
                F.cross_entropy(x, y),
                F.cross_entropy(x, y, w, 1),
                F.cross_entropy(x, y, w, reduction="none"),
            ),
            logits,
            fixed([0, 1, 4, 2]),
            classes,
        ),
        "ignored_by_default": (
            lambda x, y, w: (F.cross_entropy(x, y), F.cross_entropy(x, y, w), F.nll_loss(x, y)),
            logits,
            fixed([0, -100, 4, 2]),
            classes,
        ),
        "cross_entropy_axis": (
            lambda x, y: (F.cross_entropy(x, y, axis=1), F.cross_entropy(x, y, axis=1, reduction="none")),
            real(2, 5, 3),
            ints(2, 3),
        ),
        "cross_entropy_soft": (
            lambda x, y, w: (
                F.cross_entropy(x, y, w, soft_label=True),
                F.cross_entropy(x, y, soft_label=True, label_smoothing=0.2),
            ),
            logits,
            soft,
            classes,
        ),
        "cross_entropy_smoothed": (
            lambda x, y: (
                F.cross_entropy(x, y, label_smoothing=0.1),
                F.cross_entropy(x, y, label_smoothing=0.1, reduction="none"),
            ),
            logits,
            labels,
        ),
        "cross_entropy_of_probabilities": (lambda x, y: F.cross_entropy(x, y, use_softmax=False), unit(4, 5), labels),
        "nll_loss": (
            lambda x, y, w: (F.nll_loss(x, y, w, 2), F.nll_loss(x, y, reduction="none")),
            real(2, 5, 3),
            ints(2, 3),
            classes,
        ),
        "regression_losses": (
            lambda x, y: (
                F.mse_loss(x, y),
                F.l1_loss(x, y, "sum"),
                F.smooth_l1_loss(x, y, "none", 1.5),
                F.smooth_l1_loss(x, y, "mean", 1.5, False),
            ),
            logits,
            logits,
        ),
        "binary_cross_entropy": (lambda x, y, w: F.binary_cross_entropy(x, y, w), unit(4, 5), soft, classes),
        "binary_cross_entropy_with_logits": (
            lambda x, y, w: (
                F.binary_cross_entropy_with_logits(x, y),
                F.binary_cross_entropy_with_logits(x, y, w, "none", w),
            ),
            logits,
            soft,
            classes,
        ),
        "kl_div": (
            lambda x, y: (F.kl_div(x, y), F.kl_div(x, y, "batchmean"), F.kl_div(x, y, "none", True)),
            logits,
            soft,
        ),
        "attention": (
            lambda q, k, v: (
                F.scaled_dot_product_attention(q, k, v),
                F.scaled_dot_product_attention(q, k, v, is_causal=True),
            ),
            *qkv,
        ),
    }


def options(paddle):
    """name -> (function, *inputs), for arguments that are seldom given, and for inputs that get no gradient"""
    F = paddle.nn.functional
    x, p, line, labels = real(3, 4, low=-70, high=70), unit(3, 4), unit(4), ints(3, high=4)

    return {
        "round": (lambda x: (paddle.round(x, 2), x.round(1), x.round(-1), x.astype("int64").round(-1)), x),
        "diag": (lambda v, x: (paddle.diag(v, 0, 9), v.diag(-1, 0.5), paddle.diag(x, 1, 9)), line, x),
        "norm": (lambda x: paddle.norm(x, 2, 1, False, None, "float64").astype("float32"), x),
        "sum": (lambda x: (x.sum(1, True), x.sum(0, False)), x),
        "var": (lambda p: (p.var(), p.var(1, None), p.var(1, False), p.std(1, None)), p),
        "separate_sizes": (lambda v: (v[:1].expand(2, 3), paddle.zeros(2, 3, 4) + v, paddle.ones(2, 4) * v), line),
        "names": (lambda x: paddle.reshape(x, [12], "flat") + paddle.rand([12], "float32", "noise") * 0, x),
        "unique": (lambda i: paddle.unique(i, True, True, True, None, "int32", False), ints(9)),
        "unstack": (lambda x: paddle.unstack(x, 0, 3), x),
        "take_along_axis": (lambda x, i: paddle.take_along_axis(x, i, 1, False), x, ints(2, 5, high=4)),
        "put_along_axis": (
            lambda x, i, v: paddle.put_along_axis(x, i, v, 1, "add", False),
            fixed(np.ones((3, 4)), "float32"),
            fixed([[0, 0], [1, 3], [2, 1]]),
            real(3, 2),
        ),
        "assign": (lambda x: paddle.assign(x * 2, paddle.zeros([3, 4])), x),
        "bernoulli": (lambda p: (paddle.bernoulli(p.detach(), 1.0), paddle.bernoulli(p.detach(), 0.0)), p),
        "one_hot": (lambda i: F.one_hot(i), ints(6)),
        "kl_div": (lambda x, y: (F.kl_div(x, y), F.kl_div(x, y, "batchmean", True)), p, p),
        "binary_cross_entropy": (lambda x, y, w: F.binary_cross_entropy(x, y, w), p, p, line),
        "binary_cross_entropy_with_logits": (
            lambda x, y, w, positive: F.binary_cross_entropy_with_logits(x, y, w, "mean", positive),
            *(p, p, line, line),
        ),
        "cross_entropy_weight": (lambda x, y, w: F.cross_entropy(x, y, w), p, labels, line),
        "nll_loss_weight": (lambda x, y, w: F.nll_loss(x, y, w), p, labels, line),
    }


def layers(paddle):
    """name -> (constructor, *inputs)"""
    nn = paddle.nn
    sequence, mask = real(2, 3, 4), fixed(np.tri(3), "bool")

    class Lengths(nn.Layer):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def forward(self, x, lengths):
            return self.inner(x, sequence_length=lengths)

    return {
        "Conv1D": (lambda: nn.Conv1D(3, 2, 2, padding=1, data_format="NLC"), real(2, 5, 3)),
        "Conv1DTranspose": (lambda: nn.Conv1DTranspose(2, 4, 3, 2, 1, 1, 2), real(1, 2, 4)),
        "BatchNorm1D": (lambda: nn.BatchNorm1D(3), real(5, 3)),
        "BatchNorm2D_channels_last": (lambda: nn.BatchNorm2D(3, data_format="NHWC"), real(2, 2, 2, 3)),
        "BatchNorm3D_global": (lambda: nn.BatchNorm3D(2, use_global_stats=True), real(1, 2, 2, 2, 2)),
        "GroupNorm": (lambda: nn.GroupNorm(2, 4, data_format="NHWC"), real(2, 2, 3, 4)),
        "Sequential": (
            lambda: nn.Sequential(
                ("a", nn.AvgPool1D(2, 1, 1, False)), ("b", nn.Flatten()), ("c", nn.Linear(15, 2)), ("d", nn.ELU(0.5))
            ),
            sequence,
        ),
        "LSTMCell": (lambda: nn.LSTMCell(4, 3), real(2, 4)),
        "LSTM": (lambda: nn.LSTM(4, 2, 2, "bidirect"), sequence),
        "LSTM_lengths": (lambda: Lengths(nn.LSTM(4, 2, direction="bidirect")), sequence, fixed([3, 1])),
        "GRU": (lambda: nn.GRU(4, 2, 2, time_major=True), sequence, real(2, 3, 2)),
        "RNN_lengths": (lambda: Lengths(nn.RNN(nn.GRUCell(4, 2), is_reverse=True)), sequence, fixed([2, 3])),
        "MultiHeadAttention": (
            lambda: nn.MultiHeadAttention(4, 2, kdim=3, vdim=2, need_weights=True),
            sequence,
            real(2, 3, 3),
            real(2, 3, 2),
            mask,
        ),
        "TransformerEncoder": (lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 5, 0.0), 2), sequence),
        "TransformerEncoder_pre_norm": (
            lambda: nn.TransformerEncoder(
                nn.TransformerEncoderLayer(4, 1, 5, 0.0, "gelu", normalize_before=True), 1, nn.LayerNorm(4)
            ),
            sequence,
            fixed(np.tri(3) - 1, "float32"),
        ),
    }


def optimizers(paddle):
    """name -> a function from parameters to an optimizer"""
    nn, O, R = paddle.nn, paddle.optimizer, paddle.regularizer
    return {
        "SGD": lambda p: O.SGD(0.1, p, R.L1Decay(0.05), nn.ClipGradByValue(0.2, -0.1)),
        "SGD_groups": lambda p: O.SGD(
            0.1, [{"params": p[:2], "learning_rate": 0.5, "weight_decay": 0.3}, {"params": p[2:]}], 0.1
        ),
        "Momentum": lambda p: O.Momentum(0.1, 0.8, p, weight_decay=R.L2Decay(0.1), grad_clip=nn.ClipGradByNorm(0.3)),
        "RMSProp": lambda p: O.RMSProp(0.01, parameters=p),
        "RMSProp_centered": lambda p: O.RMSProp(0.01, 0.8, 1e-3, 0.5, True, p, 0.1),
        "Adam": lambda p: O.Adam(O.lr.StepDecay(0.05, 2, 0.5), parameters=p, grad_clip=nn.ClipGradByGlobalNorm(0.3)),
        "Adam_amsgrad": lambda p: O.Adam(0.05, 0.5, 0.6, parameters=p, amsgrad=True),
        "AdamW": lambda p: O.AdamW(
            0.05, parameters=p, weight_decay=0.4, apply_decay_param_fun=lambda name: ".w_" in name
        ),
    }


def schedules(paddle):
    lr = paddle.optimizer.lr
    return {
        "StepDecay": lambda: lr.StepDecay(0.5, 3),
        "MultiStepDecay": lambda: lr.MultiStepDecay(0.5, [2, 7], 0.3),
        "LambdaDecay": lambda: lr.LambdaDecay(0.5, lambda epoch: 1 / (1 + epoch)),
        "MultiplicativeDecay": lambda: lr.MultiplicativeDecay(0.5, lambda epoch: 1 / (1 + epoch)),
        "LinearLR": lambda: lr.LinearLR(0.5, 6),
        "LinearWarmup": lambda: lr.LinearWarmup(lr.CosineAnnealingDecay(0.5, 5), 3, 0.1, 0.5),
        "LinearWarmup_constant": lambda: lr.LinearWarmup(0.4, 3, 0.1, 0.5),
        "CosineAnnealingDecay": lambda: lr.CosineAnnealingDecay(0.5, 3, 0.1),
        "CosineAnnealingWarmRestarts": lambda: lr.CosineAnnealingWarmRestarts(0.5, 2, 2, 0.1),
        "OneCycleLR": lambda: lr.OneCycleLR(0.5, 12),
        "OneCycleLR_three_phase": lambda: lr.OneCycleLR(0.5, 12, anneal_strategy="linear", three_phase=True),
        "ReduceOnPlateau": lambda: lr.ReduceOnPlateau(0.5, patience=1, cooldown=1, min_lr=0.01),
    }


def differentiated(paddle, call, inputs, parameters=()):
    """The outputs, then the gradients."""
    outputs = leaves(call(*inputs))
    weighted_sum(paddle, outputs).backward()
    return [each.numpy() for each in outputs + [each.grad for each in (*inputs, *parameters) if not each.stop_gradient]]


def run_function(paddle, name, wrap=lambda call: call):
    call, *makers = functions(paddle)[name]
    return differentiated(paddle, wrap(call), tensors(paddle, name, makers))


def run_option(paddle, name, wrap=lambda call: call):
    """The outputs, then the gradients. An empty array stands for a gradient that is None."""
    call, *makers = options(paddle)[name]
    inputs = tensors(paddle, name, makers)
    outputs = leaves(wrap(call)(*inputs))
    if tracked := [out for out in outputs if not out.stop_gradient and out.dtype == paddle.float32]:
        weighted_sum(paddle, tracked).backward()
    return [out.numpy() for out in outputs] + [np.zeros(0) if x.grad is None else x.grad.numpy() for x in inputs]


def run_layer(paddle, name, wrap=lambda call: call):
    make, *makers = layers(paddle)[name]
    layer = wrap(with_weights(name, make()))
    results = differentiated(paddle, layer, tensors(paddle, name, makers), layer.parameters())
    frozen = [each.numpy() for each in layer.parameters() if each.stop_gradient]
    return [*results, *frozen, np.array(list(layer.state_dict()))]


def trainee(paddle, name):
    """A model and its optimizer, with the names that a fresh process would give them."""
    nn = paddle.nn
    with paddle.utils.unique_name.guard():
        own = paddle.ParamAttr(learning_rate=0.5, regularizer=paddle.regularizer.L2Decay(0.2), need_clip=False)
        model = nn.Sequential(nn.Linear(3, 4, bias_attr=False), nn.BatchNorm1D(4), nn.Tanh(), nn.Linear(4, 2, own))
        return with_weights("trainee", model), optimizers(paddle)[name](model.parameters())


def train(paddle, model, optimizer, steps, wrap=lambda call: call):
    @wrap
    def update():
        optimizer.step()
        optimizer.clear_grad()

    for index in steps:
        x, y = map(paddle.to_tensor, arrays(index, [real(6, 3), real(6, 2)], "float32"))
        paddle.nn.functional.mse_loss(model(x), y).backward()
        with paddle.utils.unique_name.guard():  # Paddle numbers the optimizer's state when it first steps.
            update()
        if not isinstance(optimizer._learning_rate, float):
            optimizer._learning_rate.step()
    return [each.numpy() for each in model.parameters()]


def run_optimizer(paddle, name, wrap=lambda call: call):
    return train(paddle, *trainee(paddle, name), range(6), wrap)


def run_schedule(paddle, name):
    schedule, rates = schedules(paddle)[name](), []
    for metric in (5.0, 4.0, 4.0, 4.5, 4.2, 3.0, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5):
        rates.append(schedule())
        schedule.step(*[metric] * (name == "ReduceOnPlateau"))
    return [np.array(rates)]


def save_halfway(paddle, name, folder):
    """Both layouts of the format: a flat state dict, and tensors nested among other values."""
    model, optimizer = trainee(paddle, name)
    train(paddle, model, optimizer, range(3))
    paddle.save({"model": model.state_dict(), "epoch": 3}, str(folder / f"{name}.pdparams"))
    paddle.save(optimizer.state_dict(), str(folder / f"{name}.pdopt"))


def resume(paddle, name, folder):
    model, optimizer = trainee(paddle, name)
    saved = paddle.load(str(folder / f"{name}.pdparams"))
    model.set_state_dict(saved["model"])
    optimizer.set_state_dict(paddle.load(str(folder / f"{name}.pdopt")))
    return train(paddle, model, optimizer, range(saved["epoch"], 6))


CHECKPOINTED = ("Momentum", "RMSProp_centered", "Adam")
KINDS = {
    functions: run_function,
    options: run_option,
    layers: run_layer,
    optimizers: run_optimizer,
    schedules: run_schedule,
}


def assert_recorded(results, key, recording="values"):
    with np.load(RECORDED / f"{recording}.npz") as archive:
        expected = [archive[each] for each in archive.files if each.rpartition("/")[0] == key]
    assert len(results) == len(expected)
    for index, (got, want) in enumerate(zip(results, expected)):
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=2e-4, atol=2e-5, err_msg=f"{key}/{index}", strict=True)
        else:
            assert got.tolist() == want.tolist()
