"""Compiles a module to machine code, and links it into this process."""

import ctypes
import functools
import hashlib
import itertools
import os
import threading
from collections.abc import Iterable, Mapping

import llvmlite
import llvmlite.binding as llvm

from kernels.backends.native.llvm import cache
from kernels.backends.native.llvm.module import Module
from kernels.backends.native.llvm.target import Target, host

# LLVM is not thread-safe, and a child must not inherit it half-way through a change.
LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK._at_fork_reinit)  # type: ignore[attr-defined]

_PIPELINE = 1  # Part of the cache's key: raise it when `machine_code` would give other code for the same text.
_numbers = itertools.count()


class Library:
    """Linked machine code, which is unloaded when this object dies."""

    def __init__(self, text: str, target: Target, exports: Iterable[str], imports: Mapping[str, int]) -> None:
        key = cache_key(text, target)
        image = cache.read(key)
        self.was_on_disk = image is not None
        if image is None:
            cache.write(key, image := machine_code(text, target))
        builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        with LOCK:
            self._tracker = builder.link(_engine(), f"sot{next(_numbers)}")

    def __getitem__(self, name: str) -> int:
        return int(self._tracker[name])


def load(module: Module, exports: Iterable[str]) -> Library:
    return Library(str(module), module.target, exports, module.imports)


def cache_key(text: str, target: Target) -> str:
    facts = _PIPELINE, llvmlite.__version__, llvm.get_default_triple(), target.cpu, sorted(target.features)
    return hashlib.sha256(f"{facts}{text}".encode()).hexdigest()


def machine_code(text: str, target: Target) -> bytes:
    """An object file. Vectors are explicit in the text, so only the cheap clean-up passes run."""
    with LOCK:
        machine = _machine(target)
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            module.verify()
            with llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)) as builder:
                passes = llvm.create_new_module_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.run(module, builder)
                passes.close()
            return bytes(machine.emit_object(module))


def address_of(function: object) -> int:
    """The address of a ctypes function."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


@functools.cache
def _machine(target: Target) -> llvm.TargetMachine:
    host()
    features = ",".join(f"+{name}" for name in sorted(target.features))
    if target == host():
        features = llvm.get_host_cpu_features().flatten()  # A virtual machine may withhold what its CPU model has.
    return llvm.Target.from_default_triple().create_target_machine(target.cpu, features, 2, "pic", "small")


@functools.cache
def _engine() -> llvm.LLJIT:
    host()
    return llvm.create_lljit_compiler(use_jit_link=True)
