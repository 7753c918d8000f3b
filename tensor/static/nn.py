"""Layers as functions, for static programs. Each call makes its parameters, or shares those of the same name."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe, names
from tensor.core.trees import as_list
from tensor.nn import functional as F
from tensor.nn.initializer import Constant, Normal
from tensor.nn.parameter import ParamAttr, new_parameter
from tensor.ops.arguments import refuse
from tensor.ops.elementwise import log1p
from tensor.ops.network.arguments import channels_last, per_axis
from tensor.ops.shape import concat, flatten, squeeze
from tensor.static.building import default_main_program
from tensor.utils import unique_name

__all__ = ["batch_norm", "continuous_value_model", "conv2d", "embedding", "fc", "layer_norm", "sparse_embedding"]


class _Parameters:
    """Makes the parameters of one call of a layer's function, or finds those of the same name in the program."""

    def __init__(self, kind: str, name: str | None, dtype: Any) -> None:
        self._prefix, self._dtype = name or unique_name.generate(kind), dtype

    def weight(self, shape: Sequence[int], attr: Any, default: Any = None, is_bias: bool = False) -> Any:
        if -1 in shape:
            raise ValueError(f"{self._prefix}: a parameter's shape {list(shape)} cannot depend on a size that is None")
        name = attr.name if isinstance(attr, ParamAttr) else attr
        for each in default_main_program().all_parameters():
            if each.name == name:
                if each.shape != list(shape):
                    raise ValueError(f"{self._prefix}: {name} is a {describe(each)}, and not of shape {list(shape)}")
                return each
        return new_parameter(f"{self._prefix}.{'b' if is_bias else 'w'}", shape, attr, self._dtype, is_bias, default)

    def bias(self, size: int, attr: Any) -> Any:
        return self.weight([size], attr, is_bias=True)


def _activated(x: Tensor, name: str | None) -> Tensor:
    if name is not None and name not in F.__all__:
        raise ValueError(f"there is no activation named {name!r}")
    return x if name is None else getattr(F, name)(x)


def _product(sizes: Sequence[int]) -> int:
    return -1 if -1 in sizes else math.prod(sizes)


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Joins the axes after the first `num_flatten_dims` into one. Several inputs get a weight each, and are summed."""
    xs = as_list(x)
    made, products = _Parameters("fc", name, xs[0].dtype), []
    attrs = weight_attr if isinstance(weight_attr, list | tuple) else [weight_attr] * len(xs)
    for each, attr in zip(xs, attrs, strict=True):
        weight = made.weight([_product(each.shape[num_flatten_dims:]), size], attr)
        products.append(F.linear(flatten(each, num_flatten_dims), weight))
    total, bias = functools.reduce(operator.add, products), made.bias(size, bias_attr)
    return _activated(total if bias is None else total + bias, activation)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Tensor:
    """The gradient is dense, whatever `is_sparse` says."""
    refuse("static.nn.embedding", "is_distributed", is_distributed)
    return F.embedding(input, _Parameters("embedding", None, dtype).weight(size, param_attr), padding_idx)


def sparse_embedding(
    input: Tensor,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: None = None,
    table_class: str = "MemorySparseTable",
    param_attr: Any = None,
    dtype: Any = "float32",
    slot: None = None,
) -> Tensor:
    """An `embedding` that drops a last axis of size 1. The table is in this process, so ids must be below its size."""
    refuse("sparse_embedding", "entry", entry is not None)
    refuse("sparse_embedding", "table_class", table_class != "MemorySparseTable")
    refuse("sparse_embedding", "slot", slot is not None)
    ids = squeeze(input, -1) if input.shape[-1] == 1 else input
    rows = embedding(ids, size, padding_idx=padding_idx, param_attr=param_attr, dtype=dtype)
    return rows.detach() if is_test else rows


def continuous_value_model(input: Tensor, cvm: Tensor, use_cvm: bool = True) -> Tensor:
    """The first two columns count shows and clicks. They become log(shows + 1) and the log of the rate, or are dropped.

    A parameter server would add `cvm` to those counts. Here they get no gradient.
    """
    if input.ndim != 2 or cvm.ndim != 2 or cvm.shape[1] != 2:
        raise ValueError(f"continuous_value_model: a {describe(input)} and a {describe(cvm)} are not [n, d] and [n, 2]")
    if not use_cvm:
        return input[:, 2:]
    logs = log1p(input[:, :2].detach())
    return concat([logs[:, :1], logs[:, 1:] - logs[:, :1], input[:, 2:]], 1)


def conv2d(
    input: Tensor,
    num_filters: int,
    filter_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    made, groups = _Parameters("conv2d", name, input.dtype), groups or 1
    channels, taps = input.shape[-1 if channels_last(data_format) else 1], per_axis("filter_size", filter_size, 2)
    spread = math.sqrt(2 / abs(channels * math.prod(taps)))
    weight = made.weight([num_filters, channels // groups, *taps], param_attr, Normal(0.0, spread))
    bias = made.bias(num_filters, bias_attr)
    return _activated(F.conv2d(input, weight, bias, stride, padding, dilation, groups, data_format), act)


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    made, shape = _Parameters("layer_norm", name, input.dtype), input.shape[begin_norm_axis:]
    weight = made.weight([_product(shape)], param_attr, Constant(1.0)) if scale else None
    bias = made.bias(_product(shape), bias_attr) if shift else None
    return _activated(F.layer_norm(input, shape, weight, bias, epsilon), act)


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    refuse("static.nn.batch_norm", "in_place", in_place)
    made, size = _Parameters("batch_norm", name, input.dtype), input.shape[-1 if channels_last(data_layout) else 1]
    weight, bias = made.weight([size], param_attr, Constant(1.0)), made.bias(size, bias_attr)
    mean, variance = (
        made.weight([size], ParamAttr(label, Constant(start), trainable=False))
        for label, start in ((moving_mean_name, 0.0), (moving_variance_name, 1.0))
    )
    is_training = not (is_test or use_global_stats)
    return _activated(
        F.batch_norm(input, mean, variance, weight, bias, is_training, momentum, epsilon, data_layout), act
    )


__getattr__ = names.fallback(__name__)
