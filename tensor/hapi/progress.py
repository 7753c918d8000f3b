"""The progress bar of `Model`."""

import sys
import time
from numbers import Real
from typing import Any

from tensor.distributed import get_rank
from tensor.hapi.callbacks import Callback, Logs

_WIDTH = 30


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_shown, value))
    return f"{value:.4f}" if isinstance(value, Real) else str(value)


class ProgBarLogger(Callback):
    """Reports every `log_freq` steps, and the last one. With `verbose=1` it draws a bar, and with 2 it prints lines.

    On a terminal the bar is redrawn in place. Elsewhere only its last state is written. Only rank 0 prints.
    """

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        if log_freq < 1 or verbose not in (0, 1, 2):
            raise ValueError(f"ProgBarLogger: log_freq={log_freq} must be positive, and verbose={verbose} 0, 1 or 2")
        self.log_freq, self.verbose = log_freq, verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_eval_begin(self, logs: Any = None) -> None:
        self._begin("Evaluating", logs["steps"])

    def on_predict_begin(self, logs: Any = None) -> None:
        self._begin("Predicting", logs["steps"])

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        self._done = step + 1
        if self._done % self.log_freq == 0 and (self.verbose == 2 or sys.stdout.isatty()):
            self._report(logs, is_last=False)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.on_eval_end(logs)

    def on_eval_end(self, logs: Any = None) -> None:
        if self._done and (self.verbose == 1 or self._done % self.log_freq):
            self._report(logs, is_last=True)

    on_eval_batch_end = on_predict_batch_end = on_train_batch_end
    on_predict_end = on_eval_end

    def _begin(self, title: str, steps: int | None) -> None:
        self._steps, self._done, self._start = steps, 0, time.perf_counter()
        self._write(f"{title}\n")

    def _report(self, logs: Logs, is_last: bool) -> None:
        text = f"step {self._done}" + (f"/{self._steps}" if self._steps else "")
        if self.verbose == 1 and self._steps:
            text += f" [{'=' * (_WIDTH * self._done // self._steps):.<{_WIDTH}}]"
        results = [f"{name}: {_shown(logs[name])}" for name in self.params["metrics"] if name in logs]
        text = " - ".join([text, *results, f"{(time.perf_counter() - self._start) / self._done * 1000:.0f} ms/step"])
        if self.verbose == 1 and sys.stdout.isatty():
            self._write(f"\r{text}\x1b[K" + "\n" * is_last)  # The escape clears what is left of the line before.
        else:
            self._write(f"{text}\n")

    def _write(self, text: str) -> None:
        if self.verbose and get_rank() == 0:
            print(text, end="", flush=True)
