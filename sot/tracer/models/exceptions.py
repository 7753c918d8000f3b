"""The `raise` statement."""

from kernels.ir.builder import Unsupported
from sot.tracer.calls import call, models
from sot.tracer.polyfills import primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Made, Raised, Value


def raising(t: Trace, *operands: Value) -> Raised:
    """Causes, contexts and tracebacks are not kept: an exception that has been raised never leaves the trace."""
    if not operands:
        if t.state.handling is None:
            raise Unsupported("the exception being handled comes from outside")
        return Raised(t.state.handling)
    exception, *_ = [_instance(t, each) for each in operands if each is not None] or [t.fail(TypeError)]
    if operands[0] is None:
        t.fail(TypeError)
    t.changing(exception)["raised"] = True
    return Raised(exception)


def _instance(t: Trace, value: Value) -> Made:
    if issubclass(t.type_of(value), type) and issubclass(t.pin(value), BaseException):
        value = call(t, value)
    if type(value) is not Made or not issubclass(value.cls, BaseException):
        raise Unsupported("raising this object is left to Python")
    return value


@models(primitives.unsupported)
def _unsupported(t: Trace, reason: str) -> None:
    raise Unsupported(reason)
