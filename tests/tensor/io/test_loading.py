import numpy as np
import pytest

import tensor
from tensor import io


def numbers(count):
    return io.TensorDataset([tensor.arange(count), tensor.arange(count) * 2.0])


def firsts(loader):
    return [batch[0].tolist() for batch in loader]


@pytest.mark.parametrize("dataset", [numbers(5), io.Subset(numbers(9), range(5))])
def test_batches(dataset):
    loader = io.DataLoader(dataset, batch_size=2)
    assert firsts(loader) == firsts(loader()) == [[0, 1], [2, 3], [4]] and len(loader) == 3
    loader = io.DataLoader(dataset, batch_size=2, drop_last=True)
    assert firsts(loader) == [[0, 1], [2, 3]] and len(loader) == 2


def test_shuffling_follows_the_seed_and_changes_with_each_epoch():
    loader = io.DataLoader(numbers(20), batch_size=20, shuffle=True)
    tensor.seed(1)
    first, second = firsts(loader), firsts(loader)
    tensor.seed(1)
    assert firsts(loader) == first != second and sorted(first[0]) == list(range(20))


def test_samples_keep_their_structure():
    [[image, text, extra]] = io.DataLoader([(np.ones(3, "float32"), "a", {"label": 1})] * 2, batch_size=2)
    assert (image.shape, image.dtype, text, extra["label"].tolist()) == ([2, 3], tensor.float32, ["a", "a"], [1, 1])


def test_an_iterable_dataset_with_a_collate_fn():
    class Stream(io.IterableDataset):
        def __iter__(self):
            return iter(range(5))

    assert list(io.DataLoader(Stream(), batch_size=2, collate_fn=sum)) == [1, 5, 4]


def test_random_split_is_a_partition():
    parts = io.random_split(range(10), [0.75, 0.25])
    assert [len(part) for part in parts] == [8, 2] and sorted([*parts[0], *parts[1]]) == list(range(10))


def test_bad_input():
    with pytest.raises(ValueError, match="different shapes"):
        list(io.DataLoader([np.ones(1), np.ones(2)], batch_size=2))
    with pytest.raises(ValueError, match="one length"):
        io.TensorDataset([tensor.ones([1]), tensor.ones([2])])
    with pytest.raises(ValueError, match="batch_size"):
        io.DataLoader([1], batch_size=0)
    with pytest.raises(ValueError, match="num_workers"):
        io.DataLoader([1], num_workers=-1)


def test_joined_data_sets():
    joined = io.ConcatDataset([range(2), [], range(10, 13)])
    assert [joined[at] for at in range(-1, len(joined))] == [12, 0, 1, 10, 11, 12]
    assert io.ComposeDataset([[(1, 2)], [3]])[0] == (1, 2, 3)
    assert list(io.ChainDataset([iter([1]), iter([2, 3])])) == [1, 2, 3]


def test_weighted_and_subset_samplers():
    tensor.seed(0)
    counts = np.bincount(list(io.WeightedRandomSampler([1, 0, 3], 2000)))
    assert counts[1] == 0 and 2.5 < counts[2] / counts[0] < 3.5
    assert sorted(io.WeightedRandomSampler([1, 0, 3], 2, replacement=False)) == [0, 2]
    assert sorted(io.SubsetRandomSampler([7, 3, 5])) == [3, 5, 7]
    with pytest.raises(ValueError, match="cannot draw 3"):
        io.WeightedRandomSampler([1, 0, 3], 3, replacement=False)
