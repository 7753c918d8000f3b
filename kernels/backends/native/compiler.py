"""Compiles a graph to a function that Python can call."""

import collections
import hashlib
import weakref
from typing import Any

from kernels.backends.native.entry import capi
from kernels.backends.native.entry.driver import ENTRY, emit_entry
from kernels.backends.native.llvm import jit
from kernels.backends.native.llvm.module import Module
from kernels.backends.native.llvm.target import Target, host
from kernels.passes.plan import Plan

# Equal text shares machine code. The latest few libraries outlive their functions, for a function made in a loop.
_libraries: weakref.WeakValueDictionary[bytes, jit.Library] = weakref.WeakValueDictionary()
_recent: collections.deque[jit.Library] = collections.deque(maxlen=32)


def compile_plan(plan: Plan, target: Target | None = None) -> Any:
    module = Module(target or host())
    constants = emit_entry(module, plan)
    text = str(module)
    key = hashlib.sha256(f"{module.target}{text}".encode()).digest()
    library = _libraries.get(key)
    if library is None:
        library = _libraries[key] = jit.Library(jit.machine_code(text, module.target), [ENTRY], module.imports)
        _recent.append(library)
    return capi.builtin_function(library, ENTRY, constants)
