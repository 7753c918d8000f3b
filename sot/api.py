"""Wrapping a function, and asking about it afterwards."""

import functools
import types
import warnings
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, overload

import sot.tracer.models  # noqa: F401
from kernels.backends import BACKENDS
from sot import marks
from sot.frontend import SUPPORTED
from sot.report import journal
from sot.report.explanation import Explanation
from sot.report.log import start_log
from sot.report.stats import Stats
from sot.runtime import settings
from sot.runtime.driver import first_entries, first_entry
from sot.runtime.wrappers import site_of, wrap

F = TypeVar("F", bound=Callable[..., Any])

_untraced: weakref.WeakSet[types.FunctionType] = weakref.WeakSet()


@overload
def symbolic_translate(fn: F, *, full_graph: bool = False, backend: str = "native") -> F: ...
@overload
def symbolic_translate(fn: None = None, *, full_graph: bool = False, backend: str = "native") -> Callable[[F], F]: ...
def symbolic_translate(fn: Any = None, *, full_graph: bool = False, backend: str = "native") -> Any:
    """Returns a function that behaves as `fn` does, with its array code compiled. Also works as a decorator.

    With `full_graph`, a call that cannot be captured as one graph raises GraphBreakError before it does anything.
    `backend="numpy"` interprets the graphs instead of compiling them, which is slow but useful for comparison.
    """
    if not isinstance(full_graph, bool):
        raise TypeError(f"full_graph must be True or False, not {full_graph!r}")
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {backend!r}")
    again = functools.partial(symbolic_translate, full_graph=full_graph, backend=backend)
    if fn is None:
        return again
    if type(fn) is types.MethodType:
        return types.MethodType(again(fn.__func__), fn.__self__)
    if type(fn) in (staticmethod, classmethod):
        return type(fn)(again(fn.__func__))
    if not callable(fn):
        raise TypeError(f"symbolic_translate needs a function or another callable, not {type(fn).__name__}: {fn!r:.80}")
    function: Any = fn if type(fn) is types.FunctionType else _calling(fn)
    if marks.is_wrapper(function):
        function = function.__wrapped__
    start_log()
    if settings.is_disabled() or not _is_supported() or not marks.can_trace(function):
        _untraced.add(wrapper := _copy(function))
    else:
        wrapper = wrap(function, first_entry(function.__code__, full_graph, backend))
    return functools.update_wrapper(wrapper, function)


def _calling(target: Any) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    return functools.update_wrapper(call, target, updated=())


def _copy(function: types.FunctionType) -> types.FunctionType:
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


@functools.cache
def _is_supported() -> bool:
    if not SUPPORTED:
        warnings.warn("sot does not know this version of Python, so functions run unchanged", RuntimeWarning, 3)
    return SUPPORTED


def stats(translated: Callable[..., Any]) -> Stats:
    """The totals so far for a function that `symbolic_translate` returned."""
    translated = getattr(translated, "_translated", translated)  # What `tensor.jit.to_static` returns holds one.
    function = translated.__func__ if isinstance(translated, types.MethodType) else translated
    if not isinstance(function, types.FunctionType) or not (marks.is_wrapper(function) or function in _untraced):
        raise TypeError(f"stats needs a function that symbolic_translate returned, not {translated!r:.80}")
    totals: Stats = site_of(function).record.stats if marks.is_wrapper(function) else Stats()
    return totals


def explain(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Calls `fn` once, translated afresh, and reports what was captured, what was not and why, and the times.

    If `fn` is already translated, the report also has the recompilations of its earlier calls.
    """
    function = fn.__func__ if isinstance(fn, types.MethodType) else fn
    earlier = site_of(function).record if type(function) is types.FunctionType and marks.is_wrapper(function) else None
    if not callable(fn):
        raise TypeError(f"explain needs a function or another callable, not {type(fn).__name__}: {fn!r:.80}")
    with journal.recording() as recorded:
        translated = symbolic_translate(fn, backend=earlier.backend if earlier else "native")
        result = translated(*args, **kwargs)
    for event, count in earlier.events.items() if earlier else ():
        recorded.events[event] = max(recorded.events[event], count)
    return Explanation(recorded, getattr(fn, "__qualname__", type(fn).__qualname__), result)


def skip(fn: F) -> F:
    """From now on `fn` is never traced: a call of it is a graph break. Returns `fn`, so it works as a decorator."""
    function = fn.__func__ if isinstance(fn, types.MethodType | staticmethod | classmethod) else fn
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"skip needs a Python function, not {fn!r:.80}")
    marks.skipped.add((function.__wrapped__ if marks.is_wrapper(function) else function).__code__)  # type: ignore[attr-defined]
    for entry in list(first_entries):
        entry.forget()
    return fn


def reset() -> None:
    """Forgets every translation, and zeroes every function's totals."""
    for entry in list(first_entries):
        entry.forget()
        entry.record.stats = Stats()
        entry.record.events.clear()
