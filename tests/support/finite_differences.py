"""Checks `sot.grad` against central differences of the plain function."""

import copy

import numpy as np

import sot
from sot.gradients import running


def on_backend(fn, backend):
    """Has the derivatives of `fn` run on this back end. Returns `fn`."""
    running.compiled_for(fn).backend = backend
    return fn


def graphs_of(fn):
    """Returns how many graphs the derivatives of `fn` have."""
    return len(running.compiled_for(fn).versions)


def leaves(value):
    if isinstance(value, dict):
        return [leaf for item in value.values() for leaf in leaves(item)]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def moved(value, steps):
    """Returns a copy to which the next of the steps have been added."""
    if isinstance(value, dict):
        return {key: moved(item, steps) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([moved(item, steps) for item in value])
    if isinstance(value, np.ndarray):
        value = value.copy("K")
        value += next(steps)
        return value
    return None if value is None else type(value)(value + next(steps))


def assert_gradient(fn, x, *rest, backend="numpy", step=1e-6, tolerance=1e-5, before=lambda: None):
    """Compares slopes by the first argument along random directions. `before` runs ahead of each call."""
    rng = np.random.default_rng(0)
    before()
    value, gradient = sot.value_and_grad(on_backend(fn, backend))(*copy.deepcopy((x, *rest)))
    before()
    np.testing.assert_allclose(value, fn(*copy.deepcopy((x, *rest))), rtol=1e-9, atol=1e-9)
    parts = leaves(gradient)
    assert [(np.shape(g), np.result_type(g)) for g in parts] == [(np.shape(v), np.result_type(v)) for v in leaves(x)]
    size = np.sqrt(sum(np.sum(np.abs(g) ** 2) for g in parts))
    for _ in range(2):
        directions = [rng.normal(size=np.shape(g)) for g in parts]
        directions = [
            d + 1j * rng.normal(size=np.shape(d)) if np.iscomplexobj(g) else d for g, d in zip(parts, directions)
        ]
        ends = []
        for sign in 1, -1:
            before()
            ends.append(fn(moved(x, (sign * step * d for d in directions)), *copy.deepcopy(rest)))
        slope, expected = sum(np.sum(g * d).real for g, d in zip(parts, directions)), (ends[0] - ends[1]) / (2 * step)
        assert abs(slope - expected) <= tolerance * (size + 1e-3 * abs(value) + 1e-3), f"{slope} is not {expected}"
    return gradient
