"""The ways to run a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.backends.numpy import Interpreter
from kernels.ir.graph import Graph
from kernels.ir.verifier import verify
from kernels.passes.plan import plan
from kernels.passes.simplify import simplify

BACKENDS = ("native", "numpy")


class Compiled(NamedTuple):
    entry: Callable[..., tuple[Any, ...]]  # Takes the inputs, and returns an exit's number followed by its outputs.
    kernels: int


def compile_graph(graph: Graph, backend: str) -> Compiled:
    simplify(graph)
    verify(graph)
    if backend == "native":
        from kernels.backends.native.compiler import compile_plan  # Loads LLVM.
        from kernels.backends.native.entry.capi import check_layout

        if check_layout():
            planned = plan(graph)
            return Compiled(compile_plan(planned), planned.kernels)
    return Compiled(Interpreter(graph), 0)
