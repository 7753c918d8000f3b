"""Times a training step (forward, backward, optimizer) under an engine, from the same weights and batches as any."""

import importlib.util
import itertools
import json
import math
import sys
from pathlib import Path

import numpy as np
from training.specs import MODELS

from harness.arrays import WrongResult
from harness.meters import peak_megabytes, seconds_per_call, timed

# What each compiles. An engine's name begins with its package's.
ENGINES = {
    "tensor": None,
    "tensor-sot": "model",
    "tensor-step": "step",
    "paddle": None,
    "paddle-sot": "model",
    "torch": None,
    "torch-compile": "model",
    "jax": "step",
}
_PADDLE_LOSSES = Path(__file__).parents[1] / "training" / "losses.json"  # Of the first steps, in Paddle's eager mode.
_RTOL = 1e-3
_SECONDS_PER_ROUND = 0.3


def _with_paddle(package):
    spec = importlib.util.find_spec("training.with_paddle")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    module.paddle = package
    spec.loader.exec_module(module)
    return module


def _prepare(spec, engine):
    """A function that trains on one batch and returns (loss, ...), and the batches to give it."""
    package = engine.partition("-")[0]
    if package == "jax":
        return importlib.import_module("training.with_jax").prepare(spec)
    if package == "torch":
        return importlib.import_module("training.with_torch").prepare(spec, ENGINES[engine])
    return _with_paddle(importlib.import_module(package)).prepare(spec, ENGINES[engine])


def measure(model, engine, rounds):
    train, batches = _prepare(MODELS[model](np.random.default_rng(0)), engine)
    batches = itertools.cycle(batches)

    def step():
        return train(*next(batches))[0]

    expected = json.loads(_PADDLE_LOSSES.read_text())[model]
    losses, seconds = zip(*[timed(lambda: step().item()) for _ in expected])
    if not np.allclose(losses, expected, rtol=_RTOL, atol=0):
        raise WrongResult(f"the losses are {list(losses)}, and Paddle's are {expected}")
    best = min(seconds_per_call(step, at_least=_SECONDS_PER_ROUND) for _ in range(rounds))
    if not math.isfinite(step().item()):
        raise WrongResult("the loss diverged")
    return {
        "step_ms": best * 1000,
        "first_step_s": seconds[0],
        "checked_steps_s": sum(seconds),  # Shows compilation that was put off until after the first step.
        "peak_rss_mb": peak_megabytes(),
        "losses": losses,
    }
