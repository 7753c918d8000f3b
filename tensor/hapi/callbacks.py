"""Objects that `Model` tells of each stage of its work."""

import math
import os
import warnings
from typing import Any

from tensor.distributed import get_rank
from tensor.optimizer import lr

Logs = dict[str, Any]


class Callback:
    """A subclass overrides the events it needs. `logs` holds the latest loss, as a list, and the metrics so far."""

    model: Any = None
    params: Logs

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: Logs) -> None:
        """Keeps the run's `epochs`, `steps`, `batch_size`, `save_dir`, `verbose` and the names of its `metrics`."""
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None: ...

    def on_train_end(self, logs: Any = None) -> None: ...

    def on_eval_begin(self, logs: Any = None) -> None: ...

    def on_eval_end(self, logs: Any = None) -> None: ...

    def on_predict_begin(self, logs: Any = None) -> None: ...

    def on_predict_end(self, logs: Any = None) -> None: ...

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None: ...

    def on_train_batch_end(self, step: int, logs: Any = None) -> None: ...

    def on_eval_batch_begin(self, step: int, logs: Any = None) -> None: ...

    def on_eval_batch_end(self, step: int, logs: Any = None) -> None: ...

    def on_predict_batch_begin(self, step: int, logs: Any = None) -> None: ...

    def on_predict_batch_end(self, step: int, logs: Any = None) -> None: ...


class ModelCheckpoint(Callback):
    """Saves every `save_freq` epochs under the epoch's number, and at the end under "final"."""

    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        self.save_freq, self.save_dir = save_freq, save_dir

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.save_dir and epoch % self.save_freq == 0:
            self.model.save(os.path.join(self.save_dir, str(epoch)))

    def on_train_end(self, logs: Any = None) -> None:
        if self.save_dir:
            self.model.save(os.path.join(self.save_dir, "final"))


class LRScheduler(Callback):
    """Advances the optimizer's schedule, if it has one."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise ValueError("LRScheduler: choose by_step or by_epoch, not both")
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        if self.by_step:
            self._advance()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.by_epoch:
            self._advance()

    def _advance(self) -> None:
        if isinstance(schedule := self.model._optimizer._learning_rate, lr.LRScheduler):
            schedule.step()


class _Watcher(Callback):
    """Follows one result of the evaluations. In mode "auto", more is better if its name has "acc" or "auc" in it."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"{type(self).__name__}: mode must be 'auto', 'min' or 'max', not {mode!r}")
        self.monitor, self.patience, self.verbose, self.min_delta = monitor, patience, verbose, abs(min_delta)
        self._sign = 1 if mode == "max" or (mode == "auto" and ("acc" in monitor or "auc" in monitor)) else -1
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.best_value, self._waited = -self._sign * math.inf, 0

    def _has_improved(self, logs: Logs) -> bool | None:
        if self.monitor not in logs:
            warnings.warn(f"{type(self).__name__}: {self.monitor!r} is not among {list(logs)}", stacklevel=2)
            return None
        value = logs[self.monitor][0] if isinstance(logs[self.monitor], list) else logs[self.monitor]
        is_better = bool(self._sign * (value - self.best_value) > self.min_delta)
        self.best_value, self._waited = (value, 0) if is_better else (self.best_value, self._waited + 1)
        return is_better

    def _say(self, text: str) -> None:
        if self.verbose and get_rank() == 0:
            print(text)


class EarlyStopping(_Watcher):
    """Stops once `patience` evaluations in a row bring no gain. The best model goes to "best_model" in `save_dir`."""

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        self.baseline, self.save_best_model = baseline, save_best_model
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin()
        if self.baseline is not None:
            self.best_value = self.baseline

    def on_eval_end(self, logs: Any = None) -> None:
        is_better = self._has_improved(logs)
        if is_better and self.save_best_model and self.params["save_dir"]:
            self.model.save(os.path.join(self.params["save_dir"], "best_model"))
        if is_better is False and self._waited >= self.patience:
            self.model.stop_training = True
            self._say(f"Stopping early: {self.monitor} has not improved on {self.best_value:.4f}")


class ReduceLROnPlateau(_Watcher):
    """Multiplies the learning rate, which must be a number, by `factor` when the evaluations stop improving."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if not 0 < factor < 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be between 0 and 1, not {factor}")
        self.factor, self.cooldown, self.min_lr, self._resting = factor, cooldown, min_lr, 0
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def on_eval_end(self, logs: Any = None) -> None:
        is_better, optimizer = self._has_improved(logs), self.model._optimizer
        if self._resting:
            self._resting, self._waited = self._resting - 1, 0
        elif is_better is False and self._waited >= self.patience and optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
            self._resting, self._waited = self.cooldown, 0
            self._say(f"Reducing the learning rate to {optimizer.get_lr():.4g}")
