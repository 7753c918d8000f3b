"""Choosing between values, element by element."""

from typing import Any

import numpy as np

from kernels.arrays.convert import asarray, numeric, result_type
from kernels.arrays.elementwise import elementwise
from kernels.arrays.indexing import nonzero
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import require
from kernels.ir.graph import BOOL


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    require(len(choices) == 2)
    dtype = result_type(*choices)
    return asarray(elementwise("where", [numeric(condition), *choices], [BOOL, dtype, dtype], dtype))
