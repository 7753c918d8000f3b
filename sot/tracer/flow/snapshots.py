"""Takes snapshots: states from which CPython can do the work again if a later check fails."""

from sot.tracer.flow.exits import Exits
from sot.tracer.polyfills.marks import RESUMABLE
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import Made


def take(t: Trace, exits: Exits) -> bool:
    """Called between instructions of the top frame. Returns False if it cannot be done, or an older one is better."""
    state, top = t.state, t.state.frames[-1]
    if (
        (state.scope and state.scope.is_pure)
        or top.index >= 0
        or not top.instruction.resumable
        or not can_resume(state)
    ):
        return False
    if t.builder.snapshot and (not is_plain(state) or any(_is_in_handler(state, each) for each in top.stack)):
        return False
    saved = state.copy()
    t.builder.take_snapshot(lambda: exits.redoing(saved))
    return True


def is_plain(state: State) -> bool:
    """Returns whether the frames are all the user's own functions, with none of the graph's among them."""
    return not state.scope and not any(frame.internal or frame.generator for frame in state.frames)


def _is_in_handler(state: State, value: object) -> bool:
    """Such a generator cannot be rebuilt, but an older snapshot may not need it."""
    contents = state.heap.get(value) if type(value) is Made else None
    return type(contents) is Frame and contents.instruction.handler is not None


def can_resume(state: State) -> bool:
    """Returns whether each frame under the top one is at a point where CPython could take the next one's result."""
    frames = state.frames[state.base :]
    if state.handling or any(frame.internal and frame.code not in RESUMABLE for frame in frames):
        return False
    return all(_awaits(caller, callee) for caller, callee in zip(frames, frames[1:]))


def is_calling(frame: Frame) -> bool:
    return frame.index == len(frame.instruction.ops) and frame.instruction.ends_in_call


def _awaits(caller: Frame, callee: Frame) -> bool:
    if not callee.generator:
        return is_calling(caller) and not callee.catch
    # The `for` statement simply asks the rebuilt generator again.
    name, *args = caller.instruction.ops[0]
    return name == "next" and caller.stack[-args[0]] is callee.generator and not callee.instruction.handler
