"""`Model`: the loops that train, evaluate and apply a network."""

import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tensor import distributed, jit
from tensor.core import Tensor
from tensor.core.mode import no_grad
from tensor.core.trees import as_list
from tensor.hapi.callbacks import Callback, Logs, LRScheduler, ModelCheckpoint
from tensor.hapi.inspection import summary
from tensor.hapi.progress import ProgBarLogger
from tensor.io import DataLoader, Dataset, DistributedBatchSampler
from tensor.io.checkpoints import load, save
from tensor.metric import Metric
from tensor.nn.layer import Layer
from tensor.ops.creation import to_tensor


def _listed(value: Any) -> list[Any]:
    return [] if value is None else as_list(value)


def _tensors(values: Any) -> list[Any]:
    return [to_tensor(each) if isinstance(each, np.ndarray) else each for each in _listed(values)]


def _length(loader: Any, most: int | None = None) -> int | None:
    """Returns the length, up to `most`, or None if the loader or data set has none."""
    try:
        return len(loader) if most is None else min(len(loader), most)
    except TypeError:
        return None


def _loader(data: Any, batch_size: int, num_workers: int, **options: Any) -> Any:
    """Batches a `Dataset`. Anything else must give batches already."""
    if not isinstance(data, Dataset):
        return data
    if _length(data) is None:
        options.pop("shuffle", None)
    return DataLoader(data, batch_size=batch_size, num_workers=num_workers, **options)


def _tell(callbacks: list[Callback], event: str, *args: Any) -> None:
    for each in callbacks:
        getattr(each, f"on_{event}")(*args)


