"""Reads a program as the calls of public functions that built it, which is the form in which models are saved.

A program lists primitives. Each remembers the public call that it came from, with the arguments that the call's frame
held at its first op. Making that call again shows which variables are its results, and that the arguments are right.
"""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tensor.core import Tensor, describe, mode, trees
from tensor.static.operation import Operation, Origin, tensors_in

if TYPE_CHECKING:
    from tensor.static.program import Program


def _recorded(program: Program, origin: Origin, is_test: bool) -> tuple[list[Operation], list[Tensor]]:
    """Makes the call again, and returns its operations and its results. They are not added to the program."""
    outer, program.ops = program.ops, []
    try:
        with mode.switched(grad=origin.grad, recorder=program._record, is_static=True):
            results = tensors_in(_called(origin, lambda x: x, is_test))
            return program.ops, results
    finally:
        program.ops = outer


def _called(origin: Origin, replace: Callable[[Any], Any], is_test: bool) -> Any:
    args, kwargs = trees.mapped(replace, origin.arguments)
    if is_test and _has_modes(origin):
        return origin.function(*args, **{**kwargs, "training": False})
    return origin.function(*args, **kwargs)


def _has_modes(origin: Origin) -> bool:
    return "training" in inspect.signature(origin.function).parameters


def _results(program: Program, group: Sequence[Operation]) -> list[Tensor]:
    """Returns the variables that the call behind these operations returned."""

    def outline(operations: Iterable[Operation]) -> list[Any]:
        return [(each.label, trees.mapped(_spelling, each.arguments)) for each in operations]

    origin = group[0].origin
    operations, results = _recorded(program, origin, is_test=False) if origin else ([], [])
    if outline(operations) != outline(group):
        raise ValueError(f"the op {group[-1].label} can be neither saved nor put in a program for testing")
    old = {id(new): x for again, first in zip(operations, group) for new, x in zip(again.results, first.results)}
    return [old.get(id(x), x) for x in results]


def _spelling(item: Any) -> str:
    return describe(item) if isinstance(item, Tensor) else repr(item)


def _groups(program: Program, given: Iterable[Tensor]) -> list[list[Operation]]:
    """Returns the operations, call by call, that need no gradient and no variable but those given."""
    known, groups = set(map(id, given)), []
    for _, members in itertools.groupby(program.ops, lambda each: each.origin or each):
        group = list(members)
        made = {id(x) for each in group for x in each.results}
        needed = {id(x) for each in group for x in each.operands if id(x) in program._variables} - made
        if needed <= known and group[0].label != "data" and group[0].forward is None:
            if not made <= known:
                groups.append(group)
            known |= made
    return groups


def for_test(program: Program) -> list[Operation]:
    """Returns the operations with `training=False` wherever that is an option, and with the same variables."""
    operations = [each for each in program.ops if each.label == "data"]
    for group in _groups(program, [x for x, _ in program._feeds.values()]):
        if (origin := group[0].origin) is not None and _has_modes(origin):
            variables, (group, results) = _results(program, group), _recorded(program, origin, is_test=True)
            old = {id(new): x for new, x in zip(results, variables, strict=True)}
            for each in group:
                each.results = [old.get(id(x), x) for x in each.results]
        operations += group
    return operations


def as_function(program: Program, feeds: Sequence[Tensor], fetches: Sequence[Tensor]) -> Callable[..., list[Tensor]]:
    """Returns an eager function from the values of `feeds` to those of `fetches`, with `training=False`."""
    needed, calls = set(map(id, fetches)), []
    for group in reversed(_groups(program, feeds)):
        writes = any(each.label == "set_value" and id(each.operands[0]) in program._variables for each in group)
        if writes or any(id(x) in needed for each in group for x in each.results):
            needed.update(id(x) for each in group for x in each.operands)
            calls.append((group[0].origin, _results(program, group)))
    made = {id(x) for x in itertools.chain(feeds, *[results for _, results in calls])}
    if missing := [x for x in fetches if id(x) not in made]:
        raise ValueError(f"a fetched {describe(missing[0])} is a gradient, or needs an input that is not fed")

    def function(*inputs: Tensor) -> list[Tensor]:
        values = dict(zip(map(id, feeds), inputs))
        for origin, variables in reversed(calls):
            assert origin
            with mode.switched(grad=origin.grad):
                result = _called(origin, lambda x: values.get(id(x), x), is_test=True)
            values.update(zip(map(id, variables), tensors_in(result)))
        return [values[id(x)] for x in fetches]

    return function
