"""Rules for ops that make tensors, or rearrange their elements."""

from typing import Any

import numpy as np

from tensor.core import trees
from tensor.onnx.builder import RULES, Builder, Inexpressible, Rule, Var, known, rule
from tensor.ops import creation, joining, operands, shape, views
from tensor.ops.arguments import as_axis

RULES["Tensor.detach"] = Rule(creation.detach, lambda g, x: x)
rule(creation._assign)(lambda g, x: x)
rule(shape.shape)(lambda g, input: g.Shape(input))
rule(shape._numel)(lambda g, x: g.Size(x))
rule(shape._transpose)(lambda g, x, perm: g.Transpose(x, perm=perm) if perm else x)
rule(shape._concat)(lambda g, xs, axis: g.Concat(*xs, axis=axis))
rule(shape._stack)(lambda g, xs, axis: g.Concat(*[g.unsqueezed(x, axis) for x in xs], axis=axis))
rule(shape._expand_as)(lambda g, x, y: g.Expand(x, g.Shape(y)))
rule(creation._full_like)(lambda g, x, value, dtype: g.Expand(g.scalar(value), g.Shape(x)))
rule(creation.full)(lambda g, shape, fill_value, dtype: g.Expand(g.scalar(fill_value), g.integers(shape)))
rule(creation.tril)(lambda g, x, diagonal: g.Trilu(x, g.integer(diagonal), upper=0))
rule(creation.triu)(lambda g, x, diagonal: g.Trilu(x, g.integer(diagonal), upper=1))


def gathered(g: Builder, data: Any, dtype: Any = None) -> Var:
    """Returns nested lists of numbers and Vars as one tensor."""
    if isinstance(data, list | tuple) and any(isinstance(each, Var) for each in trees.leaves(data)):
        return g.Concat(*[g.unsqueezed(gathered(g, each, dtype), 0) for each in data], axis=0)
    return g.cast(data, dtype)


rule(operands.constant)(lambda g, value, dtype: gathered(g, value))
rule(creation.to_tensor)(lambda g, data, dtype, place, stop_gradient: gathered(g, data))


@rule(creation.arange)
def _arange(g: Builder, start: Any, end: Any, step: Any, dtype: Any) -> Var:
    ends = (0, start, step) if end is None else (start, end, step)
    has_floats = any(np.dtype(x.dtype if isinstance(x, Var) else type(x)).kind == "f" for x in ends)
    return g.cast(g.Range(*[g.scalar(x, np.float64 if has_floats else np.int64) for x in ends]))


@rule(creation.linspace)
def _linspace(g: Builder, start: Any, stop: Any, num: Any, dtype: Any) -> Var:
    start, stop, count = (g.scalar(x, np.float64) for x in (start, stop, num))
    step = g.Div(g.Sub(stop, start), g.Max(g.Sub(count, g.constant(1.0)), g.constant(1.0)))
    return g.cast(g.Add(g.Mul(g.cast(g.positions(num), np.float64), step), start))


@rule(creation.eye)
def _eye(g: Builder, num_rows: Any, num_columns: Any, dtype: Any) -> Var:
    columns = g.positions(num_rows if num_columns is None else num_columns)
    return g.cast(g.Equal(g.unsqueezed(g.positions(num_rows), 1), columns))


@rule(creation.meshgrid)
def _meshgrid(g: Builder, args: tuple[Any, ...], indexing: str | None) -> list[Var]:
    xs = trees.leaves(args)
    if indexing == "xy" and len(xs) > 1:
        second, first, *rest = _meshgrid(g, (xs[1], xs[0], *xs[2:]), "ij")
        return [first, second, *rest]
    sizes = g.integers([g.Size(x) for x in xs])
    lines = [g.Reshape(x, g.integers([-1 if axis == at else 1 for axis in range(len(xs))])) for at, x in enumerate(xs)]
    return [g.Expand(line, sizes) for line in lines]


@rule(shape.reshape)
def _reshape(g: Builder, x: Var, shape: Any, sizes: tuple[Any, ...]) -> Var:
    more = [size for size in sizes if not isinstance(size, str | None)]
    return g.Reshape(x, g.integers([shape, *more] if more else shape))


