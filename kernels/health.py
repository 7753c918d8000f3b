"""Tells a native back end that cannot work at all from a fault in compiling one graph.

Nothing is tried in advance. After a failure, a graph that is known to be sound goes through every stage.
"""

import itertools
from collections.abc import Callable

import numpy as np

import sot_kernels.arrays.functions  # noqa: F401
from sot_kernels.arrays.inputs import array_input
from sot_kernels.backends import lower_graph
from sot_kernels.backends.native.llvm import codegen
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.errors import BrokenBackend
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import Exit

_fault: str | None = None
_reports = itertools.count()


def require_working() -> None:
    """Raises BrokenBackend if `examine` has found a fault."""
    if _fault:
        raise BrokenBackend(_fault)


def examine(is_foreign: Callable[[Exception], bool] = lambda error: False) -> None:
    """Raises BrokenBackend if the back end cannot work. An exception that `is_foreign` is passed on."""
    global _fault
    require_working()
    try:
        _try_every_stage()
    except (RecursionError, MemoryError):  # They say nothing about the back end.
        return
    except Exception as error:
        if is_foreign(error):
            raise
        cause = str(error) if isinstance(error, BrokenBackend) else f"{type(error).__name__}: {error}"
        _fault = f"the native back end does not work ({cause})"
        raise BrokenBackend(_fault) from error


def warning() -> str | None:
    """Returns what to tell the user of the fault, to the first caller only."""
    if next(_reports):
        return None
    return f"sot runs functions unchanged, since {_fault}. Install versions of llvmlite and NumPy that sot supports"


def _try_every_stage() -> None:
    example = np.ones(2)
    with Builder().active() as builder:
        array = array_input(example, [True])
        builder.block.end = Exit(0, ((array + array).box(),))
    lower_graph(builder.graph, "native").entry()(example)
    codegen.machine_code("", host())  # The graph's code may have come from the cache.
