"""How far the original bytecode runs before tracing goes on."""

import types

from sot.frontend import decode, next_stops, per_code
from sot.signals import Break, Original

NEXT_TRIP = "next trip"  # After a failed check, which may well pass on the next trip of the loop around it.


def _breaks(action: object) -> tuple[Break, ...]:
    return (action,) if type(action) is Break else action.breaks if type(action) is Original else ()


def break_at(action: object, offset: int) -> Break | None:
    """Returns the break at this very instruction, if the driver has something to do before it runs."""
    for each in _breaks(action):
        if each.offset == offset and each.needs_driver:
            return each
    return None


def stops_for(code: types.CodeType, start: int, action: object) -> frozenset[int]:
    if action is NEXT_TRIP:
        return frozenset(loops_around(code, start))
    if type(action) is Original and action.to_loop:
        return frozenset(header for each in decode(code).loops for header in loops_around(code, each))
    stops: set[int] = set()
    for each in _breaks(action):
        must_wait = each.needs_driver and each.offset != start
        stops |= {each.offset} if must_wait else next_stops(code, each.through or each.offset)
    return frozenset(stops)


def loops_around(code: types.CodeType, offset: int) -> tuple[int, ...]:
    """Returns the headers, from the outermost, of the loops round an instruction that a frame can stop at."""
    known = _loops_around(code)
    if offset not in known:
        decoded = decode(code)
        headers = [
            each for each, body in decoded.loops.items() if offset in body and decoded.instructions[each].resumable
        ]
        known[offset] = tuple(sorted(headers, key=lambda header: -len(decoded.loops[header])))
    return known[offset]


@per_code
def _loops_around(code: types.CodeType) -> dict[int, tuple[int, ...]]:
    return {}


def exits_of(code: types.CodeType, header: int) -> frozenset[int]:
    """Returns the first instructions after a loop at which a frame can stop, by whichever way it is left."""
    decoded = decode(code)
    inside = decoded.loops[header]
    leaving = (each for each in inside if not inside.issuperset(decoded.instructions[each].successors()))
    return frozenset(stop for each in leaving for stop in next_stops(code, each) if stop not in inside)
