"""The state of a body's function, which runs on any thread and touches nothing of Python's."""

import functools

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.bindings import Bindings
from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, Value
from sot_kernels.backends.native.loops.alarms import Alarm, PlainAlarm
from sot_kernels.backends.native.loops.arguments import ARGUMENT_BYTES
from sot_kernels.backends.native.loops.tripwires import Tripwire
from sot_kernels.backends.native.math import lower
from sot_kernels.backends.native.runtime import strips
from sot_kernels.ir.float_errors import ErrorLog, Operation
from sot_kernels.ir.graph import Node
from sot_kernels.ir.trips import Trips

_FUEL = 2**14  # Between two looks at the clock. A unit is a trip of an inner loop.


def argument_offset(index: int) -> int:
    """Returns where one of `Trips.needs` lies in the strip. At -1 is the log of errors, or the tripwire's cell."""
    return strips.STRIP_BYTES + (index + 1) * ARGUMENT_BYTES


class Worker(Bindings):
    def __init__(self, module: Module, trips: Trips, log: ErrorLog | None) -> None:
        """With no `log`, the graph has only a tripwire."""
        self.fn = fn = Function(module, BOOL, [PTR, I64, I64, PTR])
        self.strip, self.first, self.stop, self.journal = fn.params
        self.undone, self._log = trips.undone, log
        self.aborted = self.out_of_memory = fn.label()
        self.scalars, self.data = {}, {}
        for index, node in enumerate(trips.needs()):
            place = self.strip + argument_offset(index)
            if node.kind == "buffer":
                self.data[node] = place.load(PTR)
            else:
                self.scalars[node] = numbers.load(place, node.dtype)
        self.tripwire = None if log else Tripwire(fn, self._log_start)
        self._offset_of = functools.cache(lambda each: log.reserve([each]) if log else 0)
        self.alarm = self.new_alarm()
        self.fuel = fn.variable(fn.const(I64, _FUEL))

    def _log_start(self) -> Value:
        return (self.strip + argument_offset(-1)).load(PTR)

    def flags(self, operations: tuple[Operation, ...]) -> Value:
        return self._log_start() + (self._log.reserve(operations) if self._log else 0)

    def new_alarm(self) -> Alarm:
        return Alarm(self.fn, self._log_start, self._offset_of) if self._log else PlainAlarm(self.fn, self._log_start)

    def emit_scalar(self, node: Node) -> None:
        """Emits a size, a check, a poll or arithmetic."""
        if node.op == "size":
            self.scalars[node] = self.size(node.attr)
        elif node.op == "check":
            self.fn.jump_unless(self.integer(node.args[0]), self.aborted)
        elif node.op == "poll":
            self._poll()
        else:
            args = list(map(self.scalar, node.args))
            self.scalars[node] = lower(node.op, args, node.dtype)
            self.alarm.note(node.op, node.operation, args, self.scalars[node])

    def _poll(self) -> None:
        self.fuel.set(self.fuel.get() - 1)
        with self.fn.when(self.fuel.get() < 0, rare=True):
            self.fuel.set(_FUEL)
            self.fn.jump_if(strips.must_stop(self.strip), self.aborted)
