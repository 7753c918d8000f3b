"""The functions that make derivatives. The tracer runs through them, so they are kept plain."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sot import marks


def grad(fn: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Callable[..., Any]:
    """Returns a function that gives the gradient of `fn`, whose result must be a real scalar.

    The gradient is by the positional argument `argnums`, and has its structure. For several there is a tuple of
    gradients. With `has_aux`, `fn` returns `(result, aux)`, and the new function `(gradient, aux)`.
    """
    return _derivative(fn, argnums, has_aux, "grad")


def value_and_grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the new function gives `(what fn returns, gradient)` from one run of `fn`."""
    return _derivative(fn, argnums, has_aux, "value_and_grad")


def jacobian(fn: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Callable[..., Any]:
    """Like `grad`, but `fn` may return arrays. The axes of each come before those of each argument."""
    return _derivative(fn, argnums, has_aux, "jacobian")


def _derivative(fn: Callable[..., Any], argnums: Any, has_aux: bool, kind: str) -> Callable[..., Any]:
    if not callable(fn):
        raise TypeError(f"{kind} needs a function or another callable, not {type(fn).__name__}: {fn!r:.80}")
    if not isinstance(has_aux, bool):
        raise TypeError(f"has_aux must be True or False, not {has_aux!r}")
    chosen = tuple(argnums) if isinstance(argnums, (tuple, list, range)) else argnums
    for each in chosen if isinstance(chosen, tuple) else (chosen,):
        if type(each) is not int:
            raise TypeError(f"argnums must be an int or a sequence of ints, not {argnums!r}")

    def derivative(*args: Any, **kwargs: Any) -> Any:
        return evaluate(fn, chosen, has_aux, kind, args, kwargs)

    return named_after(fn, derivative)


def named_after(fn: Callable[..., Any], derivative: Callable[..., Any]) -> Callable[..., Any]:
    """In a trace it does nothing."""
    return functools.update_wrapper(derivative, fn, updated=())


def evaluate(fn: Any, argnums: Any, has_aux: bool, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """One call of a derivative. In a trace, `polyfills/gradients.py` takes its place."""
    return _runner()(fn, argnums, has_aux, kind, args, kwargs)


marks.skipped.add(evaluate.__code__)


@functools.cache
def _runner() -> Callable[..., Any]:
    from sot.gradients.running import run

    return run
