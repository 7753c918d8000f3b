"""`SyncBatchNorm` and `Model` on two ranks reach what one process reaches. The ranks run this file."""

import copy
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tensor as T
from tensor import nn

MPIEXEC = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))


@pytest.mark.skipif(not (MPIEXEC and T.distributed.is_available()), reason="needs mpiexec and mpi4py")
def test_two_ranks():
    environment = {**os.environ, "PYTHONPATH": str(Path(T.__file__).parents[1])}
    command = [MPIEXEC, "-n", "2", sys.executable, __file__]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and done.stdout.count("agrees") == 2, done.stderr


def uneven_batches(rank):
    x, plain, synced = T.randn([5, 2, 3]), nn.BatchNorm1D(2), nn.SyncBatchNorm(2)

    def gradient(layer, x):
        return T.grad((layer(x) ** 3).sum(), x)[0]

    own = slice(2) if rank else slice(2, None)
    part, x.stop_gradient = T.to_tensor(x[own], stop_gradient=False), False
    np.testing.assert_allclose(gradient(synced, part), gradient(plain, x)[own], atol=1e-4)
    np.testing.assert_allclose(synced._variance, plain._variance, atol=1e-6)


def fitted():
    x, y, alone = T.randn([8, 2]), T.randn([8, 2]), nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.BatchNorm1D(2))
    model = T.Model(nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(alone)))
    model.prepare(T.optimizer.SGD(0.1, model.parameters()), nn.MSELoss())
    model.fit(T.io.TensorDataset([x, y]), batch_size=2, shuffle=False, verbose=0)
    optimizer = T.optimizer.SGD(0.1, alone.parameters())
    for rows in slice(4), slice(4, None):
        nn.functional.mse_loss(alone(x[rows]), y[rows]).backward()
        optimizer.step()
        optimizer.clear_grad()
    for ours, theirs in zip(model.parameters(), alone.parameters(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


if __name__ == "__main__":
    T.seed(0)
    uneven_batches(T.distributed.init_parallel_env().rank)
    fitted()
    print("agrees")
