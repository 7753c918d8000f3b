"""Joins samples into batches."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.io.datasets import TensorDataset
from tensor.io.samplers import batched
from tensor.ops.creation import to_tensor


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


this_worker: list[WorkerInfo] = []  # In a worker it has one item.


def get_worker_info() -> WorkerInfo | None:
    """Describes the worker that calls it. In the main process it gives None."""
    return this_worker[0] if this_worker else None


@dataclasses.dataclass(frozen=True)
class Reader:
    """The part of a loader that a worker needs. With a `batch_size` of None, each sample is a batch already."""

    dataset: Any
    batch_size: int | None
    drop_last: bool
    collate_fn: Callable[[Any], Any] | None

    def at(self, rows: Sequence[Any]) -> Any:
        if type(self.dataset) is TensorDataset and self.batch_size and self.collate_fn is None:
            return [(each._data if isinstance(each, Tensor) else each)[list(rows)] for each in self.dataset.tensors]
        return self._collated([self.dataset[row] for row in rows])

    def streamed(self) -> Iterator[Any]:
        """The batches of an `IterableDataset`."""
        return map(self._collated, batched(self.dataset, self.batch_size or 1, self.drop_last))

    def _collated(self, samples: list[Any]) -> Any:
        if self.batch_size is None:
            return self.collate_fn(samples[0]) if self.collate_fn else samples[0]
        return (self.collate_fn or _stacked)(samples)


def _stacked(samples: Sequence[Any]) -> Any:
    first = samples[0]
    if isinstance(first, str | bytes):
        return list(samples)
    if isinstance(first, Mapping):
        return {key: _stacked([sample[key] for sample in samples]) for key in first}
    if isinstance(first, Sequence):
        if len(lengths := {len(sample) for sample in samples}) > 1:
            raise ValueError(f"DataLoader: samples have different lengths, {sorted(lengths)}; pass a collate_fn")
        return [_stacked(fields) for fields in zip(*samples)]
    if not isinstance(first, Tensor | np.ndarray | np.generic | Number):
        raise TypeError(f"DataLoader: cannot batch samples of type {type(first).__name__}; pass a collate_fn")
    arrays = [np.asarray(sample) for sample in samples]
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise ValueError(f"DataLoader: samples have different shapes, {sorted(shapes)}; pass a collate_fn")
    return np.stack(arrays)


def as_tensors(batch: Any) -> Any:
    if isinstance(batch, np.ndarray):
        return to_tensor(batch)
    if isinstance(batch, Mapping):
        return {key: as_tensors(value) for key, value in batch.items()}
    return [as_tensors(value) for value in batch] if isinstance(batch, list | tuple) else batch