class Model:
    """A batch holds the network's inputs, and then the labels.

    `inputs` is an `InputSpec` for each input. Without it, the inputs are as many as `forward` requires.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        if not isinstance(network, Layer):
            raise TypeError(f"Model: network must be a Layer, not a {type(network).__name__}")
        self.network, self.stop_training = network, False
        self._inputs, self._labels = _listed(inputs), _listed(labels)
        self._trained: Layer = network
        self._optimizer: Any = None
        self._loss: Any = None
        self._metrics: list[Metric] = []

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Any = None,
        amp_configs: Any = None,
    ) -> None:
        """`loss` and each metric's `compute` take the outputs, and then the labels. Mixed precision is off on a CPU."""
        if loss is not None and not callable(loss):
            raise TypeError(f"prepare: loss must be a layer or a function, not a {type(loss).__name__}")
        if not all(isinstance(each, Metric) for each in _listed(metrics)):
            raise TypeError("prepare: metrics must be a Metric or a list of them")
        self._optimizer, self._loss, self._metrics = optimizer, loss, _listed(metrics)
        if distributed.get_world_size() > 1 and not isinstance(self._trained, distributed.DataParallel):
            distributed.init_parallel_env()
            self._trained = distributed.DataParallel(self.network)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        return self.network.parameters(*args, **kwargs)

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        return summary(self.network, self._inputs if input_size is None else input_size, dtype)

    # One batch

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Returns the losses; or the losses and the batch's metrics, if there are any."""
        return self._returned(*self._train(_tensors(inputs), _tensors(labels), update))

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        return self._returned(*self._evaluate(_tensors(inputs), _tensors(labels)))

    def predict_batch(self, inputs: Any) -> list[Any]:
        self.network.eval()
        with no_grad():
            return [each.numpy() for each in _listed(self.network(*_tensors(inputs)))]

    def _train(self, inputs: list[Any], labels: list[Any], update: bool) -> tuple[list[Tensor], list[Any]]:
        if self._optimizer is None or self._loss is None:
            raise RuntimeError("Model: training needs an optimizer and a loss; call prepare(optimizer, loss) first")
        self._trained.train()
        losses, results = self._scored(_listed(self._trained(*inputs)), labels)
        sum(losses[1:], losses[0]).backward()
        if update:
            self._update()
        return losses, results

    def _update(self) -> None:
        self._optimizer.step()
        self._optimizer.clear_grad()

    def _evaluate(self, inputs: list[Any], labels: list[Any]) -> tuple[list[Tensor], list[Any]]:
        self.network.eval()
        with no_grad():
            return self._scored(_listed(self.network(*inputs)), labels)

    def _scored(self, outputs: list[Any], labels: list[Any]) -> tuple[list[Tensor], list[Any]]:
        losses = [] if self._loss is None else _listed(self._loss(*outputs, *labels))
        with no_grad():
            computed = [_listed(each.compute(*outputs, *labels)) for each in self._metrics]
        return losses, [each.update(*map(np.asarray, given)) for each, given in zip(self._metrics, computed)]

    def _returned(self, losses: list[Tensor], results: list[Any]) -> Any:
        values = [each.numpy() for each in losses]
        return (values, results) if values and results else values or results

    def _split(self, batch: Any) -> tuple[list[Any], list[Any]]:
        fields = _tensors(batch)
        parameters = inspect.signature(self.network.forward).parameters.values()
        required = [
            each for each in parameters if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
        ]
        count = len(self._inputs) or len(required) or max(len(fields) - (len(self._labels) or 1), 1)
        return fields[:count], fields[count:]

    # Whole data sets

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """The data is a `Dataset`, or anything that gives batches. `num_iters` limits the total number of steps."""
        if train_data is None:
            raise ValueError("fit: train_data must be given")
        if min(eval_freq, save_freq, accumulate_grad_batches) < 1:
            raise ValueError("fit: eval_freq, save_freq and accumulate_grad_batches must be positive")
        if isinstance(train_data, Dataset) and distributed.get_world_size() > 1:
            sampler = DistributedBatchSampler(train_data, batch_size, shuffle=shuffle, drop_last=drop_last)
            train_data = DataLoader(train_data, batch_sampler=sampler, num_workers=num_workers)
        loader = _loader(train_data, batch_size, num_workers, shuffle=shuffle, drop_last=drop_last)
        if num_iters is not None and (steps := _length(loader)):
            epochs = -(-num_iters // steps)
        defaults = [ProgBarLogger(log_freq, verbose), ModelCheckpoint(save_freq, save_dir), LRScheduler()]
        params = {"epochs": epochs, "steps": _length(loader, num_iters), "batch_size": batch_size, "save_dir": save_dir}
        told = self._callbacks(callbacks, defaults, verbose=verbose, **params)
        self.stop_training, left = False, num_iters
        logs: Logs = {}
        _tell(told, "train_begin", logs)
        for epoch in range(epochs):
            _tell(told, "epoch_begin", epoch, {})
            logs = self._epoch("train", loader, left, told, accumulate_grad_batches)
            _tell(told, "epoch_end", epoch, logs)
            if eval_data is not None and epoch % eval_freq == 0:
                self._evaluation(_loader(eval_data, batch_size, num_workers), told, None)
            left = None if left is None else left - logs["step"] - 1
            if self.stop_training or left == 0:
                break
        _tell(told, "train_end", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> Logs:
        """Returns the metrics of all the data by name. As in Paddle, "loss" lists the losses of the last batch."""
        told = self._callbacks(callbacks, [ProgBarLogger(log_freq, verbose)], verbose=verbose, batch_size=batch_size)
        logs = self._evaluation(_loader(eval_data, batch_size, num_workers), told, num_iters)
        return {name: logs[name] for name in self._names()}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each output of the network, an array for each batch; or with `stack_outputs`, one for all of them."""
        loader, batches = _loader(test_data, batch_size, num_workers), []
        told = self._callbacks(callbacks, [ProgBarLogger(1, verbose)], verbose=verbose, batch_size=batch_size)
        _tell(told, "predict_begin", {"steps": _length(loader)})
        for step, batch in enumerate(loader):
            _tell(told, "predict_batch_begin", step, {})
            batches.append(self.predict_batch(self._split(batch)[0]))
            _tell(told, "predict_batch_end", step, {"step": step})
        _tell(told, "predict_end", {})
        return [np.concatenate(each) if stack_outputs else each for each in zip(*batches)]

    def _names(self) -> list[str]:
        return ["loss"] * (self._loss is not None) + [name for each in self._metrics for name in _listed(each.name())]

    def _callbacks(self, given: Any, defaults: list[Any], **params: Any) -> list[Callback]:
        """A default is left out if the user gives a callback of its class."""
        own = _listed(given)
        callbacks = [each for each in defaults if not any(isinstance(other, type(each)) for other in own)] + own
        for each in callbacks:
            each.set_model(self)
            each.set_params({"epochs": None, "steps": None, "save_dir": None, "metrics": self._names(), **params})
        return callbacks

    def _evaluation(self, loader: Any, callbacks: list[Callback], most: int | None) -> Logs:
        _tell(callbacks, "eval_begin", {"steps": _length(loader, most), "metrics": self._names()})
        logs = self._epoch("eval", loader, most, callbacks)
        _tell(callbacks, "eval_end", logs)
        return logs

    def _epoch(
        self, mode: str, loader: Iterable[Any], most: int | None, callbacks: list[Callback], period: int = 1
    ) -> Logs:
        """In training, gradients add up, and the optimizer steps after every `period` batches and after the last."""
        logs: Logs = {}
        steps, is_pending = _length(loader, most), False
        for metric in self._metrics:
            metric.reset()
        for step, batch in enumerate(itertools.islice(loader, most)):
            _tell(callbacks, f"{mode}_batch_begin", step, logs)
            inputs, labels = self._split(batch)
            if mode == "train":
                is_pending = (step + 1) % period != 0 and step + 1 != steps
                losses, _ = self._train(inputs, labels, not is_pending)
            else:
                losses, _ = self._evaluate(inputs, labels)
            logs = {"loss": [float(each) for each in losses]} if losses else {}
            for metric in self._metrics:
                logs.update(zip(_listed(metric.name()), _listed(metric.accumulate())))
            logs.update(step=step, batch_size=len(inputs[0]))
            _tell(callbacks, f"{mode}_batch_end", step, logs)
            if mode == "train" and self.stop_training:
                break
        if is_pending:
            self._update()
        if not logs:
            raise ValueError(
                f"Model: the data to {mode} on gave no batch; it may be empty, or an iterator that is spent"
            )
        return logs

    # Files

    def save(self, path: Any, training: bool = True) -> None:
        """Rank 0 writes `path.pdparams` and `path.pdopt`; or, if not for `training`, the files of `jit.save`."""
        if distributed.get_rank() != 0:
            return
        if not training:
            if not self._inputs:
                raise ValueError(
                    "save: training=False needs the inputs' shapes; give Model(network, inputs=[InputSpec])"
                )
            jit.save(self.network.eval(), os.fspath(path), input_spec=self._inputs)
            return
        save(self.network.state_dict(), f"{os.fspath(path)}.pdparams")
        if self._optimizer is not None:
            save(self._optimizer.state_dict(), f"{os.fspath(path)}.pdopt")

    def load(self, path: Any, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """With `skip_mismatch`, a parameter that the file lacks or holds in another shape keeps its values."""
        stem = os.fspath(path).removesuffix(".pdparams").removesuffix(".pdopt")
        state, own = load(f"{stem}.pdparams"), self.network.state_dict()
        unfit = [key for key, value in own.items() if key not in state or value.shape != list(state[key].shape)]
        if unfit and not skip_mismatch:
            raise ValueError(f"load: {stem}.pdparams has no values that fit {', '.join(unfit)}; try skip_mismatch=True")
        if unfit:
            warnings.warn(f"load: skipping {', '.join(unfit)}, and the optimizer's state", stacklevel=2)
        elif self._optimizer is not None and not reset_optimizer and os.path.exists(f"{stem}.pdopt"):
            self._optimizer.set_state_dict(load(f"{stem}.pdopt"))
        self.network.set_state_dict({key: own[key] if key in unfit else state[key] for key in own})
