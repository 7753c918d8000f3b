"""Rebuilds a real generator from a saved state.

Its code is the original's, byte for byte, behind a prologue that restores the state and jumps in. A suspended one is
made by jumping to its own `yield` and running that once, so CPython sees nothing special in it afterwards. The state
arrives in one more free variable, which moves no slot.

A state is as for a segment, and the generator empties it. Slots are restored as they are given. On every version the
function's `make_cell` ops come before `start_generator`, so even a generator that has not started has its cells.
"""

import dis
import inspect
from collections.abc import Generator, Iterator
from itertools import groupby
from types import CellType, CodeType, FunctionType
from typing import Any, Literal

from sot.frontend.assembler import Piece, assemble_unpadded
from sot.frontend.cache import per_code
from sot.frontend.decoder import decode
from sot.frontend.instruction import Handler
from sot.frontend.segments import Opening, opening, position_of
from sot.frontend.transfer import Transfer, op

AnyGenerator = Generator[Any, Any, Any]
_Way = Opening | Literal["suspend"]

_STATE = ".state"
_WORKING_STACK = 4


def suspended_generator(function: FunctionType, code: CodeType, offset: int, state: list[Any]) -> AnyGenerator:
    """Returns a generator that waits at the `yield` or the `start_generator` at `offset`.

    The state's stack lacks the yielded value. A `yield` must be resumable, which rules out one inside a handler.
    """
    generator = _make(function, _cached(code, "suspend", offset), state)
    if decode(code).instructions[offset].ops == (("yield",),):
        next(generator)
    return generator


def running_generator(
    function: FunctionType, code: CodeType, offset: int, state: list[Any], calling: bool = False
) -> AnyGenerator:
    """Returns a generator whose first `next` reads the state, and carries on just before the instruction at `offset`.

    With `calling`, it finishes that instruction instead, by calling the state's last item.
    """
    return _make(function, _cached(code, "call" if calling else "start", offset), state)


def throwing_generator(function: FunctionType, code: CodeType, offset: int, state: list[Any]) -> AnyGenerator:
    """Returns a generator whose first `next` raises the state's last item as the instruction at `offset`."""
    return _make(function, _cached(code, "throw", offset), state)


def _make(function: FunctionType, code: CodeType, state: list[Any]) -> AnyGenerator:
    closure = (*(function.__closure__ or ()), CellType(state))
    maker = FunctionType(code, function.__globals__, function.__name__, None, closure)
    maker.__qualname__ = function.__qualname__
    generator: AnyGenerator = maker(*[None] * code.co_argcount)
    return generator


@per_code
def _made(code: CodeType) -> dict[tuple[_Way, int], CodeType]:
    return {}


def _cached(code: CodeType, way: _Way, offset: int) -> CodeType:
    made = _made(code)
    if (way, offset) not in made:
        made[way, offset] = _build(code, way, offset)
    return made[way, offset]


def _build(code: CodeType, way: _Way, offset: int) -> CodeType:
    _check(code, way, offset)
    decoded = decode(code)
    first = decoded.instructions[offset]
    transfer = Transfer(code, decoded, None)
    handlers = _handler_of_each_unit(code)
    # These make a generator and start it. One that has not started leaves them to the original instructions.
    start = op("RETURN_GENERATOR") + op("POP_TOP") + op("RESUME", 0)
    if way != "suspend":
        stack, action = opening(decoded, way, first)
    elif first.resumable:
        stack, action = first.stack[:-1], transfer.const(None)
    else:
        stack, action, start = first.stack, b"", b""

    target = first.next if way == "call" else offset
    assert target is not None
    position = position_of(first)
    header = op("COPY_FREE_VARS", len(code.co_freevars) + 1) + start
    pieces = [
        Piece(None, header + transfer.enter_from_cell(len(decoded.names), stack), position),
        # For an exception from a Python callee, CPython may look up the handler of the unit before the call.
        Piece(None, op("NOP") + action, position, handlers[offset >> 1] if way in ("call", "throw") else None),
        Piece(None, b"", position, jump=(dis.opmap["JUMP_FORWARD"], target)),
        *_original(code, handlers, target),
    ]
    assembled = assemble_unpadded(pieces, code.co_firstlineno)
    return code.replace(
        # `super()` takes slot 0 for `self` exactly when there is a positional parameter.
        co_argcount=min(code.co_argcount, 1),
        co_flags=code.co_flags & ~(inspect.CO_VARARGS | inspect.CO_VARKEYWORDS),
        co_posonlyargcount=0,
        co_kwonlyargcount=0,
        co_freevars=(*code.co_freevars, _STATE),
        co_stacksize=code.co_stacksize + _WORKING_STACK,
        co_consts=tuple(transfer.consts),
        co_code=assembled.code,
        co_linetable=assembled.locations,
        co_exceptiontable=assembled.exceptions,
    )


def _check(code: CodeType, way: _Way, offset: int) -> None:
    if not code.co_flags & inspect.CO_GENERATOR:
        raise ValueError(f"{code.co_qualname} is not a generator function")
    first = decode(code).instructions.get(offset)
    if way == "suspend" and first is not None and first.ops == (("start_generator",),):
        return
    if first is None or not first.resumable:
        raise ValueError(f"offset {offset} of {code.co_qualname} is not resumable")
    if way == "suspend" and first.ops != (("yield",),):
        raise ValueError(f"the instruction at offset {offset} of {code.co_qualname} does not suspend")
    if way == "call" and not first.ends_in_call:
        raise ValueError(f"the instruction at offset {offset} of {code.co_qualname} does not end in a call")


def _handler_of_each_unit(code: CodeType) -> list[Handler | None]:
    """Returns a handler for every two bytes. Unlike the decoder's, they include the one that replaces StopIteration."""
    handlers: list[Handler | None] = [None] * (len(code.co_code) >> 1)
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        start, end = entry.start >> 1, entry.end >> 1
        handlers[start:end] = [Handler(entry.target, entry.depth, entry.lasti)] * (end - start)
    return handlers


def _original(code: CodeType, handlers: list[Handler | None], target: int) -> Iterator[Piece]:
    """Yields all of the code's bytes, labelled by offset. A piece starts at `target` and at each handler's target."""
    raw, positions = code.co_code, list(code.co_positions())
    starts = {target, *(handler.target for handler in handlers if handler)}
    offset = 0
    for (position, handler, _), units in groupby(
        range(len(handlers)), lambda unit: (positions[unit], handlers[unit], 2 * unit in starts and unit + 1)
    ):
        end = offset + 2 * len(list(units))
        yield Piece(offset, raw[offset:end], position, handler)
        offset = end
