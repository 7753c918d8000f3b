"""Turns samples into batches of tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.io.datasets import IterableDataset, TensorDataset
from tensor.io.samplers import BatchSampler, batched, checked_size
from tensor.ops.arguments import refuse, require_cpu
from tensor.ops.creation import to_tensor


class DataLoader:
    """Loads in the calling thread. With `batch_size=None`, each sample is a batch already."""

    def __init__(
        self,
        dataset: Any,
        feed_list: None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: int = 0,
        worker_init_fn: None = None,
        persistent_workers: bool = False,
    ) -> None:
        """Nothing is read ahead or shared, so the options that tune those make no difference."""
        require_cpu("DataLoader", "places", places)
        refuse("DataLoader", "feed_list", feed_list is not None)
        refuse("DataLoader", "return_list=False", not return_list)
        refuse("DataLoader", "num_workers above 0", num_workers)
        refuse("DataLoader", "timeout", timeout)
        refuse("DataLoader", "worker_init_fn", worker_init_fn is not None)
        refuse("DataLoader", "persistent_workers", persistent_workers)
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise ValueError("DataLoader: a batch_sampler takes the place of batch_size, shuffle and drop_last")
        if isinstance(dataset, IterableDataset):
            if shuffle or batch_sampler is not None:
                raise ValueError("DataLoader: an IterableDataset has no indices to shuffle or sample")
        elif batch_sampler is None:
            batch_sampler = BatchSampler(dataset, None, shuffle, 1 if batch_size is None else batch_size, drop_last)
        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last = None if batch_size is None else checked_size(batch_size), drop_last

    def __len__(self) -> int:
        if self.batch_sampler is None:
            raise TypeError("a DataLoader of an IterableDataset has no length")
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        dataset = self.dataset
        if self.batch_sampler is None:
            return map(self._collated, batched(dataset, self.batch_size or 1, self.drop_last))
        if type(dataset) is TensorDataset and self.batch_size and self.collate_fn is None:
            arrays = [each._data if isinstance(each, Tensor) else each for each in dataset.tensors]
            return (_as_tensors([array[list(rows)] for array in arrays]) for rows in self.batch_sampler)
        return (self._collated([dataset[row] for row in rows]) for rows in self.batch_sampler)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def _collated(self, samples: list[Any]) -> Any:
        if self.batch_size is None:
            return _as_tensors(self.collate_fn(samples[0]) if self.collate_fn else samples[0])
        return _as_tensors((self.collate_fn or _stacked)(samples))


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


def _as_tensors(batch: Any) -> Any:
    if isinstance(batch, np.ndarray):
        return to_tensor(batch)
    if isinstance(batch, Mapping):
        return {key: _as_tensors(value) for key, value in batch.items()}
    return [_as_tensors(value) for value in batch] if isinstance(batch, list | tuple) else batch
