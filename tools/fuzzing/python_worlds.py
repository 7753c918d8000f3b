"""Runs a Python program in two worlds, one plain and one translated, and compares all that each call leaves behind."""

import collections
import contextlib
import functools
import gc
import inspect
import io
import itertools
import os
import random
import re
import resource
import sys
import traceback
import types
from typing import NamedTuple

import numpy as np

import sot

from . import python_library
from .campaign import SKIPPED, Verdict, failure
from .lines import FILENAME, extent_of_capture, line_of, lines_run
from .python_company import second_thread
from .python_rules import FIRST_VALUES, GIVEN_VALUES, RULES, TWINS

_FEW_LINES, _MOST_LINES, _MOST_ITEMS, _MOST_FACTS = 25, 400, 300, 20_000
_MOST_BYTES = 1 << 28  # `items.extend(iter(items))` runs no line, and takes all the memory that it can get.
_SIZED = (str, list, tuple, collections.deque)
_OURS = (sot.codes.GENERATED, os.path.join(os.path.dirname(sot.__file__), "runtime"), os.path.dirname(__file__))
_DEFAULTS = """
g = h = lambda i=0, p=None: i
produce = squares
class K(Plain):
    step = Plain.get
"""


class Call(NamedTuple):
    """A seed gives each variable a value. The calls of one program differ in little, so that most guards hold."""

    seed: int
    changes: tuple = ()  # Pairs of a variable and its own seed.
    keeps_values: bool = False
    upset: str = "pass"  # A statement that first changes the program's globals.
    twins: str = ""  # How each of `TWINS` is made from its original, as in `copy.copy({})`.


class TooLong(BaseException):
    pass


@functools.lru_cache(maxsize=1000)
def _compiled(source, filename=FILENAME):
    return compile(source, filename, "exec")


@functools.lru_cache(maxsize=1000)
def variables_in(text):
    return frozenset(re.findall(r"(?<![\w'])\w+", text)) & FIRST_VALUES.keys()


@functools.lru_cache(maxsize=100)
def _assignments(source, call):
    """For the variables that the program needs. Each may use those before it, which makes aliases."""
    needed, lines = variables_in(source) | {"n"}, []
    for number, name in reversed(list(enumerate(GIVEN_VALUES))):
        if name in needed:
            text = random.Random(dict(call.changes).get(name, call.seed) * 100 + number).choice(RULES[f"given{name}"])
            if call.twins and name in TWINS:
                text = call.twins.format(TWINS[name])
            lines.append(f"{name} = {text}")
            needed |= variables_in(text)
    return lines[::-1]


class World:
    def __init__(self, source, backend=None):
        self.names = dict(python_library.NAMES)
        exec(_compiled(_DEFAULTS, "<defaults>"), self.names)
        self.given = None
        self.source, self.backend = source, backend

    def _values(self, call):
        values, names = {}, python_library.NAMES | {"K": self.names["K"]}
        for line in _assignments(self.source, call):
            exec(_compiled(line, "<values>"), names, values)
        return values

    def prepare(self, call):
        if self.given is None:
            self.names |= self._values(call)
            exec(_compiled(self.source), self.names)
            function = self.names["f"]
            self.parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
            self.function = sot.symbolic_translate(function, backend=self.backend) if self.backend else function
        if self.given is None or not call.keeps_values:
            self.given = self._values(call)
            self.names |= self.given if dict(call.changes).get("globals", call.seed) % 2 else self._values(call)
        with contextlib.suppress(Exception):
            exec(_compiled(call.upset, "<upset>"), self.names)

    def run(self):
        return self.function(*[self.given[name] for name in self.parameters])

    def observe(self, call, collect=lambda: None):
        with contextlib.redirect_stdout(io.StringIO()):
            self.prepare(call)
            collect()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            facts = Facts()
            try:
                facts.note("result", self.run())
            except sot.SotError:
                raise
            except Exception as error:
                facts.note("raised", error)
                traceback.clear_frames(error.__traceback__)  # Which variables they keep alive is a documented limit.
            collect()
            facts.found.append(("printed", _masked(printed.getvalue())))
            facts.note("argument", {name: self.given[name] for name in self.parameters})
            facts.note("global", {name: self.names.get(name, "unbound") for name in self.given})
            facts.note("names of globals", " ".join(sorted(self.names.keys() - {"__warningregistry__"})))
            facts.note("g", self.names["g"])
            facts.note("K.scale", self.names["K"].scale)
            facts.note("handling", sys.exception())
            return facts.found


