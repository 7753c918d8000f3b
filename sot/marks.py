"""The code objects that sot treats specially: those that users have marked, and its own wrappers and stubs."""

import weakref
from types import CodeType, FunctionType

from sot.codes import is_plain_function

skipped: weakref.WeakSet[CodeType] = weakref.WeakSet()
must_not_break: weakref.WeakSet[CodeType] = weakref.WeakSet()
must_not_fall_back: weakref.WeakSet[CodeType] = weakref.WeakSet()
stubs: dict[int, tuple[CodeType, CodeType]] = {}  # By a stub's id: the code that it replaces, and itself.

WRAPPER_CELLS = (".function", ".site")  # No function of the user's can have these names.


def is_wrapper(function: FunctionType) -> bool:
    """Whether `symbolic_translate` made it."""
    return function.__code__.co_freevars == WRAPPER_CELLS


def code_of(function: FunctionType) -> CodeType:
    """The code that the user wrote. Tracing looks through a stub, which may arrive while the function is inlined."""
    code = function.__code__
    return stubs[id(code)][0] if id(code) in stubs else code


def can_trace(function: FunctionType) -> bool:
    code = function.__code__
    return is_plain_function(code) and code not in skipped and id(code) not in stubs
