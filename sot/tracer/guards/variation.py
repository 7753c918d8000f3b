"""Learns which variables change from the calls or trips that CPython runs before they are traced.

Otherwise the first translation would take them for constants, and be of use only once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.tracer.guards.sources import Guards
from sot.tracer.hints import History
from sot.tracer.values import Input

_LONGEST = 20  # Items of a tuple, or characters.


def note_values(history: History, values: Sequence[Any], is_state: bool) -> None:
    """Notes the ints, strings and shapes among a function's arguments or a frame's state, also inside a tuple."""
    number_of = Guards(history.sources).number
    for index, value in enumerate(values):
        number = number_of("state[{}]", (index,)) if is_state else number_of(f"a{index}", ())
        _note(history.seen[number], value)
        if type(value) is tuple and len(value) <= _LONGEST:
            for at, item in enumerate(value):
                _note(history.seen[number_of("{}[{}]", (Input(None, number, "", (), False), at))], item)


def _note(seen: set[Any], value: Any) -> None:
    """Two values are enough to show that it varies."""
    if len(seen) >= 2:
        return
    if type(value) is int or (type(value) is str and len(value) <= _LONGEST):
        seen.add(value)
    elif type(value) is np.ndarray:
        seen.add(value.shape)
