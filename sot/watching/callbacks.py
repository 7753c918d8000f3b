"""Finds, with no clock, the user's functions that a library calls back."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sot.codes import Origin, callback_in, hidden, home_of, is_ours, is_plain_function, origin
from sot.frontend import LiveFrame, is_segment, layout_is_known
from sot.marks import code_of, stub_target
from sot.runtime.callees import is_worth_wrapping
from sot.watching.candidates import reaches_arrays
from sot.watching.stubs import Stub, may_have_stub

if TYPE_CHECKING:
    from sot.runtime.groups import Group


def catching_callbacks(group: Group, call: Callable[..., Any], arguments: Iterable[object]) -> Callable[..., Any]:
    """Returns a function that makes the call, during which the functions among `arguments` are compiled."""
    functions = [function for function in map(callback_in, arguments) if function and is_worth_wrapping(function)]
    return functools.partial(_call, group, call, functions) if functions and sys.getprofile() is None else call


@hidden
def _call(
    group: Group, call: Callable[..., Any], functions: list[types.FunctionType], /, *args: Any, **kwargs: Any
) -> Any:
    """A function gets its stub only once it is seen to run. A library such as Numba reads its bytecode instead."""
    stubs = {id(code_of(function)): Stub(function, group.wrapper) for function in functions}
    waiting = set(stubs)

    def on_event(frame: types.FrameType, event: str, arg: object) -> None:
        if event == "call" and id(frame.f_code) in waiting:
            stubs[id(frame.f_code)].put_in()
            waiting.remove(id(frame.f_code))
            if not waiting:
                sys.setprofile(None)

    sys.setprofile(on_event)
    try:
        return call(*args, **kwargs)
    finally:
        _stop_catching(on_event, stubs.values())


@contextlib.contextmanager
def catching_all(group: Group) -> Iterator[None]:
    """Compiles each function with array work from its second call on, under a program such as pytest."""
    stubs: weakref.WeakKeyDictionary[types.FunctionType, Stub | None] = weakref.WeakKeyDictionary()
    is_wanted: dict[tuple[str, str], bool] = {}  # By the file and the name.

    def on_event(frame: types.FrameType, event: str, arg: object) -> None:
        if event == "call" and is_wanted.get((frame.f_code.co_filename, frame.f_code.co_qualname), True):
            with contextlib.suppress(RecursionError, ctypes.ArgumentError):  # Near the limit, ctypes gives the second.
                consider(frame)

    def consider(frame: types.FrameType) -> None:
        code = frame.f_code
        name = code.co_filename, code.co_qualname
        is_users = origin(code, frame.f_globals) in (Origin.USER, Origin.INSTALLED)
        is_wanted[name] = is_users and is_plain_function(code) and code.co_varnames[:1] != (".0",)
        if not is_wanted[name] or is_segment(code) or stub_target(code) or is_ours((frame.f_back or frame).f_code):
            return
        if (function := LiveFrame(frame).function) not in stubs:
            stubs[function] = None
            if may_have_stub(function) and is_worth_wrapping(function, home_of(function)) and reaches_arrays(function):
                stubs[function] = stub = Stub(function, group.wrapper)
                stub.put_in()

    if sys.getprofile() is None and layout_is_known():
        sys.setprofile(on_event)
    try:
        yield
    finally:
        _stop_catching(on_event, filter(None, list(stubs.values())))


def _stop_catching(on_event: Callable[..., None], stubs: Iterable[Stub]) -> None:
    """Leaves alone a profile function that the program has set meanwhile."""
    if sys.getprofile() is on_event:
        sys.setprofile(None)
    for stub in stubs:
        stub.take_out()
