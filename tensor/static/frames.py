"""Recognizes the call of a function, and reads its arguments, from its frame.

Models hold `tensor`'s functions in variables and attributes of their own, so there is nothing to patch. A profile hook
(`sys.setprofile`) sees each call with its arguments and its result, in one thread, and costs other code nothing.
"""

import functools
import inspect
import os
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from tensor.ops.define import Op
from tensor.static.vocabulary import innermost, recognized

_LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Known(NamedTuple):
    name: str
    function: Any

    def arguments(self, frame: FrameType) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Returns them by position where they have no default, and otherwise by keyword unless they equal it."""
        given, code = inspect.getargvalues(frame), frame.f_code
        rest = given.locals[given.varargs] if given.varargs else ()
        kwargs = dict(given.locals[given.keywords]) if given.keywords else {}
        if isinstance(self.function, Op):
            return rest, kwargs
        names = given.args[: code.co_argcount]
        defaults = dict(zip(names[::-1], (self.function.__defaults__ or ())[::-1]))
        defaults |= self.function.__kwdefaults__ or {}
        positional = [name for name in names if rest or name not in defaults]
        for name in given.args:
            if name not in positional and (name not in defaults or given.locals[name] is not defaults[name]):
                kwargs[name] = given.locals[name]
        return (*[given.locals[name] for name in positional], *rest), kwargs


class Functions:
    """A set of functions that can be told from their frames.

    Those that one factory made share their code, so each is keyed by its code and by what it closes over.
    """

    def __init__(self, named: Iterable[tuple[str, Any]]) -> None:
        self._variables: dict[CodeType, tuple[str, ...]] = {}
        self._known: dict[tuple[Any, ...], Known] = {}
        for name, function in named:
            function = innermost(function)
            if isinstance(function, Op):
                code, variables = type(function).__call__.__code__, {"self": function}
            else:
                code = function.__code__
                variables = dict(zip(code.co_freevars, [cell.cell_contents for cell in function.__closure__ or ()]))
            self._variables[code] = tuple(variables)
            self._known.setdefault((code, *map(id, variables.values())), Known(name, function))

    def find(self, frame: FrameType) -> Known | None:
        variables = self._variables.get(frame.f_code)
        if variables is None:
            return None
        return self._known.get((frame.f_code, *[id(frame.f_locals[name]) for name in variables]))


@functools.cache
def public_ops() -> Functions:
    return Functions(recognized())


def outermost_op(stack: list[FrameType]) -> tuple[Known, FrameType] | None:
    """Finds the public op that the user's code called."""
    return next(((known, frame) for frame in reversed(stack) if (known := public_ops().find(frame))), None)


def callers(frame: FrameType | None, top: CodeType | None = None) -> list[FrameType]:
    """Returns the frame and those above it, up to the one that runs `top`."""
    found = []
    while frame is not None and frame.f_code is not top:
        found.append(frame)
        frame = frame.f_back
    return found


def place(stack: list[FrameType]) -> str:
    """Names the innermost line of the user's code. A model that has none gets the line in its layer."""
    own = [frame for frame in stack if not frame.f_code.co_filename.startswith(_LIBRARY)]
    lines = own or [frame for frame in stack if frame.f_code.co_name == "forward"] or stack
    return f"{os.path.basename(lines[0].f_code.co_filename)}:{lines[0].f_lineno}" if lines else "the result"
