"""Dense products and lookups."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, dtypes
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_int, refuse
from tensor.ops.define import composite, primitive, signature
from tensor.ops.network.arguments import require_floats
from tensor.ops.operands import require_integers, same_dtype
from tensor.ops.products import matmul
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


def refuse_embedding_options(name: str, max_norm: Any, norm_type: float) -> None:
    refuse(name, "max_norm", max_norm is not None)
    refuse(name, "norm_type", norm_type != 2)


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
    """The weight's gradient is a dense tensor, with the same values whether or not it is `sparse`."""
    refuse_embedding_options("embedding", max_norm, norm_type)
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
def _sequence_mask(x: Array, *, count: Int, dtype: Any) -> Array:
    return (arrays.arange(count) < x[..., None]).astype(dtype)


def sequence_mask(x: Tensor, maxlen: Any = None, dtype: Any = "int64", name: str | None = None) -> Tensor:
    """For each length in `x`, a row that is 1 up to it. By default the rows are as long as the greatest."""
    count = as_int(x.max().astype("int64") if maxlen is None else maxlen)
    return _sequence_mask(x, count=count, dtype=dtypes.as_numpy(dtype))
