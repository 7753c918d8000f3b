"""Turns a translation into a version: the Python function that checks its guards and runs it."""

import builtins
import gc
import re
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sot.codes import GENERATED, inner_code
from sot.observers import has_threads
from sot.report.stats import Stop
from sot.runtime import float_warnings, settings
from sot.runtime.failures import Failures
from sot.runtime.spelling import Spelling
from sot.signals import MISS, Original, Signal, restart
from sot.tracer.finalizers import HELD_SINCE
from sot.tracer.guards.sources import GUARD_ERRORS
from sot.tracer.lookout import HAD_THREADS
from sot.tracer.sharing import Sharing
from sot.tracer.translate import Translation
from sot_kernels.arrays.trapping import current_filters
from sot_kernels.ir.aliasing import has_effects
from sot_kernels.ir.float_errors import ErrorLog
from sot_kernels.ir.graph import MISMATCH, Interrupted, Paused, Surprise

Run = Callable[..., Any]

_BUILTINS = {name: value for name, value in vars(builtins).items() if name != "_"}  # Safe from a user's patches.
_TO_LOOP = Signal((Original(to_loop=True),))
_LOOSER_THAN_NOT = re.compile(r" and | or | if |:=|lambda")
_GUARD_ERRORS = f"({', '.join(each.__name__ for each in GUARD_ERRORS)})"


@dataclass(frozen=True)
class VersionText:
    """A version's text. Each guard is a variable and its expression, or "" and a condition."""

    parameters: str
    guards: list[tuple[str, str]]
    body: list[str]
    names: dict[str, Any]

    def compile(self) -> Run:
        return self._function(self._checks() + self.body)

    def failing_guard(self, code: types.CodeType, *args: Any) -> str:
        """In the user's names, as far as may be."""
        number = self._function(self._checks("at"))(*args)
        if number is None:
            return "the dtype, shape or layout of an array, or the type of a number"
        return (
            Spelling(code, self.names, self.guards[:number]).of_guard(self.guards[number][1])
            if number
            else "the settings in force"
        )

    def readable(self, code: types.CodeType) -> str:
        lines = [
            f"{variable} = {expression}" if variable else f"require {expression}"
            for variable, expression in self.guards
        ]
        return Spelling(code, self.names, []).renamed("\n".join(lines + self.body))

    def _checks(self, progress: str = "") -> list[str]:
        """With `progress`, that variable holds the number of the guard being checked, and a failure returns it."""
        lines = ["try:"]
        for number, (variable, expression) in enumerate(self.guards):
            lines += [f"    {progress} = {number}"] * bool(progress)
            # Brackets make CPython's parser a third slower, which counts with a model's thousands of guards.
            condition = f"({expression})" if _LOOSER_THAN_NOT.search(expression) else expression
            check = f"if not {condition}: return {progress or 'MISS'}"
            lines.append(f"    {variable} = {expression}" if variable else f"    {check}")
        return [*lines, f"except {_GUARD_ERRORS}:", f"    return {progress or 'MISS'}"]

    def _function(self, lines: list[str]) -> Run:
        module = builtins.compile("\n    ".join([f"def version({self.parameters}):", *lines]), GENERATED, "exec")
        return types.FunctionType(inner_code(module), self.names)


@dataclass(frozen=True, eq=False)
class Version:
    """One translation of a site, ready to run. It returns MISS unless its guards hold."""

    run: Run
    text: VersionText | None = None  # None for a fallback.
    breaks: tuple[Stop, ...] = ()
    has_graph: bool = False
    kernels: int = 0


def write(
    translation: Translation, parameters: str, entry: Callable[..., Any] | None, in_force: settings.Settings
) -> VersionText:
    """With no `entry` the graph is empty, or else too small, and then only the guards are of use."""
    guards, use_original = translation.guards, translation.is_too_small
    name = guards.constant
    lines = [("", f"{name(settings.current.get)}() is {name(in_force)}"), *guards.lines]
    original = Signal((Original(tuple(translation.breaks), declined=not use_original),))
    names: dict[str, Any] = {"MISS": MISS, "restart": restart, "__builtins__": _BUILTINS}
    failures = Failures(translation.exits, names)
    if use_original:
        # These guards only decide when a better translation is worth trying.
        lines += [("", condition) for condition in translation.array_guards]
        body = [f"return {name(original)}"]
    elif entry is None:
        exit_ = translation.exits[translation.only_exit or 0]
        body = ["error = None", *_unless_intact(translation.sharing, "restart(None)"), *exit_.writes, *exit_.lines]
        body.append(f"return {exit_.result}")
    else:
        body = _run_graph(translation, entry, name(original), failures)
        if translation.sharing.holds_collector:
            body = _without_collector(body, name)
        if translation.has_guesses:
            lines.append(("", f"not {name(failures.lessons)}"))
    names |= guards.constants
    return VersionText(parameters, lines, body, names)


