"""Learns which arguments vary from the calls that CPython runs before a function is traced.

Otherwise the first translation would take them for constants, and be of use for one call.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.tracer.guards.sources import Guards
from sot.tracer.hints import History
from sot.tracer.values import Input

_LONGEST = 20  # Items of a tuple, or characters.


def note_arguments(history: History, arguments: Sequence[Any]) -> None:
    """Notes ints, strings and shapes, also inside a tuple. It keeps nothing of the user's alive."""
    number_of = Guards(history.sources).number
    for index, argument in enumerate(arguments):
        number = number_of(f"a{index}", ())
        _note(history.seen[number], argument)
        if type(argument) is tuple and len(argument) <= _LONGEST:
            for at, item in enumerate(argument):
                _note(history.seen[number_of("{}[{}]", (Input(None, number, "", (), False), at))], item)


def _note(seen: set[Any], value: Any) -> None:
    """Two values are enough to show that it varies."""
    if len(seen) >= 2:
        return
    if type(value) is int or (type(value) is str and len(value) <= _LONGEST):
        seen.add(value)
    elif type(value) is np.ndarray:
        seen.add(value.shape)
