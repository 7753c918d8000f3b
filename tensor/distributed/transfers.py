"""Moves arrays between the ranks of a group. Each function gives a new array, and none writes to its argument."""

from typing import Any

import numpy as np

from tensor.core.arrays import Array
from tensor.distributed.groups import agree, exchange, get_group
from tensor.distributed.world import joined

_REDUCTIONS = ("SUM", "MAX", "MIN", "PROD", "AVG")
_ON_BOOLS = {"SUM": "LOR", "MAX": "LOR", "MIN": "LAND", "PROD": "LAND"}


def _label(name: str, x: Array, *options: Any) -> str:
    return f"{name}({', '.join([f'{x.dtype}{list(x.shape)}', *map(str, options)])})"


def _bytes(x: Array) -> Array:
    return x.reshape(-1).view(np.uint8)


def reduced(x: Array, op: int, id: int) -> Array:
    """Combines the ranks' arrays, element by element."""
    group, world, how = get_group(id), joined(), _REDUCTIONS[op]
    if not world or group.nranks == 1:
        return np.array(x, order="C")
    agree(group, label := _label("all_reduce", x, how))
    result = np.array(x, np.float32 if x.dtype == np.float16 else x.dtype, order="C")
    name = _ON_BOOLS[how] if x.dtype == np.bool_ else "SUM" if how == "AVG" else how
    exchange(group, label, "Iallreduce", world.mpi.IN_PLACE, result, getattr(world.mpi, name))
    if how == "AVG":
        result /= group.nranks
    return result.astype(x.dtype, copy=False)


def gathered(x: Array, id: int) -> Array:
    """Stacks the ranks' arrays."""
    group, own = get_group(id), np.array(x, order="C")
    if group.nranks == 1:
        return own[None]
    agree(group, label := _label("all_gather", x))
    result = np.empty((group.nranks, *x.shape), x.dtype)
    exchange(group, label, "Iallgather", _bytes(own), _bytes(result))
    return result


def broadcast(x: Array, root: int, id: int) -> Array:
    """Returns the array of the rank at this place in the group."""
    group, result = get_group(id), np.array(x, order="C")
    if group.nranks > 1:
        agree(group, label := _label("broadcast", x, f"src={group.ranks[root]}"))
        exchange(group, label, "Ibcast", _bytes(result), root)
    return result


def transposed(rows: Array, id: int) -> Array:
    """Sends each rank its row, and stacks the rows that arrive."""
    group, own = get_group(id), np.array(rows, order="C")
    if group.nranks == 1:
        return own
    agree(group, label := _label("alltoall", rows))
    result = np.empty_like(own)
    exchange(group, label, "Ialltoall", _bytes(own), _bytes(result))
    return result


def passed(x: Array, source: int, target: int) -> Array:
    """Moves an array between two of the world's ranks, which both call this. The target's `x` gives only its type."""
    world = joined()
    assert world
    is_source = world.rank == source
    peer, name = (target, "send") if is_source else (source, "recv")
    move = world.communicator.Isend if is_source else world.communicator.Irecv
    kind, result = _label("tensor", x).encode().ljust(256), np.array(x, order="C")
    sent = bytearray(kind)
    world.wait(move(sent, peer), (source, target), [peer], name)
    if sent != kind:
        raise ValueError(f"recv: rank {source} sends a {sent.decode().strip()}, not a {kind.decode().strip()}")
    world.wait(move(_bytes(result), peer), (source, target), [peer], name)
    return result
