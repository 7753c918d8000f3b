"""Bases for layers that have no parameters."""

from collections.abc import Callable
from typing import Any

from tensor.core import Tensor
from tensor.core.keywords import aliased
from tensor.nn.layer import Layer


class Stateless(Layer):
    """A layer with no parameters to name. It advances no counter, so that traced code can build one."""

    def __init__(self, name: str | None = None) -> None:
        self.training, self._hooks = True, ()


class Functional(Stateless):
    """Calls a function on its input, followed by options.

    The options become attributes. They have Paddle's names, since models read and change them.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__()
        self._function, self._option_names = function, tuple(options)
        for name, value in options.items():
            setattr(self, name, value)

    def forward(self, x: Tensor) -> Any:
        return self._call(x)

    def _call(self, *inputs: Any) -> Any:
        return self._function(*inputs, *[getattr(self, name) for name in self._option_names])


class TakesInput(Functional):
    """Paddle calls the argument of these layers `input`, and that of the others `x`."""

    forward = aliased(input="x")(Functional.forward)
