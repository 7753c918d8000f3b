"""Reverses a stencil in one pass.

The reverse of `u[:-2] + u[1:-1] + u[2:]` adds one array to three shifted parts of a shadow, which takes three passes.
With zeros round that array, it is a stencil again: one pass adds up three shifted views of it.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sot_kernels.arrays.symbolic import Array
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View

_LEAST_POINTS, _LEAST_ELEMENTS, _WIDEST = 3, 1024, 8


def gather_stencils(pending: dict[View, Any], size: Callable[[Size], Size]) -> None:
    """Replaces each such group among a shadow's pending sums with a single one. `size` translates the views' sizes."""
    groups = defaultdict(list)
    for view, adjoint in pending.items():
        is_box = not view.flat and view.steps == View.of(view.base).steps
        if is_box and isinstance(adjoint, Array) and sizes.estimate(view.size) >= _LEAST_ELEMENTS:
            groups[adjoint.memory, view.shape].append(view)
    for (source, shape), views in groups.items():
        shifts: list[Any] = [[a - b for a, b in zip(view.start, views[0].start)] for view in views]
        if len(views) < _LEAST_POINTS or not all(
            isinstance(n, int) and abs(n) <= _WIDEST for row in shifts for n in row
        ):
            continue
        lows, highs = [min(each) for each in zip(*shifts)], [max(each) for each in zip(*shifts)]
        spans = [high - low for low, high in zip(lows, highs)]
        start = tuple(map(operator.add, views[0].start, lows))
        box = views[0]._replace(start=start, shape=tuple(map(operator.add, shape, spans)))
        padded, extent = _padded(source, spans), tuple(map(size, box.shape))
        terms = [Array(padded.remap(extent, list(map(operator.sub, highs, row)), padded.steps)) for row in shifts]
        for view in views:
            del pending[view]
        pending[box] = functools.reduce(operator.add, [*terms, pending[box]] if box in pending else terms)


def _padded(source: View, margins: list[int]) -> View:
    builder = current()
    shape = tuple(size + 2 * margin for size, margin in zip(source.shape, margins))
    padded = View.of(builder.buffer("empty", source.dtype, shape))
    for axis, margin in enumerate(margins):
        for at in (0, shape[axis] - margin) if margin else ():
            edge = padded.remap((*shape[:axis], margin, *shape[axis + 1 :]), [*[0] * axis, at], padded.steps)
            builder.store(edge, source.dtype.type(0))
    builder.store(padded.remap(source.shape, margins, padded.steps), source)
    return padded
