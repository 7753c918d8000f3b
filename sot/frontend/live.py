"""Reads and finishes a frame that CPython is running, so that a loop can be taken over half-way.

CPython has no interface for this, so it goes through the frame's memory. It does only what a debugger's "jump" does:
while the frame waits in a trace function, it changes the stack and moves to another of the code's own instructions.
`layout_is_known` checks the offsets against a real frame before any of them is relied on.
"""

import ctypes
import dis
import functools
import sys
from collections.abc import Iterable
from types import CellType, CodeType, FrameType
from typing import Any

from sot.frontend.decoder import decode
from sot.frontend.instruction import Instruction
from sot.frontend.transfer import NULL
from sot.frontend.versions import ITERATOR_SLOTS, SUPPORTED, VERSION

_WORD = 8
_HAS_TAGS = VERSION >= (3, 14)  # The low bits of a slot then tell how it refers to its object.
_UNCOUNTED, _INTEGER = 1, 3
_MOST_REFERENCES = 2**16  # A freed object has zero or an address in place of its count.
_EMPTY = _UNCOUNTED if _HAS_TAGS else 0

# Offsets in bytes: of the interpreter's frame in a frame object, and of the fields in the interpreter's frame.
_INNER = 24
_FUNCTION, _CODE = (0, 32) if VERSION < (3, 12) else (16, 0)
_INSTRUCTION, _STACK_TOP = 56, 64
_SLOTS = 80 if _HAS_TAGS else 72

_increase, _decrease = (
    ctypes.PYFUNCTYPE(None, ctypes.c_void_p)((name, ctypes.pythonapi)) for name in ("Py_IncRef", "Py_DecRef")
)


class _Integer(int):
    """A number that a slot holds in place of an object."""


def _word(address: int) -> ctypes.c_size_t:
    return ctypes.c_size_t.from_address(address)


def _object_in(word: int) -> Any:
    if word == _EMPTY:
        return NULL
    if word & _INTEGER == _INTEGER:
        return _Integer(word >> 2)
    return ctypes.cast(word & ~_UNCOUNTED, ctypes.py_object).value


def _slot_count(code: CodeType) -> int:
    return len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)


