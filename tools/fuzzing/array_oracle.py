"""Compares all that a translated array program does with what it does under NumPy."""

import gc
import math
import time
import tracemalloc
import types
import weakref

import numpy as np

import sot

from .array_memory import guarding_new_arrays, live_blocks
from .array_rounding import shaken
from .array_watching import casts_wildly
from .campaign import Verdict, failure
from .lines import FILENAME, extent_of_capture, line_of, lines_run

_HELPERS = compile(
    """
def clamp(x, most):
    if x > most:
        return most
    return x

def first_over(v, limit):
    for at in range(len(v)):
        if v[at] > limit:
            return at
    return -1

def bump(v, at):
    v[0] += 1
    v[at] -= 2

def step(old, new):
    new[1:] = old[:-1] % 5 + 1
    return new, old
""",
    "<helpers>",
    "exec",
)
_SHAKES = 96
_MOST_SECONDS = 0.3
_MOST_BYTES = 50 << 20  # Comparing three runs takes several times as much.
_MOST_ARRAYS = 40  # How many of a call's first arrays each later one is compared with, for identity and overlap.


def namespace():
    names = {"np": np, "math": math, "breakgraph": sot.psdb.breakgraph}
    names["windows"] = np.lib.stride_tricks.sliding_window_view
    exec(_HELPERS, names)
    return names


def define(source):
    exec(compile(source, FILENAME, "exec"), names := namespace())
    return names["f"]


def is_affordable(case):
    """Whether NumPy runs it quickly, and within memory. A crash here skips the seed too."""
    function, deadline = define(case.source), time.process_time() + _MOST_SECONDS
    tracemalloc.start()
    try:
        for call in case.calls:
            try:
                with guarding_new_arrays():  # Some of NumPy's own functions stray, such as `einsum` of an empty array.
                    function(*call.arguments())
            except Exception as error:
                if isinstance(error, MemoryError):
                    return False
        return time.process_time() < deadline and tracemalloc.get_traced_memory()[1] < _MOST_BYTES
    finally:
        tracemalloc.stop()


def judge(case, backend):
    function = define(case.source)
    translated, is_undefined = sot.symbolic_translate(function, backend=backend), False
    for call in case.calls:
        with guarding_new_arrays():
            got = observe(translated, call)
        runs = (observe(shaken(case.source, namespace(), seed), call) for seed in range(_SHAKES))
        if found := difference(got, want := observe(function, call), runs):
            if not (_spills_buffer(case.source, got, want) or casts_wildly(case.source, namespace(), call.arguments())):
                return failure("mismatch", f"{found}\n{call}: {_described(call.arguments())}")
            is_undefined = True
    return Verdict("undefined in NumPy") if is_undefined else _warm_verdict(translated, function, case.calls[-1])


def _spills_buffer(source, got, want):
    """When `power` raises, NumPy still casts its uninitialised buffer into `out`."""
    if got["raised"] != want["raised"] or not want["message"].startswith("Integers to negative"):
        return False
    return "out=" in source.splitlines()[want["raised"][1] - 1]


def observe(function, call):
    """All that the call leaves behind, by name. Floats and strides are given as arrays."""
    args = call.arguments()
    given = [getattr(each, "v", each) for each in args]
    facts, arrays = {"raised": None, "message": ""}, []
    try:
        outcome = function(*args)
    except sot.SotError:
        raise
    except Exception as error:
        outcome, facts["raised"], facts["message"] = None, (type(error), line_of(error)), str(error)
    # A view that a native loop appends to a list is a new object each time, which is a documented limit.
    appended = tuple(f"args[{index}][" for index, each in enumerate(args) if type(each) is list)

    def keeps_identity(path, value):
        return not path.startswith(appended) or any(value is each for each in given)

    def note(path, value):
        facts[f"type of {path}"] = type(value)
        if isinstance(value, list | tuple):
            facts[f"length of {path}"] = len(value)
            for index, item in enumerate(value):
                note(f"{path}[{index}]", item)
        elif isinstance(value, types.SimpleNamespace):
            note(f"vars({path})", list(vars(value).values()))
        elif isinstance(value, np.ndarray):
            facts[f"form of {path}"] = value.dtype, value.ndim, value.flags.writeable
            facts[path] = value
            facts[f"strides of {path}"] = np.where(np.greater(value.shape, 1) & (value.size > 0), value.strides, 0)
            facts[f"arrays that {path} is"] = [
                name
                for name, other in arrays
                if other is value and keeps_identity(path, value) and keeps_identity(name, value)
            ]
            facts[f"arrays that {path} overlaps"] = [
                name for name, other in arrays if np.may_share_memory(other, value)
            ]
            if len(arrays) < _MOST_ARRAYS:
                arrays.append((path, value))
        else:
            facts[path] = np.asarray(value) if isinstance(value, float | complex | np.generic) else value

    note("args", args)
    note("result", outcome)
    for index, each in enumerate(given):
        while isinstance(getattr(each, "base", None), np.ndarray):
            facts[f"memory around args[{index}]"] = each = each.base
    return facts


