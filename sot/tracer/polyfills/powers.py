"""`np.linalg.matrix_power` with an exponent that only the running graph knows."""

from typing import Any

import numpy as np

from sot.tracer.polyfills.marks import resumable


def multiplied_out(a: Any, n: Any) -> Any:
    """Returns the power. The tracer makes this one call node, which leaves an exponent of 1 to NumPy."""
    return np.linalg.matrix_power(a, n)


@resumable
def matrix_power(a: Any, n: Any) -> Any:
    return multiplied_out(a, 1) if n == 1 else multiplied_out(a, n)
