"""The buffers in which trips leave their results, and how those become the values that the loop carries."""

from collections.abc import Iterable, Mapping

import numpy as np

from sot_kernels.ir.graph import BOOL, INT, Node, Operand, Reduce
from sot_kernels.ir.sizes import Size, atom
from sot_kernels.ir.views import DType, View
from sot_kernels.passes.trips.carrying import Carried
from sot_kernels.passes.trips.copying import Writer


def _element(buffer: Node, index: Size) -> View:
    return View(buffer, buffer.dtype, (), (index,), ())


class Results:
    """Each buffer has room for `most` trips, whose numbers start at `first`, after an element for the value before."""

    def __init__(self, writer: Writer, nodes: Iterable[Node], lasts: Iterable[Node], first: Size, most: Size) -> None:
        def buffer(dtype: DType) -> Node:
            return writer.add(Node("empty", "buffer", dtype, shape=(most + 1,), strides=(dtype.itemsize,)))

        self._first = first
        self.values = {node: buffer(node.dtype) for node in nodes}
        self.flags = {node: buffer(BOOL) for node in lasts}  # Whether the trip has set a last value.

    @staticmethod
    def of(writer: Writer, carried: list[Carried], first: Size, most: Size) -> "Results":
        lasts = [each.param for each in carried if each.kind == "last"]
        return Results(writer, (each.param for each in carried), lasts, first, most)

    def buffers(self) -> list[Node]:
        return [*self.values.values(), *self.flags.values()]

    def element(self, buffer: Node, trip: Node) -> View:
        return _element(buffer, atom(trip) - self._first + 1)

    def fold(
        self, writer: Writer, carried: list[Carried], before: Mapping[Node, Operand], count: Size
    ) -> tuple[dict[Node, Operand], dict[Node, Operand]]:
        """Returns the carried values after so many trips, and for each last value whether a trip has set it."""

        def reduced(op: str, buffer: Node, start: Size = 0, step: int = 1) -> Node:
            source = View(buffer, buffer.dtype, (count + 1,), (start,), ((0, step),))
            return writer.load(View.of(writer.add(Node("reduce", "buffer", INT, (source,), Reduce(op, (0,))))))

        for param, buffer in self.values.items():
            writer.store(_element(buffer, 0), before[param])
        for buffer in self.flags.values():
            writer.store(_element(buffer, 0), np.True_)
        winners = {
            each: count - atom(reduced("argmax", self.flags[each.param], count, -1))
            for each in carried
            if each.kind == "last"
        }
        are_set = {each.param: writer.scalar("less", BOOL, 0, writer.number(at)) for each, at in winners.items()}
        for each in carried:
            if each.kind in ("maximum", "minimum"):
                winners[each] = atom(reduced(f"arg{each.kind[:3]}", self.values[each.param]))
        after: dict[Node, Operand] = {}
        for each in carried:
            buffer = self.values[each.param]
            is_sum = each.kind == "sum"
            after[each.param] = (
                reduced("add", buffer) if is_sum else writer.load(_element(buffer, winners[each.leader or each]))
            )
        return after, are_set
