"""The ways out of a graph, each with the Python that runs after it."""

from dataclasses import dataclass

from sot.frontend import tally
from sot.signals import Break, Redo, Signal, Stopped
from sot.tracer.flow.rebuilding import Writer
from sot.tracer.state import State
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.ir.graph import Exit, Invoke

# More count towards the limits on nodes: each check of an unrolled loop hands back the whole list that it is building.
_USUAL_OUTPUTS = 16
_RESTART = "restart(error)"


@dataclass(frozen=True)
class ExitCode:
    variables: list[str]  # They receive what the graph returns.
    writes: list[str]  # To outside objects.
    lines: list[str]  # They make the objects that the result needs.
    result: str
    is_failure: bool  # Then the result may use `error`, the exception that came with it or None.

    @property
    def is_restart(self) -> bool:
        return self.result == _RESTART


class Exits:
    def __init__(self, t: Trace) -> None:
        self.t = t
        self.code: list[ExitCode] = []

    def restart(self) -> Exit:
        """Nothing has happened yet, so the original code runs."""
        return self._finish(Writer(self.t, State([], {})), _RESTART, failed=True)

    def giving_up(self) -> Exit:
        """For a pure function, which leaves it to its caller to say where CPython goes on."""
        writer = Writer(self.t, State([], {}))
        return self._finish(writer, _signal(writer, Redo(()), "error"), failed=True)

    def returning(self, state: State, result: Value) -> Exit:
        writer = Writer(self.t, state)
        return self._finish(writer, writer.spell(result))

    def breaking(self, state: State, action: Break | Stopped) -> Exit:
        writer = Writer(self.t, state)
        return self._finish(writer, _signal(writer, action, writer.frame(state.frames[0], keep_dead=True)))

    def redoing(self, state: State, shared: dict[int, Value] | None = None) -> Exit:
        """`shared` are the objects that the exits of a function which is being called will need."""
        writer = Writer(self.t, state, is_failure=True)
        offsets, frames = writer.frames(writer.outermost_frames)
        for number, value in (shared or {}).items():
            writer.lines.append(f"shared[{number}] = {writer.spell(value)}")
        return self._finish(writer, _signal(writer, Redo(offsets), "error", frames), failed=True)

    def _finish(self, writer: Writer, result: str, failed: bool = False) -> Exit:
        for header, trips in () if writer.state.scope else writer.state.trips.items():
            if type(trips) is not int or trips:
                writer.lines.append(f"{writer.name(tally(self.t.request.code, header))}[0] -= {writer.spell(trips)}")
        writer.finish()
        self.t.builder.nodes += max(0, len(writer.boxes) - _USUAL_OUTPUTS)
        variables = [f"o{index}" for index in range(len(writer.boxes))]
        writes, rest = writer.lines[: writer.writes], writer.lines[writer.writes :]
        self.code.append(ExitCode(variables, writes, rest, result, failed))
        return Exit(len(self.code) - 1, tuple(writer.boxes))

    def drop_unused(self) -> None:
        """Forgets the exits of what was traced before going back to a checkpoint, and numbers the others in a row."""
        used: dict[Exit, None] = {}
        for block in self.t.builder.graph.blocks():
            end = block.end.exit if isinstance(block.end, Invoke) else block.end
            found = (*(node.exit for node in block.nodes), end)
            used |= {each: None for each in found if isinstance(each, Exit) and each.number >= 0}
        self.code = [self.code[exit_.number] for exit_ in used]
        for number, exit_ in enumerate(used):
            exit_.number = number


def _signal(writer: Writer, action: object, *data: str) -> str:
    return f"{writer.name(Signal)}(({writer.name(action)}, {', '.join(data)}))"
