"""L-BFGS: a quasi-Newton method for losses that are the same at each evaluation, such as those of a PDE.

It treats all parameters as one vector, and estimates the curvature from the latest steps and the changes of the
gradient along them (Nocedal and Wright, "Numerical Optimization", algorithms 7.4, 3.5 and 3.6).
"""

import collections
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.core.mode import enable_grad
from tensor.ops.arguments import refuse
from tensor.optimizer.base import Optimizer

_DECREASE, _CURVATURE = 1e-4, 0.9  # The constants of the strong Wolfe conditions.
_MOST_TRIALS = 25


class _Point(NamedTuple):
    """What is known at some length along the direction of search."""

    length: float
    loss: float
    slope: float
    gradient: Array


def _cubic_minimum(a: _Point, b: _Point, low: float, high: float) -> float:
    """The minimum of the cubic through two points, kept within the bounds. If there is none, their middle."""
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.length - b.length)
    if (square := bend * bend - a.slope * b.slope) >= 0:
        root = math.copysign(math.sqrt(square), b.length - a.length)
        if divisor := b.slope - a.slope + 2 * root:
            length = b.length - (b.length - a.length) * (b.slope + root - bend) / divisor
            if math.isfinite(length):
                return min(max(length, low), high)
    return (low + high) / 2


def _line_search(evaluate: Callable[[float], _Point], start: _Point, length: float, resolution: float) -> _Point:
    """A point that meets the strong Wolfe conditions, or else the best one seen."""
    best, other = start, None  # Once there is an `other`, a point that meets the conditions lies between the two.
    for _ in range(_MOST_TRIALS):
        trial, last = evaluate(length), best
        if not trial.loss <= start.loss + _DECREASE * length * start.slope or (
            best is not start and trial.loss >= best.loss
        ):
            other = trial
        elif abs(trial.slope) <= -_CURVATURE * start.slope:
            return trial
        else:
            has_overshot = trial.slope * (1 if other is None else other.length - best.length) >= 0
            best, other = trial, best if has_overshot else other
        if other is None:
            length = _cubic_minimum(last, best, length + 0.01 * (length - last.length), 10 * length)
            continue
        low, high = sorted([best.length, other.length])
        if high - low <= resolution:
            break
        length = _cubic_minimum(best, other, low + 0.1 * (high - low), high - 0.1 * (high - low))
    return best


class LBFGS(Optimizer):
    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Iterable[Any] | None = None,
        weight_decay: None = None,
        grad_clip: None = None,
        name: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(f"LBFGS: line_search_fn must be None or 'strong_wolfe', not {line_search_fn!r}")
        refuse("LBFGS", "weight_decay", weight_decay)
        refuse("LBFGS", "grad_clip", grad_clip is not None)
        super().__init__(learning_rate, parameters)
        self.max_iter, self.max_eval = max_iter, max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.line_search_fn = line_search_fn
        self._history: collections.deque[tuple[Array, Array]] = collections.deque(maxlen=history_size)
        self._latest: tuple[Array, Array] | None = None  # The last step, and the gradient at its start.

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Takes up to `max_iter` steps, and returns the loss before them.

        `closure` clears the gradients, computes the loss, calls `backward`, and returns the loss.
        """
        losses = []

        def evaluate(length: float, origin: Array = None, direction: Array = None) -> _Point:
            if origin is not None:
                self._move_to(origin + length * direction)
            with enable_grad():
                losses.append(closure().detach())
            gradient = self._joined(lambda each: each.grad if each._has_grad() else each._zeros())
            return _Point(length, float(losses[-1]), 0.0 if origin is None else float(gradient @ direction), gradient)

        here = evaluate(0.0)
        for index in range(self.max_iter):
            if abs(here.gradient).max() <= self.tolerance_grad:
                break
            length = self.get_lr() * (1.0 if self._latest else min(1.0, 1 / float(abs(here.gradient).sum())))
            origin, direction = self._joined(lambda each: each), self._direction(here.gradient)
            start = here._replace(length=0.0, slope=float(here.gradient @ direction))
            if not start.slope < -self.tolerance_change:
                break
            resolution = self.tolerance_change / float(abs(direction).max())
            if self.line_search_fn:
                at = functools.partial(evaluate, origin=origin, direction=direction)
                here = _line_search(at, start, length, resolution)
                length = here.length
            elif index < self.max_iter - 1:
                here = evaluate(length, origin, direction)
            self._move_to(origin + length * direction)
            self._latest = length * direction, start.gradient
            if (
                len(losses) >= self.max_eval
                or length <= resolution
                or abs(here.loss - start.loss) < self.tolerance_change
            ):
                break
        return losses[0]

    def _trained(self) -> list[Tensor]:
        return [each for each in self._parameter_list if not each.stop_gradient]

    def _joined(self, part: Callable[[Tensor], Tensor]) -> Array:
        return np.concatenate([part(each).numpy().ravel() for each in self._trained()])

    def _move_to(self, vector: Array) -> None:
        targets = self._trained()
        for each, values in zip(targets, np.split(vector, np.cumsum([each.size for each in targets]))):
            each.set_value(values.reshape(each.shape).astype(each._data.dtype))

    def _direction(self, gradient: Array) -> Array:
        """Takes in the last step, and multiplies minus the gradient by the estimate of the inverse Hessian."""
        if self._latest:
            step, change = self._latest[0], gradient - self._latest[1]
            if step @ change > 1e-10:
                self._history.append((step, change))
            self._latest = np.zeros_like(step), gradient
        direction, shares = -gradient, []
        for step, change in reversed(self._history):
            shares.append(step @ direction / (step @ change))
            direction = direction - shares[-1] * change
        if self._history:
            step, change = self._history[-1]
            direction = direction * (step @ change / (change @ change))
        for (step, change), share in zip(self._history, reversed(shares)):
            direction = direction + step * (share - change @ direction / (step @ change))
        return direction

    def state_dict(self) -> dict[str, Any]:
        """The history of steps. Its layout is not Paddle's."""
        return {"history": [list(pair) for pair in self._history], "latest": self._latest and list(self._latest)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if set(state_dict) != {"history", "latest"}:
            raise ValueError(f"set_state_dict: the keys {list(state_dict)} are not those of an LBFGS")
        given = [*state_dict["history"], *filter(None, [state_dict["latest"]])]
        pairs = [(np.array(first), np.array(second)) for first, second in given]
        size = sum(each.size for each in self._trained())
        if any(vector.shape != (size,) for pair in pairs for vector in pair):
            raise ValueError(f"set_state_dict: the state is not for parameters with {size} elements")
        self._latest = pairs.pop() if state_dict["latest"] else None
        self._history = collections.deque(pairs, self._history.maxlen)
