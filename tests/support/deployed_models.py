"""Small models for the tests of `jit.save` and `onnx.export`, each with its input spec and some shapes to run at."""

import math

import numpy as np

import tensor as T
from tensor import nn
from tensor.nn import functional as F
from tensor.static import InputSpec


class Classifier(nn.Layer):
    spec = [InputSpec([None, 3, None, None], name="image")]
    shapes = [[(1, 3, 9, 14)], [(5, 3, 12, 8)]]

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 4, 3, 2, 1), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(3, 2, 1))
        self.block = nn.Sequential(nn.Conv2D(4, 4, 3, padding="SAME", groups=2), nn.GroupNorm(2, 4), nn.Hardswish())
        self.drop, self.head = nn.Dropout(0.25), nn.Linear(4, 3)

    def forward(self, x):
        x = self.stem(x)
        x = F.adaptive_avg_pool2d(x + self.block(x), 1)
        return self.head(self.drop(x.reshape([x.shape[0], -1])))


class Encoder(nn.Layer):
    spec = [InputSpec([None, None], "int64", "ids")]
    shapes = [[(1, 3)], [(4, 11)]]

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(5, 8, padding_idx=0), nn.Embedding(20, 8)
        self.body = nn.TransformerEncoderLayer(8, 2, 8, activation="gelu")

    def forward(self, ids):
        length = ids.shape[1]
        x = self.words(ids) + self.places(T.arange(length))
        x = self.body(x, T.triu(T.full([length, length], -math.inf), 1))
        return {"scores": T.matmul(x, self.words.weight, transpose_y=True), "first": x[:, 0] / length**0.5}


class Recurrent(nn.Layer):
    spec = [InputSpec([None, None, 3])]
    shapes = [[(1, 2, 3)], [(4, 7, 3)]]

    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(3, 4, direction="bidirect"), nn.GRU(8, 2)

    def forward(self, x):
        x, (hidden, cell) = self.lstm(x)
        return self.gru(x), hidden * cell


class Patches(nn.Layer):
    """Computes with its sizes, checks them, and writes in place."""

    spec = [InputSpec([None, 2, None, None]), InputSpec([None, 2])]
    shapes = [[(1, 2, 4, 6), (1, 2)], [(3, 2, 8, 2), (3, 2)]]

    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([2])
        self.register_buffer("shift", T.to_tensor([0.5, -1.0]))

    def forward(self, x, extra):
        batch, channels, height, width = x.shape
        assert height % 2 == 0 and extra.shape[0] == batch
        x = x.reshape([batch, channels, height // 2, 2 * width]).transpose([0, 2, 3, 1]) * self.scale + self.shift
        x = x[:, :, : math.ceil(width / 3)].mean([1, 2]) + T.to_tensor(np.float32([1, 2]))
        x[:, 0] = extra[:, -1]
        return T.concat([x, T.ones([T.shape(extra)[0], int(channels)])], -1)


class Segmenter(nn.Layer):
    spec = [InputSpec([None, 2, None, None])]
    shapes = [[(1, 2, 9, 7)], [(2, 2, 8, 13)]]

    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Pad2D(1, "reflect"), nn.Conv2D(2, 4, 3, 2), nn.InstanceNorm2D(4), nn.PReLU())
        self.up, self.classes = nn.Conv2DTranspose(4, 4, 2, 2), self.create_parameter([4, 3])

    def forward(self, x):
        features = self.down(x)
        context = F.interpolate(F.adaptive_avg_pool2d(features, 3), T.shape(features)[2:], mode="bilinear")
        features = F.interpolate(self.up(features + context), x.shape[2:], mode="bilinear", align_corners=True)
        return T.einsum("nchw,ck->nkhw", features, self.classes)


class Constants(nn.Layer):
    """Has the rarer kinds of argument that a file can hold."""

    spec = [InputSpec([None, 4])]
    shapes = [[(1, 4)], [(5, 4)]]

    def forward(self, x):
        turned = T.fft.fft(x[..., range(3)] * np.float32(2)) * 1j
        return turned.real().astype(T.float64), T.linalg.norm(x, axis=1)


MODELS = [Classifier, Encoder, Recurrent, Patches, Segmenter]


def built(kind):
    T.seed(0)
    return kind().eval()


def inputs(kind, turn):
    rng = np.random.default_rng(turn)
    return [
        T.to_tensor(rng.integers(0, 5, shape) if spec.dtype is T.int64 else rng.normal(size=shape).astype("float32"))
        for spec, shape in zip(kind.spec, kind.shapes[turn])
    ]


def assert_close(got, want, tolerance=1e-5):
    got, want = T.core.trees.leaves(got), T.core.trees.leaves(want)
    assert len(got) == len(want) > 0
    for ours, theirs in zip(map(np.asarray, got), map(np.asarray, want)):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
