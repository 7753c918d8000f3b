"""The ways out of a graph, each with the Python that runs after it."""

from dataclasses import dataclass

from sot.frontend import tally
from sot.signals import Break, Redo, Signal, Stopped
from sot.tracer.flow.rebuilding import Writer
from sot.tracer.state import State
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.ir.graph import Exit

# More count towards the limits on nodes: each check of an unrolled loop hands back the whole list that it is building.
_USUAL_OUTPUTS = 16
_RESTART = "restart(error)"


@dataclass(frozen=True)
class ExitCode:
    variables: list[str]  # They receive what the graph returns.
    writes: list[str]  # To outside objects.
    lines: list[str]
    is_failure: bool
    is_restart: bool


class Exits:
    def __init__(self, t: Trace) -> None:
        self.t = t
        self.code: list[ExitCode] = []

    def restart(self) -> Exit:
        """Nothing has happened yet, so the original code runs."""
        return self._finish(Writer(self.t, State([], {})), _RESTART, failed=True)

    def returning(self, state: State, result: Value) -> Exit:
        writer = Writer(self.t, state)
        return self._finish(writer, writer.spell(result))

    def breaking(self, state: State, action: Break | Stopped) -> Exit:
        writer = Writer(self.t, state)
        return self._finish(writer, _signal(writer, action, writer.frame(state.frames[0], keep_dead=True)))

    def redoing(self, state: State) -> Exit:
        writer = Writer(self.t, state)
        frames = (f"({writer.spell(frame.function)}, {writer.frame(frame, keep_dead=False)})" for frame in state.frames)
        action = Redo(tuple(frame.offset for frame in state.frames))
        return self._finish(writer, _signal(writer, action, "error", *frames), failed=True)

    def _finish(self, writer: Writer, result: str, failed: bool = False) -> Exit:
        for header, trips in writer.state.trips.items():
            if type(trips) is not int or trips:
                writer.lines.append(f"{writer.name(tally(self.t.request.code, header))}[0] -= {writer.spell(trips)}")
        writer.finish()
        self.t.builder.nodes += max(0, len(writer.boxes) - _USUAL_OUTPUTS)
        variables = [f"o{index}" for index in range(len(writer.boxes))]
        # Such an exit may also end a block, and then no exception comes with it.
        prelude = [f"error = out[{len(variables) + 1}] if len(out) > {len(variables) + 1} else None"] * failed
        writes, rest = writer.lines[: writer.writes], writer.lines[writer.writes :]
        self.code.append(ExitCode(variables, writes, [*prelude, *rest, f"return {result}"], failed, result == _RESTART))
        return Exit(len(self.code) - 1, tuple(writer.boxes))


def _signal(writer: Writer, action: object, *data: str) -> str:
    return f"{writer.name(Signal)}(({writer.name(action)}, {', '.join(data)}))"
