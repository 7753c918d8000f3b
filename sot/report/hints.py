"""What a user can do about each kind of event."""

import re

from sot.report.journal import Event, Journal
from sot_kernels.ir.graph import Location

# The first pattern that is found in "kind: reason" gives the hint.
_HINTS = {
    "internal error": "this is a fault in sot, and the result is still right; strict mode shows its traceback",
    "psdb|is skipped": "this was asked for; remove the marker to capture it",
    "^recompilation": "a size or an int that changes is compiled once more; for anything else, pass steadier values",
    "^version limit": "wrap a smaller function, whose arguments keep their types and structure",
    "^declined": "pass aligned, writeable arrays that do not overlap, outside any np.errstate that raises",
    "^failed check": "harmless if it raises an error or is rare; otherwise look for huge ints, or sizes that become 1",
    "^small graph": "one operation is as quick in NumPy; wrap a function that does more",
    "has earned": "it is compiled once it has run for longer; SOT_COMPILE=always compiles it at once",
    "another library": "sot cannot speed this call up, only your own functions that it calls; make it less often",
    "grows from call to call": "pass only the part that is needed",
    "dtype|unaligned|arithmetic on a": "convert it to a plain ndarray of a common dtype before the call",
    "generator|iterator": "make a list of it first, or wrap the loop's body on its own",
    "unrolled|not read whole|more than": "wrap the loop's body on its own",
    "only known when the graph runs": "keep the value in an array (np.where, an index array), or pass it in",
    "print|format|str |repr": "format text after the numeric work, or only every so often",
    "NumPy|numpy": "docs/functions.md lists what compiles; one such call between two large graphs costs little",
    "": "a break costs about a microsecond and ends fusion; move this call out of the hot loop if you can",
}


_OFTEN_SIMULATED = 2000  # Instructions, for one line.


def hint_for_python(journal: Journal, line: Location) -> str:
    """For a line that takes time in CPython, with no break on it."""
    if line in journal.library_lines:
        return "the time goes on an import or inside another library, which sot does not speed up"
    return "no compiled code covers this line; sot speeds up array work and Python's own loops, once they are hot"


def hint_for_compiling(journal: Journal, line: Location) -> str:
    if journal.instructions_by_line[line] > _OFTEN_SIMULATED:
        return "it is traced many times over, being unrolled or inlined; one longer loop costs less than several calls"
    return "this is the usual cost, and part of it is saved by the cache in later runs"


def hint(event: Event) -> str:
    text = f"{event.kind}: {event.stop.reason}"
    return next(advice for pattern, advice in _HINTS.items() if re.search(pattern, text))
