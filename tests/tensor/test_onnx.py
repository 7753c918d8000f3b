"""What `onnx.export` writes gives the model's results in ONNX Runtime, at sizes other than those it was traced at."""

import os

import numpy as np
import pytest
from deployed_models import MODELS, Classifier, assert_close, built, inputs

import tensor as T
from tensor import nn
from tensor.nn import functional as F
from tensor.static import InputSpec

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

IMAGES = [InputSpec([None, 4, None, None])]
KERNEL = T.to_tensor(np.random.default_rng(0).normal(size=(4, 2, 3, 3)), "float32")
VECTOR = T.to_tensor([0.5, 1.0, 2.0, 3.0])


def exported(model, folder, spec, **options):
    T.onnx.export(model, folder / "model", spec, **options)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", settings, providers=["CPUExecutionProvider"])
    return lambda *xs: session.run(None, {each.name: x.numpy() for each, x in zip(session.get_inputs(), xs)})


@pytest.mark.parametrize("kind", MODELS)
def test_a_model(kind, tmp_path):
    model = built(kind)
    run = exported(model, tmp_path, kind.spec)
    for turn in 0, 1:
        assert_close(run(*inputs(kind, turn)), model(*inputs(kind, turn)), 1e-4)


def test_a_loaded_model_and_a_later_opset(tmp_path):
    T.jit.save(model := built(Classifier), tmp_path / "model", Classifier.spec)
    run = exported(T.jit.load(tmp_path / "model").train(), tmp_path, None, opset_version=20)
    assert_close(run(*inputs(Classifier, 1)), model(*inputs(Classifier, 1)), 1e-4)
    written = onnx.load(tmp_path / "model.onnx")
    assert written.opset_import[0].version == 20 and written.graph.input[0].name == "image"


def test_sequences_that_end_early(tmp_path):
    layer = nn.LSTM(3, 4, 2, "bidirect", time_major=True)
    spec = [InputSpec([None, None, 3]), None, InputSpec([None], "int64")]
    x, lengths = T.randn([5, 3, 3]), T.to_tensor([5, 1, 3])
    assert_close(exported(layer, tmp_path, spec)(x, lengths), layer(x, None, lengths), 1e-4)


def writes(x):
    x = x * 2
    x[:, 1:3, ::2] = x[:, :1, ::2] + 1
    x[x > 1] = 0.5
    return x.add_(x.mean())


def whole(x):
    return (x * 4).astype("int64")


