"""Memory with a forbidden page at one end and canaries at the other, so that a kernel that strays is caught."""

import contextlib
import ctypes
import functools
import mmap

import numpy as np

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import I32, I64, PTR
from sot_kernels.backends.native.runtime import memory
from sot_kernels.backends.native.runtime.records import Field

PAGE = mmap.PAGESIZE
_CANARY = 0x45  # As a float or an integer of any width it is large, and finite.
_MARGIN = 256  # How many canaries are checked before a block.

# The start of a block's mapping, which is a page before the one that the block begins in.
_MAPPED, _ASKED, _SPARE_CANARIES = Field(0), Field(8), 16
_LIVE = Field(0)

_NUMPY_ALLOCATOR = ("numpy_malloc", "numpy_calloc", "numpy_realloc", "numpy_free")
_SET_HANDLER = 304  # The place of `PyDataMem_SetHandler` in NumPy's table of C functions.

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
    """Replaces sot's free lists."""
    assert memory._library
    memory._library = _library


@contextlib.contextmanager
def guarding_new_arrays():
    """Replaces NumPy's allocator, from which a graph's results come."""
    set_handler, handler = _numpy_handler()
    previous = set_handler(handler)
    try:
        yield
    finally:
        set_handler(previous)


def live_blocks():
    """How many temporaries and new arrays have not been freed."""
    return ctypes.c_int64.from_address(_library()["live"]).value


class _Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
    )


@functools.cache
def _numpy_handler():
    pointer, text, anything = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
    open_capsule = ctypes.PYFUNCTYPE(pointer, anything, text)(("PyCapsule_GetPointer", ctypes.pythonapi))
    new_capsule = ctypes.PYFUNCTYPE(anything, pointer, pointer, pointer)(("PyCapsule_New", ctypes.pythonapi))
    table = ctypes.cast(open_capsule(np._core.multiarray._ARRAY_API, None), ctypes.POINTER(pointer))
    handler = _Handler(b"mem_handler", 1, None, tuple(_library()[name] for name in _NUMPY_ALLOCATOR))
    ctypes.pythonapi.Py_IncRef(anything((handler, _library())))  # Arrays are freed until the process ends.
    address = ctypes.addressof(handler)  # Also that of its name, which is the one that NumPy wants for the capsule.
    return ctypes.PYFUNCTYPE(anything, anything)(table[_SET_HANDLER]), new_capsule(address, address, None)


@functools.cache
def _library():
    module = Module(host())
    module.define_global("live", "global i64 0")
    _define_allocate(module)
    _define_give_back(module)

    @contextlib.contextmanager
    def exported(name, result, *params):
        yield (fn := Function(module, result, params))
        module.define(fn, name, exported=True)

    with exported("sot_borrow", PTR, I64) as fn:
        fn.ret(_allocate(fn, fn.params[0], memory.ALIGNMENT))
    with exported("numpy_malloc", PTR, PTR, I64) as fn:
        fn.ret(_allocate(fn, fn.params[1]))
    with exported("numpy_calloc", PTR, PTR, I64, I64) as fn:
        nbytes = fn.params[1] * fn.params[2]
        fn.ret(fn.call(PTR, "memset", _allocate(fn, nbytes), fn.const(I32, 0), nbytes))
    with exported("numpy_realloc", PTR, PTR, PTR, I64) as fn:
        _, old, nbytes = fn.params
        new = fn.call(PTR, "memcpy", _allocate(fn, nbytes), old, _ASKED.get(_mapping(old)).minimum(nbytes))
        fn.run("sot_give_back", old)
        fn.ret(new)
    with exported("numpy_free", None, PTR, PTR, I64) as fn:
        fn.run("sot_give_back", fn.params[1])
        fn.ret()
    return jit.Library(module, ["live", "sot_borrow", "sot_give_back", *_NUMPY_ALLOCATOR])


def _allocate(fn, nbytes, alignment=1):
    """Returns null from `fn` if it fails. An array's size is a multiple of its item's, so it needs no `alignment`."""
    block = fn.call(PTR, "allocate", nbytes, nbytes + (alignment - 1) & -alignment)
    with fn.when(block.eq(0)):
        fn.ret(block)
    return block


def _mapping(block):
    return block + (-(block.to(I64) & PAGE - 1) - PAGE)


def _define_allocate(module):
    """`allocate(nbytes, room)` gives a block that is full of canaries, `room` bytes before a forbidden page."""
    fn = Function(module, PTR, [I64, I64])
    nbytes, room = fn.params
    usable = (room + (PAGE - 1) & -PAGE) + PAGE
    modes = [fn.const(I32, each) for each in (mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1)]
    start = fn.call(PTR, "mmap", fn.const(PTR, 0), usable + PAGE, *modes, fn.const(I64, 0))
    with fn.when(start.to(I64).eq(-1)):
        fn.ret(fn.const(PTR, 0))
    fn.call(I32, "mprotect", start + usable, fn.const(I64, PAGE), fn.const(I32, 0))
    fn.call(PTR, "memset", start, fn.const(I32, _CANARY), usable)
    _MAPPED.set(start, usable + PAGE)
    _ASKED.set(start, nbytes)
    _LIVE.add(fn.symbol("live"), 1)
    fn.ret(start + (usable - room))
    module.define(fn, "allocate")


def _define_give_back(module):
    """It aborts if a canary beside the block has changed, and unmaps the block so that a later use crashes."""
    fn = Function(module, None, [PTR])
    (block,) = fn.params
    with fn.when(block.ne(0)):
        start = _mapping(block)
        end = block + _ASKED.get(start)
        for canaries, count in (block + -_MARGIN, fn.const(I64, _MARGIN)), (end, -end.to(I64) & PAGE - 1):
            with fn.when(fn.call(I32, "memcmp", canaries, start + _SPARE_CANARIES, count).ne(0)):
                fn.run("abort")
        fn.call(I32, "munmap", start, _MAPPED.get(start))
        _LIVE.add(fn.symbol("live"), -1)
    fn.ret()
    module.define(fn, "sot_give_back", exported=True)
