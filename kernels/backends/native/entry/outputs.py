"""Writes the records that tell `runtime/leaving.py` how to make each exit's outputs.

The code must put every output in memory. A store where the value is computed serves any number of exits, and is the
rule. But in hot code, a value that a few nearby exits need is *spilled* by each of them, after the branch that leads
out. So either way a value costs a bounded number of instructions.
"""

from array import array
from collections import Counter
from collections.abc import Mapping

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.runtime.leaving import AREA_BITS, NO_AXIS, Area, Kind
from sot_kernels.ir.graph import INT, Access, Box, Exit, Node, Operand
from sot_kernels.ir.sizes import Size, atoms, terms_of
from sot_kernels.ir.views import DType, View, dense_strides

_MOST_SPILLS = 4  # Of one value.
# In instructions. A value would hardly stay in a register for longer, and LLVM would toil over it.
_LONGEST_WAIT = 1000
_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "u": Kind.INT, "f": Kind.FLOAT, "c": Kind.COMPLEX}


class Records:
    """The table of one graph."""

    def __init__(self) -> None:
        self._words = array("q")
        self._offsets: dict[tuple[int, ...], int] = {}

    def add(self, *words: int) -> int:
        """Returns the offset in bytes of these words, which are added unless they have been before."""
        if words not in self._offsets:
            self._offsets[words] = 8 * len(self._words)
            self._words.extend(words)
        return self._offsets[words]

    def __bytes__(self) -> bytes:
        return self._words.tobytes()


def _location(area: int, offset: int) -> int:
    return offset << AREA_BITS | area


