"""Compiles for a program that has no decorators. It loads the compiler only once there is hot array work."""

import collections
import contextlib
import importlib
import sys
import time
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from sot.codes import Origin, is_plain_function, origin
from sot.policy import Account
from sot.policy.accounts import SCRIPT_ALLOWANCE, WRAPPED_ALLOWANCE, Outcome
from sot.runtime import settings
from sot.watching import pending, sampler
from sot.watching.candidates import globals_of, reaches_arrays

# The compiler is loaded in these steps, each when the account has something left. With no bytecode on disk the whole
# takes over half a second.
_LOADING = (
    "kernels.arrays.symbolic",
    "kernels.arrays.functions",
    "kernels.passes.plan",
    "kernels.backends",
    "sot.tracer.models",
    "sot.api",
)
_FIRST_LOOK, _LONGEST_WAIT = 0.02, 0.3  # Seconds in the user's functions before looking for arrays, and between looks.
_MAIN_IS_BLOCKED, _HOT_IN_A_PACKAGE = 0.1, 0.5
_DEEPEST = 50


class Session:
    """One run of a script or of a notebook's cell. `subject` names it for the cache, if it will run again."""

    def __init__(self, subject: Hashable = None, filename: str = "", is_explained: bool = False) -> None:
        self.is_eager = settings.compiles_always()
        # What is explained is compiled as soon as it is met, as if it had been wrapped.
        self.compiles_on_arrival = self.is_eager or is_explained
        self.enters_loops = True
        self._account = Account(WRAPPED_ALLOWANCE if is_explained else SCRIPT_ALLOWANCE, is_asked_for=is_explained)
        self._subject, self._filename = None if self.compiles_on_arrival else subject, filename
        self._group: Any = None
        self._watch: Any = None
        self._to_load = list(_LOADING)
        self._is_running = self._has_arrays = self._is_loading = False
        self._in_packages: dict[int, float] = collections.defaultdict(float)  # Seconds, by the id of the code.
        self._heat, self._wait, self._asked_at = 0.0, _FIRST_LOOK, 0.0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._is_running = True
        self._account.open()
        if not self.is_eager and not settings.is_disabled():
            sampler.add(self._observe)
        try:
            yield
        finally:
            self._is_running = False
            sampler.remove(self._observe)
            self._account.close()
            if self._watch:
                self._watch.stop()
                self._remember()

    def wrapper(self, function: types.FunctionType) -> Callable[..., Any] | None:
        """Returns None if a wrapper could only do harm."""
        if not self._load(is_free=True):
            return None
        from sot.runtime.callees import is_worth_wrapping

        return self._group.wrapper(function) if is_worth_wrapping(function) else None

    def catching_callbacks(self, call: Callable[..., Any], arguments: list[Any]) -> Callable[..., Any]:
        if not self._load(is_free=True):
            return call
        from sot.watching.callbacks import catching_callbacks

        return catching_callbacks(self._group, call, arguments)

    def _observe(self, frames: dict[int, types.FrameType], seconds: float) -> None:
        if "numpy" not in sys.modules or self._is_loading:
            return
        if not any(self._is_compilable(stack[0], seconds) for stack in map(_users_frames, frames.values()) if stack):
            return
        self._heat += seconds
        if self._asked_at and time.perf_counter() - self._asked_at > _MAIN_IS_BLOCKED:
            self._look_for_arrays()
        elif self._heat >= self._wait and self._account.balance > 0 and all(map(pending.has_room, frames.values())):
            self._asked_at = self._asked_at or time.perf_counter()
            pending.call_in_main_thread(self._look_for_arrays)

    def _is_compilable(self, innermost: types.FrameType, seconds: float) -> bool:
        """Time inside a large package counts only if much of it is in one function."""
        code = innermost.f_code
        if origin(code, innermost.f_globals) is not Origin.LARGE:
            return True
        self._in_packages[id(code)] += seconds
        return self._in_packages[id(code)] > _HOT_IN_A_PACKAGE

    def _look_for_arrays(self) -> None:
        """It runs in the main thread if it can. Beside a busy thread, each file that is read would wait for the GIL."""
        stacks = [_users_frames(top) for top in sys._current_frames().values()]
        self._asked_at = 0.0
        if not self._is_running or self._is_loading or not any(stacks):
            return
        if not self._has_arrays:
            self._heat, self._wait = 0.0, min(2 * self._wait, _LONGEST_WAIT)
            roots = [
                each for frames in stacks for frame in frames for each in globals_of(frame.f_code, frame.f_globals)
            ]
            self._has_arrays = reaches_arrays(*roots) or reaches_arrays(*self._own_variables())
        if self._has_arrays:
            self._wait = 0
            self._load(is_free=False)

    def _own_variables(self) -> list[Any]:
        """Returns the values in the user's frames on the calling thread's stack."""
        if not self._import("sot.frontend", is_free=False):
            return []
        from sot.frontend import LiveFrame, layout_is_known

        frames = _users_frames(sys._getframe()) if layout_is_known() else []
        return [value for frame in frames for value in LiveFrame(frame).variables()]

    def _load(self, is_free: bool) -> bool:
        """Returns whether the compiler is ready."""
        if self._group is None and not self._is_loading and not settings.is_disabled():
            self._is_loading = True
            try:
                while self._to_load and self._import(self._to_load[0], is_free):
                    del self._to_load[0]
                if not self._to_load:
                    self._start_compiling()
            finally:
                self._is_loading = False
        return self._group is not None

    def _import(self, name: str, is_free: bool) -> bool:
        if not is_free and self._account.balance <= 0:
            return False
        try:
            with contextlib.nullcontext() if is_free else self._account.spending():
                importlib.import_module(name)
        except ImportError as error:  # The script's folder may have a module with the name of one that sot needs.
            print(f"sot: the program runs unchanged: {error}", file=sys.stderr)
            sampler.remove(self._observe)
            self._is_running, self._import = False, lambda name, is_free: False  # type: ignore[method-assign]
            return False
        return True

    def _start_compiling(self) -> None:
        from sot.api import can_translate
        from sot.runtime import remembered
        from sot.runtime.groups import Group
        from sot.runtime.record import Record
        from sot.watching.watch import Watch

        sampler.remove(self._observe)
        if not can_translate():
            return
        if self._subject and (earlier := remembered.recall(self._subject)):
            self._account.foreseen = earlier[0]
            self._account.outcomes = {key: Outcome(*outcome) for key, outcome in earlier[1].items()}
        self._group = Group(Record(full_graph=False, backend="native", may_warn=False), self._account)
        if not self.is_eager and self._is_running:
            self._watch = Watch(self._group, self.enters_loops)
            self._watch.start()

    def _remember(self) -> None:
        from sot.runtime import remembered

        account = self._account
        if self._subject:
            outcomes = account.outcomes | {key: unit.outcome() for key, unit in account.units.items()}
            filenames = {self._filename, *(entry.code.co_filename for entry in self._group.entries.values())}
            value = account.ran + account.gained, {key: tuple(outcome) for key, outcome in outcomes.items()}
            remembered.keep(self._subject, value, filenames)


def _users_frames(frame: types.FrameType | None) -> list[types.FrameType]:
    """Returns the frames on a stack that could be compiled, or none while a module is being imported."""
    found = []
    for _ in range(_DEEPEST):
        if frame is None:
            break
        code = frame.f_code
        if code.co_filename.startswith("<frozen importlib"):
            return []
        if is_plain_function(code) and origin(code, frame.f_globals) not in (Origin.LIBRARY, Origin.EXTENSION):
            found.append(frame)
        frame = frame.f_back
    return found