CASES = {
    "arithmetic": lambda x: [-x / 3 + x**2 - 1 / (abs(x) + 1), x // 0.3, x % 0.7, x.maximum(x[:1]), x.clip(-0.5, 0.2)],
    "integers": lambda x: [whole(x) // 3, whole(x) % -3, whole(x) / 2, whole(x) & 5, whole(x) > 0.5, x < x.shape[0]],
    "functions": lambda x: [
        getattr(T, name)(x.sigmoid() / 2)
        for name in "sqrt rsqrt exp expm1 log log1p log2 log10 erf sin cos tan asin atan tanh atanh sign square".split()
    ],
    "logic": lambda x: [(x > 0) & ~(x >= 1) | (x != x), T.where(x > 0, x, 0.0), (x > 0).all(1), x.log().isfinite()],
    "rounding": lambda x: [x.floor(), x.ceil().square(), x.round(), x.log().isnan(), x.masked_fill(x > 0, 2)],
    "activations": lambda x: (
        [
            getattr(F, name)(x)
            for name in "relu relu6 leaky_relu elu selu gelu silu mish softplus softsign log_sigmoid hardswish "
            "hardsigmoid hardtanh softmax log_softmax normalize".split()
        ]
        + [F.prelu(x, VECTOR), F.gelu(x, True), F.glu(x, 1)]
    ),
    "reductions": lambda x: [x.sum(), x.mean([2, 3], True), x.max(1), x.prod(1), x.std([1, 2]), x.logsumexp(-1)],
    "orders": lambda x: [x.argmax(2), x.argmin(), x.sort(-1), x.argsort(2, True), x.topk(2, 1), x.cumsum(2)],
    "shapes": lambda x: [
        [x.flatten(1, 2), x.unsqueeze([0, 2]).squeeze(0), x.flip([1, 3]), x.roll([1, -2], [2, 3]), x.tile([2, 1])],
        [x.split([1, -1], 2), x.chunk(2, 1), x.unbind(1), T.stack([x, x], 1), x[:1].expand([x.shape[0], -1, -1, -1])],
        [x.reshape(T.concat([T.shape(x)[:2], T.full([1], -1, "int64")])), x.tril(), x.repeat_interleave(2, 1)],
    ],
    "creation": lambda x: [
        [T.zeros_like(x), T.eye(x.shape[2]), T.linspace(0, 1, x.shape[3]), T.to_tensor(x.shape)],
        T.meshgrid(T.arange(x.shape[2]), T.arange(1, x.shape[3], 2)),
    ],
    "indexing": lambda x: [
        [x[-1, ..., None, ::-2], x[:, [0, 2], :, [1, 0]], x[:, [0, 3], [1, 0]], x[x > 0], x[:, :, 1 : x.shape[2] - 1]],
        [x.gather(T.to_tensor([3, 0]), 1), x.take_along_axis(x.argmax(1, True), 1), T.slice(x, [2], [1], [x.shape[2]])],
        [(x > 1).nonzero(), F.one_hot(x.argmax(1), 4)],
    ],
    "writes": writes,
    "products": lambda x: [T.einsum("nchw,ndhw->ncd", x, x), x @ x.mT, T.einsum("...w,c->...c", x, VECTOR)],
    "convolutions": lambda x: [
        F.conv2d(x, KERNEL, VECTOR, 2, [0, 1, 2, 1], 1, 2),
        F.conv2d(x.transpose([0, 2, 3, 1]), KERNEL, None, 2, "SAME", groups=2, data_format="NHWC"),
        F.conv2d_transpose(x, KERNEL, VECTOR, 2, 1, 1, groups=2),
        F.conv1d(x[:, :, 0], KERNEL[:, :, 0], dilation=2, groups=2),
    ],
    "pools": lambda x: [
        [F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True), F.avg_pool2d(x, 3, 2, 1, exclusive=False)],
        [F.avg_pool2d(x, 3, 2, "SAME"), F.adaptive_avg_pool2d(x, 3), F.adaptive_max_pool2d(x, [2, None])],
    ],
    "padding": lambda x: [
        [F.pad(x, [1, 2, 0, 3], mode) for mode in ("constant", "reflect", "replicate", "circular")],
        [F.pad(x, [0, 0, 1, 0, 0, -1, 0, x.shape[3] % 4], value=2.0), F.pad(x, [1, 0, 0, 2], data_format="NHWC")],
    ],
    "resizing": lambda x: [
        [F.interpolate(x, None, scale, mode) for mode in ("nearest", "bilinear", "bicubic") for scale in (2, 0.75)],
        [F.interpolate(x, [11, x.shape[3] * 2], None, mode) for mode in ("nearest", "bilinear", "area")],
        F.interpolate(x[:, :, ::2], T.shape(x)[2:], mode="bilinear", align_corners=True),
        F.interpolate(x, scale_factor=1.5, mode="bilinear", align_corners=True),
        F.interpolate(x, [4, 13], mode="bilinear", align_mode=1),
        [F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2), F.grid_sample(x, x[:, :2].transpose([0, 2, 3, 1]))],
    ],
    "norms": lambda x: [
        [
            F.instance_norm(x, weight=VECTOR),
            F.group_norm(x, 2),
            F.layer_norm(x, x.shape[1:]),
            F.local_response_norm(x, 3),
        ],
        [
            F.batch_norm(x.transpose([0, 2, 3, 1]), VECTOR, VECTOR, data_format="NHWC"),
            F.rms_norm(x.transpose([0, 2, 3, 1]), [4], VECTOR),
        ],
    ],
    "attention": lambda x: F.scaled_dot_product_attention(*[x.transpose([0, 2, 3, 1])[:, :, :2]] * 3, is_causal=True),
}


@pytest.mark.parametrize("name", CASES)
def test_ops(name, tmp_path):
    run, rng = exported(CASES[name], tmp_path, IMAGES), np.random.default_rng(1)
    for shape in (1, 4, 6, 9), (3, 4, 7, 5):
        x = T.to_tensor(rng.normal(size=shape), "float32")
        assert_close(run(x), CASES[name](x), 1e-4)


def writes_through_a_view(x):
    x = x * 2
    x[0][1] = 0
    return x


@pytest.mark.parametrize(
    "function,message",
    [
        (lambda x: x.unique(), r"test_onnx.py:\d+, the op unique is not supported"),
        (F.dropout, "the op nn.functional.dropout is not supported"),
        (lambda x: F.avg_pool2d(x, 2, divisor_override=3), "avg_pool2d is not supported: .* divisor_override"),
        (lambda x: x if x.sum() > 0 else -x, "reads a tensor's elements"),
        (lambda x: VECTOR.add_(x.mean()), "the model's own state"),
        (writes_through_a_view, "through a view"),
    ],
)
def test_what_cannot_be_exported_is_named_and_leaves_no_file(function, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        T.onnx.export(function, tmp_path / "model", IMAGES)
    assert os.listdir(tmp_path) == [] and VECTOR.tolist() == [0.5, 1, 2, 3]
