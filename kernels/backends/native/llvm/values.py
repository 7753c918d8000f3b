"""LLVM's types, and values whose Python operators emit instructions."""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from sot_kernels.backends.native.llvm.module import Function


class Type(NamedTuple):
    """`kind` is NumPy's letter (b, i, u, f), p for a pointer, or s for a structure. One lane is a scalar."""

    kind: str
    bits: int
    lanes: int = 1
    fields: tuple[Type, ...] = ()

    @staticmethod
    def structure(*fields: Type) -> Type:
        """Several values that a function returns together."""
        return Type("s", 0, 1, fields)

    @staticmethod
    def of(dtype: np.dtype[Any], lanes: int = 1) -> Type:
        """How a real dtype is held in registers. A bool is one bit there, and a byte in memory."""
        return Type(dtype.kind, 1 if dtype.kind == "b" else dtype.itemsize * 8, lanes)

    def vector(self, lanes: int) -> Type:
        return Type(self.kind, self.bits, lanes)

    def like(self, element: Type) -> Type:
        """As many lanes of another element."""
        return Type(element.kind, element.bits, self.lanes)

    @property
    def mangled(self) -> str:
        """The type as intrinsics' names spell it."""
        element = "p0" if self.kind == "p" else f"f{self.bits}" if self.kind == "f" else f"i{self.bits}"
        return element if self.lanes == 1 else f"v{self.lanes}{element}"

    @functools.cache  # noqa: B019
    def __str__(self) -> str:
        if self.kind == "s":
            return f"{{{', '.join(map(str, self.fields))}}}"
        element = "ptr" if self.kind == "p" else _FLOATS[self.bits] if self.kind == "f" else f"i{self.bits}"
        return element if self.lanes == 1 else f"<{self.lanes} x {element}>"


_FLOATS = {32: "float", 64: "double"}
BOOL, PTR = Type("b", 1), Type("p", 64)
I32, I64, U8, U64 = Type("i", 32), Type("i", 64), Type("u", 8), Type("u", 64)
F32, F64 = Type("f", 32), Type("f", 64)


def literal(type_: Type, number: float) -> str:
    if type_.kind == "f":
        if type_.bits == 32:
            number = ctypes.c_float(number).value
        text = "0x" + struct.pack(">d", number).hex().upper()
    elif type_.kind == "p":
        text = "null"
    else:
        half = 1 << type_.bits - 1
        text = str((int(number) + half) % (2 * half) - half)
    return text if type_.lanes == 1 else f"splat ({type_.vector(1)} {text})"


