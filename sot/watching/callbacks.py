"""Finds, with no clock, the user's functions that a library calls back."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from sot.codes import callback_in, hidden
from sot.marks import code_of
from sot.runtime.callees import is_worth_wrapping
from sot.watching.stubs import Stub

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
        if sys.getprofile() is on_event:
            sys.setprofile(None)
        for stub in stubs.values():
            stub.take_out()
