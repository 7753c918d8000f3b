"""Replaces a static program's composite ops by the primitives that they are made of."""

from collections.abc import Collection, Sequence
from typing import Any

from tensor.base import core
from tensor.core import Tensor, mode, trees
from tensor.ops.arguments import UnknownSize
from tensor.static.operation import Operation, tensors_in
from tensor.static.program import Program

__all__ = ["decompose"]


def decompose(
    program: Program,
    src_vars: Sequence[Tensor],
    blacklist: Collection[str] = frozenset(),
    whitelist: Collection[str] = frozenset(),
    start_index: int = 0,
    end_index: int = -1,
) -> list[Tensor]:
    """Rewrites the program in place, if the forward switch is on. Its variables all stay valid.

    An op whose gradient is already in the program, or whose parts need a size that is not known yet, is kept.
    """
    if not core._switches["forward"]:
        return list(src_vars)
    ops, kept = program.ops, {each.forward for each in program.ops}
    chosen = set(ops[start_index : None if end_index == -1 else end_index]) - kept
    program.ops = []

    def place(operation: Operation, is_chosen: bool) -> None:
        name = operation.name()
        is_listed = name not in blacklist and (not whitelist or name in whitelist)
        parts = _parts(program, operation) if is_chosen and is_listed and core.has_decomp_rule(operation) else None
        if parts is None:
            program.ops.append(operation)
        for part in parts or ():
            place(part, True)

    try:
        for each in ops:
            place(each, each in chosen)
    except BaseException:
        program.ops = ops
        raise
    return list(src_vars)


def _parts(program: Program, operation: Operation) -> list[Operation] | None:
    """They give their results to the variables that the operation had."""
    assert operation.op
    outer, program.ops = program.ops, []
    parts, (args, attributes) = program.ops, operation.arguments
    try:
        with mode.switched(grad=any(operation.tracked), recorder=program._record, is_static=True):
            results = tensors_in(operation.op.forward(*args, **attributes))
    except UnknownSize:
        return None
    finally:
        program.ops = outer
    old: dict[int, Any] = {id(new): x for new, x in zip(results, operation.results)}
    if len(old) < len(results) or not old.keys() <= {id(x) for part in parts for x in part.results}:
        return None
    for new, x in zip(results, operation.results):
        x._data, x._node = new._data, new._node
    for part in parts:
        part.arguments, part.results = trees.mapped(lambda x: old.get(id(x), x), (part.arguments, part.results))
    return parts
