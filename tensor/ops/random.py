"""Random tensors, from one seeded stream. A graph draws the same numbers as eager code."""

import contextlib
import math
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, dtypes
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_int, as_ints, is_label, require_cpu
from tensor.ops.creation import full_like
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import exp
from tensor.ops.operands import cast, floating
from tensor.ops.search import topk
from tensor.ops.special import gamma_sample_slope

__all__ = [
    "bernoulli", "binomial", "log_normal", "multinomial", "normal", "poisson", "rand", "rand_like", "randint",
    "randint_like", "randn", "randn_like", "randperm", "standard_gamma", "standard_normal", "uniform",
]  # fmt: skip

_generator = np.random.default_rng()


def seed(seed: int) -> None:
    _generator.bit_generator.state = np.random.PCG64(int(seed)).state


def get_rng_state(device: Any = None) -> list[Any]:
    require_cpu("get_rng_state", "device", device)
    return [_generator.bit_generator.state]


def set_rng_state(state_list: list[Any], device: Any = None) -> None:
    require_cpu("set_rng_state", "device", device)
    [_generator.bit_generator.state] = state_list


def _sample(method: str, shape: Shape, dtype: np.dtype[Any], *parameters: Any) -> Array:
    if method == "permutation":
        return _generator.permutation(shape[0])
    if method == "seeded":
        return np.random.default_rng(int(parameters[0]) % 2**64).random(shape, dtype)
    if method == "bits":
        count = math.prod(shape)
        return _generator.bit_generator.random_raw((count + 1) // 2).view(dtype)[:count].reshape(shape)
    if method in ("binomial", "poisson", "standard_gamma"):
        return np.array(getattr(_generator, method)(*parameters, size=shape), dtype)
    return getattr(_generator, method)(*parameters, size=shape, dtype=dtype)


def draw(method: str, shape: Shape, dtype: Any, *parameters: Any) -> Array:
    """For primitives: the array from a method of NumPy's Generator, such as `random`, `integers` or `poisson`.

    `bits` gives uniform uint32s, in a fraction of the time of any of those. `seeded` is `random` from a stream of
    its own, which starts from the given seed at each call.
    """
    dtype = np.dtype(dtype)
    if dtype == np.float16:
        return draw(method, shape, np.float32, *parameters).astype(dtype)
    with arrays.drawing() if not parameters else contextlib.nullcontext():  # A parameter may be refused.
        return arrays.in_numpy(_sample, method, shape, dtype, *parameters, dtype=dtype, shape=shape, ordered=True)


@primitive
def _random(*parameters: Any, method: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return draw(method, shape, dtype, *parameters)


@primitive
def _random_like(x: Array, *, method: str, dtype: np.dtype[Any]) -> Array:
    return draw(method, x.shape, dtype)


def _floats(method: str, shape: Any, rest: tuple[Any, ...], dtype: Any) -> Tensor:
    """The shape may come as separate sizes, and the dtype and the name by position."""
    if len(rest) == 2 and is_label(rest[1]) and not arrays.is_int(shape):
        rest = rest[:1]
    if rest and not arrays.is_int(shape):
        [dtype], rest = rest, ()
    return _random(method=method, shape=as_ints(shape, *rest), dtype=dtypes.as_numpy(dtype))


def rand(shape: Any, *rest: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return _floats("random", shape, rest, dtype)


def randn(shape: Any, *rest: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return _floats("standard_normal", shape, rest, dtype)


def standard_normal(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return randn(shape, dtype=dtype)


def rand_like(input: Tensor, name: str | None = None, *, dtype: Any = None) -> Tensor:
    return _random_like(input, method="random", dtype=input._data.dtype if dtype is None else dtypes.as_numpy(dtype))


def randn_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return _random_like(x, method="standard_normal", dtype=x._data.dtype if dtype is None else dtypes.as_numpy(dtype))


def uniform(
    shape: Any, dtype: Any = None, min: Any = 0, max: Any = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """A `seed` other than 0 gives the same values at each call, and leaves the shared stream alone."""
    if seed:
        unit = _random(as_int(seed), method="seeded", shape=as_ints(shape), dtype=dtypes.as_numpy(dtype))
    else:
        unit = rand(shape, dtype=dtype)
    return unit * (max - min) + min


def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Tensor:
    noise = randn_like(mean + std) if isinstance(mean, Tensor) or isinstance(std, Tensor) else randn(shape)
    return noise * std + mean


def randint(low: int = 0, high: Any = None, shape: Any = (1,), dtype: Any = None, name: str | None = None) -> Tensor:
    low, high = (0, low) if high is None else (low, high)
    dtype = dtypes.as_numpy("int64" if dtype is None else dtype)
    return _random(as_int(low), as_int(high), method="integers", shape=as_ints(shape), dtype=dtype)


@composite
def randint_like(x: Tensor, low: int = 0, high: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    return cast(randint(low, high, x._data.shape), x.dtype if dtype is None else dtype)


def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: str | None = None) -> Tensor:
    return exp(normal(mean, std, shape))


@primitive
def _poisson(x: Array) -> Array:
    return draw("poisson", x.shape, x.dtype, x)


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    return _poisson(x)


@primitive
def _binomial(count: Array, prob: Array) -> Array:
    return draw("binomial", (count + prob).shape, np.int64, count, prob)


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    return _binomial(cast(count, "int64"), prob)


@primitive
def _standard_gamma(x: Array) -> Array:
    return np.maximum(draw("standard_gamma", x.shape, x.dtype, x), float(np.finfo(x.dtype).tiny))


_standard_gamma.gradient(x=lambda grad, x, out: grad * gamma_sample_slope(x, out))


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """Draws for the shape parameters `x`. The gradient is that of each draw at a fixed quantile."""
    return _standard_gamma(floating(x))


def randperm(n: int, dtype: Any = "int64", name: str | None = None) -> Tensor:
    return cast(_random(method="permutation", shape=(as_int(n),), dtype=np.dtype(np.int64)), dtype)


def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    x = x if p is None else full_like(x, p)
    return cast(rand_like(x) < x, x.dtype)


@primitive
def _race(weights: Array, *, count: int, replacement: bool) -> Array:
    """Returns random scores, of which each is the greatest of its row with a chance in proportion to its weight."""
    enough = (weights > 0).sum(axis=-1) >= (1 if replacement else count)
    arrays.check(enough & (weights >= 0).all(axis=-1), ValueError, "too few weights are positive, or one is negative")
    if replacement:
        weights = np.broadcast_to(weights[..., None, :], (*weights.shape[:-1], count, weights.shape[-1]))
    return weights / -np.log(draw("random", weights.shape, np.float64))


def multinomial(x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None) -> Tensor:
    scores = _race(x, count=as_int(num_samples), replacement=bool(replacement))
    return scores.argmax(-1) if replacement else topk(scores, num_samples)[1]
