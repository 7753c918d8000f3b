"""The ways to run a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.backends.native.compiler import compile_plan
from kernels.backends.native.entry.capi import check_layout
from kernels.backends.numpy import Interpreter
from kernels.ir.graph import Graph
from kernels.ir.verifier import verify
from kernels.passes.plan import plan
from kernels.passes.profile import Profile
from kernels.passes.rewrites import rewrite
from kernels.passes.simplify import simplify

BACKENDS = ("native", "numpy")


class Compiled(NamedTuple):
    entry: Callable[..., tuple[Any, ...]]  # Takes the inputs, and returns an exit's number followed by its outputs.
    kernels: int = 0
    was_on_disk: bool = False
    profile: Profile | None = None


def compile_graph(graph: Graph, backend: str, timed: bool = False) -> Compiled:
    simplify(graph)
    verify(graph)
    if backend == "native" and check_layout():
        rewrite(graph)
        planned = plan(graph)
        profile = Profile(planned) if timed else None
        entry, was_on_disk = compile_plan(planned, profile=profile)
        return Compiled(entry, planned.kernels, was_on_disk, profile)
    return Compiled(Interpreter(graph))
