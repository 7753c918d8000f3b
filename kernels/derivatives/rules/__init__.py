"""The derivatives, as tables: `elementwise.PARTIALS` and `arrays.RULES` by op, and `CALLS` by library function.

Rules are ordinary code on symbolic arrays, so what they compute fuses and can be differentiated again. In all of them
`g` is the adjoint of the result `out`. The adjoint of a complex number has the derivatives by its real and imaginary
parts as its own two parts.
"""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from sot_kernels.arrays.calls import Spelled

# Arguments, each with a function that gives its adjoint. That is called only if the argument is active.
Adjoints: TypeAlias = Iterable[tuple[Any, Callable[[], Any]]]
F = TypeVar("F", bound=Callable[..., Adjoints])


@dataclass(frozen=True)
class CallRule:
    """`reverse` takes the real function, `g`, `out` and the call's own arguments.

    With several results, `g` and `out` are lists. An adjoint that is zero is None, as is a result that holds no floats.
    """

    reverse: Callable[..., Adjoints]
    has_several: bool
    is_stepwise: Callable[[int | str, Spelled], bool]  # Of the argument at a position, or with a keyword.


CALLS: dict[str, CallRule] = {}


def reverses(
    names: str, has_several: bool = False, is_stepwise: Callable[[int | str, Spelled], bool] = lambda *_: False
) -> Callable[[F], F]:
    def register(reverse: F) -> F:
        CALLS.update(dict.fromkeys(names.split(), CallRule(reverse, has_several, is_stepwise)))
        return reverse

    return register


def load_all() -> None:
    for name in "decompositions", "draws", "selections", "solvers", "special", "transforms":
        importlib.import_module(f"{__name__}.{name}")
