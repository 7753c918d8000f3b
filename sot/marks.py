"""The code objects that sot treats specially: those that users have marked, and its own wrappers and stubs."""

import weakref
from types import CodeType, FunctionType

from sot.codes import is_plain_function, is_twin

skipped: weakref.WeakSet[CodeType] = weakref.WeakSet()
must_not_break: weakref.WeakSet[CodeType] = weakref.WeakSet()
must_not_fall_back: weakref.WeakSet[CodeType] = weakref.WeakSet()

WRAPPER_CELLS = (".function", ".site")  # No function of the user's can have these names.


def is_wrapper(function: FunctionType) -> bool:
    """Whether `symbolic_translate` made it."""
    return function.__code__.co_freevars == WRAPPER_CELLS


class StubTarget:
    """What a stub calls. It is the last constant of the stub's code."""

    code: CodeType  # That the stub stands in for.


def stub_target(code: CodeType) -> StubTarget | None:
    constants = code.co_consts
    return constants[-1] if constants and issubclass(type(constants[-1]), StubTarget) else None


def code_of(function: FunctionType) -> CodeType:
    """The code that the user wrote. Tracing and guards look through a stub, which may come and go at any time."""
    target = stub_target(function.__code__)
    return target.code if target else function.__code__


def has_code(function: FunctionType, code: CodeType) -> bool:
    return is_twin(code_of(function), code)


def can_trace(function: FunctionType) -> bool:
    code = code_of(function)
    return is_plain_function(code) and code not in skipped
