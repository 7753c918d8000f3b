"""Writes the Python that rebuilds real objects where the graph is left, and applies the pending effects."""

import types
from dataclasses import dataclass
from typing import Any

from kernels.arrays.symbolic import Symbolic
from kernels.ir.builder import Unsupported
from kernels.ir.graph import Box, Exit
from sot.frontend import NULL
from sot.tracer.guards import namespace
from sot.tracer.state import Appended, Built, Dropped, Frame, State
from sot.tracer.trace import Trace, is_stand_in
from sot.tracer.values import Function, Input, Made, Method, Record, Super, Value, is_constant


class Signal(tuple[Any, ...]):
    """What generated code returns in place of a result: an action for the driver, and its data."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Break:
    """Python runs the instruction at `offset`, and tracing goes on after it. The data is the frame's state."""

    offset: int
    translate_callee: bool


@dataclass(frozen=True)
class Redo:
    """Python runs the rest of the call. The data is an exception or None, then each frame's function and state."""

    offsets: tuple[int, ...]


@dataclass(frozen=True)
class ExitCode:
    variables: list[str]  # They receive what the graph returns.
    lines: list[str]
    is_failure: bool


class LiveGenerator(Unsupported):
    """A generator would have to outlive the trace, so it must be made for real."""

    def __init__(self, generator: Made) -> None:
        super().__init__("a generator is still in use where Python takes over")
        self.generator = generator


class Exits:
    def __init__(self, t: Trace) -> None:
        self.t = t
        self.code: list[ExitCode] = []

    def restart(self) -> Exit:
        """Nothing has happened yet, so the original code runs."""
        return self._finish(_Writer(self.t, State([], {})), "restart(error)", failed=True)

    def returning(self, state: State, result: Value) -> Exit:
        writer = _Writer(self.t, state)
        return self._finish(writer, writer.spell(result))

    def breaking(self, state: State, action: Break) -> Exit:
        writer = _Writer(self.t, state)
        return self._finish(writer, writer.signal(action, writer.frame(state.frames[0], keep_dead=True)))

    def redoing(self, state: State) -> Exit:
        writer = _Writer(self.t, state)
        frames = (f"({writer.spell(frame.function)}, {writer.frame(frame, keep_dead=False)})" for frame in state.frames)
        action = Redo(tuple(frame.offset for frame in state.frames))
        return self._finish(writer, writer.signal(action, "error", *frames), failed=True)

    def _finish(self, writer: "_Writer", result: str, failed: bool = False) -> Exit:
        writer.apply_effects()
        variables = [f"o{index}" for index in range(len(writer.boxes))]
        # Such an exit may also end a block, and then no exception comes with it.
        prelude = [f"error = out[{len(variables) + 1}] if len(out) > {len(variables) + 1} else None"] * failed
        self.code.append(ExitCode(variables + ["*_"] * failed, [*prelude, *writer.lines, f"return {result}"], failed))
        return Exit(len(self.code) - 1, tuple(writer.boxes))


def check_abandoned_generators(state: State, reached: Any = ()) -> None:
    """Dropping a generator that is suspended in `try` or `with` runs code."""
    for owner, contents in state.heap.items():
        if type(contents) is Frame and type(owner) is Made and owner not in reached and contents.instruction.handler:
            raise LiveGenerator(owner)


