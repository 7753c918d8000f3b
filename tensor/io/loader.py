"""Turns samples into batches of tensors."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from tensor.core.trees import as_list
from tensor.io.batches import Reader, as_tensors
from tensor.io.datasets import IterableDataset
from tensor.io.samplers import BatchSampler, checked_size
from tensor.ops.arguments import refuse, require_cpu


class DataLoader:
    """Loads in the calling thread, or in `num_workers` processes. With `batch_size=None`, a sample is a batch."""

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
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        """Each worker loads `prefetch_factor` batches ahead. The options for buffers and shared memory do nothing."""
        for place in as_list(places):
            require_cpu("DataLoader", "places", place)
        refuse("DataLoader", "feed_list", feed_list is not None)
        refuse("DataLoader", "return_list=False", not return_list)
        if num_workers < 0 or timeout < 0 or prefetch_factor < 1:
            raise ValueError("DataLoader: num_workers and timeout must be at least 0, and prefetch_factor at least 1")
        self.num_workers, self.prefetch_factor, self.timeout = num_workers, prefetch_factor, timeout
        self.worker_init_fn, self.persistent_workers = worker_init_fn, persistent_workers
        self._idle: Any = None  # The persistent workers, between two epochs.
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
        reader = Reader(self.dataset, self.batch_size, self.drop_last, self.collate_fn)
        if self.num_workers:
            return self._from_workers(reader)
        return map(as_tensors, reader.streamed() if self.batch_sampler is None else map(reader.at, self.batch_sampler))

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def _from_workers(self, reader: Reader) -> Iterator[Any]:
        from tensor.io.workers import Workers  # `multiprocessing` is slow to import.

        workers, self._idle = self._idle or Workers(reader, self.num_workers, self.worker_init_fn, self.timeout), None
        tasks = itertools.repeat(None) if self.batch_sampler is None else map(list, self.batch_sampler)
        try:
            yield from map(as_tensors, workers.batches(tasks, self.prefetch_factor))
            # Workers that were left in the middle of an epoch still hold batches of it, so they are not kept.
            self._idle = workers if self.persistent_workers else None
        finally:
            if self._idle is not workers:
                workers.close()
