"""Treats real and complex values alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import Type, Value
from sot_kernels.backends.native.math import Complex, Number
from sot_kernels.ir.views import DType


def part_type(dtype: DType, lanes: int = 1) -> Type:
    """The type of a real value, or of each half of a complex one."""
    return Type("f", dtype.itemsize * 4, lanes) if dtype.kind == "c" else Type.of(dtype, lanes)


def part_types(dtype: DType) -> list[Type]:
    return [part_type(dtype)] * (2 if dtype.kind == "c" else 1)


def parts(number: Number) -> tuple[Value, ...]:
    return tuple(number) if isinstance(number, Complex) else (number,)


def whole(values: list[Value]) -> Number:
    return Complex(*values) if len(values) == 2 else values[0]


def each_part(function: Callable[..., Value], *numbers: Number) -> Number:
    return whole([function(*group) for group in zip(*map(parts, numbers))])


def constant(fn: Function, value: Any, lanes: int = 1) -> Number:
    """Returns a NumPy scalar as a constant, which is the same in every lane."""
    type_ = part_type(value.dtype, lanes)
    halves = [value.real, value.imag] if isinstance(value, np.complexfloating) else [value]
    return whole([fn.const(type_, half.item()) for half in halves])


def splat(number: Number, lanes: int) -> Number:
    return each_part(lambda part: part.splat(lanes), number)


def load(pointer: Value, dtype: DType) -> Number:
    return whole([(pointer + at * type_.bits // 8).load(type_) for at, type_ in enumerate(part_types(dtype))])


def store(pointer: Value, number: Number) -> None:
    for index, part in enumerate(parts(number)):
        (pointer + index * part.type.bits // 8).store(part)


class Cell:
    """A variable that holds a real or complex value."""

    def __init__(self, fn: Function, initial: Number) -> None:
        self._variables = [fn.variable(part) for part in parts(initial)]

    def get(self) -> Number:
        return whole([variable.get() for variable in self._variables])

    def set(self, number: Number) -> None:
        for variable, part in zip(self._variables, parts(number)):
            variable.set(part)
