"""Runs a program over fresh shared objects, with or without a second thread that visits them."""

import functools
import random
import sys

import sot

from .lines import FILENAME
from .python_shared_objects import CHANNELS, COUNTERS, FLAGS, SETUP
from .python_worlds import TooLong

_MOST_LINES = 20_000
_VISITS_BEFORE_STOP = 6


@functools.lru_cache(maxsize=200)
def _compiled(source, filename="<visitor>", mode="exec"):
    return compile(source, filename, mode)


class World:
    """A *state* is what the program has added to each counter so far, with the second thread's share taken off."""

    def __init__(self, source, meeting, backend=None):
        self.meeting, self.names = meeting, {}
        exec(_compiled(SETUP, "<setup>"), self.names)
        exec(_compiled(source, FILENAME), self.names)
        function = self.names["f"]
        self.arguments = [self.names[name] for name in function.__code__.co_varnames[1 : function.__code__.co_argcount]]
        self.function = sot.symbolic_translate(function, backend=backend) if backend else function
        self.counters = [name for name in COUNTERS if name in source]
        self.channels = [name for name in CHANNELS if f"ledger.{name}" in source]
        self.flag = next((flag for flag in FLAGS if flag in source), None)
        self.added, self.given = dict.fromkeys(self.counters, 0), dict.fromkeys(self.channels, 0)
        self.samples = []  # Pairs of a call's number and a state.
        self._rng, self._visits_in_call, self._drained = random.Random(meeting.seed), 0, 0
        self.names["call_number"] = 0
        self._reading = f"call_number, {', '.join(COUNTERS[name].reading for name in self.counters)}"

    def _do(self, statement):
        exec(_compiled(statement), self.names)

    def _value(self, expression):
        return eval(_compiled(expression, mode="eval"), self.names)

    def sample(self):
        """Reads the call's number and every counter in one step."""
        number, *values = self._value(self._reading)
        values = [sum(each) + self._drained if type(each) is list else each for each in values]
        return number, tuple(int(value) - self.added[name] for name, value in zip(self.counters, values))

    def call(self, trips):
        """Returns how many trips the program made. If it has a flag, only that stops it."""
        self._visits_in_call = 0
        if self.flag:
            self._do(f"{self.flag} = False")
        made, _ = self.function(trips, *self.arguments)
        self.names["call_number"] += 1
        return made

    def visit(self):
        """Does the second thread's work, once."""
        self.samples.append(self.sample())
        for name in self.counters:
            if name in self.meeting.rivals and self._is_eager():
                self._do(COUNTERS[name].rival)
                self.added[name] += 1
        if "outbox" in self.meeting.rivals and self._is_eager():
            outbox = self.names["outbox"]
            count = len(outbox)  # The program only appends, so these items stay where they are.
            self._drained += sum(outbox[:count])
            del outbox[:count]
        for name in self.channels:
            if self._is_eager() and self._value(CHANNELS[name].is_free):
                self.names["amount"] = self._rng.randrange(1, 10**6)
                self._do(CHANNELS[name].give.format("amount"))
                self.given[name] += self.names["amount"]
        self._visits_in_call += 1
        if self.flag and self._visits_in_call >= _VISITS_BEFORE_STOP:
            self._do(f"{self.flag} = True")

    def _is_eager(self):
        return self._rng.random() < self.meeting.eagerness

    def received(self, channel):
        """Returns the amount that has reached the ledger or is still waiting."""
        return self._value(f"ledger.{channel} + ({CHANNELS[channel].left})")

    def rehearse(self, trips):
        """Makes one call alone. Returns the state before each line and at the end, and the number of lines that ran."""

        def note(frame, event, arg):
            if frame.f_code.co_filename != FILENAME:
                return None
            states.append(self.sample()[1])
            if event == "line":
                lines.add(frame.f_lineno)
            if len(states) > _MOST_LINES:
                raise TooLong
            if self.flag and frame.f_locals.get("trips", -1) >= trips:
                self._do(f"{self.flag} = True")
            return note

        states, lines = [], set()
        sys.settrace(note)
        try:
            self.call(trips)
        finally:
            sys.settrace(None)
        return states, len(lines)
