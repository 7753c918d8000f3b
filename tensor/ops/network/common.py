"""Dense products, lookups and dropout."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe, dtypes
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_axes, as_int, refuse
from tensor.ops.define import composite, primitive, signature
from tensor.ops.network.arguments import channels_last, require_floats
from tensor.ops.operands import require_integers, same_dtype
from tensor.ops.products import matmul
from tensor.ops.random import draw
from tensor.ops.reduction import sum
from tensor.ops.shape import transpose


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    same_dtype("linear", (x, weight, bias))
    if not x.ndim or not weight.ndim or x._data.shape[-1] != weight._data.shape[-2 if weight.ndim > 1 else 0]:
        raise ValueError(f"{signature('linear', (x, weight))}: the input's last axis must match the weight's rows")
    return matmul(x, weight) if bias is None else matmul(x, weight) + bias


@composite
def bilinear(x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    require_floats("bilinear", x1, x2, weight, bias)
    left, right = x1._data.shape, x2._data.shape
    if x1.ndim != 2 or x2.ndim != 2 or left[0] != right[0] or weight._data.shape[1:] != (left[1], right[1]):
        raise ValueError(f"{signature('bilinear', (x1, x2, weight))}: the shapes must be [n, a], [n, b] and [o, a, b]")
    result = transpose(sum(matmul(x1, weight) * x2, -1), [1, 0])
    return result if bias is None else result + bias


def check_range(ids: Array, count: Int, label: str) -> None:
    arrays.check((ids >= 0) & (ids < count), ValueError, f"{label} must be at least 0 and below {count}")


@primitive
def _embedding(x: Array, weight: Array, *, padding: int | None) -> Array:
    check_range(x, weight.shape[0], "every index")
    rows = np.take(weight, x, axis=0)
    return rows if padding is None else np.where((x == padding)[..., None], 0, rows)


def _embedding_gradient(grad: Array, x: Array, weight_shape: Shape, padding: int | None) -> Array:
    result = arrays.zeros(weight_shape, grad.dtype)
    if type(result) is np.ndarray:
        # NumPy's `at` is several times faster on one axis.
        places = x.astype(np.intp).reshape(-1, 1) * weight_shape[1] + np.arange(weight_shape[1])
        np.add.at(result.reshape(-1), places.reshape(-1), grad.reshape(-1))
    else:
        np.add.at(result, x, grad)
    if padding is not None:
        result[padding] = 0
    return result


_embedding.gradient(weight=_embedding_gradient)


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"embedding: padding_idx={padding_idx} is outside the {rows} rows")
    return None if padding_idx is None else padding_idx % rows


def refuse_embedding_options(name: str, max_norm: Any, norm_type: float, sparse: bool) -> None:
    refuse(name, "max_norm", max_norm is not None)
    refuse(name, "norm_type", norm_type != 2)
    refuse(name, "sparse", sparse)


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    refuse_embedding_options("embedding", max_norm, norm_type, sparse)
    refuse("embedding", "scale_grad_by_freq", scale_grad_by_freq)
    require_integers("embedding", x)
    if weight.ndim != 2:
        raise ValueError(f"{signature('embedding', (x, weight))}: the weight must be a matrix")
    return _embedding(x, weight, padding=padding_row(padding_idx, weight._data.shape[0]))


@primitive
def _one_hot(x: Array, *, count: Int, dtype: Any) -> Array:
    check_range(x, count, "every index")
    return (x[..., None] == arrays.arange(count)).astype(dtype)


def one_hot(x: Tensor, num_classes: int = -1, name: str | None = None) -> Tensor:
    """By default, the greatest element is the last class."""
    require_integers("one_hot", x)
    count = as_int(num_classes)
    return _one_hot(x, count=as_int(x.max()) + 1 if count == -1 else count, dtype=dtypes.as_numpy("float32"))


@primitive
def _dropout(x: Array, *, p: float, scale: float, axes: tuple[int, ...]) -> tuple[Array, Array]:
    bits = draw("bits", tuple([size if axis in axes else 1 for axis, size in enumerate(x.shape)]), np.uint32)
    keep = bits > int(p * (2**32 - 1))
    return x * keep * scale, keep


_dropout.gradient(x=lambda grad, saved, scale: grad * saved[0] * scale)


def dropout(
    x: Tensor,
    p: float = 0.5,
    axis: Any = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Elements that differ only along axes outside `axis` are dropped together."""
    refuse("dropout", "inplace", inplace)
    p = float(p)
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be between 0 and 1, not {p}")
    if mode not in ("upscale_in_train", "downscale_in_infer"):
        raise ValueError(f"dropout: mode must be 'upscale_in_train' or 'downscale_in_infer', not {mode!r}")
    upscales = mode == "upscale_in_train"
    if p == 0:
        return x
    if not training:
        return x * (1 if upscales else 1 - p)  # A new tensor either way, so that a write to it spares `x`.
    require_floats("dropout", x)
    return _dropout(x, p=p, scale=1 / (1 - p) if upscales and p < 1 else 1.0, axes=as_axes(axis, x.ndim))


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    if x.ndim != 4:
        raise ValueError(f"dropout2d: the input must have 4 axes, but is a {describe(x)}")
    return dropout(x, p, [0, 3 if channels_last(data_format) else 1], training)
