"""Completes a symmetric result, of which only the upper triangle was computed."""

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64, PTR, Type, Value
from sot_kernels.backends.native.runtime.matmul import jobs
from sot_kernels.backends.native.runtime.matmul.product import ceil_div
from sot_kernels.backends.native.runtime.threads import parallel

_SIDE = 32  # Of a square that stays in the cache while it is transposed. A chunk is one band of these.


def mirror(caller: Function, element: Type, job: Value) -> None:
    fn, size = Function(caller.module, None, [PTR, I64, I64]), element.bits // 8
    own_job, band, _ = fn.params
    out, stride, top = jobs.OUT.get(own_job), jobs.OUT_ROW.get(own_job), band * _SIDE
    bottom = (top + _SIDE).minimum(jobs.N.get(own_job))
    with fn.loop(0, bottom, _SIDE) as left, fn.loop(top, bottom) as row:
        source, target = out + row * size, out + row * stride
        with fn.loop(left, (left + _SIDE).minimum(row)) as column:
            (target + column * size).store((source + column * stride).load(element))
    fn.ret()
    parallel(caller, caller.symbol(caller.module.share(fn)), job, ceil_div(jobs.N.get(job), _SIDE))
