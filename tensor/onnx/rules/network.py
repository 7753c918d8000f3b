"""Rules for lookups, norms, attention and recurrent layers."""

from typing import Any

import numpy as np

from tensor.core.trees import as_list
from tensor.onnx.builder import Builder, Inexpressible, Var, rule
from tensor.ops.network import attention, common, norms, recurrence
from tensor.ops.network.arguments import channels_last

# For each cell: ONNX's node, the order in which that takes the gates, and its attributes.
_CELLS: dict[str, tuple[str, tuple[int, ...], dict[str, Any]]] = {
    "LSTM": ("LSTM", (0, 3, 1, 2), {}),
    "GRU": ("GRU", (1, 0, 2), {"linear_before_reset": 1}),
}


@rule(common._embedding)
def _embedding(g: Builder, x: Var, weight: Var, padding: int | None) -> Var:
    x = g.cast(x, np.int64)
    rows = g.Gather(weight, x)
    return rows if padding is None else g.Where(g.unsqueezed(g.Equal(x, g.integer(padding)), -1), g.cast(0), rows)


@rule(common.one_hot)
def _one_hot(g: Builder, x: Var, num_classes: Any) -> Var:
    x = g.cast(x, np.int64)
    count = g.Add(g.ReduceMax(x, keepdims=0), g.integer(1)) if num_classes == -1 else num_classes
    return g.cast(g.Equal(g.unsqueezed(x, -1), g.positions(count)))


@rule(norms.batch_norm)
def _batch_norm(
    g: Builder,
    x: Var,
    running_mean: Var,
    running_var: Var,
    weight: Var | None,
    bias: Var | None,
    training: bool,
    momentum: float,
    epsilon: float,
    data_format: str,
    use_global_stats: bool | None,
) -> Var:
    if not (use_global_stats or (use_global_stats is None and not training)):
        raise Inexpressible("it uses the batch's own statistics, and updates the running ones")
    axis, rank = x.ndim - 1 if channels_last(data_format) else 1, x.ndim
    weight, bias = (x or g.Expand(g.cast(fill), g.Shape(running_mean)) for x, fill in ((weight, 1), (bias, 0)))
    operands = g.moved(x, rank, [axis], 1), weight, bias, running_mean, running_var
    return g.moved(g.BatchNormalization(*operands, epsilon=float(epsilon)), rank, [1], axis)


@rule(norms.layer_norm)
def _layer_norm(g: Builder, x: Var, normalized_shape: Any, weight: Var | None, bias: Var | None, epsilon: float) -> Var:
    rank = normalized_shape.shape[0] if isinstance(normalized_shape, Var) else len(as_list(normalized_shape))
    assert rank
    shape = g.integers(normalized_shape)
    scale = g.Reshape(weight, shape) if weight else g.Expand(g.cast(1), shape)
    return g.LayerNormalization(x, scale, bias and g.Reshape(bias, shape), axis=-rank, epsilon=float(epsilon))


@rule(norms._standardize)
def _standardize(g: Builder, x: Var, axes: tuple[int, ...], epsilon: float) -> list[Var]:
    mean = g.ReduceMean(x, g.integers(axes))
    centered = g.Sub(x, mean)
    variance = g.ReduceMean(g.Mul(centered, centered), g.integers(axes))
    return [g.Div(centered, g.Sqrt(g.Add(variance, g.cast(epsilon)))), mean, variance]


rule(norms._grouped)(lambda g, x, groups: g.Reshape(x, g.integers([0, groups, -1])))
rule(norms._reshape_as)(lambda g, x, like: g.Reshape(x, g.Shape(like)))


@rule(attention._causal_mask)
def _causal_mask(g: Builder, query: Var, key: Var) -> Var:
    return g.GreaterOrEqual(g.unsqueezed(g.positions(g.size(query, 1)), 1), g.positions(g.size(key, 1)))


@rule(recurrence.recur)
def _recur(
    g: Builder,
    cell: str,
    x: Var,
    first: Var,
    parameters: list[Var],
    lengths: Var | None,
    time_major: bool,
    is_reverse: bool,
) -> list[Var]:
    if cell not in _CELLS or len(parameters) != 4:
        raise Inexpressible(f"ONNX has no such {cell} cell")
    (kind, order, attributes), parts, size = _CELLS[cell], first.shape[0], first.shape[-1]
    assert parts and size
    rows = g.integers([gate * size + row for gate in order for row in range(size)])
    by_input, by_state, *biases = (g.unsqueezed(g.Gather(each, rows), 0) for each in parameters)
    time = 0 if time_major else 1
    steps, *last = g.node(
        kind,
        g.moved(x, 3, [time], 0),
        by_input,
        by_state,
        g.Concat(*biases, axis=1),
        lengths and g.cast(lengths, np.int32),
        *g.Split(first, num_outputs=parts, results=parts),
        hidden_size=size,
        direction="reverse" if is_reverse else "forward",
        results=1 + parts,
        **attributes,
    )
    return [g.moved(g.Squeeze(steps, g.integers(1)), 3, [0], time), g.Concat(*last, axis=0)]
