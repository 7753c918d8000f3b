"""What each rank runs in the tests of `distributed`: `mpiexec -n 3 python rank_programs.py NAME`."""

import copy
import os
import signal
import sys
import tempfile

import numpy as np
import pytest

import tensor as T
from tensor import distributed as dist
from tensor.distributed.fleet.utils import recompute


def lists(tensors):
    return [each.tolist() for each in tensors]


def collectives(rank):
    ops = dist.ReduceOp
    for op, dtype, want in [
        (ops.SUM, "int64", 6),
        (ops.SUM, "float16", 6),
        (ops.MAX, "int32", 3),
        (ops.MIN, "float32", 1),
        (ops.PROD, "float64", 6),
        (ops.AVG, "float32", 2),
    ]:
        dist.all_reduce(x := T.full([], rank + 1, dtype), op).wait()
        assert x.item() == want
    dist.all_reduce(x := T.to_tensor([rank == 1, False]))
    assert x.tolist() == [True, False]
    dist.reduce(x := T.to_tensor([rank + 1]), 1)
    assert x.item() == [1, 6, 3][rank]
    dist.broadcast(x := T.to_tensor([[rank, 5], [6, 7]]).T, 2)
    assert x.tolist() == [[2, 6], [5, 7]]
    dist.all_gather(found := [], T.to_tensor(rank))
    assert lists(found) == [0, 1, 2]
    dist.gather(T.to_tensor(rank), found := [], 1)
    assert lists(found) == [0, 1, 2] * (rank == 1)
    mine = [T.to_tensor(10 * rank + at) for at in range(3)]
    dist.scatter(x := T.to_tensor(0), mine if rank == 1 else None, 1)
    assert x.item() == 10 + rank
    dist.reduce_scatter(x, mine)
    assert x.item() == 30 + 3 * rank
    dist.alltoall(found, mine)
    assert lists(found) == [rank, 10 + rank, 20 + rank]
    dist.all_gather_object(found, {"text": "x" * rank})
    assert found == [{"text": ""}, {"text": "x"}, {"text": "xx"}]
    dist.broadcast_object_list(found := [rank], 2)
    assert found == [2]
    dist.all_reduce(x := T.to_tensor(rank + 1), group=(ends := dist.new_group([0, 2])))
    assert x.item() == [4, 2, 4][rank] and dist.get_rank(ends) == [0, -1, 1][rank]
    if rank < 2:
        dist.recv(x, 0) if rank else dist.send(x, 1)
        assert x.item() == 4
    with pytest.raises(ValueError, match=r"out of step: rank 0 calls all_reduce\(float32\[1\], SUM\); rank 1"):
        dist.all_reduce(T.ones([rank + 1]))
    dist.barrier()


class Recomputed(T.nn.Sequential):
    def forward(self, x):
        return recompute(super().forward, x)


def gradients(rank):
    """Accumulated under `no_sync`, and through `recompute`, they are those of the joined batch."""
    T.seed(0)
    batches, alone = T.randn([2, 6, 4]), Recomputed(T.nn.Linear(4, 4), T.nn.Tanh(), T.nn.Linear(4, 1))
    model = dist.DataParallel(copy.deepcopy(alone))
    with model.no_sync():
        model(batches[0, rank::3]).square().mean().backward()
    model(batches[1, rank::3]).square().mean().backward()
    for batch in batches:
        alone(batch).square().mean().backward()
    assert list(model.state_dict()) == list(alone.state_dict())
    for ours, theirs in zip(model.parameters(), alone.parameters(), strict=True):
        assert ours.is_leaf
        np.testing.assert_allclose(ours.grad, theirs.grad, atol=1e-6)
    if rank == 0:  # Saving involves no other rank.
        with tempfile.TemporaryDirectory() as folder:
            T.jit.save(model, f"{folder}/model", [T.static.InputSpec([None, 4])])
            assert T.jit.load(f"{folder}/model")(batch).equal_all(alone(batch))


def everything(rank):
    collectives(rank)
    gradients(rank)
    print(f"rank {rank} is done")


def raises(rank):
    if rank == 1:
        raise KeyError("lost")
    dist.barrier()


def exits(rank):
    if rank == 1:
        sys.exit(0)
    dist.all_reduce(T.ones([2]))


def is_killed(rank):
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    dist.barrier()


if __name__ == "__main__":
    globals()[sys.argv[1]](dist.init_parallel_env().rank)
