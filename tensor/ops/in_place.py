"""The variants of ops, named with a trailing underscore, that change their first operand."""

import inspect
from collections.abc import Callable
from typing import Any

from tensor.core import Tensor, describe
from tensor.core.mode import local
from tensor.ops import random
from tensor.ops.arguments import refuse
from tensor.ops.creation import arange, clone, to_tensor
from tensor.ops.define import signature
from tensor.ops.elementwise import exp, log1p
from tensor.ops.operands import cast
from tensor.ops.search import where
from tensor.ops.shape import expand_as
from tensor.ops.writes import fill_, overwrite, refuse_leaf, setitem, take_history

__all__ = ["bernoulli_", "log_normal_", "normal_", "where_"]

# These keep the shape and the dtype, and write to the tensor's memory.
WRITING = """
    abs acos acosh add addmm asin asinh atan atanh baddbmm bitwise_and bitwise_not bitwise_or bitwise_xor
    ceil clamp clip copysign cos cosh cumprod cumsum digamma div divide erf erfinv exp
    expm1 floor floor_divide floor_mod frac gammaln gcd hypot index_add index_fill index_put lcm ldexp lerp lgamma log
    log10 log1p log2 logical_and logical_not logical_or logical_xor logit masked_fill masked_scatter mod mul multiply
    nan_to_num neg polygamma pow put_along_axis reciprocal remainder renorm round rsqrt scale scatter scatter_add
    sigmoid sin sinc sinh sqrt square sub subtract tan tanh tril triu trunc
"""
# These make the tensor stand for their result.
REBINDING = "cast flatten reshape squeeze t transpose unsqueeze"


def variant(function: Callable[..., Tensor], label: str) -> Callable[..., Tensor]:
    """Returns the variant of an op that `WRITING` or `REBINDING` lists."""

    def writing(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        refuse_leaf(x)
        # The gradient may read the old elements.
        old = clone(x) if local.mode.grad else x
        result = function(old, *(old if arg is x else arg for arg in args), **kwargs)
        if result._data.shape != x._data.shape or result._data.dtype != x._data.dtype:
            raise ValueError(f"{signature(label, (x, *args))}: the result is a {describe(result)}, which does not fit")
        overwrite(x, result)
        take_history(x, result)
        return x

    def rebinding(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        refuse(label, f"changing a variable of a static program (write x = x.{label[:-1]}(...))", local.mode.is_static)
        refuse_leaf(x)
        result = function(x, *args, **kwargs)
        x._data = result._data
        if x._node is not None:
            x._node, x.stop_gradient = result._node, result.stop_gradient
        return x

    made = rebinding if label[:-1] in REBINDING.split() else writing
    kept = [each for each in inspect.signature(function).parameters.values() if each.name != "out"]
    vars(made)["__signature__"] = inspect.Signature(kept)
    return made


def copy_(x: Tensor, src: Any, blocking: bool = True) -> Tensor:
    """Writes `src` to the tensor, broadcast and cast to fit it."""
    value = expand_as(cast(src, x.dtype) if isinstance(src, Tensor) else to_tensor(src, x.dtype), x)
    if x._node is None and (value.stop_gradient or not x.stop_gradient):
        overwrite(x, value)
    else:
        setitem(x, ..., value)
    return x


def where_(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    if not isinstance(x, Tensor) or y is None:
        raise ValueError("where_: it needs a tensor x to write to, and a y")
    refuse_leaf(x)
    return copy_(x, where(condition, x, y))


def fill_diagonal_(x: Tensor, value: Any, offset: int = 0, wrap: bool = False, name: str | None = None) -> Tensor:
    """With `wrap`, the diagonal of a tall matrix starts again after a row's gap."""
    sizes = x._data.shape
    if x.ndim < 2 or (x.ndim > 2 and (offset or any(size != sizes[0] for size in sizes))):
        raise ValueError(f"fill_diagonal_({describe(x)}): it needs a matrix, or equal sizes and no offset")
    rows = arange(sizes[0])
    if x.ndim > 2:
        setitem(x, (rows,) * x.ndim, value)
        return x
    columns = rows % (sizes[1] + 1) if wrap else rows
    is_filled = (columns[:, None] + offset == arange(sizes[1])) & (columns[:, None] < sizes[1])
    return copy_(x, where(is_filled, to_tensor(value, x.dtype), x))


def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    return fill_(x, random.uniform(x._data.shape, x.dtype, min, max, seed))


def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    return fill_(x, random.randn_like(x) * std + mean)


def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    return fill_(x, exp(random.randn_like(x) * std + mean))


def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    return fill_(x, log1p(-random.rand_like(x)) / -lam)


def bernoulli_(x: Tensor, p: Any = 0.5, name: str | None = None) -> Tensor:
    return fill_(x, cast(random.rand_like(x) < p, x.dtype))
