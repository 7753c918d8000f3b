"""Registers several of NumPy's functions that share one implementation."""

import functools
from collections.abc import Callable
from typing import Any

from kernels.arrays.registry import F, implements


def implements_each(*functions: Any, methods: str = "") -> Callable[[F], F]:
    """The implementation's first argument is the real function. Those named in `methods` are methods of arrays too."""

    def register(implementation: F) -> F:
        for function in functions:
            method = function.__name__ if function.__name__ in methods.split() else ""
            implements(function, method=method)(functools.partial(implementation, function))
        return implementation

    return register
