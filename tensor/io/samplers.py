"""The orders in which samples are read."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tensor.io.datasets import shuffled
from tensor.ops.random import randint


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


def checked_size(batch_size: int) -> int:
    if not hasattr(batch_size, "__index__") or batch_size <= 0:
        raise ValueError(f"batch_size must be a positive integer, not {batch_size!r}")
    return batch_size


def batched(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    rest = iter(items)
    while len(batch := list(itertools.islice(rest, size))) >= (size if drop_last else 1):
        yield batch
