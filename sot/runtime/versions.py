"""Turns a translation into a version: the Python function that checks its guards and runs it."""

import builtins
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sot.codes import inner_code
from sot.report.stats import Stop
from sot.runtime import settings
from sot.runtime.spelling import Spelling
from sot.signals import MISS, Original, Signal, restart
from sot.tracer.translate import Translation
from sot_kernels.ir.graph import MISS as NATIVE_MISS

Run = Callable[..., Any]

_BUILTINS = {name: value for name, value in vars(builtins).items() if name != "_"}  # Safe from a user's patches.
_GUARD_ERRORS = "(LookupError, AttributeError, ArithmeticError, ValueError, TypeError)"

_error_state: Any = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
_last_quiet: list[object] = [None]


def _is_quiet() -> bool:
    """Whether NumPy would at most warn of a floating-point error. Guards first compare with `_last_quiet`."""
    quiet = set(np.geterr().values()) <= {"ignore", "warn"}
    if quiet:
        _last_quiet[0] = _error_state.get()
    return quiet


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
            check = f"if not ({expression}): return {progress or 'MISS'}"
            lines.append(f"    {variable} = {expression}" if variable else f"    {check}")
        return [*lines, f"except {_GUARD_ERRORS}:", f"    return {progress or 'MISS'}"]

    def _function(self, lines: list[str]) -> Run:
        module = builtins.compile("\n    ".join([f"def version({self.parameters}):", *lines]), "<sot>", "exec")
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
    if use_original:
        # These guards only decide when a better translation is worth trying.
        lines += [("", condition) for condition in translation.array_guards]
        body = [f"return {name(original)}"]
    elif entry is None:
        body = ["out = ()", *translation.exits[translation.only_exit or 0].lines]
    else:
        body = _run_graph(translation, entry, name(original))
    names = {**guards.constants, "MISS": MISS, "restart": restart, "__builtins__": _BUILTINS}
    return VersionText(parameters, lines, body, names)


def _run_graph(translation: Translation, entry: Callable[..., Any], original: str) -> list[str]:
    name = translation.guards.constant
    is_loud = f"{name(_error_state.get)}() is not {name(_last_quiet)}[0] and not {name(_is_quiet)}()"
    body = [f"if {is_loud}: return {original}"]
    body.append(f"out = {name(entry)}({', '.join(source.name for source in translation.inputs)})")
    # The graph's own ends come before the exits of checks that fail.
    for number, exit_ in sorted(enumerate(translation.exits), key=lambda pair: pair[1].is_failure):
        body.append(f"if out[0] == {number}:")
        outputs = f"out[: {len(exit_.variables) + 1}]" if exit_.is_failure else "out"  # An exception may follow them.
        body += [f"    {line}" for line in (f"_, {', '.join(exit_.variables)} = {outputs}", *exit_.lines)]
    return [*body, f"return MISS if out[0] == {NATIVE_MISS.number} else {original}"]
