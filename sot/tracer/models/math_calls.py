"""The functions of `math` and `cmath` that a graph calls when their arguments are known only at run time."""

from collections.abc import Callable
from typing import Any

from sot.tracer.models import arrays, pure
from sot.tracer.trace import Trace
from sot.tracer.values import Value, describe
from sot_kernels.arrays.math_calls import FUNCTIONS


@pure.unless_plain(*FUNCTIONS)
def _call(t: Trace, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    return arrays.run(t, describe(function), FUNCTIONS[function], *args, **kwargs)
