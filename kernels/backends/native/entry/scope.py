"""A function's values, and the references and memory that it holds."""

import functools
from collections.abc import Hashable, Sequence
from typing import Literal

from sot_kernels.backends.native.bindings import Bindings
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.frames import Frame
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U8, Type, Value
from sot_kernels.backends.native.loops.alarms import Alarm
from sot_kernels.backends.native.loops.tripwires import Tripwire
from sot_kernels.backends.native.math import Number
from sot_kernels.backends.native.runtime.memory import give_back
from sot_kernels.ir.float_errors import ErrorLog, Operation
from sot_kernels.ir.graph import Node

_MOST_INLINE_RELEASES = 8


class Slots:
    """Pointers that must be released however the function ends. They lie in memory, so one loop does that."""

    def __init__(self, fn: Function, holds: Literal["objects", "results", "memory"]) -> None:
        self.fn, self.holds = fn, holds
        self._array = Value(fn, PTR, f"%{holds}")
        self._numbers: dict[Node, int] = {}
        self._free: list[int] = []
        self._count = 0
        self._filled = 0  # A bit for each slot.

    def __contains__(self, node: Node) -> bool:
        return node in self._numbers

    def clear(self, node: Node) -> None:
        """Releases what the node gave when it last ran, if anything."""
        if node not in self._numbers:
            self._numbers[node] = self._count
            self._count += 1
        self._release(self._slot(node).load(PTR))
        self._slot(node).store(self.fn.const(PTR, 0))

    def put(self, node: Node, pointer: Value) -> None:
        """Takes over the pointer. Unless `clear` came first, the node will be dropped within this block."""
        if node not in self._numbers:
            self._numbers[node] = self._free.pop() if self._free else self._count
            self._count = max(self._count, self._numbers[node] + 1)
        self._slot(node).store(pointer)
        self._filled |= 1 << self._numbers[node]

    def reserve(self, count: int) -> int:
        """The first of so many slots in a row, which belong to no node."""
        self._filled |= (1 << count) - 1 << self._count
        self._count += count
        return self._count - count

    def address(self, number: int) -> Value:
        return self._array + 8 * number

    def drop(self, node: Node) -> None:
        self.clear(node)
        self._filled &= ~(1 << self._numbers[node])
        self._free.append(self._numbers.pop(node))

    def forget(self, *nodes: Node) -> None:
        """Frees the slots of nodes that were held only on a path that is leaving the function."""
        self._free += [self._numbers.pop(node) for node in nodes if node in self._numbers]

    def take_filled(self) -> int:
        """Returns a bit for each slot that has been filled, and not dropped, since this was last asked."""
        filled, self._filled = self._filled, 0
        return filled

    def release(self, filled: int) -> None:
        """Releases the slots that have a bit in `filled`, as the function ends. The others must be empty."""
        if filled.bit_count() > _MOST_INLINE_RELEASES:
            with self.fn.loop(0, filled.bit_length()) as index:
                self._release((self._array + index * 8).load(PTR))
            return
        while filled:
            number = filled.bit_length() - 1
            self._release(self.address(number).load(PTR))
            filled ^= 1 << number

    def release_all(self) -> None:
        """Emitted once, when the code of every block has been."""
        if self._count:
            self.fn.at_start(f"{self._array.name} = alloca [{self._count} x ptr]")
            self.fn.at_start(f"call void @llvm.memset.p0.i64({self._array}, i8 0, i64 {8 * self._count}, i1 false)")
            self.fn.module.declare("llvm.memset.p0.i64", "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)")
            with self.fn.loop(0, self._count) as index:
                self._release((self._array + index * 8).load(PTR))

    def _slot(self, node: Node) -> Value:
        return self.address(self._numbers[node])

    def _release(self, pointer: Value) -> None:
        if self.holds != "memory":
            capi.run(self.fn, "Py_DecRef", pointer)
        else:
            give_back(self.fn, pointer)


