"""Finds the functions in which a program spends its time, and replaces their code.

It samples the stacks. A profile hook would count calls rather than time, and makes all of CPython 3.11 about three
times slower for as long as it is set.
"""

import _thread
import gc
import os
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from sot.codes import Origin, is_ours, is_plain_function, origin
from sot.marks import code_of
from sot.scripts.candidates import reaches_arrays
from sot.scripts.stubs import stub
from sot.scripts.translating import has_graphs, hide_frames, translated

_PAUSE_SECONDS, _LONGEST_PAUSE = 0.005, 0.025
_HOT_SAMPLES = 8
_TRIAL_CALLS = 20
_DEEPEST = 50  # Frames looked at in each sample.


class Sampler:
    """Samples during a `with` block. Its thread is not one of `threading`'s, which a program may count or join."""

    def __init__(self) -> None:
        self._samples: dict[int, tuple[types.CodeType, int]] = {}
        self._wanted, self._running = _thread.allocate_lock(), _thread.allocate_lock()

    def __enter__(self) -> None:
        self._wanted.acquire()
        self._running.acquire()
        _thread.start_new_thread(self._run, ())
        os.register_at_fork(before=self._stop)  # Python warns of a fork while there are other threads.

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        if self._wanted.locked() and self._running.locked():
            self._wanted.release()
            with self._running:
                time.sleep(_PAUSE_SECONDS)  # For the thread to end, once it has let go.

    def _run(self) -> None:
        pause = _PAUSE_SECONDS
        try:
            while not self._wanted.acquire(timeout=pause if "numpy" in sys.modules else _LONGEST_PAUSE):
                if "numpy" in sys.modules:
                    self._sample()
                    pause = min(pause * 1.01, _LONGEST_PAUSE)
        finally:
            self._running.release()

    def _sample(self) -> None:
        for frames in [_plain_calls(frame) for frame in sys._current_frames().values()]:
            for frame in frames:
                code = frame.f_code
                count = self._samples.get(id(code), (code, 0))[1] + 1
                self._samples[id(code)] = code, count
                # A stub takes more of the recursion limit than the function does.
                if count == _HOT_SAMPLES and sum(each.f_code is code for each in frames) == 1:
                    _replace(frame)


def _plain_calls(frame: types.FrameType | None) -> list[types.FrameType]:
    """The user's functions on a stack, apart from those that sot is already in charge of."""
    frames: list[types.FrameType] = []
    for _ in range(_DEEPEST):
        if frame is None:
            break
        code, caller = frame.f_code, frame.f_back
        if code.co_name == "_translate" and is_ours(code):  # `Site._translate`, whose module may not be loaded.
            return []
        is_users = is_plain_function(code) and origin(code, frame.f_globals) is Origin.USER
        if is_users and not (caller and is_ours(caller.f_code)):
            frames.append(frame)
        frame = caller
    return frames


def _replace(frame: types.FrameType) -> None:
    code = frame.f_code
    if any(name.startswith(".") for name in code.co_varnames):  # A comprehension, or part of a translated function.
        return
    # Where `f_locals` is a view, reading it changes nothing. Those are also the versions in which calls of a function
    # stay slower once its code has been replaced, so it pays to rule a function out beforehand.
    variables = None if type(sys._getframe().f_locals) is dict else list(frame.f_locals.values())
    for function in [each for each in gc.get_referrers(code) if type(each) is types.FunctionType]:
        calls_itself = code.co_name in code.co_names and function.__globals__.get(code.co_name) is function
        may_gain = not calls_itself and (variables is None or reaches_arrays(function, *variables))
        if may_gain and function.__code__ is code is code_of(function):
            function.__code__ = stub(code, _Trial(function))


class _Trial:
    """A stub's target. It puts the original code back, unless the first few calls give a graph."""

    hide_frames = staticmethod(hide_frames)

    def __init__(self, function: types.FunctionType) -> None:
        self._function, self._calls = function, 0
        self._copy = types.FunctionType(function.__code__, function.__globals__, None, None, function.__closure__)
        self._wrapper: types.FunctionType | None = None
        self.call: Callable[..., Any] = self._try

    def __reduce__(self) -> tuple[Any, ...]:
        return _Trial, (self._copy,)  # cloudpickle carries a script's function with its code's constants.

    def _try(self, /, *args: Any, **kwargs: Any) -> Any:
        self._calls += 1
        if self._calls == 1 and reaches_arrays(self._copy, *args, *kwargs.values()):
            self._wrapper = translated(self._copy)
        if self._wrapper and has_graphs(self._wrapper):
            self.call = self._wrapper
        elif not self._wrapper or self._calls >= _TRIAL_CALLS:
            self.call, self._function.__code__ = self._copy, self._copy.__code__
        return (self._wrapper or self._copy)(*args, **kwargs)
