"""Reading a code object into neutral instructions."""

import dis
import hashlib
from bisect import bisect_right
from functools import cached_property
from types import CodeType
from typing import Any

from sot.frontend import flow
from sot.frontend.cache import per_code
from sot.frontend.instruction import Handler, Instruction, Native, UnknownInstruction
from sot.frontend.lowering import Operand, Ops, lower
from sot.frontend.stack import HELD, at_handler, follow, resize
from sot.frontend.versions import CACHE_BYTES

_EXTENDED_ARG = dis.EXTENDED_ARG
_KW_NAMES, _PRECALL, _CALL_KW, _RESUME, _MAKE_CELL, _INTRINSIC = (
    dis.opmap.get(name, -1) for name in ("KW_NAMES", "PRECALL", "CALL_KW", "RESUME", "MAKE_CELL", "CALL_INTRINSIC_1")
)
_COMPLETE_FUNCTION = dis.opmap.get("SET_FUNCTION_ATTRIBUTE", -1)
_PREFIXES = frozenset((_EXTENDED_ARG, _KW_NAMES, _PRECALL))
_STOP_ITERATION_ERROR = 3
# Code that mentions one of these may read its own variables by name, as numexpr and pandas do for it.
_READS_FRAME = {"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe", "breakpoint", "evaluate", "query"}

# END_ASYNC_FOR's argument points back at its loop only for the sake of monitoring.
_DIRECTIONS = {op: -1 if "BACKWARD" in dis.opname[op] else 1 for op in dis.hasjrel if dis.opname[op] != "END_ASYNC_FOR"}


class Decoded:
    """A code object's reachable instructions, by offset. It does not refer to the code object."""

    def __init__(self, code: CodeType) -> None:
        cells = tuple(name for name in code.co_cellvars if name not in code.co_varnames)
        self.names: tuple[str, ...] = code.co_varnames + cells + code.co_freevars
        self.first_free = len(self.names) - len(code.co_freevars)
        self.cells = frozenset(map(self.names.index, code.co_cellvars))
        self.instructions, self.body = _read(code, self.first_free)
        self.start, self.label = 0, label(code)
        self.reads_own_frame = not _READS_FRAME.isdisjoint(code.co_names)
        # `super()` reads the first argument without an instruction that says so.
        implicit = [0] if "__class__" in code.co_freevars and code.co_argcount else []
        self._always_live = self.cells.union(range(self.first_free, len(self.names)), implicit)
        self._live_sets: dict[int, frozenset[int]] = {}

    @cached_property
    def joins(self) -> frozenset[int]:
        """The offsets with more than one predecessor, not counting exceptions."""
        return flow.find_joins(self.instructions)

    @cached_property
    def loops(self) -> dict[int, frozenset[int]]:
        """For each loop's header, the offsets that lead back to it, through handlers too."""
        if all(each.target is None or each.target > each.offset for each in self.instructions.values()):
            return {}
        return flow.find_loops(self.instructions, flow.depth_first(self.instructions, self.start))

    @cached_property
    def ranks(self) -> dict[int, int]:
        """Numbers the offsets so that each comes after all that lead to it, other than round a loop."""
        if not self.loops and not any(each.handler for each in self.instructions.values()):
            return {offset: offset for offset in self.instructions}
        return {offset: -at for at, offset in enumerate(flow.depth_first(self.instructions, self.start))}

    @cached_property
    def stored_globals(self) -> frozenset[str]:
        return frozenset(op[1] for each in self.instructions.values() for op in each.ops if op[0] == "store_global")

    @cached_property
    def cells_stored_in_loops(self) -> frozenset[int]:
        ops = (op for body in self.loops.values() for offset in body for op in self.instructions[offset].ops)
        return frozenset(op[1] for op in ops if op[0] == "store_deref")

    def stored_in(self, header: int) -> set[int]:
        """Returns the slots that a loop assigns."""
        return {op[1] for offset in self.loops[header] for op in self.instructions[offset].ops if op[0] == "store"}

    def globals_stored_in(self, header: int) -> set[str]:
        ops = (op for offset in self.loops[header] for op in self.instructions[offset].ops)
        return {op[1] for op in ops if op[0] == "store_global"}

    def is_for(self, header: int) -> bool:
        """Returns whether the loop takes items from an iterator, as a `while` loop does not."""
        return any(op[0] == "next" for op in self.instructions[header].ops)

    def offset_at(self, position: int) -> int:
        """Returns the offset of the instruction that a running frame's `f_lasti` lies in."""
        return self._offsets[max(bisect_right(self._offsets, position) - 1, 0)]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(self.instructions)

    def live(self, offset: int) -> frozenset[int]:
        """The slots whose contents, just before the instruction at `offset`, may still matter."""
        mask = self._live_masks[offset]
        if mask not in self._live_sets:
            slots = (slot for slot, bit in enumerate(reversed(f"{mask:b}")) if bit == "1")
            self._live_sets[mask] = self._always_live.union(slots)
        return self._live_sets[mask]

    @cached_property
    def _live_masks(self) -> dict[int, int]:
        return flow.find_live(self.instructions, list(flow.depth_first(self.instructions, self.start)))


