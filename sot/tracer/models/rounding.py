"""The builtin `round`."""

from typing import Any

from sot.tracer.models import arrays, attributes, operators, pure
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.arrays.functions.numerics.rounding import round_to_digits


@pure.unless_plain(round)
def _round(t: Trace, function: Any, /, number: Value, ndigits: Value = None) -> Value:
    digits = () if t.resolve(ndigits) is None else (ndigits,)
    value = t.resolve(number)
    if not (arrays.is_number(value) or arrays.is_numpy(value)):
        return attributes.call_special(t, number, "__round__", *digits)
    if not digits:
        return operators.convert(t, function, number)
    if t.type_of(ndigits) is bool:  # Python takes it as an int, and NumPy's versions differ.
        return pure.only_plain(t, function)
    return arrays.run(t, "round", round_to_digits, number, ndigits)