def _masked(text):
    """Hides addresses. The large ints that programs give to `hex` have fewer digits, or more."""
    return re.sub(r"0[xX][0-9a-fA-F]{9,12}(?![0-9a-fA-F])", "0x", text)


class Facts:
    """A flat description of objects, which says which of the mutable ones are the same."""

    def __init__(self) -> None:
        self.found, self._seen = [], {}

    def note(self, path: str, value: object) -> None:
        kind = type(value)
        if isinstance(value, int | float | complex | bytes | bytearray | range | np.generic | type | None):
            return self.found.append((path, kind.__name__, repr(value)))
        if isinstance(value, str):
            return self.found.append((path, kind.__name__, _masked(value)))
        if not isinstance(value, tuple | frozenset | slice):
            if id(value) in self._seen:
                return self.found.append((path, "is", self._seen[id(value)][0]))
            self._seen[id(value)] = path, value
        self.found.append((path, "a", kind.__qualname__))
        for name, part in self._parts(value):
            if len(self.found) > _MOST_FACTS:
                raise TooLong
            self.note(f"{path}.{name}", part)

    def _parts(self, value):
        if isinstance(value, np.ndarray):
            arrays = (each for each in self._seen.values() if type(each[1]) is np.ndarray)
            shared = [path for path, other in arrays if np.may_share_memory(other, value)]
            yield "array", repr((value.dtype, value.shape, value.tolist(), shared))
        elif isinstance(value, dict):
            yield from enumerate(value.items())
        elif isinstance(value, list | tuple | set | frozenset | collections.deque):
            yield from enumerate(value)
        elif isinstance(value, random.Random):
            yield "state", hash(value.getstate()[1])
        elif isinstance(value, BaseException):
            yield "lines", str(_lines(value))
        elif isinstance(value, types.FunctionType):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                with contextlib.suppress(ValueError):
                    yield name, cell.cell_contents
        elif isinstance(value, types.GeneratorType):
            yield "state", f"{inspect.getgeneratorstate(value)} {value.gi_frame and value.gi_frame.f_lineno}"
        elif hasattr(type(value), "__next__") or hasattr(type(value), "mapping"):
            yield "reduced", _reduced(value)
        for name in _fields(type(value)):
            with contextlib.suppress(AttributeError):
                yield name, object.__getattribute__(value, name)


@functools.lru_cache(maxsize=100)
def _fields(kind):
    names = (
        "args __cause__ __context__ __suppress_context__ __defaults__ __kwdefaults__ __self__ __func__ func keywords"
    )
    names += " maxlen default_factory start stop step"
    slots = ["x", "y", "items"] if issubclass(kind, python_library.Base) and "x" in dir(kind) else []
    slots = slots or list(vars(kind).get("__slots__", ()))
    found = [name for name in names.split() if inspect.isdatadescriptor(getattr(kind, name, None))]
    if kind is types.ModuleType or issubclass(kind, python_library.enum.Enum):
        return ["__name__", "name"]
    return found + [name for name in slots if inspect.ismemberdescriptor(getattr(kind, name, None))] + ["__dict__"]


def _reduced(iterator):
    """What is left of an iterator or a view over a plain container. Others show theirs if a later call uses them."""
    with contextlib.suppress(Exception):
        if "iterator" in type(iterator).__name__:
            return list(python_library.copy.copy(iterator))
        return None if hasattr(iterator, "__next__") else list(iterator)


def _lines(error):
    frames = traceback.walk_tb(error.__traceback__)
    lines = [(frame.f_code.co_name, line) for frame, line in frames if not frame.f_code.co_filename.startswith(_OURS)]
    # Once CPython 3.11 has fused two instructions, it blames the first for the second's unbound variable.
    if lines and type(error) is UnboundLocalError and sys.version_info < (3, 12):
        lines[-1] = lines[-1][0]
    return lines


