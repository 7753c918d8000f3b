"""Ranks, and the groups of them that collectives work on."""

import datetime
import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.distributed.world import joined
from tensor.ops.arguments import refuse
from tensor.ops.define import direct

_TIMEOUT = datetime.timedelta(seconds=1800)
_LABEL_BYTES = 192


class Group:
    """Some of the world's ranks. `rank` is this process's place among them, or -1."""

    backend = "mpi"

    def __init__(self, id: int, ranks: Sequence[int], own: int, communicator: Any) -> None:
        self.id, self.ranks, self._communicator = id, list(ranks), communicator
        self.nranks = self.world_size = len(ranks)
        self.rank = self.get_group_rank(own)

    def get_group_rank(self, rank: int) -> int:
        """Returns the place in the group of one of the world's ranks, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def is_member(self) -> bool:
        return self.rank >= 0

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a layer that holds a group holds the same group."""
        return get_group, (self.id,)


def exchange(group: Group, label: str, method: str, *arguments: Any) -> None:
    """Runs one of MPI's non-blocking collectives to its end."""
    world = joined()
    assert world
    world.wait(getattr(group._communicator, method)(*arguments), group.id, group.ranks, label)


def agree(group: Group, label: str) -> None:
    """Raises on every rank unless all are making the same call. MPI would hang, or mix unrelated bytes."""
    own = np.frombuffer(label.encode()[:_LABEL_BYTES].ljust(_LABEL_BYTES), np.uint8)
    labels = np.empty((group.nranks, _LABEL_BYTES), np.uint8)
    exchange(group, label, "Iallgather", own, labels)
    if (labels != own).any():
        calls = (f"rank {rank} calls {each.tobytes().decode().strip()}" for rank, each in zip(group.ranks, labels))
        raise ValueError(f"the ranks are out of step: {'; '.join(calls)}")


class _State:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.is_initialized = False


_state = _State()


def get_group(id: int = 0) -> Group:
    """Group 0 is the world."""
    if not _state.groups:
        world = joined()
        _state.is_initialized |= world is not None
        _state.groups.append(
            Group(0, range(world.size), world.rank, world.communicator) if world else Group(0, [0], 0, None)
        )
    if not 0 <= id < len(_state.groups):
        raise ValueError(f"get_group: there is no group {id}")
    return _state.groups[id]


def number(group: Group | None) -> int:
    """Returns the group's id, which is how a compiled graph refers to it."""
    if group is not None and not isinstance(group, Group):
        raise TypeError(f"group must come from distributed.new_group, and not be a {type(group).__name__}")
    return 0 if group is None else group.id


@direct
def _place(id: int) -> tuple[int, int]:
    group = get_group(id)
    return group.rank, group.nranks


def get_rank(group: Group | None = None) -> int:
    return _place(number(group))[0]


def get_world_size(group: Group | None = None) -> int:
    return _place(number(group))[1]


def init_parallel_env(nccl_config: None = None) -> Group:
    """Joins the ranks that `mpiexec` started. Without it, the world has one rank."""
    refuse("init_parallel_env", "nccl_config", nccl_config is not None)
    group, _state.is_initialized = get_group(), True
    return group


def is_initialized() -> bool:
    return _state.is_initialized


def is_available() -> bool:
    """Says whether `mpi4py` is installed, without which there can be only one rank."""
    return importlib.util.find_spec("mpi4py") is not None


def get_backend(group: Group | None = None) -> str:
    return get_group(number(group)).backend


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = _TIMEOUT,
    nccl_comm_init_option: int = 0,
    nccl_config: None = None,
) -> Group:
    """Every rank of the world must call it, with the same `ranks`."""
    refuse("new_group", f"backend={backend!r}", backend not in (None, Group.backend))
    refuse("new_group", "timeout", timeout != _TIMEOUT)
    refuse("new_group", "an option of NCCL", nccl_comm_init_option or nccl_config is not None)
    everyone, communicator = get_group(), None
    members = everyone.ranks if ranks is None else sorted(map(int, ranks))
    if not members or len(set(members) & set(everyone.ranks)) < len(members):
        raise ValueError(f"new_group: ranks must be distinct and below {everyone.nranks}, not {members}")
    if everyone.nranks > 1:
        agree(everyone, f"new_group({members})")
        communicator = everyone._communicator.Split(int(everyone.rank in members), everyone.rank)
    _state.groups.append(Group(len(_state.groups), members, everyone.rank, communicator))
    return _state.groups[-1]


class ParallelEnv:
    """This process's place in the world. As in Paddle, `local_rank` is another name for `rank`."""

    device_type = "cpu"
    device_id = dev_id = 0

    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
