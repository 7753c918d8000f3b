"""Tables of a network's layers, made by running it once."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tensor import nn
from tensor.core import Tensor, trees
from tensor.core.mode import no_grad
from tensor.ops.creation import to_tensor, zeros


class _Call(NamedTuple):
    path: str
    layer: nn.Layer
    inputs: Any
    output: Any


def _example(size: Any, dtype: Any) -> Tensor:
    """Zeros of a shape or an `InputSpec`. A free size becomes 1."""
    shape, dtype = (size.shape, dtype or size.dtype) if hasattr(size, "shape") else (size, dtype)
    return zeros([1 if each in (None, -1) else each for each in shape], dtype)


def _examples(input_size: Any, dtypes: Any = None) -> list[Tensor]:
    is_single = hasattr(input_size, "shape") or all(each is None or isinstance(each, int) for each in input_size)
    sizes = [input_size] if is_single else input_size
    kinds = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(sizes)
    return [_example(size, dtype) for size, dtype in zip(sizes, kinds, strict=True)]


def _calls(net: nn.Layer, inputs: Sequence[Any]) -> list[_Call]:
    """Runs the network for evaluation. Returns the calls of layers inside which no other layer was called."""
    calls: list[_Call] = []
    started: list[nn.Layer] = []
    layers = list(net.named_sublayers(include_self=True))
    paths, modes = {id(layer): path for path, layer in layers}, [layer.training for _, layer in layers]

    def finished(layer: nn.Layer, inputs: Any, output: Any) -> None:
        if started[-1] is layer:
            calls.append(_Call(paths[id(layer)], layer, inputs, output))

    hooks = [layer.register_forward_pre_hook(lambda layer, _: started.append(layer)) for _, layer in layers]
    hooks += [layer.register_forward_post_hook(finished) for _, layer in layers]
    try:
        with no_grad():
            net.eval()(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for (_, layer), mode in zip(layers, modes):
            layer.training = mode
    return calls


def _shapes(value: Any) -> str:
    return ", ".join(str(list(each.shape)) for each in trees.leaves(value) if isinstance(each, Tensor))


def _count(parameters: Sequence[Tensor]) -> int:
    return sum(each.size for each in parameters)


def _print_table(calls: list[_Call], **columns: list[int]) -> None:
    rows = [["Layer", "Input", "Output", "Parameters", *columns]]
    for call, *numbers in zip(calls, *columns.values()):
        name = f"{call.path} ({type(call.layer).__name__})".strip()
        counts = [f"{each:,}" for each in (_count(call.layer.parameters()), *numbers)]
        rows.append([name, _shapes(call.inputs), _shapes(call.output), *counts])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(f"{text:{'<>'[at > 2]}{widths[at]}}" for at, text in enumerate(row)) for row in rows]
    rule = "-" * len(lines[0])
    print("\n".join([lines[0], rule, *lines[1:], rule]))


def summary(net: nn.Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Prints each layer's shapes and parameters. `input_size` is a shape or an `InputSpec`, or a list of them."""
    if input is None and not input_size:
        raise ValueError("summary: give input_size or input")
    given = _examples(input_size, dtypes) if input is None else trees.as_list(input)
    inputs = [each if isinstance(each, Tensor | Mapping) else to_tensor(each) for each in given]
    _print_table(_calls(net, inputs))
    total, trainable = _count(net.parameters()), _count([each for each in net.parameters() if each.trainable])
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}\nNon-trainable params: {total - trainable:,}")
    return {"total_params": total, "trainable_params": trainable}


def _convolution(layer: Any, x: Tensor, y: Tensor) -> int:
    return y.size * (layer._in_channels // layer._groups * math.prod(layer._kernel_size) + (layer.bias is not None))


def _adaptive_pool(layer: Any, x: Tensor, y: Tensor) -> int:
    return y.size * (math.prod(old // new for old, new in zip(x.shape[2:], y.shape[2:])) + 1)


# Paddle's conventions: a multiplication with its addition is one operation, and other layers count for nothing.
_OPERATIONS: dict[tuple[type, ...], Callable[[Any, Tensor, Tensor], int]] = {
    (nn.Conv1D, nn.Conv2D, nn.Conv3D, nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose): _convolution,
    (nn.Linear,): lambda layer, x, y: y.size * layer.weight.shape[0],
    (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D, nn.SyncBatchNorm): lambda layer, x, y: 2 * x.size,
    (nn.LeakyReLU, nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D): lambda layer, x, y: y.size,
    (nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D): _adaptive_pool,
}


def _operations(call: _Call, custom_ops: Mapping[type, Callable[..., None]]) -> int:
    layer: Any = call.layer
    if type(layer) in custom_ops:
        layer.total_ops = 0
        custom_ops[type(layer)](layer, call.inputs, call.output)
        return int(vars(layer).pop("total_ops"))
    rule = next((rule for kinds, rule in _OPERATIONS.items() if isinstance(layer, kinds)), None)
    return 0 if rule is None else rule(layer, call.inputs[0], call.output)


def flops(
    net: nn.Layer,
    input_size: Any,
    custom_ops: Mapping[type, Callable[..., None]] | None = None,
    print_detail: bool = False,
) -> int:
    """Counts the multiply-adds of one call. `custom_ops[kind](layer, inputs, output)` adds to `layer.total_ops`."""
    calls = _calls(net, _examples(input_size))
    counts = [_operations(call, custom_ops or {}) for call in calls]
    if print_detail:
        _print_table(calls, Operations=counts)
    print(f"Total Flops: {sum(counts)}     Total Params: {_count(net.parameters())}")
    return sum(counts)
