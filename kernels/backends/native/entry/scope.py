"""The entry function's values, and the references and memory that it holds."""

import functools
import operator
from typing import Literal

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Module, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U8, Value
from sot_kernels.backends.native.loops.alarms import Alarm
from sot_kernels.backends.native.loops.tripwires import Tripwire
from sot_kernels.backends.native.math import Number
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.backends.native.runtime.memory import give_back
from sot_kernels.ir.float_errors import ErrorLog, Operation
from sot_kernels.ir.graph import Node, Operand
from sot_kernels.ir.sizes import Size


class Slots:
    """Pointers that must be released however the function ends. They lie in memory, so one loop does that."""

    def __init__(self, fn: Function, holds: Literal["objects", "results", "memory"]) -> None:
        self.fn, self.holds = fn, holds
        self._array = Value(fn, PTR, f"%{holds}")
        self._numbers: dict[Node, int] = {}
        self._free: list[int] = []
        self._count = 0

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

    def reserve(self, count: int) -> int:
        """The first of so many slots in a row, which belong to no node."""
        self._count += count
        return self._count - count

    def address(self, number: int) -> Value:
        return self._array + 8 * number

    def drop(self, node: Node) -> None:
        self.clear(node)
        self._free.append(self._numbers.pop(node))

    def forget(self, *nodes: Node) -> None:
        """Frees the slots of nodes that were held only on a path that is leaving the function."""
        self._free += [self._numbers.pop(node) for node in nodes if node in self._numbers]

    def release_all(self) -> None:
        """Emitted once, last."""
        if self._count:
            self.fn.at_entry(f"{self._array.name} = alloca [{self._count} x ptr]")
            self.fn.at_entry(f"call void @llvm.memset.p0.i64({self._array}, i8 0, i64 {8 * self._count}, i1 false)")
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


class Scope:
    def __init__(self, module: Module, log: ErrorLog, is_exact: bool) -> None:
        self.fn = fn = Function(module, PTR, [PTR, PTR, I64])
        self.scalars: dict[Node, Number] = {}
        self.objects: dict[Node, Value] = {}  # Of object nodes, and of the buffers that have an ndarray.
        self.data: dict[Node, Value] = {}
        self.local: set[Node] = set()  # What the current block both makes and releases.
        self.borrowed: set[Node] = set()  # As the plan has it.
        self.references, self.memory = Slots(fn, "objects"), Slots(fn, "memory")
        self.results = Slots(fn, "results")  # Apart, since one exit's code serves checks at which other slots differ.
        self.constants: list[object] = []
        self.out_of_memory = fn.label()
        self.has_acted = fn.zeroed(BOOL)  # Whether Python could tell that the graph has run.
        self.has_claimed: Variable | None = None  # None if the graph has no call that claims.
        self._constant_numbers: dict[int, int] = {}
        self.log = log
        self.tripped = fn.zeroed(U8)
        self.tripwire = None if is_exact else Tripwire(fn, lambda: self.tripped.address)
        self.alarm = self.tripwire or Alarm(fn, self._log_start, functools.cache(lambda each: log.reserve([each])))

    def flags(self, operations: tuple[Operation, ...]) -> Value:
        """Where a kernel notes the errors of these operations."""
        return self.tripped.address if self.tripwire else self._log_start() + self.log.reserve(operations)

    def _log_start(self) -> Value:
        return capi.call(self.fn, PTR, "PyByteArray_AsString", self.constant(self.log.flags))

    def constant(self, value: object) -> Value:
        """A borrowed reference. Objects come by way of a tuple, so that the code holds no address."""
        if id(value) not in self._constant_numbers:
            self._constant_numbers[id(value)] = len(self.constants)
            self.constants.append(value)
        return (self.fn.params[0] + (capi.TUPLE_ITEMS + 8 * self._constant_numbers[id(value)])).load(PTR)

    def new_reference(self, borrowed: Value) -> Value:
        return retain(borrowed)

    def object(self, node: Node) -> Value:
        """Returns a borrowed reference. A literal is loaded at each use, so that it takes up no register."""
        return self.constant(node.attr.detail) if node.op == "literal" else self.objects[node]

    def allocated(self, pointer: Value) -> Value:
        self.fn.jump_if(pointer.eq(0), self.out_of_memory, rare=True)
        return pointer

    def bind_array(self, node: Node, array: Value) -> None:
        self.objects[node] = array
        self.data[node] = (array + capi.ARRAY_DATA).load(PTR)

    def scalar(self, operand: Operand) -> Number:
        return self.scalars[operand] if isinstance(operand, Node) else numbers.constant(self.fn, operand)

    def integer(self, operand: Operand) -> Value:
        """An int or bool scalar."""
        value = self.scalar(operand)
        assert isinstance(value, Value)
        return value

    def size(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.fn.const(I64, size)
        terms = []
        for monomial, factor in size.terms.items():
            factors = [self.integer(node) for node in monomial]
            if factor != 1 or not monomial:
                factors.append(self.fn.const(I64, factor))
            terms.append(functools.reduce(operator.mul, factors))
        return sum(terms[1:], terms[0])

    def amount(self, size: Size) -> int | Value:
        return size if isinstance(size, int) else self.size(size)

    def address(self, base: Node, offset: Size) -> Value:
        return self.data[base] + self.amount(offset)
