"""What every engine shares: each model's sizes, optimizer, initial weights and batches, in NumPy.

Weights have Paddle's names and layouts. Gains and learning rates are such that losing even
the first layer's gradient moves the first five losses by more than the tolerance.
"""

import functools
import itertools
import types

import numpy as np

BATCHES = 2  # Used in turn: the second catches an engine that baked the first one's data in.


def uniform(rng, bound, *shape):
    return rng.uniform(-bound, bound, shape).astype("float32")


def linear(rng, name, inputs, outputs, gain=1):
    bound = gain * inputs**-0.5
    weight, bias = uniform(rng, bound, inputs, outputs), uniform(rng, bound, outputs)
    return {f"{name}.weight": weight, f"{name}.bias": bias}


def conv(rng, name, inputs, outputs, gain):
    bound = gain * (9 * inputs) ** -0.5
    weight, bias = uniform(rng, bound, outputs, inputs, 3, 3), uniform(rng, bound, outputs)
    return {f"{name}.weight": weight, f"{name}.bias": bias}


def norm(name, width):
    return {f"{name}.weight": np.ones(width, "float32"), f"{name}.bias": np.zeros(width, "float32")}


def images(rng, *shape):
    return [
        (rng.standard_normal(shape, "float32"), rng.integers(10, size=shape[0], dtype="int64")) for _ in range(BATCHES)
    ]


def texts(rng, vocab, batch, steps):
    tokens = rng.integers(vocab, size=(BATCHES, batch, steps + 1), dtype="int64")
    return [(text[:, :-1].copy(), text[:, 1:].copy()) for text in tokens]


def spec(kind, sizes, optimizer, rate, weights, batches):
    return types.SimpleNamespace(**locals())


def lstm(rng, layers, hidden, steps, batch, vocab):
    """The language model of Paddle's test/dygraph_to_static/test_ptb_lm.py: hand-written cells."""
    weights = {"embedding.weight": uniform(rng, 1, vocab, hidden)}
    weights |= linear(rng, "head", hidden, vocab, gain=5)
    for k in range(layers):
        weights |= linear(rng, f"rnn.gates.{k}", 2 * hidden, 4 * hidden, gain=5)
    state = [np.zeros((layers, batch, hidden), "float32") for _ in range(2)]
    batches = [(*text, *state) for text in texts(rng, vocab, batch, steps)]
    sizes = {"layers": layers, "hidden": hidden, "steps": steps, "vocab": vocab}
    return spec("lstm", sizes, "SGD", 1.0, weights, batches)


def mlp(rng, widths=(784, 256, 128, 10)):
    weights = {}
    for k, shape in enumerate(itertools.pairwise(widths)):
        weights |= linear(rng, f"layers.{k}", *shape)
    return spec("mlp", {"widths": widths}, "Adam", 1e-3, weights, images(rng, 64, widths[0]))


def convnet(rng, first=16, second=32):
    weights = conv(rng, "conv1", 1, first, gain=0.2) | conv(rng, "conv2", first, second, gain=4)
    weights |= linear(rng, "head", second * 7 * 7, 10)
    sizes = {"first": first, "second": second}
    return spec("convnet", sizes, "Momentum", 0.01, weights, images(rng, 32, 1, 28, 28))


def transformer(rng, layers=2, width=128, heads=4, steps=64, vocab=256):
    """A causal language model over bytes: learned positions, pre-norm blocks, exact GELU."""
    weights = {"embedding.weight": uniform(rng, 0.02, vocab, width)}
    weights["position"] = uniform(rng, 0.02, steps, width)
    for block in (f"blocks.{k}" for k in range(layers)):
        weights |= norm(f"{block}.norm1", width) | norm(f"{block}.norm2", width)
        for name, inputs, outputs in ("qkv", 1, 3), ("out", 1, 1), ("up", 1, 4), ("down", 4, 1):
            weights |= linear(rng, f"{block}.{name}", inputs * width, outputs * width)
    weights |= norm("norm", width) | linear(rng, "head", width, vocab)
    sizes = {"layers": layers, "width": width, "heads": heads, "steps": steps, "vocab": vocab}
    return spec("transformer", sizes, "Adam", 1e-3, weights, texts(rng, vocab, 8, steps))


MODELS = {
    "lstm_tiny": functools.partial(lstm, layers=1, hidden=10, steps=3, batch=4, vocab=1000),
    "lstm_small": functools.partial(lstm, layers=2, hidden=200, steps=20, batch=20, vocab=10000),
    "mlp": mlp,
    "convnet": convnet,
    "transformer": transformer,
}
