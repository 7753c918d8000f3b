"""The objects that a program shares with a second thread, and what each side may do to them.

Nothing here races in CPython, which switches threads only at a call, at a backward jump, or where C code releases the
GIL. So `owner.count += 1` is one step, and so is the building of a tuple of attributes and items.
"""

from typing import NamedTuple

SETUP = """
import collections, math, random, types
import numpy as np

class Plain:
    shared = 0

class Slotted:
    __slots__ = ("count", "mail")

def make_cell():
    count = 0
    def add_to_cell(amount):
        nonlocal count
        count += amount
    return add_to_cell, add_to_cell.__closure__[0]

plain, slotted, space = Plain(), Slotted(), types.SimpleNamespace(count=0, stop=False)
plain.count, plain.level, plain.stop, plain.field, plain.rebound = 0, 0.0, False, np.zeros(40), np.zeros(40)
slotted.count, slotted.mail = 0, None
add_to_cell, cell = make_cell()
table, tally, items = {"count": 0, "stop": False}, collections.defaultdict(int, count=0), [0.0, 0, False]
total, halt, signal = 0, False, np.zeros(1)
small, large, bins = np.zeros(40), np.zeros(60_000), np.zeros(4)
outbox, inbox, queue, members, jobs = [], [], collections.deque(), set(), {}
ledger = types.SimpleNamespace(inbox=0, queue=0, members=0, jobs=0, mail=0)
ones, heavy, matrix, rng = np.ones(40), np.ones(60_000), np.eye(12), np.random.default_rng(0)
"""
PARAMETERS = ("plain", "slotted", "space", "table", "items", "small", "large", "bins", "outbox", "inbox", "members")


class Counter(NamedTuple):
    """A number that only grows. The program adds `{}` to it by one of `updates`."""

    reading: str
    updates: tuple[str, ...]
    rival: str = ""  # How the second thread adds 1, if both can do so without a race.


def _contended(place):
    return Counter(place, (f"{place} += {{}}", f"{place} = {place} + {{}}"), f"{place} += 1")


# Each by the text that shows that a program uses it.
OBJECT_COUNTERS = {
    **{
        place: _contended(place)
        for place in (
            *("plain.count", "plain.level", "slotted.count", "space.count", "Plain.shared"),
            *("table['count']", "tally['count']", "items[0]", "items[1]", "total"),
        )
    },
    "add_to_cell": Counter("cell.cell_contents", ("add_to_cell({})",), "cell.cell_contents += 1"),
    "outbox": Counter("[*outbox]", ("outbox.append({})", "outbox.extend([{}])"), "outbox.insert(0, 1)"),
    "plain.rebound": Counter("plain.rebound[0]", ("plain.rebound = plain.rebound + {}",)),
}
# NumPy releases the GIL to write a whole array, so one element of each is read, and only single elements have rivals.
ARRAY_COUNTERS = {
    "small": Counter("small[3]", ("small[:] += {}", "small[1::2] += np.cos(ones[:20] * 0) * {}", "small[3] += {}")),
    "large": Counter("large[-1]", ("large[:] += {}", "np.add(large, np.cos(heavy * 0) * {}, out=large)")),
    "plain.field": Counter("plain.field[0]", ("plain.field += {}", "plain.field[:] = plain.field + {}")),
    "bins": _contended("bins[1]"),
}
COUNTERS = OBJECT_COUNTERS | ARRAY_COUNTERS


class Channel(NamedTuple):
    """The second thread gives amounts, which the program moves to the ledger. Each must arrive exactly once."""

    is_free: str
    give: str
    take: str
    left: str


CHANNELS = {
    "inbox": Channel(
        "len(inbox) < 3", "inbox.insert(0, {})", "if inbox:\n    ledger.inbox += inbox.pop()", "sum(inbox)"
    ),
    "queue": Channel(
        "len(queue) < 3", "queue.append({})", "if queue:\n    ledger.queue += queue.popleft()", "sum(queue)"
    ),
    "members": Channel(
        "'job' not in members",
        "members.add('job'); amount = 1",
        "if 'job' in members:\n    members.remove('job')\n    ledger.members += 1",
        "len(members)",
    ),
    "jobs": Channel("not jobs", "jobs['job'] = {}", "ledger.jobs += jobs.pop('job', 0)", "sum(jobs.values())"),
    "mail": Channel(
        "slotted.mail is None",
        "slotted.mail = {}",
        "if slotted.mail is not None:\n    ledger.mail += slotted.mail\n    slotted.mail = None",
        "slotted.mail or 0",
    ),
}
FLAGS = ("plain.stop", "space.stop", "table['stop']", "items[2]", "halt", "signal[0]")
