"""Turns a translation into a version: the Python function that checks its guards and runs it."""

import builtins
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kernels.ir.graph import MISS as NATIVE_MISS
from sot.runtime import settings
from sot.tracer.exits import Break, Signal
from sot.tracer.translate import Translation

Version = Callable[..., Any]

_GUARD_ERRORS = "(LookupError, AttributeError, ArithmeticError, ValueError, TypeError)"


@dataclass(frozen=True, eq=False)
class Original:
    """The original bytecode runs from the site's start, until it ends or comes to one of these breaks."""

    breaks: tuple[Break, ...] = ()


class Restart:
    """A check has failed before anything was done. The data is an exception or None."""


MISS = Signal((None,))
ORIGINAL = Signal((Original(),))


def restart(error: BaseException | None) -> Signal:
    return Signal((Restart(), error))


@dataclass(frozen=True)
class Source:
    """A version's text. `head` is the guards, with `{miss}` for what a failing one returns."""

    parameters: str
    guards: list[tuple[str, str]]
    body: list[str]
    names: dict[str, Any]

    def compile(self, explain: bool = False) -> Version:
        """To `explain` is to return the first failing guard's number, in place of MISS, and to do nothing else."""
        lines = [f"def version({self.parameters}):", "    try:", "        pass"]
        for number, (variable, expression) in enumerate(self.guards):
            lines += [f"        at = {number}"] * explain
            miss = "at" if explain else "MISS"
            lines.append(
                f"        {variable} = {expression}" if variable else f"        if not ({expression}): return {miss}"
            )
        lines += [f"    except {_GUARD_ERRORS}:", f"        return {'at' if explain else 'MISS'}"]
        lines += [] if explain else [f"    {line}" for line in self.body]
        module = builtins.compile("\n".join(lines), "<sot>", "exec")
        code = next(each for each in module.co_consts if isinstance(each, types.CodeType))
        return types.FunctionType(code, self.names)


def write(translation: Translation, parameters: str, entry: Callable[..., Any] | None, use_original: bool) -> Source:
    """With no `entry` the graph is empty. With `use_original` it is too small, and only the guards are of use."""
    guards = translation.guards
    name = guards.constant
    lines = [("", f"{name(settings.current.get)}() is {name(settings.current.get())}"), *guards.lines]
    original = Signal((Original(tuple(translation.breaks)),))
    if use_original:
        # These guards only decide when a better translation is worth trying.
        lines += [("", condition) for condition in translation.array_guards]
        body = [f"return {name(original)}"]
    elif entry is None:
        body = ["out = ()", *translation.exits[translation.only_exit or 0].lines]
    else:
        body = _run_graph(translation, entry, name(original))
    names = {**guards.constants, "MISS": MISS, "restart": restart, "__builtins__": dict(vars(builtins))}
    return Source(parameters, lines, body, names)


def _run_graph(translation: Translation, entry: Callable[..., Any], original: str) -> list[str]:
    name = translation.guards.constant
    is_loud = (
        f"{name(settings.error_state.get)}() is not {name(settings.last_quiet)}[0] and not {name(settings.is_quiet)}()"
    )
    body = [f"if {is_loud}: return {original}"]
    body.append(f"out = {name(entry)}({', '.join(source.name for source in translation.inputs)})")
    # The graph's own ends come before the exits of checks that fail.
    for number, exit_ in sorted(enumerate(translation.exits), key=lambda pair: pair[1].is_failure):
        body.append(f"if out[0] == {number}:")
        body += [f"    {line}" for line in (f"_, {', '.join(exit_.variables)} = out", *exit_.lines)]
    return [*body, f"return MISS if out[0] == {NATIVE_MISS.number} else {original}"]
