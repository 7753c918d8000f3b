"""Keeps the runtime's code and data in place for the life of the process."""

import ctypes
import functools
from collections.abc import Callable, Hashable
from typing import ParamSpec, TypeVar

from sot_kernels.backends.native.llvm import jit

# Attributes for bookkeeping code, which LLVM then compiles several times faster.
UNOPTIMIZED = "optnone noinline"

P = ParamSpec("P")
T = TypeVar("T")


def permanent(build: Callable[P, T]) -> Callable[P, T]:
    """Builds once for each set of arguments, even if threads race, and never frees the result.

    Workers and daemon threads may still be using it while the interpreter clears its modules.
    """
    built: dict[Hashable, T] = {}

    @functools.wraps(build)
    def get(*args: P.args, **kwargs: P.kwargs) -> T:
        key = (args, *kwargs.items())
        with jit.LOCK:
            if key not in built:
                built[key] = build(*args, **kwargs)
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(built[key]))
            return built[key]

    return get
