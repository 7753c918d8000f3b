"""Builds the text of LLVM modules and functions."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sot_kernels.backends.native.llvm.target import Target
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, Type, Value, literal

_METADATA = """!0 = !{!"branch_weights", i32 1, i32 2000}
!1 = distinct !{!1, !{!"llvm.loop.align", i32 64}}
!2 = !{!"branch_weights", i32 2000, i32 1}"""

_PART_BYTES, _MOST_PARTS = 16_000, 16  # A part takes some 30 ms to compile, of which 2 ms are overhead.

# A part that starts with this line gets LLVM's quickest code generator. Even for a function that is not optimised, the
# usual one takes a time that grows with its values times its blocks.
QUICK = "; quick\n"
_HUGE_BYTES = 100_000


class Import(NamedTuple):
    """A function of another `jit.Library`, which may not have been compiled yet."""

    library: Any
    name: str


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.imports: dict[str, int | Import] = {}  # Addresses stay out of the text, so equal text can share code.
        self._declarations: dict[str, str] = {}
        self._definitions: dict[str, str] = {}
        self._shared: dict[str, str] = {}
        self._apart: list[str] = []  # The functions that may be compiled apart from the rest.
        self.known: dict[Hashable, str] = {}  # Shared functions, by what their makers recognise them by.

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def declare(self, name: str, text: str) -> None:
        self._declarations.setdefault(name, text)

    def define_global(self, name: str, text: str) -> None:
        """`text` follows the equals sign, as in `internal global i64 0`."""
        self._definitions[name] = f"@{name} = {text}"

    def define(self, fn: Function, name: str, *, exported: bool = False, attributes: str = "") -> None:
        linkage = "" if exported else "internal "
        width = f'"min-legal-vector-width"="512" "prefer-vector-width"="{self.target.vector_bytes * 8}"'
        head = f"define {linkage}{fn.result or 'void'} @{name}({', '.join(map(str, fn.params))})"
        body = fn.body()
        if "optnone" in attributes:
            # LLVM's quick instruction selector folds a float's load into a select, which then reads a whole vector.
            body = re.sub(r"= load (?=float|double)", "= load volatile ", body)
        self._definitions[name] = f"{head} nounwind {attributes} {width} {{\n{body}\n}}"

    def share(self, fn: Function, attributes: str = "noinline") -> str:
        """Defines a function unless an identical one exists, and returns its name."""
        key = f"{attributes} {fn.result} {[param.type for param in fn.params]} {fn.body()}"
        if key not in self._shared:
            name = self._shared[key] = f"shared{len(self._shared)}"
            self.define_apart(fn, name, attributes)
        return self._shared[key]

    def define_apart(self, fn: Function, name: str, attributes: str) -> None:
        """Defines a function that may be compiled in another part than its callers."""
        self._apart.append(name)
        self.define(fn, name, exported=True, attributes=attributes)
        self.declare(name, f"declare {fn.result or 'void'} @{name}({', '.join(str(p.type) for p in fn.params)})")

    def undefined(self) -> Iterator[str]:
        """Yields the names that are neither defined nor imported: intrinsics, and the system's functions."""
        return (name for name in self._declarations if name not in self._definitions and name not in self.imports)

    def parts(self) -> list[str]:
        """Texts that can be compiled apart, and are then linked together."""
        shared = dict.fromkeys(self._apart)
        groups = [[name for name in self._definitions if name not in shared]]
        is_quick = any(
            len(text := self._definitions[name]) > _HUGE_BYTES and _is_unoptimized(text) for name in groups[0]
        )
        room = max(_PART_BYTES, sum(len(self._definitions[name]) for name in shared) // _MOST_PARTS)
        size = sum(len(self._definitions[name]) for name in groups[0])
        for name in shared:
            if size > room:
                groups.append([])
                size = 0
            groups[-1].append(name)
            size += len(self._definitions[name])
        first, *others = map(self._text, groups)
        return [QUICK * is_quick + first, *others]

    def _text(self, names: list[str]) -> str:
        body = "\n".join(self._definitions[name] for name in names)
        external = set(re.findall(r"@([\w.]+)", body)).difference(names)
        return "\n".join([*(self._declarations[name] for name in sorted(external)), body, _METADATA])

    def __str__(self) -> str:
        return self._text(list(self._definitions))


def _is_unoptimized(definition: str) -> bool:
    return " optnone " in definition.partition("\n")[0]


class Variable:
    """A mutable local, which LLVM keeps in registers unless it is given an address."""

    def __init__(self, fn: Function, type_: Type, address: Value | None = None) -> None:
        self.fn, self.type = fn, type_
        self.address = fn.allocate(str(type_)) if address is None else address

    def get(self) -> Value:
        return self.fn.emit(self.type, f"load {self.type}, {self.address}")

    def set(self, value: Value | float) -> None:
        value = value if isinstance(value, Value) else self.fn.const(self.type, value)
        self.fn.statement(f"store {value}, {self.address}")


class Function:
    """A function's body under construction. `Module.define` or `Module.share` adds it to the module."""

    def __init__(self, module: Module, result: Type | None, params: Sequence[Type]) -> None:
        self.module, self.result = module, result
        self.params = [Value(self, type_, f"%a{index}") for index, type_ in enumerate(params)]
        self._prologue: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._open = True
        self._scratch_bytes = 0
        self._following: dict[str, list[str]] = {}  # Lines that go right after a value's definition, by its name.

    def body(self) -> str:
        scratch = [f"%scratch = alloca [{self._scratch_bytes} x i8], align 16"] if self._scratch_bytes else []
        following, lines = self._following.copy(), self._lines
        if following:
            lines = [each for line in lines for each in (line, *following.pop(line.partition(" ")[0], ()))]
        early = [line for each in following.values() for line in each]  # For parameters and stack memory.
        return "\n".join(["entry:", *scratch, *self._prologue, *early, *lines])

    @contextmanager
    def right_after(self, value: Value) -> Iterator[None]:
        """What is emitted meanwhile, which must not branch, goes where the value has just been computed."""
        lines, self._lines = self._lines, self._following.setdefault(value.name, [])
        yield
        self._lines = lines

    @property
    def position(self) -> int:
        """A number that grows as code is emitted."""
        return self._count

    def position_of(self, value: Value) -> int:
        """Returns the `position` just after the value was computed, or 0 if it is there from the start."""
        return int(value.name[2:]) if value.name.startswith("%v") else 0

    def make_tail_calls(self) -> None:
        """Turns into a jump each call whose result is returned. No callee may be given stack memory, except scratch."""
        for index, (line, following) in enumerate(itertools.pairwise(self._lines)):
            name, is_call, call = line.partition(" = call ")
            if is_call and following == f"ret {self.result} {name}" and not self._scratch_bytes:
                self._lines[index] = f"{name} = tail call {call}"

    def at_start(self, text: str) -> None:
        self._prologue.append(text)

    def scratch(self, nbytes: int) -> Value:
        """Stack memory for passing to one call. Every such call gets the same memory."""
        self._scratch_bytes = max(self._scratch_bytes, nbytes, 16)
        return Value(self, PTR, "%scratch")

    def statement(self, text: str) -> None:
        self._lines.append(text)

    def emit(self, type_: Type, text: str) -> Value:
        self._count += 1
        name = f"%v{self._count}"
        self._lines.append(f"{name} = {text}")
        return Value(self, type_, name)

    def const(self, type_: Type, number: float) -> Value:
        return Value(self, type_, literal(type_, number))

    def consts(self, element: Type, numbers: Sequence[float]) -> Value:
        """A constant vector."""
        if len(numbers) == 1:
            return self.const(element, numbers[0])
        items = ", ".join(f"{element} {literal(element, number)}" for number in numbers)
        return Value(self, element.vector(len(numbers)), f"<{items}>")

    def symbol(self, name: str, address: int | Import | None = None) -> Value:
        """The address of a function or global of this module, or of an import that lies at `address`."""
        if address is not None:
            self.module.imports[name] = address
            self.module.declare(name, f"@{name} = external global i8")
        return Value(self, PTR, f"@{name}")

    def allocate(self, type_text: str, align: int | None = None) -> Value:
        """Stack memory that lasts for the whole call."""
        self._count += 1
        self._prologue.append(f"%v{self._count} = alloca {type_text}" + (f", align {align}" if align else ""))
        return Value(self, PTR, f"%v{self._count}")

    def variable(self, initial: Value) -> Variable:
        variable = Variable(self, initial.type)
        variable.set(initial)
        return variable

    def zeroed(self, type_: Type) -> Variable:
        """A variable that is zero from the function's start, wherever it is first needed."""
        variable = Variable(self, type_)
        self._prologue.append(f"store {type_} zeroinitializer, {variable.address}")
        return variable

    def call(self, result: Type, callee: str | Value, *args: Value, address: int | Import | None = None) -> Value:
        """Calls a pointer, or a name: an intrinsic, a function of this module or of libc, or an import at `address`."""
        return self.emit(result, self._call(str(result), callee, args, address))

    def run(self, callee: str | Value, *args: Value, address: int | Import | None = None) -> None:
        """Calls a function that returns nothing."""
        self.statement(self._call("void", callee, args, address))

    def _call(self, result: str, callee: str | Value, args: Sequence[Value], address: int | Import | None) -> str:
        if isinstance(callee, str):
            self.module.declare(callee, f"declare {result} @{callee}({', '.join(str(arg.type) for arg in args)})")
            if address is not None:
                self.module.imports[callee] = address
        name = f"@{callee}" if isinstance(callee, str) else callee.name
        return f"call {result} {name}({', '.join(map(str, args))})"

    def prefetch(self, address: Value) -> None:
        """Asks the processor to bring this address into the cache. Any address is safe, even an invalid one."""
        self.run("llvm.prefetch.p0", address, *(self.const(I32, each) for each in (0, 3, 1)))  # To read, as data.

    def label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def start(self, label: str) -> None:
        """Begins a block, falling through into it if the current one has not ended."""
        self.jump(label)
        self._lines.append(f"{label}:")
        self._open = True

    def _end(self, text: str) -> None:
        if self._open:
            self._lines.append(text)
        self._open = False

    def jump(self, label: str) -> None:
        self._end(f"br label %{label}")

    def branch(self, condition: Value, yes: str, no: str, *, rare: bool = False) -> None:
        self._end(f"br {condition}, label %{yes}, label %{no}" + (", !prof !0" if rare else ""))

    def jump_if(self, condition: Value, label: str, *, rare: bool = False) -> None:
        after = self.label()
        self.branch(condition, label, after, rare=rare)
        self.start(after)

    def jump_unless(self, condition: Value, label: str) -> None:
        """Goes on if the condition holds, as it nearly always does."""
        after = self.label()
        self._end(f"br {condition}, label %{after}, label %{label}, !prof !2")
        self.start(after)

    def repeat_if(self, condition: Value, head: str) -> None:
        """Closes a hot loop that began at `head`, and has it start on a cache line."""
        after = self.label()
        self._end(f"br {condition}, label %{head}, label %{after}, !llvm.loop !1")
        self.start(after)

    def ret(self, value: Value | None = None) -> None:
        self._end(f"ret {'void' if value is None else value}")

    @contextmanager
    def when(self, condition: Value, *, rare: bool = False) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after, rare=rare)
        self.start(inside)
        yield
        self.start(after)

    @contextmanager
    def forever(self) -> Iterator[str]:
        """A loop; yields the label that leaves it."""
        head, after = self.label(), self.label()
        self.start(head)
        yield after
        self.jump(head)
        self.start(after)

    @contextmanager
    def each_bit(self, word: Value) -> Iterator[Value]:
        """A loop over the positions of the bits that are set in 64, from the lowest."""
        left = self.variable(word.to(I64))
        with self.forever() as done:
            bits = left.get()
            self.jump_if(bits.eq(0), done)
            left.set(bits & bits - 1)
            yield self.call(I64, "llvm.cttz.i64", bits, self.const(BOOL, 1))

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """`for index in range(start, stop, step)` on int64, with a positive step."""
        counter = self.variable(start if isinstance(start, Value) else self.const(I64, start))
        with self.forever() as done:
            index = counter.get()
            self.jump_if(index >= stop, done)
            yield index
            counter.set(index + step)
