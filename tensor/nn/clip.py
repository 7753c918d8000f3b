"""Gradient clipping. Each kind maps (parameter, gradient) pairs to new ones, and leaves the gradients as they are."""

from tensor.core import Tensor
from tensor.ops import reduction
from tensor.ops.elementwise import clip, maximum, sqrt, square

Pairs = list[tuple[Tensor, Tensor]]


def _is_clipped(parameter: Tensor, grad: Tensor | None) -> bool:
    return grad is not None and getattr(parameter, "need_clip", True)


def _factor(squares: Tensor, limit: float) -> Tensor:
    return limit / maximum(sqrt(squares), limit)


class ClipGradByValue:
    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), float(-max if min is None else min)
        if self.min > self.max:
            raise ValueError(f"ClipGradByValue: the range from {self.min} to {self.max} is empty")

    def __call__(self, params_grads: Pairs) -> Pairs:
        return [(p, clip(grad, self.min, self.max) if _is_clipped(p, grad) else grad) for p, grad in params_grads]


class _ByNorm:
    def __init__(self, clip_norm: float) -> None:
        if clip_norm <= 0:
            raise ValueError(f"{type(self).__name__}: clip_norm must be positive, not {clip_norm}")
        self.clip_norm = float(clip_norm)


class ClipGradByNorm(_ByNorm):
    def __call__(self, params_grads: Pairs) -> Pairs:
        return [
            (p, grad * _factor(reduction.sum(square(grad)), self.clip_norm) if _is_clipped(p, grad) else grad)
            for p, grad in params_grads
        ]


class ClipGradByGlobalNorm(_ByNorm):
    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        """`group_name` is a label. `auto_skip_clip` lets Paddle skip a multiplication by 1, which changes no result."""
        super().__init__(clip_norm)

    def __call__(self, params_grads: Pairs) -> Pairs:
        total = None
        for p, grad in params_grads:
            if _is_clipped(p, grad):
                squares = reduction.sum(square(grad))
                total = squares if total is None else total + squares
        if total is None:
            return params_grads
        factor = _factor(total, self.clip_norm)
        return [(p, grad * factor if _is_clipped(p, grad) else grad) for p, grad in params_grads]