class Outputs:
    """For the exits of one function, once all its blocks have been emitted."""

    def __init__(self, scope: Scope, records: Records, exits: Mapping[Exit, int]) -> None:
        """`exits` gives the position in the code at which each is first taken, in that order."""
        self._scope, self._run, self._frame, self._records = scope, scope.run, scope.frame, records
        self._areas = {fn: area for area, fn in enumerate(self._frame.outer, Area.FIRST_OUTER_FRAME)}
        self._uses: Counter[Node] = Counter()
        self._last_uses: dict[Node, int] = {}
        for exit_, position in exits.items():
            self._uses.update(exit_.reads())
            self._last_uses.update(dict.fromkeys(exit_.reads(), position))
        for node, count in list(self._uses.items()):
            for atom in atoms(node.shape + node.strides):
                self._uses[atom] += count
        self._items: dict[tuple[Operand, bool | Node], int] = {}  # Those of nodes that are the same for every exit.
        # These belong to the exit in hand.
        self._spilled: dict[str, int] = {}
        self._copies: dict[Node, int] = {}
        self._is_particular = False  # Whether the item in hand uses either.

    def record(self, exit_: Exit, has_error: bool) -> int:
        """Emits the exit's spills, and returns the offset of its record."""
        self._spilled, self._copies = {}, {}
        known = self._items
        items = [self._number(INT, self._immediate(True), [self._immediate(exit_.number)])]
        items += [(type(box.value) is Node and known.get(box[:2])) or self._item(box) for box in exit_.outputs]
        if has_error:
            items.append(self._records.add(Kind.ERROR, self._constant(None)))
        return self._records.add(len(self._copies), len(items), *map(self._copy, self._copies), *items)

    def _item(self, box: Box) -> int:
        value, self._is_particular = box.value, False
        if isinstance(value, View):
            return self._view(value, box.access)
        if isinstance(value, Node) and value.kind != "scalar":
            item = self._records.add(Kind.OBJECT, self._object(value))
        else:
            python = self._parts(box.python)[0] if isinstance(box.python, Node) else self._immediate(box.python)
            item = self._number(value.dtype, python, self._parts(value))
        if isinstance(value, Node) and not self._is_particular:
            self._items[value, box.python] = item
        return item

    def _number(self, dtype: DType, python: int, parts: list[int]) -> int:
        gap = dtype.itemsize // 2 if len(parts) == 2 else 8
        return self._records.add(_KINDS[dtype.kind], python, self._constant(dtype), parts[0], parts[-1], gap)

    def _immediate(self, word: int) -> int:
        return _location(Area.TABLE, self._records.add(word))

    def _parts(self, scalar: Node | np.generic) -> list[int]:
        """Returns the location of a real number, or of each half of a complex one."""
        if isinstance(scalar, Node):
            return [self._locate(scalar, part) for part in numbers.parts(self._run.scalars[scalar])]
        halves = [scalar.real, scalar.imag] if isinstance(scalar, np.complexfloating) else [scalar]
        words = array("q", b"".join(half.tobytes().ljust(8, b"\0") for half in halves))
        return list(map(self._immediate, words))

    def _constant(self, value: object) -> int:
        return _location(Area.CONSTANTS, self._run.constant_offset(value))

    def _object(self, node: Node) -> int:
        if node.op == "literal":
            return self._constant(node.attr.detail)
        if node in self._run.objects:
            return self._locate(node, self._run.objects[node])
        self._is_particular = True
        return _location(Area.COPIES, capi.TUPLE_ITEMS + 8 * self._copies.setdefault(node, len(self._copies)))

    def _locate(self, node: Node, value: Value) -> int:
        frame = self._frame
        if value.fn is not frame.fn:
            return _location(self._areas[value.fn], frame.outer[value.fn].keep(value))
        if not self._is_spilled(node, value):
            return _location(Area.FRAME, frame.keep(value))
        if str(value) not in self._spilled:
            self._spilled[str(value)] = offset = 8 * (len(self._areas) + len(self._spilled))
            (frame.fn.scratch(offset + 8) + offset).store(value)
        self._is_particular = True
        return _location(Area.SPILLED, self._spilled[str(value)])

    def _is_spilled(self, node: Node, value: Value) -> bool:
        is_near = self._last_uses.get(node, 0) - value.fn.position_of(value) <= _LONGEST_WAIT
        return (
            is_near and self._uses[node] <= _MOST_SPILLS and self._frame.is_hot(value) and not self._frame.holds(value)
        )

    def _size(self, size: Size) -> int:
        terms = terms_of(size)
        words = [len(terms)]
        for monomial, factor in terms.items():
            wrapped = (factor + 2**63) % 2**64 - 2**63
            words += [wrapped, len(monomial), *(self._parts(node)[0] for node in monomial)]
        return self._records.add(*words)

    def _array_head(self, kind: Kind, dtype: DType, rank: int) -> list[int]:
        return [kind, self._constant(np.ndarray), self._constant(dtype), rank]

    def _copy(self, buffer: Node) -> int:
        shape, itemsize = buffer.shape, buffer.dtype.itemsize
        words = self._array_head(Kind.COPY, buffer.dtype, len(shape))
        words += [self._locate(buffer, self._run.data[buffer]), self._size(buffer.nbytes)]
        words.append(buffer.strides != dense_strides(shape, itemsize))
        return self._records.add(*words, *(self._size(each) for pair in zip(shape, buffer.strides) for each in pair))

    def _view(self, view: View, access: Access) -> int:
        """The base's own strides are used, since the graph only assumes those that reach no second element."""
        starts = [(axis, index) for axis, index in enumerate(view.start) if index != 0]
        words = self._array_head(Kind.VIEW, view.dtype, len(view.shape))
        words += [self._object(view.base), 0 if access is Access.READ_ONLY else capi.WRITEABLE]
        words += [capi.WARNS_ON_WRITE if access is Access.WARNING else 0, len(starts)]
        for size, (axis, step) in zip(view.shape, view.steps):
            words += [self._size(size), NO_AXIS if view.flat or step == 0 else axis, self._size(step)]
        for axis, index in starts:
            words += [NO_AXIS if view.flat else axis, self._size(index)]
        return self._records.add(*words)
