"""Hands the lanes that vector code cannot treat to the C library."""

from kernels.backends.native.llvm.module import Function
from kernels.backends.native.llvm.values import Value


def patch(result: Value, hard: Value, name: str, *operands: Value) -> Value:
    """`result`, with libm's function of the operands in the lanes where `hard` holds. That should be rare."""
    fn = result.fn
    name += "f" if result.type.bits == 32 else ""
    patched = fn.variable(result)
    with fn.when(hard.any(), rare=True):
        if result.type.lanes == 1:
            patched.set(fn.call(result.type, name, *operands))
        else:
            patched.set(_call_by_lane(name, result, hard, *operands))
    return patched.get()


def _call_by_lane(name: str, *arguments: Value) -> Value:
    caller, type_ = arguments[0].fn, arguments[0].type
    fn = Function(caller.module, type_, [argument.type for argument in arguments])
    initial, hard, *operands = fn.params
    result = fn.variable(initial)
    with fn.loop(0, type_.lanes) as lane, fn.when(hard.lane(lane)):
        item = fn.call(type_.vector(1), name, *(operand.lane(lane) for operand in operands))
        result.set(result.get().with_lane(lane, item))
    fn.ret(result.get())
    return caller.call(type_, caller.module.share(fn), *arguments)
