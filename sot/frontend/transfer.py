"""Bytecode that moves a frame's slots and stack out of a list, or back into it.

A segment that can stop keeps two things under the original stack, where `locals()` cannot see them: the caller's
list, and a copy of the slots that the segment does not write. So a stop inspects only the written ones.
"""

import dis
from collections.abc import Collection
from types import CodeType

from sot.frontend.assembler import encode
from sot.frontend.decoder import Decoded
from sot.frontend.stack import NULLABLE
from sot.frontend.versions import NULL_OVER_CALLABLE, VERSION, WRITABLE_FRAME_LOCALS


class Sentinel:
    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name


NULL = Sentinel("NULL")
"""In a state: an unbound slot, or a NULL on the stack."""

STOPPED = Sentinel("STOPPED")
"""What a segment returns in place of the function's result, having refilled its list."""

HIDDEN_SLOTS = 2


class Tally(list[int]):
    """Its one item counts down a loop's trips. Unlike a plain list, it can be a constant of a code object."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


_SUBTRACT, _INPLACE_MULTIPLY = 10, 18
_SUBSCRIPT = 26
_LESS = 2 if VERSION >= (3, 12) else 0
_EQUAL = 72 if VERSION >= (3, 13) else 40 if VERSION >= (3, 12) else 2


def op(name: str, arg: int = 0) -> bytes:
    return encode(dis.opmap[name], arg)


def call(count: int) -> bytes:
    return (op("PRECALL", count) if VERSION < (3, 12) else b"") + op("CALL", count)


def call_top() -> bytes:
    """Replace the callable on top by the result of calling it."""
    return op("PUSH_NULL") + (b"" if NULL_OVER_CALLABLE else op("SWAP", 2)) + call(0)


def _subscript() -> bytes:
    return op("BINARY_OP", _SUBSCRIPT) if VERSION >= (3, 14) else op("BINARY_SUBSCR")


def _choose(if_true: bytes, if_false: bytes = b"") -> bytes:
    """Pop a bool, and run one of two blocks."""
    if if_false:
        if_true += op("JUMP_FORWARD", len(if_false) // 2)
    branch = "POP_JUMP_IF_FALSE" if VERSION >= (3, 12) else "POP_JUMP_FORWARD_IF_FALSE"
    return op(branch, len(if_true) // 2) + if_true + if_false


class Transfer:
    """Writes one segment's entry and exits, collecting the constants that they need.

    The segment has one more slot than the original, `scratch`, just before the free variables. It is unbound
    whenever the original instructions run. `written` is None for a segment that never stops.
    """

    def __init__(self, code: CodeType, decoded: Decoded, written: Collection[int] | None) -> None:
        self.consts = list(code.co_consts)
        self.scratch = decoded.first_free
        self._slot_count = len(decoded.names)
        self._written = written
        # A traceback may keep a stopped frame, whose variables would then outlive the function's own use of them.
        # But under a debugger, unbinding them would also empty the dict that `locals()` has just returned. There only
        # those go that the code itself deletes, as it does the name of a caught exception, which leads to the frame.
        self._released: Collection[int] = range(self.scratch)
        if decoded.reads_own_frame:
            self._released = {op[1] for each in decoded.instructions.values() for op in each.ops if op[0] == "delete"}
        self._loads: dict[object, bytes] = {}
        self._restore_null = op("COPY", 1) + self._is_null() + _choose(op("POP_TOP") + op("PUSH_NULL"))

    def const(self, value: object) -> bytes:
        if value not in self._loads:
            self._loads[value] = op("LOAD_CONST", len(self.consts))
            self.consts.append(value)
        return self._loads[value]

    def enter(self, stack: str) -> bytes:
        """Empty the list in slot 0 into the slots and a stack of these kinds."""
        state = op("LOAD_FAST", 0)
        parts: list[bytes] = []
        if self._written is not None:
            parts += (state, state, self.const(0), self.const(self._slot_count), op("BUILD_SLICE", 2), _subscript())
            # A written slot's old value must die when the original code lets go of it.
            parts += (self.const(None) + self._keep(slot, 0) for slot in self._written)
        for index, kind in enumerate(stack, self._slot_count):
            parts += (state, self.const(index), _subscript(), self._restore_null if kind == NULLABLE else b"")
        size = self._slot_count + len(stack)
        parts += (state, op("UNPACK_SEQUENCE", size))
        # `state *= 0` clears it without a call, at which a signal could interrupt the move.
        parts += (state, self.const(0), op("BINARY_OP", _INPLACE_MULTIPLY), op("POP_TOP"), op("DELETE_FAST", 0))
        parts += (self._restore_null + op("STORE_FAST", slot) for slot in range(self.scratch))
        parts.append(op("POP_TOP") * (size - self.scratch))
        return b"".join(parts)

    def enter_from_cell(self, cell: int, stack: str) -> bytes:
        """Empty the list in the cell in this slot into the slots and a stack of these kinds, then empty the cell."""
        state = op("LOAD_DEREF", cell)
        parts: list[bytes] = []
        for slot in range(self.scratch):
            parts += (state, self.const(slot), _subscript(), self._restore_null, op("STORE_FAST", slot))
        for index, kind in enumerate(stack, self._slot_count):
            parts += (state, self.const(index), _subscript(), self._restore_null if kind == NULLABLE else b"")
        parts += (state, self.const(0), op("BINARY_OP", _INPLACE_MULTIPLY), op("POP_TOP"), op("DELETE_DEREF", cell))
        return b"".join(parts)

    def leave(self, stack: str, offset: int) -> bytes:
        """Refill the list from the slots and a stack of these kinds, and return STOPPED."""
        assert self._written is not None
        depth = len(stack)
        parts: list[bytes] = []
        for slot in range(self._slot_count):
            if slot >= self.scratch:
                parts += (op("LOAD_FAST", slot + 1), self._keep(slot, depth))
            elif slot in self._written:
                parts += (self._empty_cell(), op("DELETE_FAST", self.scratch), self._read(slot))
                parts.append(self._keep(slot, depth))
            elif WRITABLE_FRAME_LOCALS:
                # A callee can replace a variable through `f_locals`, but cannot unbind it.
                parts += (op("COPY", depth + 1), self.const(slot), _subscript(), self._is_null(negated=True))
                parts.append(_choose(op("LOAD_FAST_CHECK", slot) + self._keep(slot, depth)))
        for index, kind in enumerate(stack):
            if kind == NULLABLE:
                swap = op("SWAP", depth - index) if depth - index > 1 else b""
                parts += (swap, self._empty_cell(), op("SWAP", 2), op("STORE_FAST", self.scratch))
                parts += (self._read(self.scratch), op("PUSH_NULL"), op("STORE_FAST", self.scratch), swap)
        parts += (self.const(offset), op("BUILD_TUPLE", depth + 1), op("LIST_EXTEND", 1), op("LIST_EXTEND", 1))
        parts += (op("PUSH_NULL") + op("STORE_FAST", slot) for slot in self._released)
        parts += (op("POP_TOP"), self.const(STOPPED), op("RETURN_VALUE"))
        return b"".join(parts)

    def count_down(self, tally: Tally, when_spent: bytes | None) -> bytes:
        """Take one from the tally, and run `when_spent`, if there is one, unless some are left."""
        item = self.const(tally) + self.const(0)
        lowered = item + _subscript() + self.const(1) + op("BINARY_OP", _SUBTRACT)
        if when_spent is None:
            return lowered + item + op("STORE_SUBSCR")
        is_spent = self.const(1) + op("COMPARE_OP", _LESS)
        return lowered + op("COPY", 1) + item + op("STORE_SUBSCR") + is_spent + _choose(when_spent)

    def _is_null(self, negated: bool = False) -> bytes:
        return self.const(NULL) + op("IS_OP", negated)

    def _keep(self, slot: int, depth: int) -> bytes:
        """Pop a value into the copy of the slots, which lies under `depth` others."""
        return op("COPY", depth + 2) + self.const(slot) + op("STORE_SUBSCR")

    def _empty_cell(self) -> bytes:
        """Push an empty cell, which is also left in the scratch slot. As a constant it would make code unhashable."""
        return op("MAKE_CELL", self.scratch) + op("LOAD_FAST", self.scratch)

    def _read(self, slot: int) -> bytes:
        """Replace the empty cell on top by the slot's value, or by the sentinel if it is unbound.

        No instruction tests for NULL without raising. But MAKE_CELL accepts it, and a comparison with an empty
        cell never looks at the other's contents.
        """
        is_empty = op("MAKE_CELL", slot) + op("LOAD_FAST", slot) + op("COMPARE_OP", _EQUAL)
        unbound = op("DELETE_FAST", slot) + self.const(NULL)
        return is_empty + _choose(unbound, op("LOAD_DEREF", slot) + op("COPY", 1) + op("STORE_FAST", slot))
