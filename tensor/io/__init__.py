"""Data loading, as in `paddle.io`."""

from tensor.io.datasets import Dataset, IterableDataset, Subset, TensorDataset, random_split
from tensor.io.loader import DataLoader
from tensor.io.samplers import BatchSampler, RandomSampler, Sampler, SequenceSampler

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequenceSampler",
    "Subset",
    "TensorDataset",
    "random_split",
]