class LiveFrame:
    """A frame that cannot move while it is looked at: one that is further up the calling thread's own stack."""

    def __init__(self, frame: FrameType) -> None:
        self._frame, self._code = frame, frame.f_code
        self._inner = _word(id(frame) + _INNER).value
        self._slot_count = _slot_count(self._code)

    @property
    def function(self) -> Any:
        return _object_in(_word(self._inner + _FUNCTION).value)

    def variables(self) -> list[Any]:
        """Returns the object in each slot, or NULL. Unlike `f_locals`, this leaves no copy behind in the frame."""
        return [_object_in(self._slot(index).value) for index in range(self._slot_count)]

    def stack(self, kinds: str, hidden: int = 0) -> list[Any] | None:
        """Returns the stack as segments hold it, or None unless it has these kinds on top of `hidden` other slots.

        The frame must be waiting in a trace function.
        """
        if self._top() != self._slot_count + hidden + len(kinds):
            return None
        stack = [_object_in(self._slot(index).value) for index in range(self._slot_count, self._top())]
        for index, value in enumerate(stack):
            if type(value) is _Integer:
                stack[index - 1 : index + 1] = self.iterator_at(index + 1), NULL
        return stack

    def iterator_at(self, depth: int) -> Any:
        """Returns the iterator of a `for` loop that the frame is inside, given the stack's depth at its header."""
        first = self._slot_count + depth - ITERATOR_SLOTS
        iterator, *position = (_object_in(self._slot(first + at).value) for at in range(ITERATOR_SLOTS))
        if position and type(position[0]) is _Integer:  # The loop keeps a sequence and an index instead.
            iterator = iter(iterator)
            iterator.__setstate__(int(position[0]))
        return iterator

    def has_iterator_at(self, depth: int, classes: Iterable[type]) -> bool:
        """Returns whether `iterator_at` would find a live object of one of these classes.

        While an exception unwinds the frame, the slot may still point to one that has been freed.
        """
        address = self._slot(self._slot_count + depth - ITERATOR_SLOTS).value & ~_UNCOUNTED
        if not address or address & _INTEGER:
            return False
        return 0 < _word(address).value < _MOST_REFERENCES and _word(address + _WORD).value in map(id, classes)

    def release(self) -> None:
        """Drops the frame's references, so that objects die when the code that has taken over lets go of them."""
        for index in reversed(range(self._slot_count, self._top())):
            self._put(index, None)
        # Before 3.13, CPython may write the variables' old values back after a trace function, into their cells too.
        for index, value in enumerate(self.variables()):
            self._put(index, CellType() if type(value) is CellType else NULL)

    def return_(self, value: object) -> None:
        """Makes the frame return the value as soon as the trace function does."""
        for offset, name, arg in _instructions(self._code):
            if name == "RETURN_VALUE" or (name == "RETURN_CONST" and self._code.co_consts[arg] is value):
                self._go_to(offset, [value])
                return
        assert self._code.co_code[-2] == dis.opmap["RETURN_VALUE"], "no instruction could return this value"
        self._go_to(len(self._code.co_code) - 2, [value])

    def reraise(self, error: BaseException) -> bool:
        """Makes the frame pass the exception to its caller, past its own handlers. Returns False if it has none."""
        for instruction in decode(self._code).instructions.values():
            if _leaves_by_reraising(instruction):
                position = self._frame.f_lasti // 2
                self._go_to(instruction.offset, [_Integer(position) if _HAS_TAGS else position, error])
                return True
        return False

    def pose_as(self, other: FrameType, position: tuple[int | None, ...]) -> None:
        """Takes a finished frame's variables and place in the source, so as to stand for it in a traceback."""
        variables = other.f_locals
        for index, name in enumerate(self._code.co_varnames):
            if name in variables and name not in self._code.co_cellvars:
                self._put(index, variables[name])
        for unit, own in enumerate(self._code.co_positions()):
            if own == position:
                self._go_to(2 * unit, [])
                return

    def _slot(self, index: int) -> ctypes.c_size_t:
        return _word(self._inner + _SLOTS + _WORD * index)

    def _top(self) -> int:
        """Counts the slots and the stack together."""
        if _HAS_TAGS:
            return (_word(self._inner + _STACK_TOP).value - self._inner - _SLOTS) // _WORD
        return ctypes.c_int.from_address(self._inner + _STACK_TOP).value

    def _put(self, index: int, value: object) -> None:
        if value is NULL:
            new = _EMPTY
        elif type(value) is _Integer:
            new = value << 2 | _INTEGER
        else:
            _increase(id(value))
            new = id(value) | (_UNCOUNTED if _HAS_TAGS and sys._is_immortal(value) else 0)  # type: ignore[attr-defined]
        slot = self._slot(index)
        old, slot.value = slot.value, new
        if old and not old & _UNCOUNTED:
            _decrease(old)

    def _go_to(self, offset: int, operands: list[object]) -> None:
        """The stack only grows, if it has room, so that an interrupt now leaves the frame's handlers what they need."""
        top = min(self._top() + len(operands), self._slot_count + self._code.co_stacksize)
        for index in range(self._top(), top):
            self._slot(index).value = _EMPTY
        for index, operand in enumerate(operands, top - len(operands)):
            self._put(index, operand)
        if _HAS_TAGS:
            _word(self._inner + _STACK_TOP).value = self._inner + _SLOTS + _WORD * top
        else:
            ctypes.c_int.from_address(self._inner + _STACK_TOP).value = top
        _word(self._inner + _INSTRUCTION).value += offset - self._frame.f_lasti


def _instructions(code: CodeType) -> list[tuple[int, str, int]]:
    return [
        (each.offset, dis.opname[each.native.opcode], each.native.arg) for each in decode(code).instructions.values()
    ]


def _leaves_by_reraising(instruction: Instruction) -> bool:
    return dis.opname[instruction.native.opcode] == "RERAISE" and instruction.handler is None


@functools.cache
def layout_is_known() -> bool:
    """Whether the offsets above are those of this build of Python."""

    def probe(argument: object) -> bool:
        # No variable holds the frame, which would then keep itself and all its callers alive.
        code, inner = sys._getframe().f_code, _word(id(sys._getframe()) + _INNER).value
        words = [_word(inner + offset).value & ~_UNCOUNTED for offset in (_FUNCTION, _CODE, _SLOTS)]
        instruction = _word(inner + _INSTRUCTION).value - id(code) - CodeType.__basicsize__
        return words == [id(probe), id(code), id(argument)] and 0 < instruction < len(code.co_code)

    is_debug_build = hasattr(sys, "gettotalrefcount")  # It asserts that a frame returns with an empty stack.
    return SUPPORTED and ctypes.sizeof(ctypes.c_void_p) == _WORD and not is_debug_build and probe(object())
