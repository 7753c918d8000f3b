"""Laying out raw bytecode with its jumps, location table and exception table."""

import dis
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from bytecode import ConcreteBytecode, ConcreteInstr
from bytecode.concrete import ExceptionTableEntry
from bytecode.instr import InstrLocation

from sot.frontend.instruction import Handler, Position
from sot.frontend.versions import CACHE_BYTES, VERSION


class Piece(NamedTuple):
    """Bytes with one position and one handler, or a jump to be encoded once its distance is known."""

    label: int | None
    data: bytes
    position: Position
    handler: Handler | None = None
    """Its target is a label."""
    jump: tuple[int, int] | None = None
    """An opcode, which must suit the direction, and a label."""


class Assembled(NamedTuple):
    code: bytes
    locations: bytes
    exceptions: bytes
    labels: list[tuple[int, int | None]]
    """The offset at which each piece starts, and its label."""


@lru_cache(maxsize=4096)
def encode(opcode: int, arg: int = 0) -> bytes:
    """One instruction with its EXTENDED_ARG prefixes and an empty inline cache."""
    data = bytes((opcode, arg & 0xFF)) + bytes(CACHE_BYTES[opcode])
    while arg := arg >> 8:
        data = bytes((dis.EXTENDED_ARG, arg & 0xFF)) + data
    return data


def assemble(pieces: list[Piece], first_line: int) -> Assembled:
    return assemble_unpadded(_pad_handler_ranges(pieces) if VERSION >= (3, 13) else pieces, first_line)


def assemble_unpadded(pieces: list[Piece], first_line: int) -> Assembled:
    """Puts nothing between the pieces, so their data may hold jumps from one to another."""
    index = {piece.label: number for number, piece in enumerate(pieces)}
    chunks = [piece.data for piece in pieces]
    jumps = [(number, piece.jump[0], index[piece.jump[1]]) for number, piece in enumerate(pieces) if piece.jump]
    # Jumps only grow, so this settles. Needless prefixes would stop CPython from specialising some comparisons.
    grown = True
    while grown:
        grown = False
        starts = [0, *accumulate(len(chunk) >> 1 for chunk in chunks)]
        for number, opcode, target in jumps:
            data = encode(opcode, abs(starts[target] - starts[number + 1]))
            grown |= len(data) != len(chunks[number])
            chunks[number] = data

    handlers = []
    for handler, group in groupby(range(len(pieces)), lambda number: pieces[number].handler):
        if handler is not None:
            numbers = list(group)
            first, last, target = starts[numbers[0]], starts[numbers[-1] + 1] - 1, starts[index[handler.target]]
            handlers.append(ExceptionTableEntry(first, last, target, handler.depth, handler.lasti))
    units = (unit for piece, chunk in zip(pieces, chunks) for unit in _units(chunk, piece.position))
    concrete = ConcreteBytecode(units, exception_table=handlers)
    concrete.first_lineno = first_line
    # Left to itself, `to_code` would work out the handlers' depths again, wrongly where a jump enters their range.
    code = concrete.to_code(stacksize=0, compute_exception_stack_depths=False)
    labels = [(2 * start, piece.label) for start, piece in zip(starts, pieces)]
    return Assembled(b"".join(chunks), code.co_linetable, code.co_exceptiontable, labels)


@lru_cache(maxsize=4096)
def _units(chunk: bytes, position: Position) -> list[ConcreteInstr]:
    """Only their number and their place in the source reach the tables."""
    # `bytecode` writes these columns as bytes with the top bit set, which CPython takes for the start of an entry.
    if position[0] == position[1] and any(column and 128 <= column < 256 for column in position[2:]):
        position = position[0], None, None, None
    try:
        location = InstrLocation(*position)
    except ValueError:  # Code compiled from a rewritten syntax tree may end before it starts.
        location = InstrLocation(position[0], None, None, None)
    return [ConcreteInstr("NOP", location=location)] * (len(chunk) >> 1)


def _pad_handler_ranges(pieces: list[Piece]) -> list[Piece]:
    """Start each range with a NOP: for an exception from a Python callee, CPython looks up the unit before the call."""
    padded: list[Piece] = []
    for piece in pieces:
        if padded and padded[-1].handler != piece.handler:
            padded.append(Piece(None, encode(dis.opmap["NOP"]), piece.position, piece.handler))
        padded.append(piece)
    return padded
