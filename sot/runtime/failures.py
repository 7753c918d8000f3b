"""Turns the answer of a graph that has failed into a signal for the driver.

A graph may have many such exits, and few are ever taken. So their Python is compiled when it is first needed.
"""

import builtins
from types import CodeType
from typing import Any

from sot.codes import GENERATED
from sot.signals import Redo, Signal
from sot.tracer.flow.exits import ExitCode
from sot_kernels.ir.graph import Surprise


class Failures:
    def __init__(self, exits: list[ExitCode], names: dict[str, Any]) -> None:
        self._exits, self._names = exits, names
        self._compiled: dict[int, CodeType] = {}
        self.lessons: list[None] = []  # It stays empty until the graph has met an object that a new one would take.

    def signal(self, out: tuple[Any, ...], variables: dict[str, Any]) -> Signal:
        """`variables` are those of the version. The outermost exit's writes have been made.

        A function of the graph hands its own answer to its caller in place of an exception.
        """
        variables = variables | {"shared": {}}
        outermost = part = self._run(out, variables)
        offsets, frames = list(getattr(part[0], "offsets", ())), list(part[2:])
        while type(part[1]) is tuple:
            part = self._run(part[1], variables)
            offsets += part[0].offsets
            frames += part[2:]
        error = variables.get("interrupted") or part[1]
        if type(error) is Surprise:
            learn, culprit = error.args
            self.lessons += [None] * learn(culprit)
            error = None
        return Signal((Redo(tuple(offsets)) if offsets else outermost[0], error, *frames))

    def _run(self, out: tuple[Any, ...], variables: dict[str, Any]) -> Signal:
        number, exit_ = out[0], self._exits[out[0]]
        if number not in self._compiled:
            text = "\n".join([*exit_.lines, f"result = {exit_.result}"])
            self._compiled[number] = builtins.compile(text, GENERATED, "exec")
        variables.update(zip(exit_.variables, out[1:]))
        # The exit may also end a block, and then no exception comes with it.
        variables["error"] = out[-1] if len(out) > len(exit_.variables) + 1 else None
        exec(self._compiled[number], self._names, variables)
        signal: Signal = variables["result"]
        return signal
