"""Calls code that cannot be traced from inside a derivative's graph, where there can be no break.

Such an *opaque* call is fine as long as no derivative passes through it. Nothing is known of its result at first. The
graph stops where it needs to know, and starts again once a new translation has learnt that. The calls that it had made
by then are not made again: their results come from a logbook.
"""

import functools
import types
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sot.codes import package_of
from sot.errors import GradientError
from sot.report.stats import Stop
from sot.tracer.blame import Blame
from sot.tracer.gradients.logbook import current_logbook
from sot.tracer.gradients.marking import BadCall
from sot.tracer.gradients.reach import may_see_pending_writes
from sot.tracer.hints import Fallback, Retrace
from sot.tracer.live import boxing
from sot.tracer.lookout import Lookout
from sot.tracer.models import operations
from sot.tracer.trace import Trace
from sot.tracer.values import Method, Ref, Value, peek
from sot_kernels.arrays.calls import wrapped
from sot_kernels.errors import Unsupported
from sot_kernels.ir.aliasing import written_buffers
from sot_kernels.ir.graph import Call, Exit, Interrupted, Node, operands_of

HINT = "hint: compute that outside the differentiated function, or write it with the NumPy functions that sot supports"
_REPORTERS = frozenset({"logging", "warnings", "_warnings", "pprint", "tqdm", "matplotlib"})


def retrace_or_refuse(t: Trace, blame: Blame, stop: Stop, error: Unsupported) -> None:
    """Makes the innermost of the user's calls opaque that is not so yet."""
    frames, point, known = t.state.frames, t.state.point, t.hints.opaque
    if isinstance(error, BadCall):
        raise Fallback(stop)
    stop = next((known[point[:depth]] for depth in range(len(point), 0, -1) if point[:depth] in known), stop)
    for depth in reversed(range(len(frames))):
        is_calling = any(op[0] in ("call", "call_ex") for op in frames[depth].instruction.ops)
        if is_calling and blame.is_users(frames[depth]) and point[: depth + 1] not in known:
            known[point[: depth + 1]] = stop
            raise Retrace
    raise Fallback(replace(stop, reason=f"{stop.reason}, so the function cannot be differentiated\n{HINT}"))


def call(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    while type(function) is Method:
        function, args = function.function, (function.receiver, *args)
    values = [function, *args, *kwargs.values()]
    if may_see_pending_writes(t, values) or not boxing.can_box(t, values):
        raise Unsupported("it would not see the function's own objects as they are")
    count, names = len(args), tuple(kwargs)

    def apply(target: Callable[..., Any], *given: Any) -> Any:
        return target(*given[:count], **dict(zip(names, given[count:])))

    boxes = tuple(boxing.box(t, each) for each in values)
    stop, run = t.hints.opaque[t.state.point], operations.called_from_here(t, apply)
    attr = Call(t.builder.failure(), function=run, name="", boxes=boxes, ordered=True, writes_outside=True)
    attr = replace(attr, keeps_arguments=not _only_reports(peek(function)))
    node = t.builder.add(Node("call", "object", args=operands_of(boxes), attr=attr))
    t.opaque_calls[node] = stop
    t.shows_own_objects |= any(map(functools.partial(_is_own, t), values))
    t.builder.note_write()
    t.state.loaded.clear()
    return Ref(node, t.new_kinds())


def _only_reports(function: object) -> bool:
    is_function = type(function) in (types.FunctionType, types.BuiltinFunctionType)
    return function is print or (is_function and package_of(function.__module__) in _REPORTERS)


def _is_own(t: Trace, value: Value) -> bool:
    """Returns whether it is, or holds, a mutable object that the graph has made. A logbook could not restore that."""
    value = t.current(value)
    if type(value) is tuple:
        return any(_is_own(t, item) for item in value)
    return type(value) is Ref and value.born is not None


def allow_restarts(t: Trace, restart: Callable[[], Exit]) -> None:
    """Has the graph start again after it has met an object of a new kind, if no effect would then happen twice."""
    nodes = [node for block in t.builder.graph.blocks() for node in block.nodes]
    ordered = [node for node in nodes if node.is_ordered]
    lookout = functools.cache(lambda guards=t.guards, unwatched=t.unwatched: Lookout(guards, unwatched, ()))
    for node in ordered if t.opaque_calls else ():
        logged = _logged(node.attr.function, t.opaque_calls.get(node), lookout)
        node.attr = replace(wrapped(node.attr, logged), draw="", short_cut=None, is_quick=False)
        node.args = operands_of(node.attr.boxes)
    is_final = (
        (ordered and not t.opaque_calls)
        or any(node.writes_outside and node not in t.opaque_calls for node in nodes)
        or t.shows_own_objects
        # Beside opaque calls, whoever runs the graph puts back the inputs that it has written.
        or any(each.is_shared if t.opaque_calls else each.is_outside for each in written_buffers(t.builder.graph))
    )
    if not is_final and (guesses := [node for node in nodes if getattr(node.attr, "learn", None)]):
        exit_ = restart()
        for node in guesses:
            node.attr = replace(node.attr, exit=exit_)


def _logged(function: Callable[..., Any], stop: Stop | None, lookout: Callable[[], Lookout]) -> Any:
    def logged(*args: Any) -> Any:
        logbook = current_logbook.get()
        if stop is None:
            return logbook.call(function, args)
        # Some functions, such as `ufunc.at`, write even to a read-only array.
        locked = [(each, each.tobytes()) for each in args if type(each) is np.ndarray and not each.flags.writeable]
        fault = "it is given differentiated values and writes to an array"
        try:
            result = logbook.call(function, args)
        except Exception as error:
            if not (locked and isinstance(error, ValueError) and "read-only" in str(error)):
                raise Interrupted(error) from None  # It is thrown into the function, and the call is not made again.
            logbook.was_refused = True
        else:
            if not lookout().guards_hold():
                fault = "it changes something that the rest of the function reads"
            elif all(each.tobytes() == before for each, before in locked):
                return result
        logbook.error = GradientError(str(replace(stop, reason=f"{stop.reason}, and {fault}\n{HINT}")))
        raise logbook.error

    return logged
