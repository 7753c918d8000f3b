"""Draws from the standard library's `random`, as ordered calls. Its other methods are traced in terms of these."""

import functools
import random
from typing import Any

from sot.tracer.calls import models
from sot.tracer.heap import dicts
from sot.tracer.models import arrays, attributes
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value
from sot_kernels.arrays import calls
from sot_kernels.arrays.symbolic import require
from sot_kernels.errors import Unsupported

_MOST_BITS = 63


def _draw(method: Any, result: type, t: Trace, generator: Value, /, *args: Value, **kwargs: Value) -> Value:
    """Each of these methods checks its arguments before it draws, so a failed call can be repeated."""
    is_standard = type(generator) is Input and t.type_of(generator) is random.Random
    if not is_standard or dicts.keys(t, attributes.instance_dict(t, generator)) != ["gauss_next"]:
        raise Unsupported("a customised random generator runs in Python")
    allowed = (int, float) if result is float else (int,)
    if any(t.type_of(each) not in allowed for each in (*args, *kwargs.values())):
        raise Unsupported(f"random.{method.__name__} of these values is left to Python")
    handle = t.handle(generator)

    def run(*args: Any, **kwargs: Any) -> Any:
        for each in (*args, *kwargs.values()):
            if method is random.Random.expovariate:
                require(each != 0)
            elif method is random.Random.getrandbits:
                require(each <= _MOST_BITS)
            elif type(each) is int:  # The result must fit the graph's numbers.
                require(abs(each) < 2**_MOST_BITS)
        return calls.call(method, [handle, *args], kwargs, returns=calls.Returns(result), ordered=True)

    return arrays.run(t, f"random.{method.__name__}", run, *args, **kwargs)


_RESULTS: dict[str, type] = dict.fromkeys(("random", "gauss", "normalvariate", "expovariate"), float)
_RESULTS |= dict.fromkeys(("randrange", "randint", "getrandbits", "_randbelow"), int)
for _name, _result in _RESULTS.items():
    _method = getattr(random.Random, _name)
    models(_method)(functools.partial(_draw, _method, _result))
