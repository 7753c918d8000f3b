"""The orders in which samples are read."""

import importlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tensor.io.datasets import shuffled
from tensor.ops.creation import to_tensor
from tensor.ops.random import multinomial, rand, randint


class Sampler:
    """A subclass's `__iter__` yields indices."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __len__(self) -> int:
        return len(self.data_source)


class SequenceSampler(Sampler):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        """A `generator` supplies the indices, in the place of random draws."""
        if num_samples is not None and (num_samples <= 0 or (not replacement and num_samples > len(data_source))):
            raise ValueError(f"RandomSampler: cannot draw {num_samples} of {len(data_source)} samples")
        super().__init__(data_source)
        self.replacement, self._count, self.generator = replacement, num_samples, generator

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, len(self))
        if self.replacement:
            return iter(randint(0, len(self.data_source), [len(self)]).tolist())
        return iter(shuffled(len(self.data_source))[: len(self)])

    def __len__(self) -> int:
        return self._count or len(self.data_source)


class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int]) -> None:
        super().__init__(indices)
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[at] for at in shuffled(len(self.indices)))


class WeightedRandomSampler(Sampler):
    """Draws each index in proportion to its weight."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights, self.num_samples, self.replacement = np.array(weights, np.float64), num_samples, replacement
        if self.weights.ndim != 1 or not (np.isfinite(self.weights) & (self.weights >= 0)).all():
            raise ValueError("WeightedRandomSampler: weights must be a list of finite numbers, none of them negative")
        if num_samples < 1 or (self.weights > 0).sum() < (1 if replacement else num_samples):
            raise ValueError(f"WeightedRandomSampler: cannot draw {num_samples} samples with these weights")

    def __iter__(self) -> Iterator[int]:
        if not self.replacement:
            return iter(multinomial(to_tensor(self.weights), self.num_samples).tolist())
        ends = np.cumsum(self.weights)
        return iter(
            np.searchsorted(ends, rand([self.num_samples], dtype="float64").numpy() * ends[-1], "right").tolist()
        )

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler):
    """Yields a list of indices for each batch."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None) or (shuffle and sampler is not None):
            raise ValueError("BatchSampler: give either a dataset, which may be shuffled, or a sampler")
        self.sampler = sampler if dataset is None else RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.batch_size, self.shuffle, self.drop_last = checked_size(batch_size), shuffle, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batched(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return (len(self.sampler) + (0 if self.drop_last else self.batch_size - 1)) // self.batch_size


class DistributedBatchSampler(BatchSampler):
    """Gives this rank its share of each epoch. The first samples are repeated, so that the shares have one size.

    The order of a shuffled epoch depends only on its number, so all ranks agree on it.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        world = importlib.import_module("tensor.distributed")  # Few scripts need it.
        self.nranks = world.get_world_size() if num_replicas is None else num_replicas
        self.local_rank = world.get_rank() if rank is None else rank
        if not 0 <= self.local_rank < self.nranks:
            raise ValueError(f"DistributedBatchSampler: rank {self.local_rank} is not one of {self.nranks} replicas")
        self.dataset, self.batch_size = dataset, checked_size(batch_size)
        self.shuffle, self.drop_last, self.epoch = shuffle, drop_last, 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        joined = batched(order.tolist(), self.batch_size * self.nranks, self.drop_last)
        return (np.reshape(rows, (self.nranks, -1))[self.local_rank].tolist() for rows in joined)

    def __len__(self) -> int:
        return (self.num_samples + (0 if self.drop_last else self.batch_size - 1)) // self.batch_size


def checked_size(batch_size: int) -> int:
    if not hasattr(batch_size, "__index__") or batch_size <= 0:
        raise ValueError(f"batch_size must be a positive integer, not {batch_size!r}")
    return batch_size


def batched(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    rest = iter(items)
    while len(batch := list(itertools.islice(rest, size))) >= (size if drop_last else 1):
        yield batch