def difference(got, want, shaken_runs):
    """The first fact that differs by more than the roundings that are allowed can explain."""
    left = {name: _distance(got.get(name), value) for name, value in want.items()}
    left = {name: distance for name, distance in left.items() if np.any(distance)}
    for run in shaken_runs if left else ():
        if run["raised"] != got["raised"]:  # It differs in everything, and so says nothing about ours.
            continue
        left = {name: _unexplained(left[name], got.get(name), want[name], run.get(name)) for name in left}
        left = {name: distance for name, distance in left.items() if np.any(distance)}
        if not left:
            break
    for name, distance in left.items():
        ours, theirs = got.get(name), want[name]
        if not np.ndim(distance):
            return f"{name}: got {ours!r:.300}, want {theirs!r:.300}"
        at = tuple(map(int, np.argwhere(distance)[0]))
        count = f"{np.count_nonzero(distance)} of {distance.size} differ"
        return f"{name}{list(at)}: got {ours[at]!r}, want {theirs[at]!r}; {count}"
    return None


def _unexplained(distance, ours, theirs, shaken):
    """What is left of the distance between two values of a fact, given a third that is also allowed."""
    if not isinstance(theirs, np.ndarray | int | str):  # Types and aliases have no neighbours: ours must turn up.
        return _distance(ours, shaken)
    spread = _distance(shaken, theirs)
    if not _are_alike(shaken, theirs):  # An int, a text or a shape that depends on rounding may be any other.
        return 0 if spread else distance
    if not _are_alike(ours, theirs):
        return distance
    is_chaotic = spread > 0.1 * np.maximum(abs(theirs), 1)
    return np.where((distance <= 4 * spread) | is_chaotic, 0, distance)


def _are_alike(a, b):
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and (a.dtype, a.shape) == (b.dtype, b.shape)


def _distance(a, b):
    """For each element, if the two are like arrays. Zeros of opposite sign are the least distance apart."""
    if not _are_alike(a, b):
        return 0 if type(a) is type(b) and not isinstance(a, np.ndarray) and a == b else math.inf
    if a.tobytes() == b.tobytes():
        return 0
    if a.dtype.kind == "c":
        return np.maximum(_distance(a.real, b.real), _distance(a.imag, b.imag))
    if a.dtype.kind != "f":
        return np.where(a == b, 0, math.inf)
    same = ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
    gap = np.where(a == b, 5e-324, abs(a.astype(float) - b))
    return np.where(same, 0, np.where(np.isnan(gap), math.inf, gap))


def _described(args):
    def one(value):
        if isinstance(value, np.ndarray):
            return f"{value.dtype}{list(value.shape)}/{[stride // value.itemsize for stride in value.strides]}"
        return f"{value!r:.40}"

    return " ".join(map(one, args))


def _warm_verdict(translated, function, call):
    """Calls it once more, to see what leaks and how much of the function CPython still runs."""
    gc.collect()
    before, blocks, args = sot.stats(translated), live_blocks(), call.arguments()
    arrays = [weakref.ref(each) for each in args if isinstance(each, np.ndarray)]
    with guarding_new_arrays():
        lines = lines_run(translated, *args)
    del args
    gc.collect()
    stats = sot.stats(translated)
    if kept := sum(each() is not None for each in arrays):
        return failure("leak", f"{kept} arguments outlive the call")
    if live_blocks() > blocks and stats.translations == before.translations:  # A new graph may hold constants.
        return failure("leak", f"{live_blocks() - blocks} arrays or temporaries outlive the call")
    extent = extent_of_capture(lines, lines and lines_run(function, *call.arguments()))
    return Verdict(extent if stats.graphs else "not captured", stats.breaks[0].reason if stats.breaks else "")
