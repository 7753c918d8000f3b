"""Takes snapshots: states from which CPython can do the work again if a later check fails."""

from sot.tracer.flow import handover
from sot.tracer.flow.exits import Exits
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import Made


def take(t: Trace, exits: Exits) -> bool:
    """Called between instructions of the top frame. Returns False if it cannot be done, or an older one is better."""
    state, top = t.state, t.state.frames[-1]
    if (state.scope and state.scope.is_pure) or top.index >= 0 or not top.instruction.resumable:
        return False
    if t.builder.snapshot and (not handover.is_plain(state) or any(_is_in_handler(state, each) for each in top.stack)):
        return False
    if (saved := handover.for_cpython(state)) is None:
        return False
    t.builder.take_snapshot(lambda: exits.redoing(saved))
    return True


def _is_in_handler(state: State, value: object) -> bool:
    """Such a generator cannot be rebuilt, but an older snapshot may not need it."""
    contents = state.heap.get(value) if type(value) is Made else None
    return type(contents) is Frame and contents.instruction.handler is not None
