"""Laying out raw bytecode with its jumps, location table and exception table."""

import dis
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from .instruction import Handler, Position
from .versions import CACHE_BYTES, VERSION


class Piece(NamedTuple):
    """Bytes with one position and one handler, or a jump to be encoded once its distance is known."""

    label: int | None
    data: bytes
    position: Position
    handler: Handler | None = None
    """Its target is a label."""
    jump: tuple[int, int] | None = None
    """An opcode, which must suit the direction, and a label."""


@lru_cache(maxsize=4096)
def encode(opcode: int, arg: int = 0) -> bytes:
    """One instruction with its EXTENDED_ARG prefixes and an empty inline cache."""
    data = bytes((opcode, arg & 0xFF)) + bytes(CACHE_BYTES[opcode])
    while arg := arg >> 8:
        data = bytes((dis.EXTENDED_ARG, arg & 0xFF)) + data
    return data


def assemble(pieces: list[Piece], first_line: int) -> tuple[bytes, bytes, bytes]:
    """The code, its location table and its exception table."""
    if VERSION >= (3, 13):
        pieces = _pad_handler_ranges(pieces)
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

    exceptions = bytearray()
    for handler, group in groupby(range(len(pieces)), lambda number: pieces[number].handler):
        if handler is not None:
            numbers = list(group)
            start, end = starts[numbers[0]], starts[numbers[-1] + 1]
            entry = (start, end - start, starts[index[handler.target]], handler.depth << 1 | handler.lasti)
            first = len(exceptions)
            exceptions += b"".join(map(_big_endian, entry))
            exceptions[first] |= 0x80
    return b"".join(chunks), _location_table(pieces, chunks, first_line), bytes(exceptions)


def _pad_handler_ranges(pieces: list[Piece]) -> list[Piece]:
    """Start each range with a NOP: for an exception from a Python callee, CPython looks up the unit before the call."""
    padded: list[Piece] = []
    for piece in pieces:
        if padded and padded[-1].handler != piece.handler:
            padded.append(Piece(None, encode(dis.opmap["NOP"]), piece.position, piece.handler))
        padded.append(piece)
    return padded


def _location_table(pieces: list[Piece], chunks: list[bytes], previous_line: int) -> bytes:
    table = bytearray()
    for piece, chunk in zip(pieces, chunks, strict=True):
        line, end_line, column, end_column = piece.position
        units = len(chunk) >> 1
        if line is None:
            table += _location(units, None, 0, None, None)
        else:
            table += _location(units, line - previous_line, (end_line or line) - line, column, end_column)
            previous_line = line
    return bytes(table)


@lru_cache(maxsize=4096)
def _location(units: int, step: int | None, lines: int, column: int | None, end_column: int | None) -> bytes:
    """Entries, of at most eight code units each, in the long form or (without a `step`) the form for no location."""
    sizes = [min(8, units - done) for done in range(0, units, 8)]
    if step is None:
        return bytes(0xF8 | size - 1 for size in sizes)
    columns = (0 if each is None else each + 1 for each in (column, end_column))
    span = b"".join(map(_little_endian, (lines, *columns)))
    entries = bytearray()
    for size in sizes:
        entries.append(0xF0 | size - 1)
        entries += _little_endian(abs(step) << 1 | (step < 0)) + span
        step = 0
    return bytes(entries)


def _little_endian(value: int) -> bytes:
    data = bytearray()
    while value >= 64:
        data.append(64 | value & 63)
        value >>= 6
    data.append(value)
    return bytes(data)


def _big_endian(value: int) -> bytes:
    data = [value & 63]
    while value := value >> 6:
        data.append(64 | value & 63)
    return bytes(reversed(data))
