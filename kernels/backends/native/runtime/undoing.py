"""Keeps what a strip of trips overwrites, so that it can be put back.

Each thread has a *journal*, a list of notes. A note is two words: an address, with the number of bytes in its top four
bits, and the old bytes. A note of 0 bytes stands for an idle lane. The caller of a strip holds the GIL throughout, so
one set of journals serves all.
"""

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Import, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U64, Type, Value
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED, permanent
from sot_kernels.backends.native.runtime.records import Field
from sot_kernels.backends.native.runtime.threads import threads

JOURNAL_BYTES = 128
_START, _NEXT, _END = Field(0, PTR), Field(8, PTR), Field(16, PTR)
_NOTE_BYTES, _SIZE_SHIFT = 16, 60
_FIRST_ROOM, _KEPT_ROOM, _MOST_ROOM = 1 << 16, 1 << 24, 1 << 28


def note(journal: Value, addresses: Value, old: Value, mask: Value | None, full: str) -> None:
    """Notes the old value at each address, which may be vectors. Jumps to the label if there is no room."""
    fn, lanes = journal.fn, old.type.lanes
    bits = max(old.type.bits, 8)
    places = addresses.to(U64) | bits // 8 << _SIZE_SHIFT
    places = places if mask is None else mask.select(places, 0)
    words = (old.bitcast(Type("u", bits)) if old.type.kind == "f" else old).to(U64)
    with fn.when(_room(journal) < lanes * _NOTE_BYTES, rare=True):
        fn.jump_unless(_call(BOOL, "sot_grow_journal", journal), full)
    at = _NEXT.get(journal)
    if lanes == 1:
        at.store(places)
        (at + 8).store(words)
    else:
        at.store(places.shuffle([lane + half for lane in range(lanes) for half in (0, lanes)], words))
    _NEXT.set(journal, at + lanes * _NOTE_BYTES)


def open_journals(fn: Function) -> Value:
    """Returns the first of the threads' journals, which are empty, or null if there is no memory."""
    return fn.call(PTR, "sot_open_journals", address=Import(_library(), "sot_open_journals"))


def close_journals(journals: Value, undoes: Value) -> None:
    journals.fn.run("sot_close_journals", journals, undoes, address=Import(_library(), "sot_close_journals"))


def _call(result: Type, name: str, journal: Value) -> Value:
    return journal.fn.call(result, name, journal, address=Import(_library(), name))


def _room(journal: Value) -> Value:
    return _END.get(journal).to(I64) - _NEXT.get(journal).to(I64)


@permanent
def _library() -> jit.Library:
    module = Module(host())
    module.define_global("journals", "internal global ptr null")
    for define in _define_open, _define_grow, _define_close:
        define(module)
    return jit.Library(module, ["sot_open_journals", "sot_grow_journal", "sot_close_journals"])


def _define_open(module: Module) -> None:
    fn = Function(module, PTR, [])
    place = fn.symbol("journals")
    with fn.when(place.load(PTR).eq(0)):
        place.store(fn.call(PTR, "calloc", threads(fn), fn.const(I64, JOURNAL_BYTES)))
    fn.ret(place.load(PTR))
    module.define(fn, "sot_open_journals", exported=True, attributes=UNOPTIMIZED)


def _define_grow(module: Module) -> None:
    fn = Function(module, BOOL, [PTR])
    (journal,) = fn.params
    old = _START.get(journal)
    used, size = (each.get(journal).to(I64) - old.to(I64) for each in (_NEXT, _END))
    size = (size * 2).maximum(_FIRST_ROOM)
    with fn.when(size <= _MOST_ROOM):
        new = fn.call(PTR, "realloc", old, size)
        with fn.when(new.ne(0)):
            for field, value in (_START, new), (_NEXT, new + used), (_END, new + size):
                field.set(journal, value)
            fn.ret(fn.const(BOOL, 1))
    fn.ret(fn.const(BOOL, 0))
    module.define(fn, "sot_grow_journal", exported=True, attributes=UNOPTIMIZED)


def _define_close(module: Module) -> None:
    fn = Function(module, None, [PTR, BOOL])
    journals, undoes = fn.params
    with fn.loop(0, threads(fn) * JOURNAL_BYTES, JOURNAL_BYTES) as offset:
        journal = journals + offset
        start, end = _START.get(journal), _NEXT.get(journal)
        with fn.when(undoes), fn.loop(_NOTE_BYTES, end.to(I64) - start.to(I64) + 1, _NOTE_BYTES) as back:
            place = (end + -back).load(U64)
            with fn.when(place.ne(0)):
                address = (place & (1 << _SIZE_SHIFT) - 1).to(PTR)
                fn.call(PTR, "memcpy", address, end + (8 - back), place >> _SIZE_SHIFT)
        _NEXT.set(journal, start)
        with fn.when(_room(journal) > _KEPT_ROOM):
            fn.run("free", start)
            for field in _START, _NEXT, _END:
                field.set(journal, 0)
    fn.ret()
    module.define(fn, "sot_close_journals", exported=True, attributes=UNOPTIMIZED)
