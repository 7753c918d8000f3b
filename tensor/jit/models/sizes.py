"""Sizes that stay free in a saved model.

While a model is captured, `x.shape` holds a `FreeInt` for each size that depends on a `None` in the input spec. To an
op it is a NumPy integer with the example's value. In the model's own code its arithmetic is recorded, so `height // 2`
becomes a call of `size.floordiv`. It is no Python int, so `range(height)` has to ask it for one, which is noticed.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.jit.models.graph import Value

_BINARY = ("add", "sub", "mul", "floordiv", "mod", "truediv", "pow")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _size_of(x: Tensor, axis: int) -> Any:
    return x.shape[axis]


def _expect(x: Tensor, shape: Sequence[int | None], place: str) -> None:
    """Checks the sizes that the model's code read, and that were taken to be constant."""
    sizes = x.shape
    if len(sizes) != len(shape) or any(want is not None and want != have for want, have in zip(shape, sizes)):
        raise ValueError(f"the model was saved for a shape of {list(shape)} at {place}, but meets a {describe(x)}")


def _check(condition: Any, expected: bool, place: str) -> None:
    arrays.check(condition == expected, ValueError, f"the sizes of the inputs fail the model's own check at {place}")


def _on_constants(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what a compiled graph cannot do to a symbolic size. It gets a translation for each size."""
    return lambda *args: function(*[arrays.fixed(x) if arrays.is_symbolic() and arrays.is_int(x) else x for x in args])


OPS: dict[str, Callable[..., Any]] = {
    "size.of": _size_of,
    "size.expect": _expect,
    "size.check": _check,
    **{f"size.{name}": getattr(operator, name) for name in (*_BINARY, *_COMPARISONS, "neg")},
    "size.truediv": _on_constants(operator.truediv),
    "size.pow": _on_constants(operator.pow),
    "size.floor": math.floor,
    "size.ceil": math.ceil,
}


class Listener(Protocol):
    """What free numbers report to."""

    def is_listening(self) -> bool: ...
    def computed(self, op: str, operands: Sequence[Any], number: Any) -> Any: ...
    def decided(self, op: str, operands: Sequence[Any], outcome: bool) -> bool: ...
    def refuse(self, reason: str) -> None: ...


class Free:
    """A number that is computed from the sizes of the inputs."""

    listener: Listener
    value: Value
    number: Any  # In the example at hand.


class FreeInt(np.int64, Free):  # NumPy finds the dtype of a subclass in its first base, and crashes on any other.
    pass


class FreeFloat(np.float64, Free):  # type: ignore[misc]
    pass


def free(number: Any, value: Value, listener: Listener) -> Free:
    made = (FreeFloat if isinstance(number, float) else FreeInt)(number)
    made.number, made.value, made.listener = number, value, listener
    return made


def _operation(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Free, *others: Any) -> Any:
        operands = [x.item() if isinstance(x, np.generic) and not isinstance(x, Free) else x for x in (self, *others)]
        if not all(isinstance(x, Free | int | float) for x in operands):
            return NotImplemented
        operands = operands[::-1] if is_reflected else operands
        result = OPS[f"size.{name}"](*[x.number if isinstance(x, Free) else x for x in operands])
        if not self.listener.is_listening():
            return result
        report = self.listener.decided if name in _COMPARISONS else self.listener.computed
        return report(f"size.{name}", operands, result)

    return method


def _conversion(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Free, *args: Any) -> Any:
        if self.listener.is_listening():
            self.listener.refuse(
                "a free size is used as a Python number, as in `range`, `int` or `float`. Give the size in input_spec, "
                "or compute with operators, `math.floor` and `math.ceil`"
            )
        return function(self.number, *args)

    return method


_METHODS = {
    **{name: _operation(name) for name in (*_BINARY, *_COMPARISONS, "neg", "floor", "ceil")},
    **{f"r{name}": _operation(name, is_reflected=True) for name in _BINARY},
    **{each.__name__: _conversion(each) for each in (operator.index, int, float, hash, round, abs, divmod, math.trunc)},
    "bool": lambda self: self != 0,
    "repr": lambda self: repr(self.number),
    "format": lambda self, spec: format(self.number, spec),
}
for _name, _method in _METHODS.items():
    setattr(FreeInt, f"__{_name}__", _method)
    setattr(FreeFloat, f"__{_name}__", _method)
