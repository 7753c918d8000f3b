"""The methods of the standard library's `random.Random`, on run-time numbers.

A draw cannot be redone, so every check comes before it. Each method makes one ordered call, which draws in its
simplest form and has a short cut in native code. The arithmetic that follows cannot fail.
"""

import functools
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_index, numeric
from sot_kernels.arrays.functions.arguments import ABSENT
from sot_kernels.arrays.python_numbers import FUNCTIONS, as_python, binary, python_type
from sot_kernels.arrays.symbolic import Handle, Int, as_int, as_size, require
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import FLOAT, INT, ShortCut

_MOST_BITS = 63
_MODERATE = 1e290  # NumPy's scalars warn of an overflow, which no draw can cause with parameters below this.

# By name, the calls that draw. With these parameters a method gives its standard number unchanged.
_DRAWS: dict[str, Callable[..., object]] = {
    "random": random.Random.random,
    "getrandbits": random.Random.getrandbits,
    "_randbelow": random.Random._randbelow,  # type: ignore[attr-defined]
    "expovariate": functools.partial(random.Random.expovariate, lambd=1.0),
    "normalvariate": functools.partial(random.Random.normalvariate, mu=-0.0, sigma=1.0),
    "gauss": functools.partial(random.Random.gauss, mu=-0.0, sigma=1.0),
}


def _draw(name: str, result: type, generator: Handle, *args: Int) -> Any:
    short_cut = ShortCut("twister", name)
    return call(
        _DRAWS[name], [generator, *args], returns=Returns(result), ordered=True, quick=True, short_cut=short_cut
    )


def _integer(value: Any) -> Int:
    require(python_type(value) is int or (not python_type(value) and _is_scalar_of(value, INT)))
    require(type(value) is not int or sizes.INT64[0] <= value <= sizes.INT64[1])
    return as_index(value)


def _is_scalar_of(value: Any, dtype: np.dtype[Any]) -> bool:
    return bool(numeric(value).dtype == dtype and not numeric(value).ndim)


def _parameter(value: Any) -> Any:
    """Returns it as a Python float."""
    require(python_type(value) in (int, float) or (not python_type(value) and _is_scalar_of(value, FLOAT)))
    return FUNCTIONS[float](value)


def _between(value: Int, least: Int, limit: Int) -> Int:
    """Tells the builder the range of a result, which spares it later checks."""
    low, high = sizes.bounds(as_size(least))[0], sizes.bounds(as_size(limit))[1] - 1
    return as_int(current().narrowed(as_size(value), max(low, sizes.INT64[0]), min(high, sizes.INT64[1])))


def _random(generator: Handle, /) -> Any:
    return _draw("random", float, generator)


def _getrandbits(generator: Handle, count: Any, /) -> Int:
    count = _integer(count)
    require(count >= 0)
    require(count <= _MOST_BITS)
    most = min(sizes.bounds(as_size(count))[1], _MOST_BITS)
    return _between(_draw("getrandbits", int, generator, count), 0, 2**most)


def _randbelow(generator: Handle, /, n: Any) -> Int:
    require(python_type(n) is int)
    n = _integer(n)
    require(n > 0)
    return _between(_draw("_randbelow", int, generator, n), 0, n)


def _randrange(generator: Handle, /, start: Any, stop: Any = None, step: Any = ABSENT) -> Int:
    if stop is None:
        require(step is ABSENT)
        return _randbelow(generator, _integer(start))
    start, stop = _integer(start), _integer(stop)
    if step is ABSENT:
        return _between(start + _randbelow(generator, binary(operator.sub, stop, start)), start, stop)
    step = _integer(step)
    backwards = binary(operator.floordiv, binary(operator.sub, start, stop), step)
    index = _randbelow(generator, binary(operator.sub, 0, backwards))
    # The result lies between the two ends, so it is right even if the product wraps round.
    return as_index(numeric(start) + numeric(step) * numeric(index))


def _randint(generator: Handle, /, a: Any, b: Any) -> Int:
    return _randrange(generator, a, binary(operator.add, _integer(b), 1))


def _normal(name: str) -> Callable[..., Any]:
    def draw(generator: Handle, /, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
        centre, scale = numeric(_parameter(mu)), numeric(_parameter(sigma))
        is_python = python_type(mu) and python_type(sigma)
        if not is_python:
            require((abs(centre) < _MODERATE) & (abs(scale) < _MODERATE))
        result = centre + numeric(_draw(name, float, generator)) * scale
        return as_python(result) if is_python else result

    return draw


def _expovariate(generator: Handle, /, lambd: Any = ABSENT) -> Any:
    if lambd is ABSENT:
        require(bool(random.Random.expovariate.__defaults__))
        lambd = 1.0
    rate = numeric(_parameter(lambd))
    require(rate != 0 if python_type(lambd) else abs(rate) > 1 / _MODERATE)
    result = numeric(_draw("expovariate", float, generator)) / rate
    return as_python(result) if python_type(lambd) else result


def _seed(generator: Handle, /, a: Any = None) -> None:
    require(a is None or type(a) in (str, bytes) or python_type(a) is int)
    call(random.Random.seed, [generator, a], returns=None, ordered=True)


# By name. The first argument of each is a generator of exactly that class, whose methods are all the original ones.
METHODS: dict[str, Callable[..., Any]] = {
    "random": _random,
    "getrandbits": _getrandbits,
    "_randbelow": _randbelow,
    "randrange": _randrange,
    "randint": _randint,
    "gauss": _normal("gauss"),
    "normalvariate": _normal("normalvariate"),
    "expovariate": _expovariate,
    "seed": _seed,
}
