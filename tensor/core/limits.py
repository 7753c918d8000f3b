"""The ranges of the element types."""

from typing import Any

import numpy as np

from tensor.core.dtypes import as_numpy


class finfo:
    """The limits of a floating-point or complex dtype, as Python numbers."""

    def __init__(self, dtype: Any) -> None:
        dtype = as_numpy(dtype)
        if dtype.kind not in "fc":
            raise ValueError(f"finfo: {dtype} is not a floating-point type; use iinfo")
        facts = np.finfo(dtype)
        self.bits, self.dtype = facts.bits, facts.dtype.name
        self.min, self.max, self.eps = float(facts.min), float(facts.max), float(facts.eps)
        self.tiny = self.smallest_normal = float(facts.tiny)
        self.resolution = float(facts.resolution)


class iinfo:
    """The limits of an integer dtype, as Python numbers."""

    def __init__(self, dtype: Any) -> None:
        dtype = as_numpy(dtype)
        if dtype.kind not in "iu":
            raise ValueError(f"iinfo: {dtype} is not an integer type; use finfo")
        facts = np.iinfo(dtype)
        self.bits, self.dtype, self.min, self.max = facts.bits, dtype.name, facts.min, facts.max
