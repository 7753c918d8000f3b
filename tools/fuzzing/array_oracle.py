"""Compares all that a translated array program does with what it does under NumPy."""

import contextlib
import gc
import math
import sys
import time
import tracemalloc
import types

import numpy as np

import sot

from .array_rounding import hooked, shaken
from .campaign import Verdict, failure

FILENAME = "<fuzz>"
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
_SHAKES = 48
_MOST_SECONDS = 0.3


def namespace():
    names = {"np": np, "math": math, "breakgraph": sot.psdb.breakgraph}
    names["windows"] = np.lib.stride_tricks.sliding_window_view
    exec(_HELPERS, names)
    return names


def define(source):
    exec(compile(source, FILENAME, "exec"), names := namespace())
    return names["f"]


def is_affordable(case):
    """Whether NumPy runs it quickly, and within memory."""
    function, deadline = define(case.source), time.process_time() + _MOST_SECONDS
    for call in case.calls:
        try:
            function(*call.arguments())
        except Exception as error:
            if isinstance(error, MemoryError):
                return False
    return time.process_time() < deadline


def judge(case, backend):
    function = define(case.source)
    translated = sot.symbolic_translate(function, backend=backend)
    for call in case.calls:
        got, want = observe(translated, call), observe(function, call)
        runs = (observe(shaken(case.source, FILENAME, namespace(), seed), call) for seed in range(_SHAKES))
        if difference := _difference(got, want, runs):
            if _casts_wildly(case.source, call):
                return Verdict("undefined cast")
            return failure("mismatch", f"{difference}\n{call}: {_described(call.arguments())}")
    return _warm_verdict(translated, function, case.calls[-1])


def _casts_wildly(source, call):
    """Whether it may cast to uint32 a float that is out of range, for which NumPy has no one answer."""
    args, found = call.arguments(), []

    def watch(function, *operands, **options):
        result = function(*operands, **options)
        for each in *operands, result:
            if isinstance(each, float | np.ndarray | np.floating) and np.result_type(each).kind == "f":
                found.append(not np.all((each > -(2.0**31)) & (each < 2.0**32)))
        return result

    if "uint32" in source + _described(args):
        watch(lambda *_: None, *args)
        with contextlib.suppress(Exception):
            hooked(source, FILENAME, namespace(), watch)(*args)
    return any(found)


def line_of(error):
    line, entry = None, error.__traceback__
    while entry:
        line, entry = entry.tb_lineno if entry.tb_frame.f_code.co_filename == FILENAME else line, entry.tb_next
    return line


def observe(function, call):
    """All that the call leaves behind, by name. Numbers are given as arrays."""
    args = call.arguments()
    facts, arrays = {"raised": None}, []
    try:
        outcome = function(*args)
    except sot.SotError:
        raise
    except Exception as error:
        outcome, facts["raised"] = None, (type(error).__name__, str(error), line_of(error))
    # A view that a native loop appends to a list is a new object each time, which is a documented limit.
    has_appended = any(type(each) is list and each for each in args)

    def note(path, value):
        facts[f"type of {path}"] = type(value)
        if isinstance(value, list | tuple):
            facts[f"length of {path}"] = len(value)
            for index, item in enumerate(value):
                note(f"{path}[{index}]", item)
        elif isinstance(value, types.SimpleNamespace):
            note(f"vars({path})", list(vars(value).values()))
        elif isinstance(value, np.ndarray):
            facts[f"form of {path}"] = value.dtype, value.shape, value.flags.writeable
            facts[f"strides of {path}"] = [
                step for step, size in zip(value.strides, value.shape) if size > 1 and value.size
            ]
            facts[f"arrays that {path} is"] = [name for name, other in arrays if other is value and not has_appended]
            facts[f"arrays that {path} overlaps"] = [
                name for name, other in arrays if np.may_share_memory(other, value)
            ]
            facts[path] = value
            arrays.extend([(path, value)][: 40 - len(arrays)])
        else:
            facts[path] = np.asarray(value) if isinstance(value, float | complex | np.generic) else value

    note("args", args)
    note("result", outcome)
    for index, each in enumerate(args):
        while isinstance(getattr(each, "base", None), np.ndarray):
            facts[f"memory around args[{index}]"] = each = each.base
    return facts


def _difference(got, want, shaken_runs):
    """The first fact that differs by more than the roundings that are allowed can explain."""
    left = {name: _distance(got.get(name), value) for name, value in want.items()}
    left = {name: distance for name, distance in left.items() if np.any(distance)}
    for run in shaken_runs if left else ():
        for name, distance in list(left.items()):
            spread = _distance(run.get(name), want[name])
            if np.ndim(spread) and not np.ndim(distance) and np.shape(got.get(name)) != spread.shape:
                continue
            is_chaotic = isinstance(want[name], np.ndarray) and spread > 0.1 * np.maximum(abs(want[name]), 1)
            left[name] = np.where((distance <= 4 * spread) | is_chaotic, 0, distance)
            if not left[name].any():
                del left[name]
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


def _distance(a, b):
    """For each element, if the two are like arrays. Zeros of opposite sign are the least distance apart."""
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return 0 if type(a) is type(b) and a == b else math.inf
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return math.inf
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
    before = sot.stats(translated)
    tracemalloc.start()
    lines = _lines_run(translated, call)
    gc.collect()
    left = tracemalloc.take_snapshot().filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
    tracemalloc.stop()
    stats = sot.stats(translated)
    if left.traces and stats.translations == before.translations:
        return failure("leak", f"{len(left.traces)} arrays outlive the call")
    reason = stats.breaks[0].reason if stats.breaks else ""
    if stats.graphs and not lines:
        return Verdict("captured")
    return Verdict("partly captured" if stats.graphs and lines < _lines_run(function, call) else "not captured", reason)


def _lines_run(function, call):
    lines = set()

    def count(frame, event, arg):
        if frame.f_code.co_filename == FILENAME:
            lines.update([frame.f_lineno] * (event == "line"))
            return count

    args = call.arguments()
    sys.settrace(count)
    try:
        with contextlib.suppress(Exception):
            function(*args)
    finally:
        sys.settrace(None)
    return len(lines)
