"""Holds one copy of a container program, plain or translated, with its own classes and data."""

import contextlib
import functools
import io
import random
import re
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

import sot

from .container_values import GIVEN, PRELUDE
from .lines import FILENAME, line_of
from .python_worlds import Facts, TooLong

_MOST_LINES = 20_000
_CLASSES = ("Plain", "Plain", "Child", "Slotted", "Data")


class Visit(NamedTuple):
    """Describes one call. The seed fixes the sort of each variable, and `contents` what it holds."""

    seed: int
    size: int
    contents: int = 0
    keeps_values: bool = False
    spoiler: str = "pass"  # A statement that first changes the variables.


@functools.lru_cache(maxsize=5000)
def names_in(text: str) -> frozenset[str]:
    """Returns the variables that the text mentions."""
    return frozenset(re.findall(r"(?<![\w'.<])[A-Za-z]\w*", text))


@functools.lru_cache(maxsize=200)
def _compiled(source: str, filename: str) -> types.CodeType:
    return compile(source, filename, "exec")


def class_for(visit: Visit) -> str:
    return random.Random(visit.seed).choice(_CLASSES)


def assignments(source: str, visit: Visit) -> str:
    """Returns the code that makes a call's data."""
    lines = [f"n = {visit.size}; out = []; r = random.Random({visit.seed + visit.contents})"]
    for name in sorted(names_in(source) & GIVEN.keys()):
        lines.append(f"{name} = {random.Random(f'{name} {visit.seed}').choice(GIVEN[name])}")
    return "\n".join(lines)


class World:
    def __init__(self, source: str, first: Visit, is_translated: bool = False) -> None:
        self.source = source
        self.names: dict[str, Any] = {"__name__": "program"}
        exec(_compiled(f"{PRELUDE}\nC = {class_for(first)}", "<prelude>"), self.names)
        exec(compile(source, FILENAME, "exec"), self.names)
        make = self.names.get("make")
        function = make(*[None] * make.__code__.co_argcount) if make else self.names["f"]
        self.variables = sorted(names_in(source) & GIVEN.keys() | {"n", "out", "log"})
        self.parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
        self.cells = _cells_of(function, self.variables)
        self.function = sot.symbolic_translate(function, backend="native") if is_translated else function
        self.result: Any = None
        self._has_values = False

    def prepare(self, visit: Visit) -> None:
        """Gives every variable its value, as a global and in its cell if it has one."""
        self.result = None
        if not (visit.keeps_values and self._has_values):
            exec(_compiled(assignments(self.source, visit), "<values>"), self.names)
            self.names["log"].clear()
        self._has_values = True
        with contextlib.suppress(Exception):
            exec(_compiled(visit.spoiler, "<spoiler>"), self.names)
        for name, cell in self.cells.items():
            cell.cell_contents = self.names[name]
        random.seed(visit.contents)

    def run(self) -> None:
        self.result = self.function(*[self.names[name] for name in self.parameters])

    def roots(self) -> dict[str, Any]:
        cells = {f"cell {name}": cell.cell_contents for name, cell in self.cells.items()}
        return {"result": self.result} | {name: self.names[name] for name in self.variables} | cells

    def observe(self, visit: Visit) -> list[tuple[Any, ...]]:
        """Makes the call, and returns all that it leaves behind."""
        self.prepare(visit)
        facts = Facts()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                self.run()
            except sot.SotError:
                raise
            except RecursionError:  # The wrapper takes frames too, so the effects may stop at another depth.
                return [("raised", RecursionError)]
            except Exception as error:
                facts.note("raised", error)
        facts.note("printed", printed.getvalue())
        facts.note("random", random.random())
        facts.note("C.scale", self.names["C"].scale)
        try:
            for name, value in self.roots().items():
                facts.note(name, value)
        except RecursionError:
            raise TooLong from None
        return list(facts.found)


def _cells_of(function: Any, variables: list[str]) -> dict[str, types.CellType]:
    """Returns the cells of the program's variables, among them those that only its helpers use."""
    cells: dict[str, types.CellType] = {}
    waiting = [function]
    for each in waiting:
        for name, cell in zip(each.__code__.co_freevars, each.__closure__ or ()):
            if name in variables:
                cells[name] = cell
            elif cell.cell_contents not in waiting:
                waiting.append(cell.cell_contents)
    return cells


def rehearse(source: str, visits: Iterable[Visit]) -> int | None:
    """Returns the line at which the last call raises, if it does. Raises TooLong if a call runs many lines."""
    budget = 0

    def watch(frame: types.FrameType, event: str, arg: object) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0:
            raise TooLong
        return watch

    world, line = None, None
    for visit in visits:
        world = world or World(source, visit)
        world.prepare(visit)
        budget, line = _MOST_LINES, None
        sys.settrace(watch)
        try:
            world.run()
        except MemoryError:
            raise TooLong from None
        except Exception as error:
            line = line_of(error)
        finally:
            sys.settrace(None)
    return line
