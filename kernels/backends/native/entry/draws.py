"""Draws one random number by calling NumPy's C library of distributions, with no Python between."""

import ctypes
import functools
from typing import Any

import numpy as np

from sot_kernels.backends.native.entry import boxing, capi
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.values import F64, I64, PTR, U8, Value
from sot_kernels.ir.graph import Exit, Node


@functools.cache
def address(name: str) -> int | None:
    """None if this build of NumPy does not export it."""
    function = getattr(ctypes.CDLL(np.random._generator.__file__), name, None)
    return function and jit.address_of(function)


def _parts(generator: Any = None) -> tuple[Any, ...]:
    """The state's address, the two ends of its lock, and its owner."""
    bits = np.random.get_bit_generator() if generator is None else generator._bit_generator  # type: ignore[attr-defined]
    return np.int64(bits.ctypes.bit_generator.value), bits.lock.acquire, bits.lock.release, bits


def _generator(node: Node) -> tuple[Node, ...]:
    """It is empty for NumPy's global one."""
    return tuple(arg for arg in node.args[len(node.attr.boxes) :] if isinstance(arg, Node) and arg.kind == "object")


class Draws:
    """A generator is looked into once in a call of the graph."""

    def __init__(self, scope: Scope, exits: Exits) -> None:
        self.scope, self.exits = scope, exits

    def can_make(self, node: Node) -> bool:
        generators = [arg for arg in node.args if isinstance(arg, Node) and arg.kind == "object"]
        return bool(node.attr.draw and address(node.attr.draw)) and all(each.op == "input" for each in generators)

    def look_into(self, node: Node, failure: Exit) -> Value:
        """Returns the tuple of `_parts` for the node's generator."""
        scope, fn, generator = self.scope, self.scope.fn, _generator(node)
        slot = scope.lasting_slot(generator)
        with fn.when(slot.load(PTR).eq(0), rare=True):
            argument = scope.object(generator[0]) if generator else scope.constant(None)
            slot.store(capi.call(fn, PTR, "PyObject_CallOneArg", scope.constant(_parts), argument))
        self.exits.require(slot.load(PTR).ne(0), failure)
        return slot.load(PTR)

    def make(self, node: Node) -> None:
        scope, fn, name = self.scope, self.scope.fn, node.attr.draw
        scope.has_acted.set(1)
        given = node.args[len(node.attr.boxes) + len(_generator(node)) :]
        parts = self.look_into(node, node.attr.exit)
        boxed, acquire, release = (boxing.item(parts, index).load(PTR) for index in range(3))
        acquired = capi.call(fn, PTR, "PyObject_CallNoArgs", acquire)
        self.exits.require(acquired.ne(0), node.attr.exit)
        state, args = (boxed + capi.SCALAR_VALUE).load(PTR), [scope.integer(arg) for arg in given]
        if name.endswith("_fill"):
            first, span, is_masked = args
            out = fn.scratch(8)
            fn.run(name, state, first, span, fn.const(I64, 1), is_masked.to(U8).to(I64), out, address=address(name))
            number = out.load(I64)
        else:
            number = fn.call(F64, name, state, *args, address=address(name))
        for each in acquired, capi.call(fn, PTR, "PyObject_CallNoArgs", release):
            capi.run(fn, "Py_DecRef", each)
        scope.scalars[node] = number
