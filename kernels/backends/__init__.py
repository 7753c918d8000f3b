"""The ways to run a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.backends.native.compiler import NativeCode
from kernels.backends.native.entry.capi import check_layout
from kernels.backends.native.llvm.target import host
from kernels.backends.numpy import Interpreter
from kernels.ir.graph import Graph
from kernels.ir.verifier import verify
from kernels.passes.estimates import greatest_speed_up
from kernels.passes.plan import plan
from kernels.passes.profile import Profile
from kernels.passes.rewrites import rewrite
from kernels.passes.simplify import simplify

BACKENDS = ("native", "numpy")


class Lowered(NamedTuple):
    """A graph that has been through every stage that is written in Python. LLVM has yet to run."""

    graph: Graph
    native: NativeCode | None = None  # None if the graph is to be interpreted.
    kernels: int = 0
    greatest_speed_up: float = 1
    profile: Profile | None = None

    def entry(self) -> Callable[..., tuple[Any, ...]]:
        """Returns a function that takes the inputs, and returns an exit's number followed by its outputs."""
        return self.native.function() if self.native else Interpreter(self.graph)


def load(backend: str) -> None:
    """Does the work that would otherwise fall on a process's first graph."""
    if backend == "native":
        host()


def lower_graph(graph: Graph, backend: str, timed: bool = False) -> Lowered:
    simplify(graph)
    verify(graph)
    if backend != "native" or not check_layout():
        return Lowered(graph)
    rewrite(graph)
    planned = plan(graph)
    profile = Profile(planned) if timed else None
    return Lowered(graph, NativeCode(planned, profile=profile), planned.kernels, greatest_speed_up(planned), profile)