@per_code
def label(code: CodeType) -> int:
    """Returns a number for the code that is the same in every process, until its source is edited."""
    facts = code.co_filename, code.co_qualname, code.co_firstlineno, code.co_code, code.co_names, code.co_linetable
    return int.from_bytes(hashlib.blake2b(ascii(facts).encode(), digest_size=7).digest())


@per_code
def decode(code: CodeType) -> Decoded:
    return Decoded(code)


def _read(code: CodeType, first_free: int) -> tuple[dict[int, Instruction], int]:
    """The instructions reachable from the start, and the offset at which the prologue ends."""
    raw, consts, names = code.co_code, code.co_consts, code.co_names
    positions = list(code.co_positions())
    bounds, handlers = _handlers(code)
    instructions: dict[int, Instruction] = {}
    meanings: dict[tuple[Any, ...], tuple[Ops, str | None, int | None, str]] = {}
    body = len(raw)
    pending = [(0, "", code.co_firstlineno)]
    while pending:
        offset, stack, line = pending.pop()
        ops: Ops = ()
        while offset not in instructions:
            at, opcode, arg = offset, raw[offset], raw[offset + 1]
            keywords = ()
            # KW_NAMES and PRECALL leave state outside the stack, so they are one instruction with their CALL.
            while opcode in _PREFIXES:
                if opcode == _KW_NAMES:
                    keywords = consts[arg]
                at += 2 + CACHE_BYTES[opcode]
                opcode, arg = raw[at], raw[at + 1] | (arg << 8 if opcode == _EXTENDED_ARG else 0)
            if opcode == _CALL_KW:
                keywords = ops[-1][1]
            end = at + 2 + CACHE_BYTES[opcode]
            native_target = end + 2 * arg * _DIRECTIONS[opcode] if opcode in _DIRECTIONS else None
            position = positions[at >> 1]
            line = position[0] or line

            key = (opcode, arg, native_target, keywords, stack)
            meaning = meanings.get(key)
            if meaning is None:
                operand = Operand(arg, native_target or 0, keywords, consts, names)
                meaning = meanings[key] = _meaning(opcode, operand, stack, line, first_free)
            ops, after, target, jumped = meaning

            handler = handlers[bisect_right(bounds, at)]
            if handler is not None and handler.target not in instructions:
                pending.append((handler.target, at_handler(stack, handler), line))
            if target is not None:
                pending.append((target, jumped, line))
            if opcode == _RESUME and arg == 0:
                body = min(body, end)
            following = None if after is None else end
            # A function that still lacks its closure cannot be made from Python.
            resumable = offset >= body and HELD not in stack and opcode != _COMPLETE_FUNCTION
            native = Native(opcode, arg, end, native_target, position)
            instructions[offset] = Instruction(
                offset, ops, following, target, line, handler, len(stack), resumable, stack, native
            )
            if after is None:
                break
            offset, stack = end, after
    return dict(sorted(instructions.items())), body


def _meaning(
    opcode: int, operand: Operand, stack: str, line: int, first_free: int
) -> tuple[Ops, str | None, int | None, str]:
    ops = lower(dis.opname[opcode], operand)
    if ops is None:
        raise UnknownInstruction(f"{dis.opname[opcode]} {operand.arg}", line)
    if opcode == _MAKE_CELL and operand.arg >= first_free:
        # A comprehension can rebind a free variable's slot, which a segment would refill from the closure.
        raise UnknownInstruction("MAKE_CELL of a free variable", line)
    if ops and ops[0][0] == "opaque":
        arg = operand.arg if opcode >= dis.HAVE_ARGUMENT else None
        return ops, resize(stack, dis.stack_effect(opcode, arg)), None, ""
    return (ops, *follow(ops, stack))


def _handlers(code: CodeType) -> tuple[list[int], list[Handler | None]]:
    """Sorted offsets at which the handler changes, and the handlers before, between and after them."""
    bounds: list[int] = []
    handlers: list[Handler | None] = [None]
    raw = code.co_code
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        # From 3.12 a generator has a handler that turns StopIteration into RuntimeError, which 3.11 does
        # outside the frame. Leaving it out makes generators look the same on every version.
        if (raw[entry.target], raw[entry.target + 1]) != (_INTRINSIC, _STOP_ITERATION_ERROR):
            bounds += (entry.start, entry.end)
            handlers += (Handler(entry.target, entry.depth, entry.lasti), None)
    return bounds, handlers
