"""Several ranks on this machine, and the world of one rank that there is without `mpiexec`."""

import os
import re
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import tensor as T
from tensor import distributed as dist
from tensor.distributed.fleet.utils import recompute

ROOT = Path(__file__).parents[2]
PROGRAMS = "tests/support/rank_programs.py"
MPIEXEC = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
needs_mpi = pytest.mark.skipif(not (MPIEXEC and dist.is_available()), reason="needs mpiexec and mpi4py")


def launch(ranks, *arguments):
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *arguments]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300)


@needs_mpi
def test_two_ranks_reach_the_weights_of_one_process_in_one_graph():
    done = launch(2, "examples/data_parallel.py")
    assert done.returncode == 0 and "ranks: 2, graphs: 1, breaks: 0" in done.stdout, done.stdout + done.stderr
    first, last, apart = map(float, re.search(r"loss: (\S+) -> (\S+)\n.*: (\S+)", done.stdout).groups())
    assert last < first * 0.7 and apart < 1e-5


@needs_mpi
def test_collectives_and_gradients_on_three_ranks():
    done = launch(3, PROGRAMS, "everything")
    assert done.returncode == 0 and done.stdout.count("is done") == 3, done.stderr


@needs_mpi
@pytest.mark.parametrize(
    "name,message", [("raises", "KeyError"), ("exits", "waits for rank 1, which has ended"), ("is_killed", "signal 9")]
)
def test_when_one_rank_dies_the_others_stop(name, message):
    done = launch(2, PROGRAMS, name)
    assert done.returncode != 0 and message in done.stdout + done.stderr


@needs_mpi
def test_a_rank_that_never_joins_stops_the_others(monkeypatch):
    monkeypatch.setenv("SOT_JOIN_TIMEOUT", "0.5")
    program = "import tensor; tensor.distributed.init_parallel_env()"
    done = launch(1, "-c", program, ":", "-n", "1", sys.executable, "-c", "raise KeyError")
    assert done.returncode != 0 and "wait_for_every_rank_to_join" in done.stderr


def test_without_mpiexec_the_world_has_one_rank(wrap):
    def f(x):
        dist.all_reduce(y := x * dist.get_world_size() + dist.get_rank())
        dist.all_gather(found := [], y)
        return found

    [got] = (compiled := wrap(f))(T.ones([2]))
    assert got.tolist() == [1, 1] and dist.ParallelEnv().nranks == 1
    assert compiled is f or (T.jit.sot.stats(compiled).graphs == 1 and not T.jit.sot.stats(compiled).breaks)


def test_bad_input():
    x = T.ones([2], "int64")
    for call, message in [
        (lambda: dist.broadcast(x, 1), "rank 1 is not among"),
        (lambda: dist.all_reduce(x, 7), "ReduceOp"),
        (lambda: dist.all_reduce(x, dist.ReduceOp.AVG), "needs floats"),
        (lambda: dist.all_reduce([1]), "needs a tensor"),
        (lambda: dist.scatter(x, [x, x]), "one tensor for each"),
        (lambda: dist.send(x, 0), "itself"),
        (lambda: dist.new_group([0, 0]), "distinct"),
        (lambda: setattr(dist.fleet.DistributedStrategy(), "sharding", True), "sharding"),
    ]:
        with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
            call()


class Doubled(T.autograd.PyLayer):
    forward = backward = staticmethod(lambda ctx, x: x * 2)


def test_recompute_frees_activations_and_repeats_random_draws():
    layer, hidden = T.nn.Linear(4, 4), []

    def block(x, y):
        inner = layer(x).tanh()
        hidden.append(weakref.ref(inner._data))
        return T.nn.functional.dropout(Doubled.apply(inner)) * y, x

    def gradients(call):
        T.seed(1)
        x = T.randn([8, 4])
        x.stop_gradient = False
        loss = sum(call(block, x, x.exp())).sum()
        is_kept = hidden[-1]() is not None
        return is_kept, [*T.grad(loss, [x, layer.weight]), T.rand([2])]

    (was_kept, want), (is_kept, got) = gradients(lambda f, *args: f(*args)), gradients(recompute)
    assert was_kept and not is_kept
    for ours, theirs in zip(got, want):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
