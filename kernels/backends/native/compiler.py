"""Compiles a graph to a function that Python can call."""

import collections
import weakref
from typing import Any

from kernels.backends.native.entry import capi
from kernels.backends.native.entry.blocks import ENTRY, emit_entry
from kernels.backends.native.llvm import jit
from kernels.backends.native.llvm.module import Module
from kernels.backends.native.llvm.target import Target, host
from kernels.passes.plan import Plan
from kernels.passes.profile import Profile

# Equal text shares machine code. The latest few libraries outlive their functions, for a function made in a loop.
_libraries: weakref.WeakValueDictionary[tuple[str, ...], jit.Library] = weakref.WeakValueDictionary()
_recent: collections.deque[jit.Library] = collections.deque(maxlen=32)


def compile_plan(plan: Plan, target: Target | None = None, profile: Profile | None = None) -> tuple[Any, bool]:
    """The function, and whether its machine code was loaded from disk just now."""
    module = Module(target or host())
    constants = emit_entry(module, plan, profile)
    made = jit.Library(module, [ENTRY])
    library = _libraries.setdefault(made.keys, made)
    function = capi.builtin_function(library, ENTRY, constants)
    if library is made:
        _recent.append(library)
    return function, made.was_on_disk
