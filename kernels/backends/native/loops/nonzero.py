"""Emits `void nonzero(ptr mask, i64 length, i64 stride, ptr positions, i64 count)`."""

from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import I64, PTR, U8, U64, Value

_RUN, _LONG_RUN = 8, 64  # Bools in one word, and in one cache line.


def emit_nonzero(module: Module, is_contiguous: bool) -> str:
    """It writes every position and moves on only past the true ones, so there is no branch to mispredict.

    Another thread may have changed the mask since it was counted. Even then it writes `count` positions, all in range.
    """
    fn = Function(module, None, [PTR, I64, I64, PTR, I64])
    mask, length, stride, positions, count = fn.params
    found, start = fn.variable(fn.const(I64, 0)), fn.variable(fn.const(I64, 0))

    def take(position: Value, flag: Value) -> None:
        (positions + found.get() * 8).store(position)
        found.set(found.get() + flag.ne(0).to(I64))

    if is_contiguous:
        with fn.forever() as near_the_end:
            with fn.forever() as at_a_true:
                line = start.get()
                fn.jump_if(((line & _LONG_RUN - 1).ne(0)) | (line + _LONG_RUN > length), at_a_true)
                fn.jump_if((mask + line).load(U8.vector(_LONG_RUN)).ne(0).any(), at_a_true)
                start.set(line + _LONG_RUN)
            first = start.get()
            fn.jump_if((first + _RUN > length) | (found.get() + _RUN > count), near_the_end)
            with fn.when((mask + first).load(U8.vector(_RUN)).bitcast(U64).ne(0)):
                for at in range(_RUN):
                    take(first + at, (mask + first + at).load(U8))
            start.set(first + _RUN)
    done = fn.label()
    with fn.loop(start.get(), length) as index:
        fn.jump_if(found.get() >= count, done)
        take(index, (mask + index * stride).load(U8))
    fn.start(done)
    with fn.loop(found.get(), count) as index:
        (positions + index * 8).store(fn.const(I64, 0))
    fn.ret()
    return module.share(fn)
