"""Finds statements such as `Model.count += 1`, whose read and write CPython lets no other thread come between.

If there is a break in one, the whole statement has to be that break.
"""

import itertools
import operator
import types

from sot.frontend import Instruction, decode, per_code

_PLAIN = frozenset({"load", "load_global", "load_deref", "const", "copy", "swap", "apply", "pop"})


@per_code
def updates(code: types.CodeType) -> dict[int, tuple[int, int]]:
    """Returns, for each instruction in such a statement, the offsets of the statement's start and of its write."""
    found: dict[int, tuple[int, int]] = {}
    instructions = decode(code).instructions
    run: list[Instruction] = []  # The latest instructions, as far back as a call or a jump.
    for each in instructions.values():
        run = [*run, each] if _PLAIN.issuperset(op[0] for op in each.ops) else []
        if (target := _target(each, setattr, operator.setitem)) is None or each.next is None:
            continue
        starts = [at for at, first in enumerate(run) if first.depth == instructions[each.next].depth]
        statement = run[starts[-1] :] if starts and run[starts[-1]].resumable else []
        if any(_target(part, getattr, operator.getitem) == target for part in statement):
            found |= {part.offset: (statement[0].offset, each.offset) for part in statement}
    return found | _resizes(list(instructions.values()))


def _resizes(instructions: list[Instruction]) -> dict[int, tuple[int, int]]:
    """`a.resize(n)` is kept whole too: from 3.14 it refuses `a` unless the stack has only borrowed it."""
    found = {}
    for at, (first, method) in enumerate(itertools.pairwise(instructions)):
        if first.resumable and any(type(part) is str and part == "resize" for op in method.ops for part in op):
            pairs = itertools.pairwise(instructions[at + 2 :])
            last = next((each for each, after in pairs if after.depth <= first.depth + 1), None)
            if last and last.ends_in_call:
                found[last.offset] = first.offset, last.offset
    return found


def _target(instruction: Instruction, of_attribute: object, of_item: object) -> str | None:
    """Returns the attribute's name, or "[]" for an item, if the instruction applies one of these functions."""
    applied = [op[1] for op in instruction.ops if op[0] == "apply"]
    if of_attribute in applied:
        return next((op[1] for op in instruction.ops if op[0] == "const"), None)
    return "[]" if of_item in applied else None
