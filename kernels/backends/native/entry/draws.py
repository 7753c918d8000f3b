"""Draws one random number by calling NumPy's C library of distributions, with no Python between."""

import ctypes
import functools
import threading
from typing import Any

import numpy as np

from sot_kernels.backends.native.entry import boxing, capi
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.values import F64, I64, PTR, U8, Value
from sot_kernels.ir.graph import Exit, Node

_ALWAYS_BUSY = ctypes.c_int64(1)


@functools.cache
def address(name: str) -> int | None:
    """Returns the address of a C function of the distributions, or None if this NumPy does not export it."""
    function = getattr(ctypes.CDLL(np.random._generator.__file__), name, None)
    return function and jit.address_of(function)


@functools.cache
def _busy_offset(kind: type) -> int | None:
    """Returns where a lock of this kind has a word that is zero exactly when the lock is free, if it has one."""
    make = {type(each()): each for each in (threading.Lock, threading.RLock)}.get(kind)
    if make is None:
        return None
    lock = make()
    words = (ctypes.c_int64 * (kind.__basicsize__ // 8)).from_address(id(lock))
    before = list(words)
    with lock:
        held = list(words)
    changes = enumerate(zip(before, held, list(words)))
    return next((8 * index for index, (first, during, last) in changes if during and not first and not last), None)


def _parts(generator: Any = None) -> tuple[Any, ...]:
    """Returns the addresses of the state and of its lock's busy word, the two ends of the lock, and its owner."""
    bits = np.random.get_bit_generator() if generator is None else generator._bit_generator  # type: ignore[attr-defined]
    kind: Any = type(bits.lock)
    offset = _busy_offset(kind)
    busy = ctypes.addressof(_ALWAYS_BUSY) if offset is None else id(bits.lock) + offset
    return np.int64(bits.ctypes.bit_generator.value), np.int64(busy), bits.lock.acquire, bits.lock.release, bits


def _generator(node: Node) -> tuple[Node, ...]:
    """Returns the draw's generator in a tuple, which is empty for NumPy's global one."""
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
        state, busy = ((boxing.item(parts, index).load(PTR) + capi.SCALAR_VALUE).load(PTR) for index in range(2))
        # Another thread needs the GIL to begin a draw, and the graph keeps that. So the lock need only be free.
        with fn.when(busy.load(I64).ne(0), rare=True):
            for index in 2, 3:
                result = capi.call(fn, PTR, "PyObject_CallNoArgs", boxing.item(parts, index).load(PTR))
                self.exits.require(result.ne(0), node.attr.exit)
                capi.run(fn, "Py_DecRef", result)
        args = [scope.integer(arg) for arg in given]
        if name.endswith("_fill"):
            first, span, is_masked = args
            out = fn.scratch(8)
            fn.run(name, state, first, span, fn.const(I64, 1), is_masked.to(U8).to(I64), out, address=address(name))
            number = out.load(I64)
        else:
            number = fn.call(F64, name, state, *args, address=address(name))
        scope.scalars[node] = number