class Value:
    """An SSA value. A Python number on the other side of an operator becomes a constant of the same type.

    Integer operators wrap, and follow the type's signedness; `//` and `%` truncate as C's do.
    Float comparisons are false for NaN, except `ne`. Nothing is contracted or reassociated.
    """

    __slots__ = ("fn", "name", "type")

    def __init__(self, fn: Function, type_: Type, name: str) -> None:
        self.fn, self.type, self.name = fn, type_, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("an LLVM value has no truth while code is being generated")

    def coerce(self, other: Value | float) -> Value:
        return other if isinstance(other, Value) else self.fn.const(self.type, other)

    def _binary(self, other: Value | float, signed: str, unsigned: str = "", floating: str = "") -> Value:
        op = floating if self.type.kind == "f" else signed if self.type.kind == "i" else unsigned or signed
        return self.fn.emit(self.type, f"{op} {self}, {self.coerce(other).name}")

    def _compare(self, other: Value | float, relation: str) -> Value:
        if self.type.kind == "f":
            op = "fcmp une" if relation == "ne" else f"fcmp o{relation}"
        else:
            op = "icmp " + ("" if relation in ("eq", "ne") else "s" if self.type.kind == "i" else "u") + relation
        return self.fn.emit(self.type.like(BOOL), f"{op} {self}, {self.coerce(other).name}")

    def __add__(self, other: Value | float) -> Value:
        """On a pointer, moves by that many bytes."""
        if self.type.kind != "p":
            return self._binary(other, "add", floating="fadd")
        if not isinstance(other, Value):
            return self.fn.emit(self.type, f"getelementptr i8, {self}, i64 {other}") if other else self
        lanes = max(self.type.lanes, other.type.lanes)
        return self.fn.emit(PTR.vector(lanes), f"getelementptr i8, {self}, {other}")

    def __sub__(self, other: Value | float) -> Value:
        return self._binary(other, "sub", floating="fsub")

    def __mul__(self, other: Value | float) -> Value:
        return self._binary(other, "mul", floating="fmul")

    def __truediv__(self, other: Value | float) -> Value:
        return self._binary(other, "", floating="fdiv")

    def __floordiv__(self, other: Value | int) -> Value:
        return self._binary(other, "sdiv", "udiv")

    def __mod__(self, other: Value | float) -> Value:
        return self._binary(other, "srem", "urem", "frem")

    def __and__(self, other: Value | int) -> Value:
        return self._binary(other, "and")

    def __or__(self, other: Value | int) -> Value:
        return self._binary(other, "or")

    def __xor__(self, other: Value | int) -> Value:
        return self._binary(other, "xor")

    def __lshift__(self, other: Value | int) -> Value:
        return self._binary(other, "shl")

    def __rshift__(self, other: Value | int) -> Value:
        return self._binary(other, "ashr", "lshr")

    def __radd__(self, other: float) -> Value:
        return self.coerce(other) + self

    def __rsub__(self, other: float) -> Value:
        return self.coerce(other) - self

    def __rmul__(self, other: float) -> Value:
        return self.coerce(other) * self

    def __rtruediv__(self, other: float) -> Value:
        return self.coerce(other) / self

    def __neg__(self) -> Value:
        return self.fn.emit(self.type, f"fneg {self}") if self.type.kind == "f" else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __lt__(self, other: Value | float) -> Value:
        return self._compare(other, "lt")

    def __le__(self, other: Value | float) -> Value:
        return self._compare(other, "le")

    def __gt__(self, other: Value | float) -> Value:
        return self._compare(other, "gt")

    def __ge__(self, other: Value | float) -> Value:
        return self._compare(other, "ge")

    def eq(self, other: Value | float) -> Value:
        return self._compare(other, "eq")

    def ne(self, other: Value | float) -> Value:
        return self._compare(other, "ne")

    def select(self, yes: Value | float, no: Value | float) -> Value:
        """Chooses by this condition. One of the two must be a Value."""
        typed = yes if isinstance(yes, Value) else no
        assert isinstance(typed, Value)
        return self.fn.emit(typed.type, f"select {self}, {typed.coerce(yes)}, {typed.coerce(no)}")

    def intrinsic(self, name: str, *others: Value | float) -> Value:
        """An intrinsic whose operands and result are all of this type: sqrt, fabs, fma, smin..."""
        return self.fn.call(self.type, f"llvm.{name}.{self.type.mangled}", self, *map(self.coerce, others))

    def minimum(self, other: Value | float) -> Value:
        """The other operand, if either is NaN."""
        return (self < other).select(self, other)

    def maximum(self, other: Value | float) -> Value:
        """The other operand, if either is NaN."""
        return (self > other).select(self, other)

    def to(self, element: Type) -> Value:
        """C's conversion, lane by lane. A float that does not fit an integer gives poison."""
        old, new = self.type, self.type.like(element)
        if old.kind == "p" or new.kind == "p":
            op = "ptrtoint" if old.kind == "p" else "inttoptr"
        elif new.kind == "b":
            return self if old.kind == "b" else self.ne(0)
        elif (old.kind == "f") != (new.kind == "f"):
            op = {"if": "sitofp", "fi": "fptosi", "fu": "fptoui"}.get(old.kind + new.kind, "uitofp")
        elif old.bits == new.bits:
            return Value(self.fn, new, self.name)
        elif old.kind == "f":
            op = "fpext" if new.bits > old.bits else "fptrunc"
        else:
            op = "trunc" if new.bits < old.bits else "sext" if old.kind == "i" else "zext"
        return self.fn.emit(new, f"{op} {self} to {new}")

    def bitcast(self, element: Type) -> Value:
        """The same bits as lanes of another element."""
        new = element.vector(self.type.bits * self.type.lanes // element.bits)
        return self.fn.emit(new, f"bitcast {self} to {new}")

    def opaque(self) -> Value:
        """The same value, at no cost, in which LLVM's analysis of loops sees no counter."""
        return self.fn.emit(self.type, f"freeze {self}")

    def splat(self, lanes: int) -> Value:
        if lanes == self.type.lanes:
            return self
        if self.name[0] in "-0123456789":  # A literal stays one, so that the code that uses it can be specialised.
            return Value(self.fn, self.type.vector(lanes), f"splat ({self})")
        return Value(self.fn, self.type.vector(lanes), "poison").with_lane(0, self).shuffle([0] * lanes)

    def lane(self, index: Value | int) -> Value:
        if self.type.lanes == 1:
            return self
        position = index if isinstance(index, Value) else f"i64 {index}"
        return self.fn.emit(self.type.vector(1), f"extractelement {self}, {position}")

    def with_lane(self, index: Value | int, item: Value) -> Value:
        if self.type.lanes == 1:
            return item
        position = index if isinstance(index, Value) else f"i64 {index}"
        return self.fn.emit(self.type, f"insertelement {self}, {item}, {position}")

    def field(self, index: int) -> Value:
        return self.fn.emit(self.type.fields[index], f"extractvalue {self}, {index}")

    def with_field(self, index: int, item: Value) -> Value:
        return self.fn.emit(self.type, f"insertvalue {self}, {item}, {index}")

    def shuffle(self, indices: list[int] | range, other: Value | None = None) -> Value:
        """Picks lanes of this vector followed by `other`."""
        if len(indices) == 1 and other is None:
            return self.lane(indices[0])
        mask = f"<{len(indices)} x i32> <{', '.join(f'i32 {index}' for index in indices)}>"
        second = f"{self.type} poison" if other is None else other
        return self.fn.emit(self.type.vector(len(indices)), f"shufflevector {self}, {second}, {mask}")

    def any(self) -> Value:
        """Whether some lane of this condition holds."""
        return self if self.type.lanes == 1 else self.bitcast(Type("u", self.type.lanes)).ne(0)

    def load(self, type_: Type, mask: Value | None = None) -> Value:
        """Reads through this pointer, or vector of pointers. Lanes that are masked off are not read, and give 0."""
        if type_.kind == "b":
            return self.load(type_.like(U8), mask).ne(0)
        if mask is None and self.type.lanes == 1:
            return self.fn.emit(type_, f"load {type_}, {self}, align {type_.bits // 8}")
        name = "load" if self.type.lanes == 1 else "gather"
        mask = self.fn.const(type_.like(BOOL), 1) if mask is None else mask
        operands = self, self.fn.const(I32, type_.bits // 8), mask, self.fn.const(type_, 0)
        return self.fn.call(type_, f"llvm.masked.{name}.{type_.mangled}.{self.type.mangled}", *operands)

    def store(self, value: Value, mask: Value | None = None, volatile: bool = False) -> None:
        """Writes through this pointer, or through a vector of pointers in order."""
        value = value.to(U8) if value.type.kind == "b" else value
        if mask is None and self.type.lanes == 1:
            self.fn.statement(f"store {'volatile ' * volatile}{value}, {self}, align {value.type.bits // 8}")
            return
        name = "store" if self.type.lanes == 1 else "scatter"
        mask = self.fn.const(value.type.like(BOOL), 1) if mask is None else mask
        operands = value, self, self.fn.const(I32, value.type.bits // 8), mask
        self.fn.run(f"llvm.masked.{name}.{value.type.mangled}.{self.type.mangled}", *operands)
