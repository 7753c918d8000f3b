"""This process's link to the other ranks, over MPI, on which it never waits for a rank that has ended.

`mpiexec` stops the job when a rank is killed, or ends at once after an uncaught exception. That leaves a rank which
exits while others still expect it. So every exchange is counted on a channel, and a rank that exits sends its counts to
the others. One that waits for the fifth exchange with a rank that left after the fourth raises an error.
"""

import atexit
import collections
import faulthandler
import functools
import importlib
import os
import sys
import time
from collections.abc import Hashable, Sequence
from typing import Any

_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")  # What the `mpiexec` of MPICH and that of Open MPI tell their ranks.


def _wait_for_every_rank_to_join() -> Any:
    """Returns the MPI module, whose import would wait for ever if a rank had ended before its own import.

    No Python code can run during that wait. `faulthandler` can, and prints this function's name as it exits.
    """
    faulthandler.dump_traceback_later(float(os.environ.get("SOT_JOIN_TIMEOUT", 300)), exit=True, file=2)
    try:
        return importlib.import_module("mpi4py.MPI")
    except ImportError as error:
        raise ImportError("several ranks need mpi4py: pip install 'sot-jit[distributed]'") from error
    finally:
        faulthandler.cancel_dump_traceback_later()


class World:
    """All the ranks that `mpiexec` started."""

    def __init__(self, expected: int) -> None:
        self.mpi = _wait_for_every_rank_to_join()
        everyone = self.mpi.COMM_WORLD
        if everyone.size != expected:
            raise RuntimeError(
                f"mpiexec started {expected} ranks, but mpi4py sees {everyone.size}; they must belong to the same MPI"
            )
        self.communicator, self._farewells = everyone.Dup(), everyone.Dup()
        self.rank: int = everyone.rank
        self.size: int = everyone.size
        self._counts: collections.Counter[Hashable] = collections.Counter()
        self._ended: dict[int, collections.Counter[Hashable]] = {}
        self._unfinished: list[Any] = []
        self._process = os.getpid()
        atexit.register(self._leave)

    def wait(self, request: Any, channel: Hashable, peers: Sequence[int], label: str) -> None:
        """Waits for an exchange with the peers, who count it on the same channel."""
        self._counts[channel] += 1
        self._unfinished.append(request)  # It keeps its buffers alive, even if this raises.
        while not request.Test():
            self._listen()
            for peer in peers:
                if peer in self._ended and self._ended[peer][channel] < self._counts[channel]:
                    raise RuntimeError(f"{label}: rank {self.rank} waits for rank {peer}, which has ended")
            time.sleep(0)
        self._unfinished.pop()

    def _listen(self) -> None:
        while self._farewells.iprobe():
            rank, counts = self._farewells.recv()
            self._ended[rank] = counts

    def _leave(self) -> None:
        if os.getpid() != self._process or self.mpi.Is_finalized():
            return
        if self._unfinished or hasattr(sys, "last_value"):  # Python sets that when it prints an uncaught exception.
            sys.stdout.flush()
            os._exit(1)  # Unlike MPI's Abort, this lets `mpiexec` pass on the traceback before it stops the job.
        others = [rank for rank in range(self.size) if rank != self.rank]
        sent = [self._farewells.isend((self.rank, self._counts), rank) for rank in others]
        while len(self._ended) < len(others):
            self._listen()
            time.sleep(0.005)
        self.mpi.Request.waitall(sent)


@functools.cache
def joined() -> World | None:
    """Returns the world, which the first call joins, or None if this process is the only rank."""
    expected = max(int(os.environ.get(name, 1)) for name in _SIZES)
    return World(expected) if expected > 1 else None
