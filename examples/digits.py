"""Trains a convolutional network on scikit-learn's handwritten digits, then saves and reloads it.

pip install ".[examples]"
python examples/digits.py
"""

import argparse
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import tensor as paddle
from tensor import nn
from tensor.nn import functional as F


def network() -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(1, 16, 3, padding=1),
        nn.BatchNorm2D(16),
        nn.ReLU(),
        nn.Conv2D(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Dropout(0.25),
        nn.Linear(32 * 4 * 4, 10),
    )


def train(model: nn.Layer, images: paddle.Tensor, labels: paddle.Tensor, epochs: int, eager: bool) -> None:
    loader = paddle.io.DataLoader(
        paddle.io.TensorDataset([images, labels]), batch_size=64, shuffle=True, drop_last=True
    )
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.005, T_max=epochs)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())

    def step(x: paddle.Tensor, y: paddle.Tensor) -> paddle.Tensor:
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    run = step if eager else paddle.jit.to_static(step)
    progress = trange(epochs, unit="epoch")
    for _ in progress:
        losses = [run(x, y).item() for x, y in loader]
        rate.step()
        progress.set_postfix(loss=f"{sum(losses) / len(losses):.4f}")


@paddle.no_grad()
def accuracy(model: nn.Layer, images: paddle.Tensor, labels: paddle.Tensor) -> float:
    model.eval()
    return float((model(images).argmax(axis=1) == labels).astype("float32").mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--eager", action="store_true", help="do not compile the training step")
    parser.add_argument("--output", type=Path, help="where to keep the weights (default: a temporary file)")
    options = parser.parse_args()

    paddle.seed(0)
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype("float32")
    parts = train_test_split(images, digits.target, test_size=0.25, random_state=0, stratify=digits.target)
    train_images, test_images, train_labels, test_labels = map(paddle.to_tensor, parts)

    model = network()
    train(model, train_images, train_labels, options.epochs, options.eager)
    print(f"accuracy on {len(test_labels)} held-out images: {accuracy(model, test_images, test_labels):.2%}")

    with tempfile.TemporaryDirectory() as folder:
        path = options.output or Path(folder) / "digits.pdparams"
        paddle.save(model.state_dict(), path)
        reloaded = network()
        reloaded.set_state_dict(paddle.load(path))
    print(f"after saving and reloading: {accuracy(reloaded, test_images, test_labels):.2%}")


if __name__ == "__main__":
    main()
