"""Finds the function that a paused frame is about to call, so that it can be translated on its own."""

import inspect
import types
from typing import Any

from sot.codes import Origin, home_of, origin_of
from sot.frontend import NULL, Instruction
from sot.marks import can_trace, code_of, is_wrapper, skipped

# A function that mentions one of these may look at its caller's frame, so nothing may come between the two.
_SEES_CALLER = frozenset({"_getframe", "currentframe", "stack", "extract_stack", "print_stack", "f_back", "warn"})


def find_callee(instruction: Instruction, state: list[Any], package: str) -> tuple[types.FunctionType, Any, int] | None:
    """If it is worth wrapping: the function, its receiver or NULL, and its place in the state."""
    name, *args = instruction.ops[-1]
    keyword_names = sum(op[0] == "pop" for op in instruction.ops)
    # `with` also ends in a call, but of a method that is not yet on the stack.
    if name not in ("call", "call_ex") or len(instruction.ops) > keyword_names + 1:
        return None
    place = len(state) - 2 - keyword_names - (args[0] if name == "call" else 1 + bool(args[0]))
    place += state[place] is NULL
    receiver: Any
    function, receiver = state[place], NULL
    if type(function) is types.MethodType:
        receiver, function = function.__self__, function.__func__
    elif type(function) is not types.FunctionType:
        function, receiver = inspect.getattr_static(type(function), "__call__", None), function
    is_found = type(function) is types.FunctionType and is_worth_wrapping(function, package)
    return (function, receiver, place) if is_found else None


def is_worth_wrapping(callee: types.FunctionType, package: str = "") -> bool:
    """Whether to wrap a function that `package` calls. Those of other installed packages are only called."""
    kind = origin_of(callee)
    is_own = kind in (Origin.USER, Origin.EXTENSION) or (kind is not Origin.LIBRARY and home_of(callee) == package)
    return is_own and not is_wrapper(callee) and can_trace(callee) and may_be_moved(code_of(callee))


def may_be_moved(code: types.CodeType) -> bool:
    """Whether it may run in another frame than the one that its caller would make."""
    counts_frames = any(type(each) is tuple and "stacklevel" in each for each in code.co_consts)  # Keywords' names.
    return _SEES_CALLER.isdisjoint(code.co_names) and not counts_frames and code not in skipped
