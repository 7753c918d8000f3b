"""`print`, and the markers in `psdb`."""

import builtins
import functools
import sys
import types

from sot import psdb
from sot.errors import InternalError
from sot.frontend import NULL
from sot.report.stats import Stop
from sot.tracer.calls import Untraceable, models
from sot.tracer.heap import dicts
from sot.tracer.hints import Fallback
from sot.tracer.models import pure
from sot.tracer.models.text import graph_argument
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.arrays import calls
from sot_kernels.errors import Unsupported

_KNOWN_STREAMS = ("ipykernel.", "_pytest.")


def _writes_plainly(t: Trace) -> bool:
    """A stream that is written in Python could change objects that the trace has read."""
    names = dicts.of_module(t, sys)
    stream = dicts.get(t, names, "stdout")
    if stream is NULL or t.state.heap.get(names):
        return False
    cls = t.type_of(stream)
    return type(t.classes.lookup(cls, "write")) is types.MethodDescriptorType or cls.__module__.startswith(
        _KNOWN_STREAMS
    )


def _as_text(t: Trace, value: Value) -> Value:
    text = pure.attempt(t, str, value)
    return value if text is NULL else text


@functools.wraps(print)
def _print_whole(*values: object, sep: str | None = None, end: str | None = None, flush: bool = False) -> None:
    """If it fails it has written nothing, so that CPython can redo the call."""
    print(str.join(" " if sep is None else sep, map(str, values)) + ("\n" if end is None else end), end="", flush=flush)


@models(print)
def _print(t: Trace, /, *values: Value, **options: Value) -> None:
    if "file" in options or not _writes_plainly(t):
        raise Unsupported("printing to a file or a customised stream is left to Python")
    values = tuple(_as_text(t, value) if t.type_of(value) is list else value for value in values)
    args, settings = graph_argument(t, values), graph_argument(t, tuple(options.values()))
    if args is NULL or settings is NULL:
        raise Unsupported("only numbers, text, arrays and tuples are printed from a graph; format other objects first")
    calls.call(_print_whole, args, dict(zip(options, settings)), returns=None, ordered=True)


models(psdb.print)(lambda t, /, *values, **options: _print(t, "[SOT]", *values, **options))
models(psdb.in_sot)(lambda t: True)
models(psdb.breakpoint)(lambda t: builtins.breakpoint())


@models(psdb.breakgraph)
def _break_graph(t: Trace) -> None:
    raise Untraceable("psdb.breakgraph", "asks for a break")


@models(psdb.fallback)
def _fall_back(t: Trace, recursive: Value = False) -> None:
    frames = t.state.frames
    if len(frames) > 1:
        raise Unsupported("psdb.fallback() asks for a fallback")
    raise Fallback(Stop("psdb.fallback() asks for a fallback", *t.builder.line))


@models(psdb.assert_true)
def _assert_true(t: Trace, condition: Value) -> None:
    if not t.constant(condition):
        raise InternalError(f"psdb.assert_true failed at {':'.join(map(str, t.builder.line))}")
