"""Interpolation between samples."""

from typing import Any

import numpy as np

from kernels.arrays.convert import asarray, numeric
from kernels.arrays.probing import kept_scalar, probed
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import require


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = kept_scalar(x), asarray(xp), asarray(fp)
    # NumPy may warn where it drops an imaginary part.
    require(all(numeric(value).dtype.kind != "c" for value in (x, xp, period) if value is not None))
    require(fp.dtype.kind == "c" or all(numeric(end).dtype.kind != "c" for end in (left, right) if end is not None))
    return probed(np.interp, [x, xp, fp, left, right, period], None, numeric(x).shape)
