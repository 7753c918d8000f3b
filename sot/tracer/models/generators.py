"""Generators that the trace makes. The heap holds the suspended frame."""

import types

from sot.frontend import THROW_TAKES_TRACEBACK
from sot.tracer.calls import models, polyfill
from sot.tracer.models import exceptions
from sot.tracer.polyfills import objects
from sot.tracer.state import FINISHED, RUNNING, Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Made, Raised, Value
from sot_kernels.errors import Unsupported


def start(t: Trace) -> Made:
    frame = t.state.frames.pop()
    return t.new(types.GeneratorType, frame)


def suspend(t: Trace) -> None:
    if not t.state.frames[-1].instruction.resumable:
        raise Unsupported("a generator yields while it is handling an exception")
    frame = t.state.frames.pop()
    assert frame.generator
    t.state.heap[frame.generator] = frame


def finish(t: Trace, frame: Frame, result: Value) -> Made:
    """The StopIteration that carries the result."""
    assert frame.generator
    t.state.heap[frame.generator] = FINISHED
    return t.new(StopIteration, {"args": () if result is None else (result,)})


def escape(t: Trace, frame: Frame, exception: Made) -> Made:
    """What the generator's caller sees of an exception that ends it."""
    assert frame.generator
    t.state.heap[frame.generator] = FINISHED
    return t.new(RuntimeError, {}) if issubclass(exception.cls, StopIteration) else exception


def _suspended(t: Trace, generator: Value) -> Frame | None:
    """None if it has finished."""
    if type(generator) is not Made or generator.cls is not types.GeneratorType:
        raise Unsupported("advancing a generator from outside runs in Python")
    contents = t.state.heap[generator]
    if contents is RUNNING:
        raise Unsupported("the generator is already running")
    return None if contents is FINISHED else contents


def _resume(t: Trace, generator: Made, suspended: Frame, value: Value) -> Frame:
    t.replace(generator, RUNNING)
    frame = suspended.copy()
    frame.generator, frame.catch = generator, ()
    frame.stack.append(value)
    return frame


@models(types.GeneratorType.send)
def _send(t: Trace, generator: Value, value: Value, /) -> Frame:
    suspended = _suspended(t, generator)
    if suspended is None:
        raise Raised(t.new(StopIteration, {"args": ()}))
    if not suspended.generator and t.resolve(value) is not None:
        t.fail(TypeError)
    return _resume(t, generator, suspended, value)


models(types.GeneratorType.__next__)(lambda t, generator, /: _send(t, generator, None))
polyfill(types.GeneratorType.close, objects.close)


@models(types.GeneratorType.throw)
def _throw(t: Trace, generator: Value, thrown: Value, /, *rest: Value) -> Frame:
    if rest:
        is_own_class = type(rest[0]) is Made and t.pin(thrown) is rest[0].cls
        has_traceback = len(rest) == 2 and t.type_of(rest[1]) in (types.TracebackType, types.NoneType)
        if not (THROW_TAKES_TRACEBACK and is_own_class and has_traceback):
            raise Unsupported("`throw` with these arguments is left to Python")
        thrown = rest[0]
    raised, suspended = exceptions.raising(t, thrown), _suspended(t, generator)
    if suspended is None:
        raise raised
    if not suspended.generator and issubclass(raised.exception.cls, StopIteration):
        raise Unsupported("throwing StopIteration into a new generator is left to Python")
    instructions = suspended.decoded.instructions.values()
    if any(each.next == suspended.offset and op[0] == "send" for each in instructions for op in each.ops):
        raise Unsupported("throwing into `yield from` is left to Python")
    return _resume(t, generator, suspended, raised)


@models(types.GeneratorType.__iter__)
def _iterate(t: Trace, generator: Value, /) -> Value:
    return generator
