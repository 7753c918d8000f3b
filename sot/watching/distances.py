"""Reads how far a running loop is from each of its ways out, without running any of the user's code."""

import ctypes
import gc
import math
import operator
import sys
from collections.abc import Iterator
from types import FrameType, GeneratorType
from typing import Any, NamedTuple

from sot.frontend import Decoded, Instruction, LiveFrame, UnknownInstruction, decode, is_segment
from sot.runtime import stops

_SIZED = type(iter(range(0))), type(iter([0])), type(iter((0,)))
_OVER_SEQUENCE = type(iter(ctypes.create_string_buffer(0)))  # As over an array, which needs no NumPy to say.
_LONGEST_TEST = 6  # Instructions.
_WRAPPERS, _MOST_WRAPPERS = (enumerate, zip, GeneratorType), 5
_ORDERINGS = operator.lt, operator.le, operator.gt, operator.ge
_TRUTH = "apply", operator.truth, 1  # Python 3.13 puts this between a comparison and its branch.


class Distance(NamedTuple):
    left: float  # The items in an iterator, or the gap between two numbers that a test compares.
    floor: float | None  # The lesser of those numbers.


def loops_of(frame: FrameType) -> list[tuple[int, dict[int, Distance]]]:
    """Returns the loops round a frame of this thread whose ways out can all be measured, from the outermost.

    Each is its header, and the distances by their instructions' offsets.
    """
    found = []
    for header, ways_out in _ways_out(frame):
        distances = {}
        for each in ways_out:
            if _takes_item(frame, header, each):
                distance = _items_left(LiveFrame(frame).iterator_at(each.depth))
            else:
                distance = _gap(frame, decode(frame.f_code), each)
            if distance is not None:
                distances[each.offset] = distance
        if ways_out and len(distances) == len(ways_out):
            found.append((header, distances))
    return found


def _ways_out(frame: FrameType) -> Iterator[tuple[int, list[Instruction]]]:
    """Yields the header of each loop round the frame, and the instructions that leave it other than to raise."""
    try:
        decoded = decode(frame.f_code)
    except UnknownInstruction:
        return
    for header in stops.loops_around(frame.f_code, decoded.offset_at(frame.f_lasti)):
        body, leaving = decoded.loops[header], []
        for instruction in map(decoded.instructions.__getitem__, body):
            outside = {instruction.next, instruction.target} - body
            if any(offset is not None and not _leads_to_raise(decoded, offset) for offset in outside):
                leaving.append(instruction)
        yield header, leaving


def _takes_item(frame: FrameType, header: int, instruction: Instruction) -> bool:
    return instruction.offset == header and decode(frame.f_code).is_for(header)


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
    loops = list(_ways_out(frame)) if frame and not is_segment(frame.f_code) else []
    if len(loops) != 1 or not all(_takes_item(frame, loops[0][0], each) for each in loops[0][1]):
        return None
    iterators = (*_SIZED, _OVER_SEQUENCE, *_WRAPPERS)
    return next((each for each in reversed(gc.get_referents(generator)) if id(type(each)) in map(id, iterators)), None)


def _items_left(iterator: Any) -> Distance | None:
    for _ in range(_MOST_WRAPPERS):
        if type(iterator) is enumerate or type(iterator) is zip:
            iterator = next(iter(iterator.__reduce__()[1]), None)
        elif type(iterator) is GeneratorType:
            iterator = _source_of(iterator)
    ndarray = getattr(sys.modules.get("numpy"), "ndarray", None)
    is_over_array = type(iterator) is _OVER_SEQUENCE and type(iterator.__reduce__()[1][0]) is ndarray
    return Distance(operator.length_hint(iterator), None) if type(iterator) in _SIZED or is_over_array else None


def _gap(frame: FrameType, decoded: Decoded, branch: Instruction) -> Distance | None:
    """Returns None unless the branch compares two numbers that are variables or constants."""
    offsets = sorted(offset for offset in decoded.instructions if offset <= branch.offset)[-_LONGEST_TEST:]
    ops = [op for offset in offsets for op in decoded.instructions[offset].ops if op != _TRUTH]
    if len(ops) < 4 or ops[-1][0] != "branch" or ops[-2][0] != "apply" or ops[-2][1] not in _ORDERINGS:
        return None
    sides = [_number(frame, *op[:2]) for op in ops[-4:-2] if len(op) > 1]
    is_measured = len(sides) == 2 and abs(sides[0] - sides[1]) < math.inf
    return Distance(abs(sides[0] - sides[1]), min(sides)) if is_measured else None


def _number(frame: FrameType, op: str, name: Any) -> float:
    """Returns what the op pushes, or NaN unless that is plainly a number."""
    value = name if op == "const" else None
    if op == "load":
        value = LiveFrame(frame).variables()[name]
    elif op == "load_global":
        value = dict.get(frame.f_globals, name)
    is_numpys = type(value) is getattr(sys.modules.get("numpy"), "float64", None)
    is_number = is_numpys or type(value) is float or (type(value) is int and value.bit_length() < 64)
    return float(value) if is_number else math.nan  # type: ignore[arg-type]
