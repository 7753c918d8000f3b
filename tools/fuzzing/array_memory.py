"""Memory with a forbidden page beside it, so that a kernel that strays out of bounds crashes."""

import ctypes
import mmap

import numpy as np

from kernels.backends.native.llvm import jit
from kernels.backends.native.llvm.module import Function, Module
from kernels.backends.native.llvm.target import host
from kernels.backends.native.llvm.values import I32, I64, PTR
from kernels.backends.native.runtime import memory

PAGE = mmap.PAGESIZE
_CANARY = 0x45  # As a float or an integer of any width it is large, and finite.

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def guarded(count, dtype, at_end):
    """A vector that touches a forbidden page at one end. Its `.base` also holds the canaries at the other."""
    dtype = np.dtype(dtype)
    nbytes = (count * dtype.itemsize // PAGE + 1) * PAGE
    pages = mmap.mmap(-1, nbytes + 2 * PAGE, mmap.MAP_PRIVATE)
    room = np.ndarray(nbytes // dtype.itemsize, dtype, pages, PAGE)
    room.view(np.uint8).fill(_CANARY)
    for start in room.ctypes.data - PAGE, room.ctypes.data + nbytes:
        assert _protect(start, PAGE, 0) == 0
    return room[room.size - count :] if at_end else room[:count]


def guard_temporaries():
    """Replaces the free lists. Each block is full of canaries, ends at a forbidden page, and is unmapped after use."""
    module = Module(host())

    fn = Function(module, PTR, [I64])
    nbytes = fn.params[0] + (memory.ALIGNMENT - 1) & -memory.ALIGNMENT
    total = (nbytes + (PAGE - 1) & -PAGE) + 2 * PAGE
    modes = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1
    start = fn.call(PTR, "mmap", fn.const(PTR, 0), total, *(fn.const(I32, each) for each in modes), fn.const(I64, 0))
    with fn.when(start.to(I64).eq(-1)):
        fn.ret(fn.const(PTR, 0))
    start.store(total)
    fn.call(I32, "mprotect", start + (total - PAGE), fn.const(I64, PAGE), fn.const(I32, 0))
    fn.ret(fn.call(PTR, "memset", start + (total - PAGE - nbytes), fn.const(I32, _CANARY), nbytes))
    module.define(fn, "sot_borrow", exported=True)

    fn = Function(module, None, [PTR])
    (block,) = fn.params
    with fn.when(block.ne(0)):
        start = block + (-(block.to(I64) & PAGE - 1) - PAGE)
        fn.call(I32, "munmap", start, start.load(I64))
    fn.ret()
    module.define(fn, "sot_give_back", exported=True)

    library = jit.Library(module, ["sot_borrow", "sot_give_back"])
    assert memory._library
    memory._library = lambda: library
