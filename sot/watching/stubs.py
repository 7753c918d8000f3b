"""Stubs: code that takes the place of a hot function's own, and passes its arguments to a wrapper."""

import functools
import types
import weakref
from collections.abc import Callable
from typing import Any

from sot.codes import inner_code, parameter_names, spell_parameters
from sot.marks import StubTarget, code_of
from sot.watching.tracebacks import hide_frames

# The literal "." stands for the target until the text is compiled.
_TEMPLATE = """
def make({free}):
    def stub({parameters}):
        if False: ({free})
        try:
            return ".".call({arguments})
        except:
            ".".hide_frames()
            raise
"""


# The functions that hold the original code while a stub is in its place.
_copies: weakref.WeakSet[types.FunctionType] = weakref.WeakSet()


class Stub:
    """One function's stub, which can be put in and taken out at any time. It does not keep the function alive."""

    def __init__(self, function: types.FunctionType, wrap: Callable[[types.FunctionType], Callable[..., Any]]) -> None:
        self._function, self._code = weakref.ref(function), code_of(function)
        self._wrap = wrap
        self._stub: weakref.ref[types.CodeType] | None = None

    @property
    def function(self) -> types.FunctionType | None:
        return self._function()

    def put_in(self) -> None:
        function = self._function()
        if function and function.__code__ is self._code:
            function.__code__ = stub = _stub_code(self._code, _Target(function, self._wrap))
            self._stub = weakref.ref(stub)

    def take_out(self) -> None:
        function = self._function()
        if function and self._stub and function.__code__ is self._stub():
            function.__code__ = self._code


def may_have_stub(function: types.FunctionType) -> bool:
    """Not if it calls itself, since a stub takes more of the recursion limit than the function does."""
    code = code_of(function)
    calls_itself = code.co_name in code.co_names and function.__globals__.get(code.co_name) is function
    return not calls_itself and function not in _copies


class _Target(StubTarget):
    hide_frames = staticmethod(hide_frames)

    def __init__(self, function: types.FunctionType, wrap: Callable[..., Any] | None = None) -> None:
        self.code, self._wrap = function.__code__, wrap
        self._copy = types.FunctionType(function.__code__, function.__globals__, None, None, function.__closure__)
        _copies.add(self._copy)
        self.call: Callable[..., Any] = self._first_call if wrap else self._copy

    def __reduce__(self) -> tuple[Any, ...]:
        return _Target, (self._copy,)  # cloudpickle carries a script's function with its code's constants.

    def _first_call(self, /, *args: Any, **kwargs: Any) -> Any:
        assert self._wrap
        self.call = self._wrap(self._copy)
        return self.call(*args, **kwargs)


def _stub_code(code: types.CodeType, target: _Target) -> types.CodeType:
    """Returns code with the same parameters, closure and place, which returns `target.call(...)`."""
    signature, arguments = map(", ".join, spell_parameters(code, parameter_names(code)))
    text = _TEMPLATE.format(free=", ".join(code.co_freevars), parameters=signature, arguments=arguments)
    made = _compile(text, code.co_filename)
    constants = *(target if each == "." else each for each in made.co_consts), target
    return made.replace(
        co_consts=constants, co_name=code.co_name, co_qualname=code.co_qualname, co_firstlineno=code.co_firstlineno
    )


@functools.lru_cache(maxsize=256)
def _compile(text: str, filename: str) -> types.CodeType:
    return inner_code(inner_code(compile(text, filename, "exec", dont_inherit=True)))
