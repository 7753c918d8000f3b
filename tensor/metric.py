"""Measures of a classifier that add up over batches, as in `paddle.metric`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, describe, names
from tensor.ops import reduction
from tensor.ops.arguments import refuse
from tensor.ops.operands import cast
from tensor.ops.search import argmax, topk
from tensor.ops.shape import reshape, unsqueeze

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


class Metric:
    """`compute` turns a batch's outputs and labels into the arguments of `update`. `accumulate` gives the result."""

    def compute(self, *args: Any) -> Any:
        return args

    def _undefined(self, *args: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define reset, update, accumulate and name")

    # As attributes, so that type checkers let subclasses narrow them.
    reset: Any = _undefined
    update: Any = _undefined
    accumulate: Any = _undefined
    name: Any = _undefined


def _hits(pred: Tensor, label: Tensor, k: int) -> Tensor:
    """For each of the `k` best classes of each row, whether it is the label's. Labels may be one-hot."""
    if label.ndim == pred.ndim and label.shape[-1] != 1:
        label = argmax(label, -1)
    label = label if label.ndim == pred.ndim else unsqueeze(label, -1)
    if label.shape[:-1] != pred.shape[:-1]:
        raise ValueError(f"accuracy: a {describe(label)} does not hold a label for each row of a {describe(pred)}")
    return topk(pred.detach(), min(k, pred.shape[-1]))[1] == cast(label, "int64")


def accuracy(
    input: Tensor, label: Tensor, k: int = 1, correct: None = None, total: None = None, name: str | None = None
) -> Tensor:
    """The share of rows whose label is among the `k` greatest scores."""
    refuse("accuracy", "correct", correct is not None)
    refuse("accuracy", "total", total is not None)
    return reduction.mean(cast(reduction.any(_hits(input, reshape(label, [-1, 1]), k), -1), "float32"))


class Accuracy(Metric):
    """With several values in `topk`, each result is a list."""

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk, self.maxk = topk, max(topk)
        self._name = [name or "acc"] if self.maxk == 1 else [f"{name or 'acc'}_top{k}" for k in topk]
        self.reset()

    def reset(self) -> None:
        self.total, self.count = np.zeros(len(self.topk)), 0

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        return cast(_hits(pred, label, self.maxk), "float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Returns the accuracy of this batch alone."""
        hits = np.asarray(correct)
        found, rows = np.array([hits[..., :k].sum() for k in self.topk], float), hits[..., 0].size
        self.total, self.count = self.total + found, self.count + rows
        return self._shares(found, rows)

    def accumulate(self) -> Any:
        return self._shares(self.total, self.count)

    def _shares(self, found: Any, rows: int) -> Any:
        shares = (found / max(rows, 1)).tolist()
        return shares[0] if len(shares) == 1 else shares

    def name(self) -> list[str]:
        return self._name


def _paired(metric: Metric, scores: Any, labels: Any) -> tuple[Any, Any]:
    scores, labels = np.asarray(scores).ravel(), np.asarray(labels).ravel()
    if len(scores) != len(labels):
        raise ValueError(f"{type(metric).__name__}: there are {len(scores)} predictions for {len(labels)} labels")
    return scores, labels


class _Binary(Metric):
    """Counts the outcomes of probabilities, rounded to 0 or 1, against labels of 0 or 1."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.reset()

    def reset(self) -> None:
        self.tp = self.fp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        scores, truth = _paired(self, preds, labels)
        says_yes, is_yes = scores >= 0.5, truth == 1
        self.tp += int((says_yes & is_yes).sum())
        self.fp += int((says_yes & ~is_yes).sum())
        self.fn += int((~says_yes & is_yes).sum())

    def name(self) -> str:
        return self._name


class Precision(_Binary):
    def __init__(self, name: str = "precision") -> None:
        super().__init__(name)

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_Binary):
    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(Metric):
    """The area under the ROC curve, from a histogram of the scores."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        refuse("Auc", f"curve={curve!r}", curve != "ROC")
        self._num_thresholds, self._name = num_thresholds, name
        self.reset()

    def reset(self) -> None:
        self._stat_pos, self._stat_neg = np.zeros((2, self._num_thresholds + 1))

    def update(self, preds: Any, labels: Any) -> None:
        """`preds` has a row for each sample, with the probabilities of the classes 0 and 1."""
        preds = np.asarray(preds)
        if preds.ndim != 2 or preds.shape[1] != 2 or not ((preds >= 0) & (preds <= 1)).all():
            raise ValueError(f"Auc: preds must be [n, 2] and hold probabilities; its shape is {list(preds.shape)}")
        scores, truth = _paired(self, preds[:, 1], labels)
        bins = (scores * self._num_thresholds).astype(np.int64)
        self._stat_pos += np.bincount(bins[truth != 0], minlength=self._num_thresholds + 1)
        self._stat_neg += np.bincount(bins[truth == 0], minlength=self._num_thresholds + 1)

    def accumulate(self) -> float:
        """The chance that a positive sample scores above a negative one. Within a bin it is a half."""
        pairs = self._stat_pos.sum() * self._stat_neg.sum()
        below = np.cumsum(self._stat_neg) - self._stat_neg / 2
        return float(self._stat_pos @ below / pairs) if pairs else 0.0

    def name(self) -> str:
        return self._name


__getattr__ = names.fallback(__name__)
