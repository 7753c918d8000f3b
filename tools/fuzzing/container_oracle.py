"""Judges a container program by calling it in a plain world and in a translated one."""

import contextlib
import gc
import io
import itertools
import random
import traceback
from typing import Any

import sot
from sot.errors import InternalError

from .campaign import SKIPPED, Case, Verdict, failure
from .container_references import drift, unexplained
from .container_worlds import Visit, World, assignments, class_for, rehearse
from .lines import extent_of_capture, lines_run
from .python_company import second_thread
from .python_worlds import TooLong

_SIMPLEST = "def f(xs, d):\n    for i in xs:\n        d[i] = [i]"


def warm_up() -> None:
    """Loads the native back end, so that no forked child has to."""
    World(_SIMPLEST, Visit(0, 30), is_translated=True).observe(Visit(0, 30))


def judge(case: Case, idle_share: float = 0) -> Verdict:
    """Compares every call, then counts references over warm calls, then sees how much was captured."""
    first: Visit = case.calls[0]
    try:
        rehearse(case.source, (*case.calls, first, case.calls[-1]._replace(keeps_values=False)))
    except (TooLong, KeyError, NameError, AttributeError, ValueError):  # The shrinker may have deleted `f`.
        return Verdict(SKIPPED)
    gc.collect()
    gc.freeze()  # What earlier programs left would slow each collection.
    has_company = random.Random(f"company {first.seed}").random() < idle_share
    with second_thread() if has_company else contextlib.nullcontext():
        try:
            verdict = _compare(case)
        except TooLong:
            return Verdict(SKIPPED)
        except InternalError as error:
            verdict = failure("internal error", _origin(error))
    if not verdict.is_failure:
        return verdict
    setting = f"C = {class_for(first)}" + ", beside an idle thread" * has_company
    values = assignments(case.source, first).replace("\n", "; ")
    return verdict._replace(detail=f"{verdict.detail}\n  {setting}; {values}")


def _origin(error: BaseException) -> str:
    """Names the functions that raised, which keeps the shrinker to one fault."""
    cause = error.__cause__ or error
    frames = traceback.extract_tb(cause.__traceback__)[:-5:-1]
    return " < ".join(f"{frame.name}:{frame.lineno}" for frame in frames) + f": {cause!r:.200}"


def _compare(case: Case) -> Verdict:
    first = case.calls[0]
    plain, translated = World(case.source, first), World(case.source, first, is_translated=True)
    for count, visit in enumerate(case.calls, 1):
        want, got = plain.observe(visit), translated.observe(visit)
        if got != want:
            return _verdict_on_difference(case.source, case.calls[:count], got, want)
        if want == [("raised", RecursionError)]:
            return Verdict("too deep for both")
        if _miscounted(plain, translated) and (gc.collect(), problem := _miscounted(plain, translated))[1]:
            return failure("wrong count", f"{problem}, after call {count}")

    plain.prepare(first)
    translated.prepare(first)
    extent = extent_of_capture(lines_run(translated.run), lines_run(plain.run))
    if (changes := _drift(translated, case.calls[-1])) and changes != _drift(plain, case.calls[-1]):
        return failure("leak", ", ".join(f"{name}: {step:+} a call" for name, step in changes.items()))
    breaks = sot.stats(translated.function).breaks
    return Verdict(f"{extent} on containers", breaks[0].reason if breaks else "")


def _drift(world: World, visit: Visit) -> dict[str, int]:
    def call_again() -> None:
        world.prepare(visit._replace(keeps_values=False))
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            world.run()

    return drift(call_again, [world.names[name] for name in ("C", "Pair", "Key")])


def _miscounted(plain: World, translated: World) -> str | None:
    excess = unexplained(translated.roots().values()) - unexplained(plain.roots().values())
    return min(excess, default=None)


def _verdict_on_difference(source: str, visits: tuple[Visit, ...], got: list[Any], want: list[Any]) -> Verdict:
    """Excuses a program on which CPython disagrees with itself, as when a set holds a NaN."""
    for world in [World(source, visits[0]) for _ in range(4)]:
        if [world.observe(visit) for visit in visits][-1] != want:
            return Verdict("depends on addresses or the collector")
    ours, theirs = next(pair for pair in itertools.zip_longest(got, want) if pair[0] != pair[1])
    return failure("mismatch", f"in call {len(visits)}\n  got  {ours!s:.300}\n  want {theirs!s:.300}")
