"""The loops over time of recurrent layers, on arrays.

A graph calls such a loop, which is compiled apart, so neither the time to compile nor the number of translations grows
with the length of a sequence. The loops are not in `tensor.ops`, since the tracer has to follow their bytecode.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.api import translate_privately
from sot_kernels.arrays import calls
from tensor.core import arrays
from tensor.core.arrays import Array, Shape


class _Cell(NamedTuple):
    """`given` and `carried` are the projections of the input and of the hidden state, which is the state's first part.

    `step(given, carried, state)` gives the next state, and four arrays to save. `pull(grads, saved, state)` gives the
    gradients of the gates in `given`, of those in `carried`, and of the state, less what passes through `carried`.
    """

    step: Callable[..., Any]
    pull: Callable[..., Any]


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _gates(x: Array, count: int) -> list[Array]:
    size = x.shape[1] // count
    return [x[:, at * size : (at + 1) * size] for at in range(count)]


def _lstm_step(given: Array, carried: Array, state: Array) -> Any:
    gates = [x + h for x, h in zip(_gates(given, 4), _gates(carried, 4))]
    write, keep, candidate, show = saved = _sigmoid(gates[0]), _sigmoid(gates[1]), np.tanh(gates[2]), _sigmoid(gates[3])
    cell = keep * state[1] + write * candidate
    return (show * np.tanh(cell), cell), saved


def _lstm_pull(grads: Array, saved: Array, state: Array) -> Any:
    write, keep, candidate, show = saved
    shown = np.tanh(keep * state[1] + write * candidate)
    cell = grads[1] + grads[0] * show * (1 - shown * shown)
    gates = (
        cell * candidate * write * (1 - write),
        cell * state[1] * keep * (1 - keep),
        cell * write * (1 - candidate * candidate),
        grads[0] * shown * show * (1 - show),
    )
    return gates, gates, (0, cell * keep)


def _gru_step(given: Array, carried: Array, state: Array) -> Any:
    x, h = _gates(given, 3), _gates(carried, 3)
    reset, keep = _sigmoid(x[0] + h[0]), _sigmoid(x[1] + h[1])
    candidate = np.tanh(x[2] + reset * h[2])
    return ((state[0] - candidate) * keep + candidate,), (reset, keep, candidate, h[2])


def _gru_pull(grads: Array, saved: Array, state: Array) -> Any:
    reset, keep, candidate, carried = saved
    new = grads[0] * (1 - keep) * (1 - candidate * candidate)
    shared = new * carried * reset * (1 - reset), grads[0] * (state[0] - candidate) * keep * (1 - keep)
    return (*shared, new), (*shared, new * reset), (grads[0] * keep,)


_CELLS = {"LSTM": _Cell(_lstm_step, _lstm_pull), "GRU": _Cell(_gru_step, _gru_pull)}


def _held(live: Array | None, time: int, new: Array, old: Array) -> Array:
    return new if live is None else np.where(live[time], new, old)


def forward(cell: _Cell, live: Array | None, x: Array, first: Array, *parameters: Array) -> Any:
    """The states, as [part, time, batch, size] from the first on, and what each step saves."""
    weight_ih, weight_hh, bias_ih, bias_hh = parameters
    times, batch = x.shape[:2]
    given = (x.reshape(times * batch, x.shape[2]) @ weight_ih.T + bias_ih).reshape(times, batch, bias_ih.shape[0])
    states = np.empty((first.shape[0], times + 1, *first.shape[1:]), x.dtype)
    saved = np.empty((times, 4, *first.shape[1:]), x.dtype)
    states[:, 0], weight = first, weight_hh.T.copy()
    for time in range(times):
        state = states[:, time].copy()
        following, kept = cell.step(given[time], state[0] @ weight + bias_hh, state)
        for part, new in enumerate(following):
            states[part, time + 1] = _held(live, time, new, state[part])
        for part, each in enumerate(kept):
            saved[time, part] = each
    return states, saved


def backward(cell: _Cell, live: Array | None, x: Array, states: Array, saved: Array, *rest: Array) -> Any:
    """From the gradients of the outputs and of the last state, those of the arguments of `forward`."""
    weight_ih, weight_hh, outputs, last = rest
    (times, batch), (width, size) = x.shape[:2], weight_hh.shape
    given, carried = np.empty((times, batch, width), x.dtype), np.empty((times, batch, width), x.dtype)
    grads = last.copy()
    for time in range(times - 1, -1, -1):
        later = grads.copy()
        later[0] += outputs[time]
        *gates, earlier = cell.pull(later, saved[time], states[:, time])
        for result, pieces in zip((given, carried), gates):
            for place, piece in zip(_gates(result[time], len(pieces)), pieces):
                place[...] = _held(live, time, piece, 0)
        for part, grad in enumerate(earlier):
            grads[part] = _held(live, time, grad, later[part])
        grads[0] += carried[time] @ weight_hh
    count = times * batch
    given, carried = given.reshape(count, width), carried.reshape(count, width)
    weights = given.T @ x.reshape(count, x.shape[2]), carried.T @ states[0, :-1].reshape(count, size)
    return (given @ weight_ih).reshape(x.shape), grads, *weights, given.sum(0), carried.sum(0)


@functools.lru_cache(64)
def _compiled(loop: Callable[..., Any], cell: _Cell, *kind: Any) -> Callable[..., Any]:
    """One for each kind of layer, so that the versions of one function need not serve every model."""

    def recurrence(*args: Any) -> Any:
        return loop(cell, *args)

    return translate_privately(recurrence)


def run(
    loop: Callable[..., Any], name: str, live: Any, x: Array, state: Array, *rest: Array, shapes: Sequence[Shape]
) -> Any:
    """`forward` or `backward` for an "LSTM" or a "GRU". `live` tells, at each time, which sequences have not ended."""
    if not arrays.is_symbolic():
        return loop(_CELLS[name], live, x, state, *rest)
    sizes = arrays.fixed(x.shape[-1]), arrays.fixed(state.shape[-1])
    function = _compiled(loop, _CELLS[name], x.dtype, sizes, live is None)
    return calls.call(function, (live, x, state, *rest), returns=tuple(calls.Returns(x.dtype, each) for each in shapes))
