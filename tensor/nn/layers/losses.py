"""Loss layers."""

from tensor.core import Tensor
from tensor.core.keywords import aliased
from tensor.nn import functional as F
from tensor.nn.layer import Functional


class _Loss(Functional):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:  # type: ignore[override]
        return self._function(input, label, *self._options)


class CrossEntropyLoss(_Loss):
    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            F.cross_entropy, weight, ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing
        )


class NLLLoss(_Loss):
    def __init__(
        self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(F.nll_loss, weight, ignore_index, reduction)


class MSELoss(_Loss):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(F.mse_loss, reduction)


class L1Loss(_Loss):
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(F.l1_loss, reduction)


class SmoothL1Loss(_Loss):
    def __init__(
        self, reduction: str = "mean", delta: float = 1.0, is_huber: bool = True, name: str | None = None
    ) -> None:
        super().__init__(F.smooth_l1_loss, reduction, delta, is_huber)


class BCELoss(_Loss):
    def __init__(self, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(F.binary_cross_entropy, weight, reduction)


class BCEWithLogitsLoss(_Loss):
    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(F.binary_cross_entropy_with_logits, weight, reduction, pos_weight)

    forward = aliased(logit="input")(_Loss.forward)


class KLDivLoss(_Loss):
    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__(F.kl_div, reduction, log_target)
