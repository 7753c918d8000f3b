"""Segments: code objects that run part of a function natively, starting from a saved state.

A segment takes one list: every slot in `Decoded.names` order, then the stack. It holds a copy of only those
instructions that it can reach, in their original order so that every jump keeps its direction.
"""

import dis
import inspect
import operator
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any, Literal, NamedTuple

from sot.codes import is_plain_function
from sot.frontend.assembler import Assembled, Piece, assemble, encode
from sot.frontend.cache import per_code
from sot.frontend.decoder import Decoded, decode
from sot.frontend.instruction import Handler, Instruction, Position
from sot.frontend.stack import VALUE
from sot.frontend.transfer import HIDDEN_SLOTS, Tally, Transfer, call, call_top, op
from sot.frontend.versions import ITERATOR_SLOTS, VERSION

Opening = Literal["start", "call", "throw"]

_ON_ONE_SLOT = frozenset(code for code in (*dis.haslocal, *dis.hasfree) if dis.opname[code].count("FAST") < 2)
_NEEDS_BOOL = ("POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE", "UNARY_NOT") if VERSION >= (3, 13) else ()
_SCRATCH = ".scratch"
_WORKING_STACK = 4


class Limits(NamedTuple):
    """Where a segment stops: at each of `stops`, and at each header in `counted` once its loop's tally is spent."""

    stops: frozenset[int]
    counted: frozenset[int] = frozenset()


class Source(NamedTuple):
    """What a segment that can stop was made from."""

    code: weakref.ref[CodeType]
    limits: Limits
    labels: list[tuple[int, int | None]]

    def offset_at(self, offset: int, exactly: bool = False) -> int | None:
        """Returns the offset of the original instruction whose copy lies at this offset in the segment, if any."""
        start, label = self.labels[bisect_right(self.labels, offset, key=operator.itemgetter(0)) - 1]
        if label is None or (exactly and start != offset):
            return None
        return None if label in self.limits.stops | self.limits.counted else abs(label)


def segment(
    code: CodeType, start: int, stops: frozenset[int] | None = None, counted: frozenset[int] = frozenset()
) -> CodeType:
    """Code that runs from `start` until the function ends or control arrives at one of its `Limits`.

    At a stop it refills its list with the slots, the stack and that offset, and returns STOPPED. Unless `stops` is
    None, it can also be made to do that from outside.
    """
    return _cached(code, "start", start, None if stops is None else Limits(stops, counted))


def call_segment(code: CodeType, offset: int, limits: Limits | None = None) -> CodeType:
    """Code that finishes the instruction at `offset` by calling the state's last item, then runs on."""
    return _cached(code, "call", offset, limits)


def throw_segment(code: CodeType, offset: int) -> CodeType:
    """Code that raises the state's last item as the instruction at `offset`, then runs to the end."""
    return _cached(code, "throw", offset, None)


def is_segment(code: CodeType) -> bool:
    return code.co_varnames[-1:] == (_SCRATCH,)


def source_of(code: CodeType) -> Source | None:
    """Returns None unless the code is a segment with limits."""
    return next(iter(_sources(code)), None) if is_segment(code) else None


def tally(code: CodeType, header: int) -> Tally:
    """Returns the count that is lowered each time control arrives at this loop's header, where trips are counted."""
    return _tallies(code).setdefault(header, Tally([0]))


def bind(code: CodeType, fn: FunctionType) -> Callable[[list[Any]], Any]:
    """Give a segment of `fn`'s code that function's globals and closure."""
    return FunctionType(code, fn.__globals__, None, None, fn.__closure__)


def next_stops(code: CodeType, offset: int) -> frozenset[int]:
    """The first resumable instructions that control can reach from the one at `offset`, by an exception too."""
    instructions = decode(code).instructions
    reached = _reach(instructions, instructions[offset].successors(), lambda each: instructions[each].resumable)
    return frozenset(each for each in reached if instructions[each].resumable)


def _reach(instructions: dict[int, Instruction], roots: Iterable[int], is_stop: Callable[[int], bool]) -> set[int]:
    reached = set()
    pending = list(roots)
    while pending:
        offset = pending.pop()
        if offset not in reached:
            reached.add(offset)
            if not is_stop(offset):
                pending += instructions[offset].successors()
    return reached


