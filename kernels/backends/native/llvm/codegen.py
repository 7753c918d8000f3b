"""Turns the text of modules into object files, on several cores."""

import contextlib
import ctypes
import functools
import hashlib
import threading
from collections.abc import Sequence
from typing import Any

from kernels.backends.native.llvm.binding import llvm
from kernels.backends.native.llvm.target import Target, host
from kernels.settings import thread_count

_PIPELINE = 1  # Part of the cache's key: raise it when `machine_code` would give other code for the same text.


def cache_key(text: str, target: Target) -> str:
    facts = _PIPELINE, llvm().llvm_version_info, llvm().get_default_triple(), target.cpu, sorted(target.features)
    return hashlib.sha256(f"{facts}{text}".encode()).hexdigest()


def compile_all(jobs: Sequence[tuple[str, Target]]) -> list[bytes]:
    """One call at a time. No thread outlives it."""
    pending = sorted(range(len(jobs)), key=lambda index: len(jobs[index][0]))
    images: dict[int, bytes] = {}

    def work(worker: int) -> None:
        # Whatever goes wrong here happens again below, in the caller's thread.
        with contextlib.suppress(IndexError, RuntimeError, MemoryError):
            while True:
                index = pending.pop()
                images[index] = machine_code(*jobs[index], worker)

    helpers = []
    try:
        with contextlib.suppress(RuntimeError):  # The system has no thread to give, or the interpreter is ending.
            for worker in range(1, min(thread_count(), len(jobs))):
                (helper := threading.Thread(target=work, args=(worker,))).start()
                helpers.append(helper)
        work(0)
    finally:
        pending.clear()
        for helper in helpers:
            helper.join()
    return [images.get(index) or machine_code(*job) for index, job in enumerate(jobs)]


def machine_code(text: str, target: Target, worker: int = 0) -> bytes:
    """An object file. Vectors are explicit in the text, so only the cheap clean-up passes run."""
    machine = _machine(target, worker)
    with llvm().create_context() as context, llvm().parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        with llvm().create_pass_builder(machine, llvm().create_pipeline_tuning_options(speed_level=1)) as builder:
            passes = llvm().create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.run(module, builder)
            passes.close()
        return _emit(machine, module)


def _emit(machine: Any, module: Any) -> bytes:
    """`machine.emit_object`, outside llvmlite's one lock: LLVM needs none between separate contexts and machines."""
    ffi = llvm().ffi
    locked = ffi.lib.LLVMPY_TargetMachineEmitToMemory
    with ffi.OutputString() as error:
        if not (buffer := getattr(locked, "_cfn", locked)(machine, module, 1, error)):
            raise RuntimeError(str(error))
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


@functools.cache
def _machine(target: Target, worker: int) -> Any:
    features = ",".join(f"+{name}" for name in sorted(target.features))
    if target == host():
        features = llvm().get_host_cpu_features().flatten()  # A virtual machine may withhold what its CPU model has.
    return llvm().Target.from_default_triple().create_target_machine(target.cpu, features, 2, "pic", "small")
