"""Keeps a graph's arrays apart from the `bytearray` and `array.array` objects that it writes by calls.

`np.frombuffer` makes an array that shares such an object's memory, and the passes would not expect that to change.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from sot_kernels.ir.graph import Box, Call, Node

if TYPE_CHECKING:
    from sot.tracer.trace import Trace


def views_buffer(real: Any) -> bool:
    """Returns whether an array's memory may belong to a `bytearray` or an `array.array`."""
    while isinstance(real, np.ndarray | memoryview):
        real = real.obj if isinstance(real, memoryview) else real.base
    return real is not None and type(real) is not bytes


def _refuse_view(real: Any) -> None:
    if views_buffer(real):
        raise BufferError


def keep_apart(t: Trace) -> None:
    """Called when the trace is complete. It leaves the attempt stale if such writes must be left to Python."""
    inputs = t.inputs.arrays()
    if t.hints.shares_buffers or not t.accesses.writes_buffers:
        return
    if any(views_buffer(source.value) for source in inputs):
        t.hints.shares_buffers = t.is_stale = True
        return
    for source in inputs:
        t.guards.require("not {}({})", views_buffer, source)
    for block in t.builder.graph.blocks():
        block.nodes = [each for node in block.nodes for each in (*_check_before(node), node)]


def _check_before(node: Node) -> list[Node]:
    if node.op != "unbox" or not node.is_shared:
        return []
    (source,) = node.args
    assert isinstance(source, Node)
    attr = Call(node.attr.exit, function=_refuse_view, name="view", boxes=(Box(source),), ordered=False, is_quick=True)
    return [Node("call", "object", args=(source,), attr=attr)]