@per_code
def _segments(code: CodeType) -> dict[tuple[Opening, int, Limits | None], CodeType]:
    return {}


@per_code
def _sources(code: CodeType) -> list[Source]:
    return []


@per_code
def _tallies(code: CodeType) -> dict[int, Tally]:
    return {}


def _cached(code: CodeType, way: Opening, offset: int, limits: Limits | None) -> CodeType:
    made = _segments(code)
    key = (way, offset, limits)
    if key not in made:
        made[key] = _build(code, way, offset, limits)
    return made[key]


def _build(code: CodeType, way: Opening, offset: int, limits: Limits | None) -> CodeType:
    stops, counted = limits or Limits(frozenset())
    decoded = decode(code)
    instructions = decoded.instructions
    if not is_plain_function(code):
        raise ValueError(f"{code.co_qualname} can suspend or is no function, so it has no segments")
    for each in (offset, *stops, *counted):
        if each not in instructions or not instructions[each].resumable:
            raise ValueError(f"offset {each} of {code.co_qualname} is not resumable")
    first = instructions[offset]
    if way == "call" and not first.ends_in_call:
        raise ValueError(f"the instruction at offset {offset} of {code.co_qualname} does not end in a call")

    roots = first.successors() if way != "throw" else [first.handler.target] if first.handler else []
    reached = _reach(instructions, roots, stops.__contains__)
    copied = reached - stops | ({offset} if way == "start" else set())
    written = _written_slots(instructions[each] for each in copied)
    if "resize" in code.co_names:  # It refuses an array with a second reference, which an unwritten slot has.
        written = set(range(decoded.first_free))
    transfer = Transfer(code, decoded, written if limits else None)

    pieces = _prologue(code, decoded, transfer, way, first, limits is not None)
    raw = code.co_code
    placed = _before_back_edges([instructions[each] for each in sorted(copied)], limits is not None)
    gates = stops | counted
    for each in (reached | copied) & gates:
        gate = transfer.leave(instructions[each].stack, each)
        if each in counted:
            count = transfer.count_down(tally(code, each), None if each in stops else gate)
            gate = count + gate if each in stops else count
        placed.append((each, Piece(each, gate, position_of(instructions[each]))))
    for each in copied:
        instruction = instructions[each]
        # Jumps to a stop or a counted header find its gate, which sorts just before the instruction's copy.
        label = -each if each in gates else each
        placed.append((each, _copy(raw, instruction, label, transfer, limits is not None)))
        if (tail := instruction.native.target) is not None and tail != instruction.target:
            placed.append((tail, Piece(tail, raw[tail : instruction.target], instruction.native.position)))
    if way != "throw":
        resume = first.next if way == "call" else -offset if offset in gates else offset
        assert resume is not None
        pieces.append(Piece(None, b"", position_of(first), jump=(dis.opmap["JUMP_FORWARD"], resume)))
    # Never run: before 3.13, `locals()` looks into a cell only if its MAKE_CELL lies before the current instruction.
    pieces.append(Piece(None, b"".join(op("MAKE_CELL", slot) for slot in decoded.cells), (None, None, None, None)))
    pieces += (piece for _, piece in sorted(placed, key=lambda pair: pair[0]))
    if limits:  # `LiveFrame.return_` jumps here, since a segment of an endless loop has no other way to return.
        pieces.append(Piece(None, op("RETURN_VALUE"), position_of(first)))
    assembled = assemble(pieces, code.co_firstlineno)
    made = _make_code(code, decoded, assembled, transfer)
    if limits:
        _sources(made).append(Source(weakref.ref(code), limits, assembled.labels))
    return made


def _before_back_edges(copied: list[Instruction], can_stop: bool) -> list[tuple[int, Piece]]:
    """Returns a NOP for each loop's header, under the handler of the loop's jump back.

    Before 3.13, a signal's exception in that jump goes to the handler of whatever lies just before the header.
    """
    jumps = {each.target: each for each in copied if each.target is not None and each.target <= each.offset}
    pads = {
        header: Piece(None, op("NOP"), position_of(each), _handler(each, can_stop)) for header, each in jumps.items()
    }
    return list(pads.items()) if VERSION < (3, 13) else []


