"""Writes programs of any size, each of which grows in one way.

A writer takes the size, and returns the source of a module. Its `make()` gives the arguments of its `run`.
"""

from collections.abc import Callable
from typing import NamedTuple


def _module(make, params, body, preamble=""):
    lines = "".join(f"    {line}\n" for line in body)
    return f"import numpy as np\n{preamble}\ndef make():\n    return {make}\n\ndef run({params}):\n{lines}"


def lines(n):
    """Straight array code."""
    steps = "a = a * 0.5 + b * {c}", "b = np.tanh(b - a) + {c}", "a = a - a.mean() * {c}", "b[1:] += a[:-1] * {c}"
    body = [steps[at % len(steps)].format(c=1 / (at + 2)) for at in range(n)]
    return _module("np.linspace(0, 1, 1000), np.linspace(1, 2, 1000)", "a, b", [*body, "return a, b"])


def appends(n):
    """Conditional appends to one list."""
    body = [line for at in range(n) for line in (f"if a[{at}] > 0:", f"    found.append(a[{at}] * {at})")]
    return _module(f"(np.sin(np.arange({n})),)", "a", ["found = []", *body, "return found"])


def branches(n):
    """Statements that choose between two scalars."""
    branch = "if a[{at}] > x:", "    x = x * 0.5 + a[{at}]", "else:", "    x = x - 0.25"
    body = [line.format(at=at) for at in range(n) for line in branch]
    return _module(f"(np.sin(np.arange({n})),)", "a", ["x = a[0]", *body, "return x"])


def live_values(n):
    """Variables that are carried round a loop, with a check of an index for each."""
    names = [f"v{at}" for at in range(n)]
    updates = [f"    {name} = {name} * 0.5 + a[index[i] + {at}]" for at, name in enumerate(names)]
    body = [*(f"{name} = a[0]" for name in names), "for i in range(len(index)):", *updates]
    return _module(f"np.cos(np.arange({n + 7})), np.arange(500) % 7", "a, index", [*body, f"return {', '.join(names)}"])


_BODY = """
class Body:
    def __init__(self, at):
        self.position, self.velocity = np.full(3, at / 10), np.ones(3)
"""


def objects(n):
    """A list of instances that hold small arrays, which a loop updates."""
    body = [
        "for _ in range(50):",
        "    for body in bodies:",
        "        body.velocity = body.velocity - 0.01 * body.position",
        "        body.position += 0.01 * body.velocity",
        "return [body.position for body in bodies]",
    ]
    return _module(f"([Body(at) for at in range({n})],)", "bodies", body, _BODY)


_MODEL = """
import tensor

def build(depth):
    tensor.seed(0)
    layers = [each for _ in range(depth) for each in (tensor.nn.Linear(32, 32), tensor.nn.Tanh())]
    model = tensor.nn.Sequential(*layers)
    batch = tensor.to_tensor(np.sin(np.arange(512, dtype="float32")).reshape(16, 32))
    return model, tensor.optimizer.Adam(0.001, parameters=model.parameters()), batch
"""


def layers(n):
    """A training step of a model with so many layers."""
    body = [
        "loss = ((model(x) - x) ** 2).mean()",
        "loss.backward()",
        "optimizer.step()",
        "optimizer.clear_grad()",
        "return loss, model[0].weight",
    ]
    return _module(f"build({n})", "model, optimizer, x", body, _MODEL)


class Family(NamedTuple):
    write: Callable[[int], str]
    size: int  # The smaller of the two that are measured.


FAMILIES = {
    "lines": Family(lines, 40),
    "appends": Family(appends, 20),
    "branches": Family(branches, 20),
    "live_values": Family(live_values, 20),
    "objects": Family(objects, 20),
    "layers": Family(layers, 4),
}
