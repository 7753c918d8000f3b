"""Choosing between values, element by element."""

from typing import Any

import numpy as np

from kernels.arrays.convert import asarray, numeric, result_type
from kernels.arrays.elementwise import elementwise
from kernels.arrays.functions.results import laid_out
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


@implements(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    require(isinstance(condlist, list | tuple) and isinstance(choicelist, list | tuple) and bool(condlist))
    dtype = result_type(*choicelist, default)
    result = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        require(numeric(condition).dtype == BOOL and np.can_cast(numeric(choice).dtype, dtype, "same_kind"))
        result = elementwise("where", [numeric(condition), choice, result], [BOOL, dtype, dtype], dtype)
    return laid_out(asarray(result))