def _run_graph(translation: Translation, entry: Callable[..., Any], original: str, failures: Failures) -> list[str]:
    name = translation.guards.constant
    state, last, is_quiet = float_warnings.error_state.get, float_warnings.last_quiet, float_warnings.is_quiet
    body = [f"if {name(state)}() is not {name(last)}[0] and not {name(is_quiet)}(): return {original}"]
    restarts = {number for number, exit_ in enumerate(translation.exits) if exit_.is_restart}
    reporter = float_warnings.Reporter(translation.graph, restarts)
    reports_here = reporter.can_warn and has_effects(translation.graph)
    if reports_here:  # CPython must raise a warning that a filter makes an error, and could not start again later.
        are_new = f"{name(current_filters)}() != {name(float_warnings.last_harmless)}"
        body.append(f"if {are_new} and {name(reporter.may_raise)}(): return {original}")
    polls = [node.attr for block in translation.graph.blocks() for node in block.nodes if node.op == "poll"]
    if any(poll.must_leave and poll.must_leave is poll.must_leave_copies for poll in polls):
        body.append(f"{HAD_THREADS} = {name(has_threads)}()")
    body += _transaction(translation, entry)
    report = [f"if 1 in {name(reporter.log.flags)}: {name(reporter.report)}()"] * reports_here
    # The graph's own ends come before the exits of checks that fail.
    for number, exit_ in sorted(enumerate(translation.exits), key=lambda pair: pair[1].is_failure):
        targets = f"_, {', '.join(exit_.variables)}"
        if not exit_.is_failure:
            lines = [f"{targets} = out", *exit_.writes, *report, *exit_.lines, f"return {exit_.result}"]
        elif exit_.is_restart:
            lines = [f"{name(reporter.log.clear)}()"] * reports_here
        else:  # An exception may follow the outputs.
            lines = [f"{targets} = out[: {len(exit_.variables) + 1}]", *exit_.writes] if exit_.writes else []
        body += [f"if out[0] == {number}:", *(f"    {line}" for line in lines)] if lines else []
    body.append(f"if out[0] < 0: return MISS if out[0] == {MISMATCH.number} else {original}")
    if translation.sharing.pauses:
        # What a handler raises must reach the function's own `except` and `finally` blocks.
        body += [
            f"try: {name(_let_others_run)}()",
            f"except BaseException as raised: interrupted = {name(Interrupted)}(raised)",
        ]
    return [*body, *report, f"return {name(failures.signal)}(out, locals())"]


def _without_collector(body: list[str], name: Callable[[Any], str]) -> list[str]:
    """The new set at the end starts any collection that has become due."""
    return [
        f"{HELD_SINCE} = {name(gc.isenabled)}() and {name(time.perf_counter)}()",
        "try:",
        f"    {name(gc.disable)}()",
        *(f"    {line}" for line in body),
        "finally:",
        f"    if {HELD_SINCE}: {name(gc.enable)}(); set()",
    ]


def _transaction(translation: Translation, entry: Callable[..., Any]) -> list[str]:
    """Runs the graph. Nothing else can run between the check of the witnesses and the exit's writes."""
    guards, sharing = translation.guards, translation.sharing
    inputs = "".join(f"{source.name}, " for source in translation.inputs)
    thrown_away = f"{guards.constant(_throw_away)}(out, {guards.constant(translation.graph.log)}, {sharing.pauses})"
    if not sharing.witnesses and not sharing.acts:
        return [f"out = {guards.constant(entry)}({inputs})"]
    if not sharing.acts:
        return [f"out = {guards.call(entry, inputs)}", *_unless_intact(sharing, thrown_away)]
    if not sharing.claims:
        return [*_unless_intact(sharing, "restart(None)"), f"out = {guards.call(entry, inputs)}"]
    return [
        "is_claimed = False",
        "def claim():",
        "    nonlocal is_claimed",
        f"    if not ({' and '.join(sharing.witnesses) or True}): raise LookupError",
        "    is_claimed = True",
        f"out = {guards.call(entry, inputs + 'claim, ')}",
        *_unless_intact(sharing, thrown_away, "is_claimed or "),
    ]


def _unless_intact(sharing: Sharing, result: str, prefix: str = "") -> list[str]:
    if not sharing.witnesses:
        return []
    return [
        f"try: is_intact = {prefix}{' and '.join(sharing.witnesses)}",
        f"except {_GUARD_ERRORS}: is_intact = False",
        f"if not is_intact: return {result}",
    ]


def _throw_away(out: tuple[Any, ...], log: ErrorLog, has_loop: bool) -> Signal:
    """Somebody else has changed what the graph was about to overwrite, so CPython does its work again."""
    log.clear()
    last = out[-1]
    while type(last) is tuple and last and type(last[0]) is int:  # A function's answer, inside its caller's.
        last = last[-1]
    error = last if isinstance(last, BaseException) and type(last) not in (Paused, Surprise) else None
    return _TO_LOOP if has_loop and error is None else restart(error)


def _let_others_run() -> None:
    """CPython handles signals and switches threads on entering a function."""