rule(views.view_as)(lambda g, x, other: g.Reshape(x, g.Shape(other)))


@rule(views.unflatten)
def split_axis(g: Builder, x: Var, axis: int, shape: Any) -> Var:
    axis = as_axis(axis, x.ndim)
    return g.Reshape(x, g.integers([*[0] * axis, *trees.as_list(shape), g.sizes(x, axis + 1, x.ndim)]))


@rule(joining._repeat)
def _repeat(g: Builder, x: Var, times: int, axis: int) -> Var:
    count = g.integer(times)
    return g.Gather(x, g.Div(g.positions(g.Mul(g.size(x, axis), count)), count), axis=axis)


@rule(shape._flatten)
def _flatten(g: Builder, x: Var, start: int, stop: int) -> Var:
    after = [g.sizes(x, stop, x.ndim)] if stop < x.ndim else []
    return g.Reshape(x, g.integers([*[0] * start, -1, *after]))


@rule(shape._squeeze)
def _squeeze(g: Builder, x: Var, axes: tuple[int, ...]) -> Var:
    if any(x.shape[axis] is None for axis in axes):
        raise Inexpressible("the number of its result's axes depends on whether a free size is 1. Name the axis")
    ones = [axis for axis in axes if x.shape[axis] == 1]
    return g.Squeeze(x, g.integers(ones)) if ones else x


@rule(shape._unsqueeze)
def _unsqueeze(g: Builder, x: Var, axes: tuple[int, ...]) -> Var:
    for axis in axes:
        x = g.unsqueezed(x, axis)
    return x


@rule(shape.expand)
def _expand(g: Builder, x: Var, shape: Any) -> Var:
    return g.Expand(x, g.Abs(g.integers(shape)))  # ONNX keeps a size where it is given 1, as Paddle does for -1.


@rule(shape.tile)
def _tile(g: Builder, x: Var, repeat_times: Any) -> Var:
    rank = g.result.ndim
    times = g.Concat(g.integers([1] * rank), g.integers(repeat_times), axis=0)
    return g.Tile(g.unsqueezed(x, *range(rank - x.ndim)), g.Slice(times, g.integers(-rank), g.integers(2 * rank)))


@rule(shape.split)
def _split(g: Builder, x: Var, num_or_sections: Any, axis: Any) -> list[Var]:
    axis = as_axis(known(axis, "axis"), x.ndim)
    if isinstance(num_or_sections, int | np.integer):
        return g.Split(x, axis=axis, num_outputs=g.count, results=g.count)
    sizes, one = g.integers(num_or_sections), g.integer(1)
    if isinstance(num_or_sections, Var) or -1 in num_or_sections:
        rest = g.Sub(g.Sub(g.size(x, axis), g.ReduceSum(sizes)), one)
        sizes = g.Where(g.Equal(sizes, g.Neg(one)), rest, sizes)
    return g.Split(x, sizes, axis=axis, results=g.count)


@rule(shape._unbind)
def _unbind(g: Builder, x: Var, axis: int) -> list[Var]:
    return [g.Gather(x, g.integer(at), axis=axis) for at in range(g.count)]


@rule(shape._flip)
def _flip(g: Builder, x: Var, axes: tuple[int, ...]) -> Var:
    last, before_first = g.integers([-1] * len(axes)), g.integers([-(2**63)] * len(axes))
    return g.Slice(x, last, before_first, g.integers(axes), last)


@rule(shape.roll)
def _roll(g: Builder, x: Var, shifts: Any, axis: Any) -> Var:
    axes = [0] if axis is None else trees.as_list(known(axis, "axis"))
    result = g.Reshape(x, g.integers(-1)) if axis is None else x
    for along, shift in zip(axes, g.each(shifts, len(axes))):
        size = g.size(result, along)
        result = g.Gather(result, g.Mod(g.Sub(g.positions(size), g.integer(shift)), size), axis=along)
    return g.Reshape(result, g.Shape(x)) if axis is None else result
