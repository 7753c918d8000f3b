"""How far the original bytecode runs before tracing goes on."""

import types

from sot.frontend import decode, next_stops
from sot.signals import Break, Original

NEXT_TRIP = "next trip"  # After a failed check, which may well pass on the next trip of the loop around it.
AFTER_LOOPS = "after loops"  # Tracing has gained nothing in these loops, but may after them.


def _breaks(action: object) -> tuple[Break, ...]:
    return (action,) if type(action) is Break else action.breaks if type(action) is Original else ()


def wraps_callee(action: object, offset: int) -> bool:
    """Whether the instruction at the offset calls a function that is to be translated on its own."""
    for each in _breaks(action):  # noqa: SIM110
        if each.translate_callee and each.offset == offset:
            return True
    return False


def stops_for(code: types.CodeType, start: int, action: object) -> frozenset[int]:
    decoded = decode(code)
    around = {header: body for header, body in decoded.loops.items() if start in body}
    if action is NEXT_TRIP:
        return frozenset(header for header in around if decoded.instructions[header].resumable)
    if action is AFTER_LOOPS:
        inside = frozenset().union(*around.values())
        leaving = (each for each in inside if not inside.issuperset(decoded.instructions[each].successors()))
        return frozenset(stop for each in leaving for stop in next_stops(code, each) if stop not in inside)
    stops: set[int] = set()
    for each in _breaks(action):
        must_wait = each.translate_callee and each.offset != start
        stops |= {each.offset} if must_wait else next_stops(code, each.offset)
    return frozenset(stops)