def _written_slots(instructions: Iterable[Instruction]) -> set[int]:
    writes = ("store", "delete", "take", "make_cell")
    return {each[1] for instruction in instructions for each in instruction.ops if each[0] in writes}


def position_of(instruction: Instruction) -> Position:
    position = instruction.native.position
    return (instruction.line, None, None, None) if position[0] is None else position


def opening(decoded: Decoded, way: Opening, first: Instruction) -> tuple[str, bytes]:
    """Returns the kinds of the stack in a state for this way in, and the bytecode to run once that is restored."""
    if way == "call":
        assert first.next is not None
        stack = decoded.instructions[first.next].stack
        return (stack + VALUE, call_top() + op("POP_TOP")) if first.ops[-1] == ("pop",) else (stack, call_top())
    if way == "throw":
        return first.stack + VALUE, op("RAISE_VARARGS", 1)
    # These instructions take anything but True for false, and the state may hold a NumPy bool.
    return first.stack, op("TO_BOOL") if dis.opname[first.native.opcode] in _NEEDS_BOOL else b""


def _prologue(
    code: CodeType, decoded: Decoded, transfer: Transfer, way: Opening, first: Instruction, can_stop: bool
) -> list[Piece]:
    header = (op("COPY_FREE_VARS", len(code.co_freevars)) if code.co_freevars else b"") + op("RESUME", 0)
    if not code.co_argcount:
        header += op("LOAD_FAST", 0) + op("UNPACK_SEQUENCE", 1) + op("STORE_FAST", 0)
    stack, action = opening(decoded, way, first)
    position = position_of(first)
    handler = None if way == "start" else _handler(first, can_stop)
    return [Piece(None, header + transfer.enter(stack), position), Piece(None, action, position, handler)]


def _handler(instruction: Instruction, can_stop: bool) -> Handler | None:
    handler = instruction.handler
    return handler._replace(depth=handler.depth + HIDDEN_SLOTS) if handler and can_stop else handler


def _copy(raw: bytes, instruction: Instruction, label: int, transfer: Transfer, can_stop: bool) -> Piece:
    opcode, arg, end, target, position = instruction.native
    handler = _handler(instruction, can_stop)
    if target is not None:
        return Piece(label, b"", position, handler, (opcode, target))
    data = raw[instruction.offset : end]
    if opcode in _ON_ONE_SLOT and arg >= transfer.scratch:
        data = encode(opcode, arg + 1)
    elif can_stop:
        name = dis.opname[opcode]
        if name == "RETURN_VALUE":
            data = op("SWAP", HIDDEN_SLOTS + 1) + op("POP_TOP") * HIDDEN_SLOTS + data
        elif name == "RETURN_CONST":
            data = op("POP_TOP") * HIDDEN_SLOTS + data
        elif name == "GET_ITER" and ITERATOR_SLOTS == 2:
            # The native form walks a sequence by an index that is not an object, and so could not be saved.
            data = transfer.const(iter) + op("SWAP", 2) + call(0) + op("PUSH_NULL")
    return Piece(label, data, position, handler)


def _make_code(code: CodeType, decoded: Decoded, assembled: Assembled, transfer: Transfer) -> CodeType:
    varnames = (*decoded.names[: decoded.first_free], _SCRATCH)
    flags = code.co_flags & ~(inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return code.replace(
        # `super()` takes slot 0 for `self` exactly when there is a positional parameter.
        co_argcount=min(code.co_argcount, 1),
        co_flags=flags if code.co_argcount else flags | inspect.CO_VARARGS,
        co_posonlyargcount=0,
        co_kwonlyargcount=0,
        co_varnames=varnames,
        co_nlocals=len(varnames),
        # The prologue holds the whole state on top of the restored stack.
        co_stacksize=HIDDEN_SLOTS + 2 * (code.co_stacksize + 1) + len(decoded.names) + _WORKING_STACK,
        co_consts=tuple(transfer.consts),
        co_code=assembled.code,
        co_linetable=assembled.locations,
        co_exceptiontable=assembled.exceptions,
    )
