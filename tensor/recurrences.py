"""The loops over time of recurrent layers, on arrays.

A graph calls such a loop, which is compiled apart, so neither the time to compile nor the number of translations grows
with the length of a sequence. The loops are not in `tensor.ops`, since the tracer has to follow their bytecode.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import sot
from kernels.arrays import calls
from tensor import arrays
from tensor.arrays import Array, Shape


class _Cell(NamedTuple):
    """`given` and `carried` are the projections of the input and of the hidden state, which is the state's first part.

    `step(given, carried, state)` gives the next state. `pull(grads, given, carried, state)` gives the gradients of the
    gates in `given`, of those in `carried`, and of the state, as far as that does not pass through `carried`.
    """

    step: Callable[..., Any]
    pull: Callable[..., Any]


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _gates(x: Array, count: int) -> list[Array]:
    size = x.shape[1] // count
    return [x[:, at * size : (at + 1) * size] for at in range(count)]


def _lstm_gates(given: Array, carried: Array) -> tuple[Array, ...]:
    write, keep, candidate, show = [x + h for x, h in zip(_gates(given, 4), _gates(carried, 4))]
    return _sigmoid(write), _sigmoid(keep), np.tanh(candidate), _sigmoid(show)


def _lstm_step(given: Array, carried: Array, state: Array) -> Any:
    write, keep, candidate, show = _lstm_gates(given, carried)
    cell = keep * state[1] + write * candidate
    return show * np.tanh(cell), cell


def _lstm_pull(grads: Sequence[Array], given: Array, carried: Array, state: Array) -> Any:
    write, keep, candidate, show = _lstm_gates(given, carried)
    shown = np.tanh(keep * state[1] + write * candidate)
    cell = grads[1] + grads[0] * show * (1 - shown * shown)
    gates = (
        cell * candidate * write * (1 - write),
        cell * state[1] * keep * (1 - keep),
        cell * write * (1 - candidate * candidate),
        grads[0] * shown * show * (1 - show),
    )
    return gates, gates, (0, cell * keep)


def _gru_gates(given: Array, carried: Array) -> tuple[Array, ...]:
    x, h = _gates(given, 3), _gates(carried, 3)
    reset = _sigmoid(x[0] + h[0])
    return reset, _sigmoid(x[1] + h[1]), np.tanh(x[2] + reset * h[2])


def _gru_step(given: Array, carried: Array, state: Array) -> Any:
    _, keep, candidate = _gru_gates(given, carried)
    return ((state[0] - candidate) * keep + candidate,)


def _gru_pull(grads: Sequence[Array], given: Array, carried: Array, state: Array) -> Any:
    reset, keep, candidate = _gru_gates(given, carried)
    new = grads[0] * (1 - keep) * (1 - candidate * candidate)
    shared = new * _gates(carried, 3)[2] * reset * (1 - reset), grads[0] * (state[0] - candidate) * keep * (1 - keep)
    return (*shared, new), (*shared, new * reset), (grads[0] * keep,)


_CELLS = {"LSTM": _Cell(_lstm_step, _lstm_pull), "GRU": _Cell(_gru_step, _gru_pull)}


def _held(live: Array | None, time: int, new: Array, old: Array) -> Array:
    return new if live is None else np.where(live[time], new, old)


def forward(cell: _Cell, live: Array | None, given: Array, weight: Array, bias: Array, first: Array) -> Any:
    """The states, as [part, time, batch, size] from the first on, and each step's `carried`."""
    states = np.empty((first.shape[0], given.shape[0] + 1, *first.shape[1:]), first.dtype)
    carried = np.empty(given.shape, given.dtype)
    states[:, 0] = first
    for time in range(given.shape[0]):
        state = states[:, time].copy()
        carried[time] = state[0] @ weight + bias
        for part, new in enumerate(cell.step(given[time], carried[time], state)):
            states[part, time + 1] = _held(live, time, new, state[part])
    return states, carried


def backward(
    cell: _Cell,
    live: Array | None,
    given: Array,
    weight: Array,
    carried: Array,
    states: Array,
    outputs: Array,
    last: Array,
) -> Any:
    """From the gradients of the outputs and of the last state, those of `given`, `carried` and the first state."""
    by_given, by_carried, grads = np.empty(given.shape, given.dtype), np.empty(given.shape, given.dtype), last.copy()
    for time in range(given.shape[0] - 1, -1, -1):
        later = grads.copy()
        later[0] += outputs[time]
        *gates, earlier = cell.pull(later, given[time], carried[time], states[:, time])
        for result, pieces in zip((by_given, by_carried), gates):
            for place, piece in zip(_gates(result[time], len(pieces)), pieces):
                place[...] = _held(live, time, piece, 0)
        for part, grad in enumerate(earlier):
            grads[part] = _held(live, time, grad, later[part])
        grads[0] += by_carried[time] @ weight
    return by_given, by_carried, grads


@functools.lru_cache(64)
def _compiled(loop: Callable[..., Any], cell: _Cell, *kind: Any) -> Callable[..., Any]:
    """One for each kind of layer, so that the versions of one function need not serve every model."""

    def recurrence(*args: Any) -> Any:
        return loop(cell, *args)

    return sot.symbolic_translate(recurrence)


def run(loop: Callable[..., Any], name: str, live: Any, given: Array, *rest: Array, shapes: Sequence[Shape]) -> Any:
    """`forward` or `backward` for an "LSTM" or a "GRU". `live` tells, at each time, which sequences have not ended."""
    if not arrays.is_symbolic():
        return loop(_CELLS[name], live, given, *rest)
    function = _compiled(loop, _CELLS[name], given.dtype, arrays.fixed(given.shape[2]), live is None)
    returns = tuple(calls.Returns(given.dtype, shape) for shape in shapes)
    return calls.call(function, (live, given, *rest), returns=returns)