class _Writer:
    def __init__(self, t: Trace, state: State) -> None:
        self.t, self.state, self.name = t, state, t.guards.constant
        self.boxes: list[Box] = []
        self.lines: list[str] = []
        self._spelled: dict[int, str] = {id(symbol): t.guards.fetch(source) for source, symbol in t.symbols.items()}
        self._kept: list[Value] = []
        self._unfilled: list[Made | Input] = [owner for owner in state.heap if type(owner) is Input]
        check_abandoned_generators(state)

    def signal(self, action: object, *data: str) -> str:
        return f"{self.name(Signal)}(({self.name(action)}, {', '.join(data)}))"

    def frame(self, frame: Frame, keep_dead: bool) -> str:
        first_free = frame.decoded.first_free
        slots = (
            value if slot < first_free and (keep_dead or type(value) is Input or frame.is_live(slot)) else NULL
            for slot, value in enumerate(frame.slots)
        )
        return f"[{', '.join(map(self.spell, (*slots, *frame.stack)))}]"

    def spell(self, value: Value) -> str:
        if not isinstance(value, Made | Symbolic | Function | Method | Record | Super | tuple | slice) or is_constant(
            value
        ):
            return self.t.guards.spell(value)
        if id(value) not in self._spelled:
            self._kept.append(value)
            if isinstance(value, Symbolic):
                self._spelled[id(value)] = f"o{len(self.boxes)}"
                self.boxes.append(value.box())
            else:
                expression = self._made(value) if type(value) is Made else self._immutable(value)
                self._spelled[id(value)] = name = f"m{len(self.lines)}"
                self.lines.append(f"{name} = {expression}")
                for attribute, content in value.attributes.items() if type(value) is Function else ():
                    if attribute != "__closure__":
                        self.lines.append(f"{name}.{attribute} = {self._function_attribute(attribute, content)}")
        return self._spelled[id(value)]

    def _function_attribute(self, name: str, value: Value) -> str:
        if name == "__annotations__" and type(value) is tuple:
            return "{" + self._pairs(zip(value[::2], value[1::2])) + "}"
        return self.spell(value)

    def _each(self, values: Any) -> str:
        return "".join(f"{self.spell(value)}, " for value in values)

    def _pairs(self, pairs: Any) -> str:
        return ", ".join(f"{self.spell(key)}: {self.spell(value)}" for key, value in pairs)

    def _immutable(self, value: Value) -> str:
        if isinstance(value, tuple):
            return f"({self._each(value)})"
        if type(value) is slice:
            return f"{self.name(slice)}({self._each((value.start, value.stop, value.step))})"
        if type(value) is Record:
            return f"{self.name(tuple.__new__)}({self._each((self.t.known(value.cls), value.items))})"
        if type(value) is Super:
            return f"{self.name(super)}({self._each((self.t.known(value.after), value.receiver))})"
        if type(value) is Method:
            function = value.function
            if type(function) in (Input, Function):
                return f"{self.name(types.MethodType)}({self._each((function, value.receiver))})"
            if isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType):
                return f"{self.name(function)}.__get__({self.spell(value.receiver)})"
            return f"{self.name(getattr)}({self._each((value.receiver, function.__name__))})"
        parent = value
        while type(parent) is Function:
            parent = parent.parent
        cells = self.spell(value.attributes.get("__closure__"))
        return f"{self.name(types.FunctionType)}({self.name(value.code)}, {self.spell(parent)}.__globals__, None, None, {cells})"

    def _made(self, made: Made) -> str:
        """An empty object. It is filled later, so that objects may refer to each other."""
        cls, contents = made.cls, self.state.heap[made]
        if cls is types.GeneratorType:
            raise LiveGenerator(made)
        if type(contents) is Built:
            return self.spell(contents.handle)
        if issubclass(cls, BaseException):
            if "args" not in contents or "raised" in contents:
                raise Unsupported("an exception that was raised in the trace is still in use")
            return f"{self.spell(self.t.known(cls))}(*{self.spell(contents['args'])})"
        if is_stand_in(cls):
            fields = self._pairs(contents.items())
            self.apply_effects()  # An iterator can only be put back at its place in a container that is complete.
            return f"{self.name(namespace(cls)['rebuild'].__func__)}(**{{{fields}}})"
        self._unfilled.append(made)
        if cls is list or cls is dict:
            return "[]" if cls is list else "{}"
        if cls in (set, types.CellType, types.SimpleNamespace):
            return f"{self.name(cls)}()"
        return f"{self.name(object.__new__)}({self.spell(self.t.known(cls))})"

    def apply_effects(self) -> None:
        """Every source was fetched before, and no code of the user's runs here, so objects may come in any order."""
        while self._unfilled:
            writes = self._writes(self._unfilled.pop(0))
            self.lines += writes

    def _writes(self, owner: Made | Input) -> list[str]:
        contents, target = self.state.heap[owner], self.spell(owner)
        cls = owner.cls if type(owner) is Made else type(owner.value)  # type: ignore[union-attr]
        if issubclass(cls, set):
            return [f"{self.name(method)}({target}, {self.spell(argument)})" for method, argument in contents]
        if issubclass(cls, list):
            if type(contents) is Appended or type(owner) is Made:
                return [f"{self.name(list.extend)}({target}, ({self._each(contents)}))"] if contents else []
            return [f"{self.name(list.__setitem__)}({target}, {self.name(slice(None))}, ({self._each(contents)}))"]
        if issubclass(cls, dict):
            drops = [
                f"{self.name(dict.pop)}({target}, {self.spell(key.key)}, None)"
                for key in contents
                if type(key) is Dropped
            ]
            template = "{1}[{2}] = {3}" if cls is dict else "{0}({1}, {2}, {3})"
            pairs = ((key, value) for key, value in contents.items() if type(key) is not Dropped)
            return drops + [
                template.format(self.name(dict.__setitem__), target, *map(self.spell, pair)) for pair in pairs
            ]
        return [
            self._field(target, cls, name, value)
            for name, value in contents.items()
            if value is not NULL or type(owner) is Input
        ]

    def _field(self, target: str, cls: type, name: str, value: Value) -> str:
        if name == "__dict__":
            if id(value) in self._spelled:
                return f"{self.name(object.__setattr__)}({target}, '__dict__', {self.spell(value)})"
            self._spelled[id(value)] = variable = f"m{len(self.lines)}"
            self.lines.append(f"{variable} = {self.name(object.__getattribute__)}({target}, '__dict__')")
            self._unfilled.append(value)
            return "pass"
        if value is NULL:
            return f"{self.name(_empty_field)}({target}, {self.name(name)})"
        if cls is types.CellType:
            return f"{target}.cell_contents = {self.spell(value)}"
        return f"{self.name(object.__setattr__)}({target}, {self.name(name)}, {self.spell(value)})"


def _empty_field(owner: object, name: str) -> None:
    object.__setattr__(owner, name, None)
    object.__delattr__(owner, name)
