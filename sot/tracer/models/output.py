"""`print`, and the markers in `psdb`."""

import builtins
import sys

from kernels.arrays import calls
from kernels.arrays.symbolic import Symbolic
from kernels.ir.builder import Unsupported
from sot import psdb
from sot.errors import InternalError
from sot.frontend import NULL
from sot.report.stats import Stop
from sot.tracer.calls import models
from sot.tracer.heap import dicts
from sot.tracer.hints import Fallback
from sot.tracer.models import pure
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value


def _printable(t: Trace, value: Value) -> Value:
    """Printing anything else could run the user's code, or show an object whose effects are still pending."""
    if type(value) is Input and t.type_of(value) in (str, int, float):
        return t.handle(value)
    value = t.resolve(value)
    if type(value) is tuple:
        return tuple(_printable(t, item) for item in value)
    if not isinstance(value, Symbolic) and pure.plain(t, value, allow_list=False) is NULL:
        raise Unsupported(f"printing a {t.type_of(value).__name__} is left to Python")
    return t.handle(value) if type(value) is Input else value


@models(print)
def _print(t: Trace, /, *values: Value, **options: Value) -> None:
    if "file" in options or t.state.heap.get(dicts.of_module(t, sys)):
        raise Unsupported("printing to another stream is left to Python")
    args, keywords = _printable(t, values), {name: _printable(t, value) for name, value in options.items()}
    calls.call(builtins.print, args, keywords, returns=None, ordered=True)


models(psdb.print)(lambda t, /, *values, **options: _print(t, "[SOT]", *values, **options))
models(psdb.in_sot)(lambda t: True)
models(psdb.breakpoint)(lambda t: builtins.breakpoint())


@models(psdb.breakgraph)
def _break_graph(t: Trace) -> None:
    raise Unsupported("psdb.breakgraph() asks for a break")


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
