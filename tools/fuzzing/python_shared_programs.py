"""Writes random programs that update the objects which they share with a second thread.

A program has at most one outer loop, and returns the number of its trips. Every two trips add the same to each counter,
so a short run under CPython tells all the states of a long one.
"""

import random
import textwrap
from typing import NamedTuple

from .campaign import Case
from .python_shared_objects import ARRAY_COUNTERS, CHANNELS, COUNTERS, FLAGS, OBJECT_COUNTERS, PARAMETERS

_LIGHT_WORK = (
    "work += np.sin(ones * work).max() * 0",
    "work += float(ones @ ones)",
    "work += np.random.random()",
    "work += random.random()",
    "work += rng.normal()",
    "work += math.sqrt(abs(work)) * 0",
)
_HEAVY_WORK = (
    "work += np.cos(heavy).sum()",
    "work += np.cos(heavy + work).max()",
    "work += np.linalg.eigvalsh(matrix * (1 + abs(work)))[0] * 0",
    "work += np.linalg.det(matrix)",
    "work += np.sort(heavy[:2000])[0]",
    "work += rng.random(2000).sum()",
)
_COMPOUNDS = (
    "if trips % 2:\n{}",
    "if trips % 2 == 0:\n{}\nelse:\n{}",
    "if ones.sum() > 0:\n{}",
    "for _ in range(2):\n{}",
    "for _ in range(17):\n{}",
    "try:\n{}\nfinally:\n{}",
)
_COUNTED_LOOPS = ("for _ in range(n):", "while trips < n:")
_FLAGGED_LOOPS = (
    "while not {}:",
    "while True:\n    if {}:\n        break",
    "for _ in range(1 << 60):\n    if {}:\n        break",
)


class Meeting(NamedTuple):
    """How a program is called, and what the second thread does meanwhile."""

    seed: int
    backend: str | None  # None leaves the program to CPython, which tests the oracle.
    trips: int
    rivals: tuple[str, ...]  # The counters that the second thread adds to.
    eagerness: float  # The chance that it writes one of them, or gives to a channel, on a visit.
    starts_alone: bool  # The first call comes before the thread.


def random_case(seed, options):
    rng = random.Random(f"shared {seed}")
    writer = _Writer(rng)
    source = writer.program(rng.randint(2, max(2, options.lines)))
    backend = None if options.shared_on == "cpython" else options.shared_on
    is_slow = backend != "native" or writer.is_heavy or "range(17)" in source
    trips = rng.choice([1, 3, 20] if is_slow else [3, 40, 3000, 30_000])
    rivals = tuple(name for name in writer.counters if COUNTERS[name].rival and rng.random() < 0.6)
    return Case(source, (Meeting(seed, backend, trips, rivals, rng.choice([0.05, 0.3, 1]), rng.random() < 0.25),))


def _indented(text):
    return textwrap.indent(text, "    ")


class _Writer:
    def __init__(self, rng):
        self.rng, self.helpers = rng, []
        self.counters = rng.sample(sorted(OBJECT_COUNTERS), rng.choice([0, 0, 1, 1, 1, 2, 2, 3]))
        arrays = rng.choice([0, 1, 1, 2] if self.counters else [1, 2])
        self.counters += rng.sample(sorted(ARRAY_COUNTERS), arrays)
        self.channels = rng.sample(sorted(CHANNELS), rng.choice([0, 0, 0, 1]))
        self.work = rng.sample(rng.choice([_LIGHT_WORK, _LIGHT_WORK + _HEAVY_WORK, _HEAVY_WORK]), 2)
        self.is_heavy = "large" in self.counters or any(each in _HEAVY_WORK for each in self.work)

    def program(self, length):
        rng = self.rng
        body = self.block(length, 0)
        if rng.random() < 0.65:
            header = rng.choice(rng.choice([_COUNTED_LOOPS, _FLAGGED_LOOPS])).format(rng.choice(FLAGS))
            loop = f"{header}\n{_indented(body)}\n    trips += 1"
            before, after = (self.block(rng.choice([0, 0, 1, 2]), 2) for _ in range(2))
            body = "\n".join(filter(None, [before, loop, after]))
        parameters = ["n", *(name for name in PARAMETERS if name in body and rng.random() < 0.5)]
        main = self.function(f"f({', '.join(parameters)})", f"trips, work = 0, 0.0\n{body}\nreturn trips, work")
        return "\n".join([*self.helpers, main])

    @staticmethod
    def function(head, body):
        return f"def {head}:\n" + _indented("global total\n" * ("total" in body) + body)

    def block(self, length, level):
        return "\n".join(self.statement(level) for _ in range(length))

    def statement(self, level):
        rng, roll = self.rng, self.rng.random()
        if level < 2 and roll < 0.15:
            template = rng.choice([each for each in _COMPOUNDS if not level or "17" not in each])
            return template.format(*(_indented(self.block(rng.randint(1, 2), level + 1)) for _ in range(2)))
        if level < 2 and roll < 0.25:
            body = self.block(rng.randint(1, 3), level + 1)
            call = f"g{len(self.helpers)}(trips, work)"
            self.helpers.append(self.function(call, f"{body}\nreturn work"))
            return f"work = {call}"
        if rng.random() < 0.3:
            return rng.choice(self.work)
        if self.channels and rng.random() < 0.3:
            return CHANNELS[rng.choice(self.channels)].take
        return rng.choice(COUNTERS[rng.choice(self.counters)].updates).format(rng.choice([1, 1, 2, 3, 7]))
