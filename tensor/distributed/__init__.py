"""Training on several processes, which `mpiexec` starts. Without it, the world has one rank."""

from tensor.core import names
from tensor.distributed import fleet
from tensor.distributed.collectives import (
    ReduceOp,
    all_gather,
    all_gather_object,
    all_reduce,
    alltoall,
    barrier,
    broadcast,
    broadcast_object_list,
    gather,
    recv,
    reduce,
    reduce_scatter,
    scatter,
    send,
)
from tensor.distributed.groups import (
    ParallelEnv,
    get_backend,
    get_group,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_available,
    is_initialized,
    new_group,
)
from tensor.distributed.parallel import DataParallel

__all__ = [
    "DataParallel",
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "fleet",
    "gather",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
]

__getattr__ = names.fallback(__name__)
