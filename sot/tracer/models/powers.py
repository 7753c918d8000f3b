"""`np.linalg.matrix_power`, whose result is its argument itself if the exponent is 1."""

import numpy as np

from sot.tracer.calls import call, models
from sot.tracer.models import arrays
from sot.tracer.polyfills import powers
from sot.tracer.trace import Trace
from sot.tracer.values import Value, is_constant
from sot_kernels.arrays import registry
from sot_kernels.arrays.symbolic import Array


@models(powers.multiplied_out)
def _multiplied_out(t: Trace, a: Value, n: Value) -> Value:
    return arrays.run(t, "numpy.linalg.matrix_power", registry.FUNCTIONS[np.linalg.matrix_power], a, n)


@models(np.linalg.matrix_power)
def _matrix_power(t: Trace, /, a: Value, n: Value) -> Value:
    is_integer = t.type_of(n) is int or issubclass(t.type_of(n), np.integer)
    may_be_one = is_integer and not is_constant(t.resolve(n)) and type(t.resolve(a)) is Array
    return call(t, powers.matrix_power, a, n) if may_be_one else _multiplied_out(t, a, n)
