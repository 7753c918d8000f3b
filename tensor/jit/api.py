"""Compiles a function or a layer: `to_static`, with its switches."""

import contextlib
import functools
import operator
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import sot
from sot.api import translate_privately
from tensor.core import Tensor, mode, trees
from tensor.jit import tracing  # noqa: F401
from tensor.nn.layer import Layer
from tensor.ops.creation import to_tensor
from tensor.static.input_spec import check_inputs
from tensor.static.program import Program, outline

__all__ = ["enable_to_static", "sot_mode_guard", "to_static"]


class _Switches:
    is_enabled = True
    allows_breaks = True


_switches = _Switches()


def enable_to_static(enable_to_static_bool: bool) -> None:
    """While it is False, whatever `to_static` has returned runs eagerly."""
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static needs True or False, not {enable_to_static_bool!r}")
    _switches.is_enabled = enable_to_static_bool


@contextlib.contextmanager
def running_eagerly() -> Iterator[None]:
    outer, _switches.is_enabled = _switches.is_enabled, False
    try:
        yield
    finally:
        _switches.is_enabled = outer


def not_to_static(func: Any = None) -> Any:
    """Marks a function that a compiled one calls in Python, as a break. `jit.save` records its ops all the same."""
    return not_to_static if func is None else sot.skip(func)


@contextlib.contextmanager
def sot_mode_guard(value: bool) -> Iterator[None]:
    """Inside, `full_graph` defaults to `not value`."""
    outer, _switches.allows_breaks = _switches.allows_breaks, bool(value)
    try:
        yield
    finally:
        _switches.allows_breaks = outer


@dataclass(frozen=True, eq=False)
class ConcreteProgram:
    main_program: Program


class _ProgramCache:
    """One entry for each translation."""

    def __init__(self) -> None:
        self._caches: OrderedDict[int, ConcreteProgram] = OrderedDict()

    def __call__(self, names: list[str]) -> None:
        self._caches[len(self._caches)] = ConcreteProgram(outline(names))


def _as_input(value: Any) -> Any:
    return to_tensor(value) if type(value) is np.ndarray else value


class StaticFunction:
    def __init__(self, function: Callable[..., Any], input_spec: Sequence[Any] | None, full_graph: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function, self._input_spec, self._is_whole = function, input_spec, full_graph
        self._translated = translate_privately(function, full_graph)
        self._program_cache = _ProgramCache()

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call((), args, kwargs)

    def _call(self, receiver: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        current = mode.current()
        if not _switches.is_enabled or current.is_static:
            return self.dygraph_function(*receiver, *args, **kwargs)
        if self._is_whole:
            # A container is rebuilt only if it must be, since the function may write to it.
            args, kwargs = tuple(map(_converted, args)), {name: _converted(kwargs[name]) for name in kwargs}
        if self._input_spec is not None:
            check_inputs(self._input_spec, args)
        outer, current.listener = current.listener, self._program_cache if self._is_whole else None
        try:
            return self._translated(*receiver, *args, **kwargs)
        finally:
            current.listener = outer

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickles it by name if it has taken its function's place, as a decorator's result does."""
        name = getattr(self, "__qualname__", "")
        with contextlib.suppress(KeyError, AttributeError):
            if operator.attrgetter(name)(sys.modules[self.__module__]) is self:
                return name
        return StaticFunction, (self.dygraph_function, self._input_spec, self._is_whole)

    def get_traced_count(self) -> int:
        return sot.stats(self._translated).translations

    @property
    def concrete_program(self) -> ConcreteProgram:
        """Returns the program of the latest translation. Its ops can be listed, but not run."""
        if not self._is_whole:
            raise RuntimeError("only a function converted with full_graph=True has a concrete_program")
        if not self._program_cache._caches:
            raise ValueError("there is no concrete_program until a call has traced some op")
        return next(reversed(self._program_cache._caches.values()))


def _converted(value: Any) -> Any:
    if isinstance(value, Tensor) or not any([type(leaf) is np.ndarray for leaf in trees.leaves(value)]):  # noqa: C419
        return value
    return trees.mapped(_as_input, value)


class _Method:
    def __init__(self, function: StaticFunction, receiver: object) -> None:
        self._function, self._receiver = function, receiver

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function._call((self._receiver,), args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)


def receiver(function: Any) -> object:
    """Returns the object whose method this is, converted or not, or None."""
    if isinstance(function, _Method):
        return function._receiver
    return getattr(getattr(function, "dygraph_function", function), "__self__", None)


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
) -> Any:
    """Compiles a function, or a Layer's `forward`, and its backward. A Layer is changed, and returned.

    By default, what cannot be traced runs in Python. With `full_graph=True` it raises `sot.GraphBreakError`.
    """
    if build_strategy is not None or backend not in ("CINN", None):
        raise NotImplementedError("to_static: build_strategy and backend cannot be chosen")
    is_whole = not _switches.allows_breaks if full_graph is None else full_graph
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, full_graph=is_whole)
    if isinstance(function, Layer):
        function.forward = to_static(function.forward, input_spec, full_graph=is_whole)
        return function
    if isinstance(function, StaticFunction):
        function = function.dygraph_function
    elif isinstance(function, _Method):
        function = function._function.dygraph_function.__get__(function._receiver)
    return StaticFunction(function, input_spec, is_whole)
