"""Random draws, as smooth functions of their locations and scales with the underlying random numbers held still."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.symbolic import Handle
from sot_kernels.derivatives.rules import Adjoints, F, reverses
from sot_kernels.derivatives.rules.elementwise import times

_GENERATORS = Handle, np.random.RandomState


def _draws(names: str) -> Callable[[F], F]:
    """Registers a rule that takes `g`, `out` and the method's own arguments."""

    def register(rule: F) -> F:
        @reverses(" ".join(f"random.{name}" for name in names.split()))
        def _(function: Any, g: Any, out: Any, *args: Any, **kwargs: Any) -> Any:
            return rule(g, out, *(each for each in args if not isinstance(each, _GENERATORS)), **kwargs)

        return rule

    return register


@_draws("normal laplace logistic gumbel")
def _shifted(g: Any, out: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Adjoints:
    yield loc, lambda: g
    yield scale, lambda: times(g, (out - loc) / scale)


@_draws("lognormal")
def _lognormal(g: Any, out: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Adjoints:
    return _shifted(times(g, out), np.log(out), mean, sigma)


@_draws("uniform")
def _uniform(g: Any, out: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Adjoints:
    yield low, lambda: times(g, (high - out) / (high - low))
    yield high, lambda: times(g, (out - low) / (high - low))


@_draws("exponential rayleigh")
def _scaled(g: Any, out: Any, scale: Any = 1.0, size: Any = None) -> Adjoints:
    yield scale, lambda: times(g, out / scale)


@_draws("gamma")
def _gamma(g: Any, out: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Adjoints:
    return _scaled(g, out, scale)


@_draws("_multivariate_normal_or_nothing")
def _multivariate_normal(g: Any, out: Any, mean: Any, *args: Any, **options: Any) -> Adjoints:
    yield mean, lambda: g


@_draws("triangular")
def _triangular(g: Any, out: Any, left: Any, mode: Any, right: Any, size: Any = None) -> Adjoints:
    """A draw lies a fixed multiple of the root of `(mode - end) * (far - end)` from the end on its side."""
    is_left = out <= mode
    end, far = np.where(is_left, left, right), np.where(is_left, right, left)
    by_mode, by_far = (out - end) / (mode - end) / 2, (out - end) / (far - end) / 2
    yield left, lambda: times(g, np.where(is_left, 1 - by_mode - by_far, by_far))
    yield mode, lambda: times(g, by_mode)
    yield right, lambda: times(g, np.where(is_left, by_far, 1 - by_mode - by_far))
