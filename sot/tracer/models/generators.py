"""Generators that the trace makes. The heap holds the suspended frame."""

import types

from kernels.ir.builder import Unsupported
from sot.tracer.calls import models
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Made, Value

_RUNNING, _FINISHED = "running", "finished"


def start(t: Trace) -> Made:
    frame = t.state.frames.pop()
    return t.new(types.GeneratorType, frame)


def suspend(t: Trace) -> None:
    if t.state.handling:
        raise Unsupported("a generator yields while an exception is being handled")
    frame = t.state.frames.pop()
    assert frame.generator
    t.state.heap[frame.generator] = frame


def finish(t: Trace, frame: Frame, result: Value) -> Made:
    """The StopIteration that carries the result."""
    assert frame.generator
    t.state.heap[frame.generator] = _FINISHED
    return t.new(StopIteration, {"args": () if result is None else (result,), "raised": True})


def escape(t: Trace, frame: Frame, exception: Made) -> Made:
    """What the generator's caller sees of an exception that ends it."""
    assert frame.generator
    t.state.heap[frame.generator] = _FINISHED
    return t.new(RuntimeError, {}) if issubclass(exception.cls, StopIteration) else exception


@models(types.GeneratorType.__next__, types.GeneratorType.send)
def _resume(t: Trace, generator: Value, value: Value = None, /) -> Frame:
    if type(generator) is not Made:
        raise Unsupported("advancing a generator from outside runs in Python")
    suspended = t.state.heap[generator]
    if suspended is _FINISHED:
        t.fail(StopIteration)
    if suspended is _RUNNING or (value is not None and not suspended.generator):
        raise Unsupported("the generator is running, or has not started")
    t.clock += 1
    t.state.heap[generator] = _RUNNING
    frame: Frame = suspended.copy()
    frame.generator, frame.catch = generator, ()
    frame.stack.append(value)
    return frame


@models(types.GeneratorType.__iter__)
def _iterate(t: Trace, generator: Value, /) -> Value:
    return generator