def rehearse(source, calls):
    """The line at which the last call raises, if it does. Raises TooLong if a call takes much time or memory."""

    def watch(frame, event, arg):
        nonlocal budget
        budget -= 1
        if frame.f_code.co_filename == FILENAME and budget < _MOST_LINES - _FEW_LINES:
            for value in (*frame.f_locals.values(), *map(world.names.get, world.given)):
                size = value.bit_length() if type(value) is int else len(value) if type(value) in _SIZED else 0
                budget = budget if size < _MOST_ITEMS else -1
        if budget < 0:
            raise TooLong
        return watch

    world, line, limits = World(source), None, resource.getrlimit(resource.RLIMIT_DATA)
    with contextlib.redirect_stdout(io.StringIO()):
        for call in calls:
            world.prepare(call)
            budget = _MOST_LINES
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, limits[1]))
            sys.settrace(watch)
            try:
                world.run()
            except Exception as error:
                budget = -1 if isinstance(error, RecursionError | MemoryError) else budget
                line = line_of(error)
            finally:
                sys.settrace(None)
                resource.setrlimit(resource.RLIMIT_DATA, limits)
            if budget < 0:
                raise TooLong
    return line


@contextlib.contextmanager
def quietly():
    """Generators that are left over print as they die, so none may die while another call is being watched."""
    sys.unraisablehook = lambda report: print("unraisable", report.exc_type.__name__)
    gc.disable()
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            yield
        finally:
            gc.collect(0)


def _describe(source, call):
    return "; ".join([*(["the same objects"] if call.keeps_values else _assignments(source, call)), call.upset])


def judge(case, native_share, idle_share=0):
    again = case.calls[-1]._replace(upset="pass")
    try:
        rehearse(case.source, (*case.calls, again))
    except (TooLong, KeyError, NameError):  # The shrinker may have deleted `f`.
        return Verdict(SKIPPED)
    rng = random.Random(case.calls[0].seed)
    backend = "native" if rng.random() < native_share else "numpy"
    # A thread that starts after the first call meets a version that was made for a program without one.
    first_in_company = rng.choice([1, 1, 2]) if rng.random() < idle_share else None
    setting = backend + (f", beside an idle thread from call {first_in_company}" if first_in_company else "")
    plain, translated = World(case.source), World(case.source, backend)
    with contextlib.ExitStack() as company:
        for count, call in enumerate(case.calls, 1):
            if count == first_in_company:
                company.enter_context(second_thread())
            try:
                want = plain.observe(call)
            except TooLong:
                return Verdict(SKIPPED)
            got = translated.observe(call)
            if got != want:
                return _verdict_on_difference(case.source, case.calls[:count], got, want, setting)
        return _warm_verdict(translated, plain, again)


def _verdict_on_difference(source, calls, got, want, setting):
    """Only the facts on which CPython disagrees with itself may differ."""
    unsteady = set()
    for world in [World(source) for _ in range(4)]:
        *_, facts = (world.observe(call, gc.collect) for call in calls)
        unsteady |= {path for path, *_ in set(facts) ^ set(want)}
    steady = [[fact for fact in facts if fact[0] not in unsteady] for facts in (got, want)]
    for ours, theirs in itertools.zip_longest(*steady):
        if ours != theirs:
            values = "".join(f"\n  {_describe(source, call)}" for call in calls)
            return failure("mismatch", f"on {setting}{values}\n  got  {ours!s:.300}\n  want {theirs!s:.300}")
    return Verdict("depends on addresses or the collector")


def _warm_verdict(translated, plain, call):
    """Calls it once more, to see how much of the program CPython still runs."""
    translated.prepare(call)
    plain.prepare(call)
    extent = extent_of_capture(lines_run(translated.run), lines_run(plain.run))
    stats = sot.stats(translated.function)
    has_graph = stats.graphs and extent != "not captured"
    return Verdict(f"{extent} with a graph" if has_graph else extent, stats.breaks[0].reason if stats.breaks else "")
