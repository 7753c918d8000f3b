"""An LSTM's or a GRU's pass over a whole sequence. Only the product with the hidden state is made step by step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensor.algorithms.recurrences import backward, forward, run
from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.define import primitive
from tensor.ops.operands import same_dtype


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
    x, first, live = course.steps(xs[0]), xs[1], None
    if lengths is not None:
        times = arrays.arange(x.shape[0])[:: -1 if course.is_reverse else 1]
        live = (times[:, None] < np.broadcast_to(lengths, x.shape[1:2]))[..., None]
    shapes = (first.shape[0], x.shape[0] + 1, *first.shape[1:]), (x.shape[0], 4, *first.shape[1:])
    states, kept = run(forward, cell, live, x, *xs[1:], shapes=shapes)
    return [course.sequence(_blanked(live, states[0, 1:])), states[:, -1].copy()], live, x, states, kept


def _rnn_gradient(grad: list[Array], xs: Any, saved: Any, cell: str, course: _Course) -> list[Array]:
    live, x = saved[:2]
    outputs, shapes = _blanked(live, course.steps(grad[0])), [each.shape for each in (x, *xs[1:])]
    by_steps, *others = run(backward, cell, *saved, *xs[2:4], outputs, grad[1], shapes=shapes)
    return [course.sequence(by_steps), *others]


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
