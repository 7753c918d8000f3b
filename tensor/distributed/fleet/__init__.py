"""The part of Paddle's `fleet` that trains one model on equal ranks. There are no parameter servers."""

from typing import Any, TypeVar

from tensor.core import names
from tensor.distributed.collectives import barrier
from tensor.distributed.fleet import utils
from tensor.distributed.groups import get_rank, get_world_size, init_parallel_env
from tensor.distributed.parallel import DataParallel
from tensor.nn.layer import Layer
from tensor.ops.arguments import refuse

__all__ = [
    "DistributedStrategy",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "init",
    "is_first_worker",
    "is_server",
    "is_worker",
    "utils",
    "worker_index",
    "worker_num",
]

T = TypeVar("T")


class DistributedStrategy:
    """Plain data parallelism. Its options change no result, and setting any other is an error."""

    def __init__(self) -> None:
        self.find_unused_parameters, self.fuse_all_reduce_ops, self.without_graph_optimization = False, True, True

    def __setattr__(self, name: str, value: Any) -> None:
        is_known = name in ("find_unused_parameters", "fuse_all_reduce_ops", "without_graph_optimization")
        refuse("DistributedStrategy", name, not is_known)
        object.__setattr__(self, name, value)


def _check(name: str, strategy: DistributedStrategy | None) -> None:
    if not isinstance(strategy, DistributedStrategy | None):
        raise TypeError(f"{name}: strategy must be a DistributedStrategy, not a {type(strategy).__name__}")


def init(
    role_maker: None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Joins the ranks. Nothing is logged, at any `log_level`."""
    refuse("fleet.init", "role_maker", role_maker is not None)
    _check("fleet.init", strategy)
    is_alone = init_parallel_env().nranks == 1
    refuse("fleet.init", "is_collective=False, which means parameter servers,", not is_collective and not is_alone)


def distributed_model(model: Layer) -> Layer:
    return DataParallel(model) if get_world_size() > 1 else model


def distributed_optimizer(optimizer: T, strategy: DistributedStrategy | None = None) -> T:
    """Returns the optimizer itself, since `distributed_model` has averaged the gradients before it steps."""
    _check("distributed_optimizer", strategy)
    return optimizer


def worker_index() -> int:
    return get_rank()


def worker_num() -> int:
    return get_world_size()


def is_first_worker() -> bool:
    return get_rank() == 0


def is_worker() -> bool:
    return True


def is_server() -> bool:
    return False


def barrier_worker() -> None:
    barrier()


__getattr__ = names.fallback(__name__)
