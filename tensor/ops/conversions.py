"""The methods that give a tensor another dtype, place or layout, or make a new tensor like it."""

from typing import Any

import numpy as np

from sot_kernels.arrays.functions.results import is_dense
from tensor.core import Tensor, arrays, places
from tensor.ops import creation, shape
from tensor.ops.arguments import as_ints, require_cpu, separate_sizes
from tensor.ops.operands import cast

_DEVICES = ("cpu", "cuda", "gpu", "npu", "xpu")


def to(x: Tensor, *args: Any, device: Any = None, dtype: Any = None, other: Any = None, **options: bool) -> Tensor:
    """Takes a device, a dtype or a tensor whose dtype to use, in any order. With `copy=True` the result is new."""
    if unknown := sorted(set(options) - {"blocking", "copy", "non_blocking"}):
        raise TypeError(f"to: there is no argument {unknown[0]!r}")
    for arg in (*args, other):
        if isinstance(arg, places.Place) or (isinstance(arg, str) and arg.partition(":")[0] in _DEVICES):
            device = arg
        elif arg is not None and not isinstance(arg, bool):
            dtype = arg.dtype if isinstance(arg, Tensor) else arg
    require_cpu("to", "device", device)
    result = x if dtype is None else cast(x, dtype)
    return creation.clone(x) if result is x and options.get("copy") else result


def cpu(x: Tensor) -> Tensor:
    return x


def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    places.refuse_device("cuda: a GPU")


def type_as(x: Tensor, other: Tensor) -> Tensor:
    return cast(x, other.dtype)


def is_contiguous(x: Tensor) -> bool:
    return x._data.flags.c_contiguous if type(x._data) is np.ndarray else is_dense(x._data, "C")


def contiguous(x: Tensor) -> Tensor:
    """Returns the tensor itself if its elements are in C order, and otherwise a copy in that order."""
    is_known = type(x._data) is np.ndarray or arrays.is_symbolic()
    return x if is_known and is_contiguous(x) else creation.clone(x)


def element_size(x: Tensor) -> int:
    return x._data.dtype.itemsize


def new_full(x: Tensor, size: Any, fill_value: Any, *, dtype: Any = None) -> Tensor:
    return creation.full(size, fill_value, x.dtype if dtype is None else dtype)


@separate_sizes(1)
def new_zeros(x: Tensor, size: Any, *, dtype: Any = None) -> Tensor:
    return new_full(x, size, 0, dtype=dtype)


@separate_sizes(1)
def new_ones(x: Tensor, size: Any, *, dtype: Any = None) -> Tensor:
    return new_full(x, size, 1, dtype=dtype)


@separate_sizes(1)
def repeat(x: Tensor, repeats: Any) -> Tensor:
    """As PyTorch's method of this name, and so as `tile`."""
    return shape.tile(x, as_ints(repeats))
