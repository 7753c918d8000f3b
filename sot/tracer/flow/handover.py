"""Turns the tracer's stack of frames into one that CPython can carry on.

CPython can finish an instruction by calling the next frame, and a `for` statement can ask a rebuilt generator again.
Any other way in which one frame waits for another is put in those terms, with the frames in `polyfills/resuming.py`.
"""

import types
from typing import Any

from sot.frontend import NULL, decode
from sot.tracer.polyfills import resuming
from sot.tracer.polyfills.marks import RESTARTABLE, RESUMABLE
from sot.tracer.state import RUNNING, Frame, State
from sot.tracer.values import Made, Value

_YOUNGEST = 2**62  # As a birth date, for an object that no function of the graph inherits.


def for_cpython(state: State) -> State | None:
    """Returns a copy of the state in which each frame calls or iterates the next, or None if there can be none."""
    frames = state.frames[state.base :]
    is_restarted = frames[-1].code in RESTARTABLE and frames[-1].offset in frames[-1].decoded.loops
    if state.handling or not (is_restarted or _can_go_on(frames[-1])):
        return None
    generators: list[Made] = []
    stack, catches, iterator = [frames[-1]], frames[-1].catch, frames[-1].generator  # From the innermost.
    if is_restarted:
        stack, iterator = [], frames[-1].slots[0]
    for caller in reversed(frames[:-1]):
        if stack and stack[-1].generator and stack[-1].instruction.handler:
            return None
        if not _can_go_on(caller):
            if iterator and caller.code in RESTARTABLE:
                iterator, catches = caller.slots[0], caller.catch
            elif _is_in_tail_call(caller):
                catches += caller.catch
            else:
                return None
            continue
        between = _link(caller, iterator, catches, generators)
        if between is None:
            return None
        stack += between
        catches, iterator = caller.catch, caller.generator
    saved = state.copy()
    saved.frames[state.base :] = (frame.copy() for frame in reversed(stack))
    saved.heap.update(dict.fromkeys(generators, RUNNING))
    return saved


def is_plain(state: State) -> bool:
    """Returns whether the frames are the user's own functions, each simply calling the next, and none the graph's."""
    if state.scope or any(frame.internal or frame.generator or frame.catch for frame in state.frames):
        return False
    return all(map(_is_calling, state.frames[:-1]))


def _is_calling(frame: Frame) -> bool:
    """Returns whether the instruction has nothing left to do but keep or drop the result of a call."""
    return frame.instruction.ends_in_call and frame.instruction.ops[frame.index :] in ((), (("pop",),))


def _can_go_on(frame: Frame) -> bool:
    return not frame.internal or frame.code in RESUMABLE


def _is_in_tail_call(frame: Frame) -> bool:
    """Such a frame may be left out."""
    if not _is_calling(frame) or frame.instruction.handler or frame.generator or frame.instruction.next is None:
        return False
    return frame.decoded.instructions[frame.instruction.next].ops == (("return",),)


def _link(caller: Frame, iterator: Value, catches: tuple[Any, ...], generators: list[Made]) -> list[Frame] | None:
    """Returns the frames up to and with the caller, from the innermost. It waits for `iterator`, or else for a call."""
    name, *args = caller.instruction.ops[caller.index - 1]
    if name == "next" and iterator is caller.stack[-args[0]]:
        return [caller]
    frames = [_starting(resuming.asking, iterator)] if iterator else []
    if name == "next":  # The last catch is the statement's own.
        frames += (_calling(resuming.catching, *each) for each in catches[:-1])
        caller, rest = caller.copy(), _calling(resuming.iterating, caller.stack[-args[0]])
        caller.stack[-args[0]] = rest.generator = Made(types.GeneratorType, (), (), _YOUNGEST)
        generators.append(rest.generator)
        return [*frames, rest, caller]
    left = () if _is_calling(caller) else caller.instruction.ops[caller.index :]
    if name not in ("apply", "call", "call_ex") or not all(op[0] == "apply" and op[2] == 1 for op in left):
        return None
    frames += (_calling(resuming.catching, *each) for each in catches)
    return [*frames, *(_calling(resuming.converting, op[1]) for op in left), caller]


def _starting(function: Any, *args: Value) -> Frame:
    decoded = decode(function.__code__)
    slots = [*args, *[NULL] * (len(decoded.names) - len(args))]
    offset = next(at for at, each in decoded.instructions.items() if each.resumable)
    return Frame(function, function.__code__, decoded, slots, offset, internal=True)


def _calling(function: Any, *args: Value) -> Frame:
    frame = _starting(function, NULL, *args)
    frame.offset = next(at for at, each in frame.decoded.instructions.items() if each.ends_in_call)
    return frame
