"""Reads how far a running loop is from each of its ways out, without running any of the user's code."""

import ctypes
import gc
import math
import operator
import sys
from collections.abc import Iterator
from types import GeneratorType
from typing import Any, NamedTuple

from sot.frontend import Decoded, Instruction, decode, is_segment
from sot.frontend.instruction import Op
from sot.runtime import stops
from sot.watching.peeking import Peek, peek_at

_CONTAINERS: tuple[Any, ...] = range(0), [0], (0,), "a", "\xe9", {0}, {}, {}.values(), {}.items()
_SIZED = *(type(iter(each)) for each in _CONTAINERS), type(reversed([0]))
_OVER_SEQUENCE = type(iter(ctypes.create_string_buffer(0)))  # As over an array, which needs no NumPy to say.
_LONGEST_TEST = 10  # Instructions.
_WRAPPERS, _MOST_WRAPPERS = (enumerate, zip, GeneratorType), 5
_ITERATORS = *_SIZED, _OVER_SEQUENCE, *_WRAPPERS
_ORDERINGS = operator.lt, operator.le, operator.gt, operator.ge
_TRUTH = "apply", operator.truth, 1  # Python 3.13 puts this between a comparison and its branch.


class Distance(NamedTuple):
    left: float  # The items in an iterator, or the gap between two numbers that a test compares.
    floor: float | None  # The lesser of those numbers.


def loops_of(peek: Peek) -> Iterator[tuple[int, dict[int, Distance | None]]]:
    """Yields the header of each loop round a frame, from the outermost, and the distances to its ways out.

    Those are keyed by their instructions' offsets, and are None where they cannot be measured.
    """
    for header, ways_out in _ways_out(peek):
        distances = {}
        for each in ways_out:
            if _takes_item(peek, header, each):
                distances[each.offset] = _items_left(peek.iterator_at(each.depth, (*_ITERATORS, list, tuple)))
            else:
                distances[each.offset] = _gap(peek, each)
        yield header, distances


def _ways_out(peek: Peek) -> Iterator[tuple[int, list[Instruction]]]:
    """Yields the header of each loop round the frame, and the instructions that leave it other than to raise."""
    decoded = decode(peek.code)
    for header in stops.loops_around(peek.code, peek.offset):
        body, leaving = decoded.loops[header], []
        for instruction in map(decoded.instructions.__getitem__, body):
            outside = {instruction.next, instruction.target} - body
            if any(offset is not None and not _leads_to_raise(decoded, offset) for offset in outside):
                leaving.append(instruction)
        yield header, leaving


def _takes_item(peek: Peek, header: int, instruction: Instruction) -> bool:
    return instruction.offset == header and decode(peek.code).is_for(header)


def _leads_to_raise(decoded: Decoded, offset: int) -> bool:
    instruction = decoded.instructions[offset]
    while instruction.next is not None and instruction.next > instruction.offset and instruction.target is None:
        instruction = decoded.instructions[instruction.next]
    return any(op[0] == "raise" for op in instruction.ops)


def _source_of(generator: Any) -> Any:
    """Returns the iterator that a generator passes on, as a progress bar's does, or None.

    Another thread may close the generator at any time, so its stack is not read from memory, but through the collector.
    """
    frame = generator.gi_frame
    peek = peek_at(frame) if frame and not is_segment(frame.f_code) else None
    loops = list(_ways_out(peek)) if peek else []
    if not peek or len(loops) != 1 or not all(_takes_item(peek, loops[0][0], each) for each in loops[0][1]):
        return None
    return next((each for each in reversed(gc.get_referents(generator)) if id(type(each)) in map(id, _ITERATORS)), None)


def _items_left(iterator: Any) -> Distance | None:
    for _ in range(_MOST_WRAPPERS):
        if type(iterator) is enumerate or type(iterator) is zip:
            iterator = next(iter(iterator.__reduce__()[1]), None)
        elif type(iterator) is GeneratorType:
            iterator = _source_of(iterator)
    ndarray = getattr(sys.modules.get("numpy"), "ndarray", None)
    is_over_array = type(iterator) is _OVER_SEQUENCE and type(iterator.__reduce__()[1][0]) is ndarray
    return Distance(operator.length_hint(iterator), None) if type(iterator) in _SIZED or is_over_array else None


def _gap(peek: Peek, branch: Instruction) -> Distance | None:
    """Returns None unless the branch tests one number, or compares two, that are variables, attributes or constants."""
    instructions = decode(peek.code).instructions
    offsets = sorted(offset for offset in instructions if offset <= branch.offset)[-_LONGEST_TEST:]
    operands: list[Op] = [("",), *(op for at in offsets for op in instructions[at].ops if op != _TRUTH)]
    if operands.pop()[0] != "branch":
        return None
    if operands[-1][0] == "apply" and operands[-1][1] in _ORDERINGS:
        operands.pop()
    else:  # As in `while trips_left:`.
        operands.append(("const", 0))
    right, left = peek.number(operands), peek.number(operands)
    return Distance(abs(left - right), min(left, right)) if abs(left - right) < math.inf else None