class Run:
    """What the functions of one graph have in common."""

    def __init__(self, log: ErrorLog, is_exact: bool, has_functions: bool) -> None:
        self.log, self.is_exact, self.has_functions = log, is_exact, has_functions
        self.scopes: list[Scope] = []  # The main function's comes first.
        # Each of these values belongs to the function that computed it.
        self.scalars: dict[Node, Number] = {}
        self.objects: dict[Node, Value] = {}
        self.data: dict[Node, Value] = {}
        self.offsets: dict[str, int] = {}  # Of the shared variables, in the main function's frame.
        self.slots: dict[Hashable, int] = {}  # Among the main function's references.
        self.constants: list[object] = [b""]  # The exits' records will take the first place.
        self._constant_numbers: dict[int, int] = {}

    def constant_offset(self, value: object) -> int:
        """Returns where the tuple of constants holds the object, in bytes."""
        if id(value) not in self._constant_numbers:
            self._constant_numbers[id(value)] = len(self.constants)
            self.constants.append(value)
        return capi.TUPLE_ITEMS + 8 * self._constant_numbers[id(value)]


class Scope(Bindings):
    """For one function. It reads other functions' nodes as it does its own, and they are loaded from their frames."""

    def __init__(self, run: Run, fn: Function, outer: Sequence[Frame] = ()) -> None:
        """Unless it is the main one, the function's first parameters are the addresses of the `outer` frames."""
        self.run, self.fn, self.is_main = run, fn, not outer
        self.frame = frame = Frame(fn, outer)
        self.scalars = frame.view(run.scalars)
        self.objects = frame.view(run.objects)  # Of object nodes, and of the buffers that have an ndarray.
        self.data = frame.view(run.data)
        self.local: set[Node] = set()  # What the current block both makes and releases.
        self.borrowed: set[Node] = set()  # As the plan has it.
        self.references, self.memory = Slots(fn, "objects"), Slots(fn, "memory")
        self.results = Slots(fn, "results")  # Apart, since one exit's code serves checks at which other slots differ.
        self.out_of_memory = fn.label()
        self.main: Scope = self if self.is_main else run.scopes[0]
        run.scopes.append(self)
        self.has_acted = self.shared("has_acted", BOOL)  # Whether Python could tell that the graph has run.
        self.log = log = run.log
        self.tripped = self.shared("tripped", U8)
        self.tripwire = None if run.is_exact else Tripwire(fn, lambda: self.tripped.address)
        offset_of = functools.cache(lambda each: log.reserve([each]))
        self.alarm = self.tripwire or Alarm(fn, self.log_start, offset_of, self.shared("looks", I64))

    def shared(self, name: str, type_: Type) -> Variable:
        """Returns a variable that all the functions of a run have in common, and that is zero at first.

        It must be asked for at the start of the function, and in the main one if in any.
        """
        if not self.run.has_functions:
            return self.fn.zeroed(type_)
        if self.is_main:
            self.run.offsets[name] = self.frame.reserve()
        variable = Variable(self.fn, type_, self.frame.address_of(self.main.frame) + self.run.offsets[name])
        if self.is_main:
            variable.set(0)
        return variable

    def lasting_slot(self, key: Hashable) -> Value:
        """Returns the address of a slot that is empty at first, and that holds its reference for the whole run."""
        if key not in self.run.slots:
            self.run.slots[key] = self.main.references.reserve(1)
        return self.frame.fetch(self.main.references.address(0)) + 8 * self.run.slots[key]

    def flags(self, operations: tuple[Operation, ...]) -> Value:
        return self.log_start() + (0 if self.tripwire else self.log.reserve(operations))

    def log_start(self) -> Value:
        """Returns the address of the log of floating-point errors, or else of the tripwire's cell."""
        if self.tripwire:
            return self.tripped.address
        return capi.call(self.fn, PTR, "PyByteArray_AsString", self.constant(self.log.flags))

    def constant(self, value: object) -> Value:
        """A borrowed reference. Objects come by way of a tuple, so that the code holds no address."""
        return (self.constants() + self.run.constant_offset(value)).load(PTR)

    def constants(self) -> Value:
        return self.frame.fetch(self.main.fn.params[0])

    def object(self, node: Node) -> Value:
        """Returns a borrowed reference. A literal is loaded at each use, so that it takes up no register."""
        return self.constant(node.attr.detail) if node.op == "literal" else self.objects[node]

    def allocated(self, pointer: Value) -> Value:
        self.fn.jump_if(pointer.eq(0), self.out_of_memory, rare=True)
        return pointer

    def bind_array(self, node: Node, array: Value) -> None:
        self.objects[node] = array
        self.data[node] = (array + capi.ARRAY_DATA).load(PTR)
