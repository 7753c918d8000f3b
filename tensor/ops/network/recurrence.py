"""An LSTM's or a GRU's pass over a whole sequence. Only the product with the hidden state is made step by step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensor import arrays
from tensor.arrays import Array
from tensor.core import Tensor
from tensor.ops.arguments import same_dtype
from tensor.ops.define import primitive
from tensor.ops.products import product, rows
from tensor.recurrences import backward, forward, run


class _Course(NamedTuple):
    """How a sequence is laid out, and from which end it is read."""

    time_major: bool
    is_reverse: bool

    def steps(self, x: Array) -> Array:
        x = x if self.time_major else x.swapaxes(0, 1)
        return (x[::-1] if self.is_reverse else x).copy()

    def sequence(self, steps: Array) -> Array:
        steps = steps[::-1] if self.is_reverse else steps
        return (steps if self.time_major else steps.swapaxes(0, 1)).copy()


def _blanked(live: Array | None, steps: Array) -> Array:
    return steps if live is None else np.where(live, steps, 0)


@primitive
def _rnn(lengths: Array | None, *xs: Array, cell: str, course: _Course) -> Any:
    x, first, weight_ih, weight_hh, bias_ih, bias_hh = xs
    x, live = course.steps(x), None
    if lengths is not None:
        times = arrays.arange(x.shape[0])[:: -1 if course.is_reverse else 1]
        live = (times[:, None] < np.broadcast_to(lengths, x.shape[1:2]))[..., None]
    given = product(x, weight_ih.T) + bias_ih
    shapes = (first.shape[0], x.shape[0] + 1, *first.shape[1:]), given.shape
    states, carried = run(forward, cell, live, given, weight_hh.T.copy(), bias_hh, first, shapes=shapes)
    results = [course.sequence(_blanked(live, states[0, 1:])), states[:, -1].copy()]
    return results, live, x, given, carried, states


def _rnn_gradient(grad: list[Array], xs: Any, saved: Any, cell: str, course: _Course) -> list[Array]:
    (live, x, given, carried, states), (weight_ih, weight_hh) = saved, xs[2:4]
    outputs, shapes = _blanked(live, course.steps(grad[0])), (given.shape, given.shape, grad[1].shape)
    given, carried, first = run(
        backward, cell, live, given, weight_hh, carried, states, outputs, grad[1], shapes=shapes
    )
    weights = rows(given).T @ rows(x), rows(carried).T @ rows(states[0, :-1])
    return [course.sequence(product(given, weight_ih)), first, *weights, rows(given), rows(carried)]


_rnn.gradient(xs=_rnn_gradient)


def recur(
    cell: str,
    x: Tensor,
    first: Tensor,
    parameters: Sequence[Tensor],
    lengths: Tensor | None,
    time_major: bool,
    is_reverse: bool,
) -> list[Tensor]:
    """The outputs, and the last state with its parts stacked. A sequence that has ended gives zeros."""
    same_dtype(cell, (x, first, *parameters))
    return _rnn(lengths, x, first, *parameters, cell=cell, course=_Course(bool(time_major), is_reverse))
