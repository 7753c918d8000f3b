"""Reads a running frame of this thread, or a segment that stands for one, without running any of the user's code."""

import contextlib
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from types import CodeType, FrameType, MemberDescriptorType
from typing import Any

from sot.frontend import HIDDEN_SLOTS, LiveFrame, UnknownInstruction, decode, is_segment, source_of
from sot.frontend.instruction import Op

_order = type.__dict__["__mro__"].__get__
_names = type.__dict__["__dict__"].__get__


@dataclass
class Peek:
    frame: FrameType
    code: CodeType  # As the user wrote it.
    offset: int  # Of the instruction in that code which is running.

    def iterator_at(self, depth: int, classes: Iterable[type]) -> Any:
        """Returns a `for` loop's iterator, or None unless the loop holds an object of one of these classes."""
        live, depth = LiveFrame(self.frame), depth + HIDDEN_SLOTS * is_segment(self.frame.f_code)
        return live.iterator_at(depth) if live.has_iterator_at(depth, classes) else None

    def number(self, ops: list[Op]) -> float:
        """Takes the last operand's ops off the list. Returns what they push, or NaN unless that is plainly a number."""
        value = self._operand(ops)
        is_numpys = type(value) is getattr(sys.modules.get("numpy"), "float64", None)
        is_number = is_numpys or type(value) is float or (type(value) is int and value.bit_length() < 64)
        return float(value) if is_number else math.nan

    def _operand(self, ops: list[Op]) -> Any:
        op, *details = ops.pop() if ops else ("",)
        if op == "const":
            return details[0]
        if op == "load":
            return self._slot(details[0])
        if op == "load_global":
            return dict.get(self.frame.f_globals, details[0])
        if op == "load_deref":
            with contextlib.suppress(AttributeError, ValueError):  # The frame has been released, or the cell is empty.
                return self._slot(details[0]).cell_contents
        if op == "apply" and details == [getattr, 2]:
            name = self._operand(ops)
            return _plain_attribute(self._operand(ops), name) if type(name) is str else None
        return None

    def _slot(self, index: int) -> Any:
        """A segment has one more slot, before its free variables."""
        is_moved = is_segment(self.frame.f_code) and index >= decode(self.code).first_free
        return LiveFrame(self.frame).variables()[index + is_moved]


def peek_at(frame: FrameType) -> Peek | None:
    """Returns None if the frame is at no instruction of the user's."""
    try:
        if not is_segment(frame.f_code):
            return Peek(frame, frame.f_code, decode(frame.f_code).offset_at(frame.f_lasti))
        source = source_of(frame.f_code)
        code, offset = source and source.code(), source and source.offset_at(frame.f_lasti)
        return Peek(frame, code, offset) if code and offset and offset in decode(code).instructions else None
    except UnknownInstruction:
        return None


def _plain_attribute(owner: object, name: str) -> Any:
    """Returns None if the class has anything under the name but a slot or a number, since that might be a property."""
    on_class = next((_names(cls)[name] for cls in _order(type(owner)) if name in _names(cls)), 0)
    if id(type(on_class)) in map(id, (int, float, MemberDescriptorType)):
        with contextlib.suppress(AttributeError):
            return object.__getattribute__(owner, name)
    return None
