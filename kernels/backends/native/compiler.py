"""Compiles a plan to a function that Python can call."""

import collections
import weakref
from typing import Any

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.graphs import ENTRY, emit_entry
from sot_kernels.backends.native.entry.reruns import Rerun
from sot_kernels.backends.native.entry.short_cuts import repeats_inner_loop
from sot_kernels.backends.native.llvm import background, jit
from sot_kernels.backends.native.llvm.module import Module
from sot_kernels.backends.native.llvm.target import Target, host
from sot_kernels.ir.graph import Invoke
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.profile import Profile

# Equal text shares machine code. The latest few libraries outlive their functions, for a function made in a loop.
_libraries: weakref.WeakValueDictionary[tuple[str, ...], jit.Library] = weakref.WeakValueDictionary()
_recent: collections.deque[jit.Library] = collections.deque(maxlen=32)


class NativeCode:
    """A plan as LLVM's text. Its machine code is made in the background, or else when the function is asked for."""

    def __init__(
        self, plan: Plan, target: Target | None = None, profile: Profile | None = None, is_exact: bool = False
    ) -> None:
        """Unless it `is_exact`, a plan with no effects tells its floating-point errors apart only after the first."""
        module, rerun = Module(target or host()), None
        if (
            not is_exact
            and not plan.has_effects
            and any(node.operation for block in plan.steps for node in block.nodes)
        ):
            call_exits = {block.end.exit.number for block in plan.steps if isinstance(block.end, Invoke)}
            rerun = Rerun(plan.log, lambda: NativeCode(plan, target, profile, is_exact=True).function(), call_exits)
        # Such a plan has alarms from the start, so every call is made as a rerun would be, which settles the log.
        self._log_to_settle = plan.log if rerun and repeats_inner_loop(plan) else None
        self._constants = emit_entry(module, plan, profile, None if self._log_to_settle is not None else rerun)
        made = jit.Library(module, [ENTRY])
        self._library = _libraries.setdefault(made.keys, made)
        self._is_new = self._library is made

    @property
    def was_on_disk(self) -> bool:
        """Whether its machine code was loaded from disk for this very plan."""
        return self._is_new and self._library.was_on_disk

    def missing_sizes(self) -> list[int]:
        """Returns the length of each text that LLVM has yet to compile."""
        return [len(part.text) for part in self._library.missing_parts()]

    def compile_in_background(self) -> background.Job:
        return background.Job(self._library.missing_parts())

    def function(self) -> Any:
        function: Any = capi.builtin_function(self._library, ENTRY, self._constants)
        if self._is_new:
            _recent.append(self._library)
        return function if self._log_to_settle is None else Rerun(self._log_to_settle, lambda: function, set())
