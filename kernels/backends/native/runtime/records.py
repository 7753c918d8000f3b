"""Names for the 64-bit words of a structure in native memory."""

from typing import NamedTuple

from sot_kernels.backends.native.llvm.values import BOOL, I64, Type, Value


class Field(NamedTuple):
    """A word at a byte offset from the pointer that each method takes. An `order` makes the access atomic."""

    offset: int
    type: Type = I64

    def get(self, record: Value, order: str = "") -> Value:
        address = record + self.offset
        if not order:
            return address.load(self.type)
        return record.fn.emit(self.type, f"load atomic {self.type}, {address} {order}, align 8")

    def set(self, record: Value, value: Value | int, order: str = "") -> None:
        address, value = record + self.offset, self._value(record, value)
        if order:
            record.fn.statement(f"store atomic {value}, {address} {order}, align 8")
        else:
            address.store(value)

    def add(self, record: Value, amount: Value | int, order: str = "") -> Value:
        """Returns the new value."""
        if not order:
            self.set(record, total := self.get(record) + amount)
            return total
        amount = self._value(record, amount)
        return record.fn.emit(self.type, f"atomicrmw add {record + self.offset}, {amount} {order}") + amount

    def replace(self, record: Value, old: Value, new: Value) -> Value:
        """Compare and swap; returns whether it swapped."""
        fn = record.fn
        outcome = fn.emit(self.type, f"cmpxchg {record + self.offset}, {old}, {new} seq_cst seq_cst")
        return fn.emit(BOOL, f"extractvalue {{ {self.type}, i1 }} {outcome.name}, 1")

    def _value(self, record: Value, value: Value | int) -> Value:
        return value if isinstance(value, Value) else record.fn.const(self.type, value)
