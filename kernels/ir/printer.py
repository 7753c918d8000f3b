"""Writes a graph as text, which `parser.py` reads back.

    block0(%0: float64[40], %1: float64 {python}):
      %2: float64[39] = multiply %0[at 1: 39], %1 {warns=@multiply}
      %3: float64[] = reduce %2[...] {op='add', axes=(0,)}
      %4: float64 = load %3[...]
      %5: object = call @sqrt(python(%4)) else exit1(%0)
      exit0(%5)

The text holds all that the graph means, which leaves out only the user's lines. `docs/architecture.md` has the grammar.
"""

import dataclasses
import re
import types
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sot_kernels.ir.float_errors import Operation
from sot_kernels.ir.graph import (
    DECLINED,
    MISMATCH,
    PYTHON_TYPES,
    Access,
    Block,
    Box,
    Branch,
    Call,
    End,
    Exit,
    Graph,
    Invoke,
    Jump,
    Node,
    OnObjects,
    Operand,
    Return,
    ShortCut,
    operands_of,
)
from sot_kernels.ir.objects import ABSENT
from sot_kernels.ir.primitives import is_supported
from sot_kernels.ir.sizes import INT64, Polynomial, Size, atoms
from sot_kernels.ir.views import View, dense_strides

REFUSALS = {MISMATCH: "mismatch", DECLINED: "decline"}
_BARE_SCALARS = np.bool_, np.int64, np.float64  # Their constants are written without a dtype.

_OUTSIDE_BRACES = "exit", "boxes", "function", "operands"  # These fields of an attribute show in the line itself.
_HAVE_NAMES = (
    type,
    np.ufunc,
    types.FunctionType,
    types.MethodType,
    types.BuiltinFunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.MemberDescriptorType,
)
_LONGEST_NAME = 30


def graph_text(graph: Graph, names: dict[str, object] | None = None) -> str:
    """Returns the text. Nodes are numbered in order of appearance, so equal graphs print alike.

    A Python object is written as `@name`. It keeps the name that it has in `names`, or else is added there.
    """
    return "\n".join(_Printer({} if names is None else names).lines(graph))


class _Printer:
    def __init__(self, names: dict[str, object]) -> None:
        self._labels: dict[Block, str] = {}
        self._placed: set[Node] = set()
        self._numbers: dict[Node, int] = {}
        self._exits: dict[int, Exit] = {}  # The latest that has been written out, for each number.
        self._names, self._by_id = names, {id(thing): name for name, thing in names.items()}
        self._namesakes: Counter[str] = Counter()

    def lines(self, graph: Graph) -> Iterator[str]:
        labels = {block: f"block{number}" for number, block in enumerate(graph.blocks(), len(self._labels))}
        self._labels |= labels
        self._placed.update(node for block in labels for node in block.nodes)
        for block, label in labels.items():
            yield f"{label}({', '.join(self._declared(param) + self._notes(param) for param in block.params)}):"
            for param in block.params:
                yield from self._dropped_measures(param)
            for node in block.nodes:
                yield f"  {self._line(node)}"
                yield from self._dropped_measures(node)
                if node.op == "trips":
                    yield from (f"    {line}" for line in self.lines(node.attr.body))
            yield f"  {self._end(block.end)}"

    def _dropped_measures(self, buffer: Node) -> Iterator[str]:
        """A foreign buffer's type still refers to its own extents and strides after they have been dropped as dead."""
        for node in atoms(buffer.shape + buffer.strides):
            if node not in self._placed and any(arg is buffer for arg in node.args):
                self._placed.add(node)
                yield f"  {self._line(node)}"

    def _line(self, node: Node) -> str:
        result = "" if node.kind == "effect" else f"{self._declared(node)} = "
        text = f"{result}{node.op} {self._arguments(node)}".rstrip() + self._notes(node)
        return f"{text} else {self._exit(node.exit)}" if node.exit else text

    def _declared(self, node: Node) -> str:
        text = f"{self._operand(node)}: {dtype_name(node.dtype)}"
        if node.kind != "buffer":
            return text
        text += f"[{self._sizes(node.shape)}]"
        is_dense = node.strides == dense_strides(node.shape, node.dtype.itemsize)
        return text if is_dense else f"{text} by [{self._sizes(node.strides)}]"

    def _arguments(self, node: Node) -> str:
        attr = node.attr
        if node.row.is_constant:
            return self._name(attr.detail if isinstance(attr, OnObjects) else attr)
        if isinstance(attr, Call):
            call = f"{self._name(attr.function, attr.name)}({self._boxes(attr.boxes)})"
            return ", ".join([call, *map(self._operand, node.args[len(operands_of(attr.boxes)) :])])
        if isinstance(attr, OnObjects):
            operands = self._operands(node.args[: attr.operands])
            return f"{operands} with {self._boxes(attr.boxes)}".lstrip() if attr.boxes else operands
        words = list(map(self._operand, node.args))
        return ", ".join([*words, self._size(attr)] if isinstance(attr, int | Polynomial) else words)

    def _notes(self, node: Node) -> str:
        """Returns, in braces, the fields of the node and of its attribute that do not have their usual values."""
        attr, notes = node.attr, dict[str, object]()
        if attr is True:
            notes["python"] = True
        elif node.op == "trips":
            notes = {name: True for name in ("in_lanes", "is_bounded", "undone", "apart") if getattr(attr, name)}
        elif dataclasses.is_dataclass(attr) and not node.row.is_constant:
            for field in dataclasses.fields(attr):
                value, usual = getattr(attr, field.name), field.default
                if usual is dataclasses.MISSING:
                    usual = self._by_id.get(id(node.attr.function)) if field.name == "name" else False
                if field.name not in _OUTSIDE_BRACES and not (type(value) is type(usual) and value == usual):
                    notes[field.name] = value
        if node.operation:
            notes["warns"] = node.operation
        if node.bounds != INT64:
            notes["bounds"] = node.bounds
        if node.example is not None:
            notes["example"] = node.example
        words = [name if value is True else f"{name}={self._value(value)}" for name, value in notes.items()]
        return f" {{{', '.join(words)}}}" if words else ""

    def _value(self, value: Any) -> str:
        cls = type(value)
        if cls is tuple:
            return f"({', '.join(map(self._value, value))}{',' * (len(value) == 1)})"
        if cls is ShortCut:
            return f"ShortCut{self._value(tuple(value))}"
        if cls is Polynomial:
            return f"size({self._size(value)})"
        if cls is Node:
            return self._operand(value)
        if cls is int:
            return _integer(value)
        if value is None or cls is bool or cls is str:
            return repr(value)
        return dtype_name(value) if issubclass(cls, np.dtype) and is_supported(value) else self._name(value)

    def _name(self, thing: object, hint: str = "") -> str:
        if id(thing) not in self._by_id:
            name = stem = re.sub(r"\W+", "_", hint or _describe(thing), flags=re.ASCII)[:_LONGEST_NAME] or "_"
            while name in self._names:
                self._namesakes[stem] += 1
                name = f"{stem}.{self._namesakes[stem]}"
            self._names[name], self._by_id[id(thing)] = thing, name
        return f"@{self._by_id[id(thing)]}"

    def _operands(self, operands: Iterable[Operand]) -> str:
        return ", ".join(map(self._operand, operands))

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, Node):
            return f"%{self._number(operand)}"
        return self._view(operand) if isinstance(operand, View) else _constant(operand)

    def _number(self, node: Node) -> int:
        return self._numbers.setdefault(node, len(self._numbers))

    def _view(self, view: View) -> str:
        base = self._operand(view.base)
        if view == View.of(view.base):
            return f"{base}[...]"
        origin = [f"as {dtype_name(view.dtype)}"] * (view.dtype.num != view.base.dtype.num)
        if view.flat or any(index != 0 for index in view.start):
            origin.append(f"at {'byte ' * view.flat}{self._sizes(view.start)}")
        axes = []
        for position, (size, (axis, step)) in enumerate(zip(view.shape, view.steps)):
            along = f" along {axis}" * (axis != (0 if view.flat or step == 0 else position))
            axes.append(self._size(size) + along + (f" by {self._size(step)}" if step != 1 else ""))
        return f"{base}[{': '.join(filter(None, [' '.join(origin), ', '.join(axes)]))}]"

    def _sizes(self, sizes: Iterable[Size]) -> str:
        return ", ".join(map(self._size, sizes))

    def _size(self, size: Size) -> str:
        if not isinstance(size, Polynomial):
            return str(size)
        terms = []
        for monomial, factor in size.terms.items():
            nodes = [f"%{number}" for number in sorted(map(self._number, monomial))]
            terms.append("*".join(nodes if factor == 1 and nodes else [str(factor), *nodes]))
        return " + ".join(terms).replace("+ -", "- ")

    def _boxes(self, boxes: Iterable[Box]) -> str:
        return ", ".join(map(self._box, boxes))

    def _box(self, box: Box) -> str:
        text = self._operand(box.value)
        if box.python:
            text = (
                f"python({text} if {self._operand(box.python)})" if isinstance(box.python, Node) else f"python({text})"
            )
        return text if box.access is Access.WRITEABLE else f"{box.access.name.lower()}({text})"

    def _exit(self, exit_: Exit) -> str:
        """Many nodes may share an exit, so its outputs are written only the first time."""
        if exit_ in REFUSALS:
            return REFUSALS[exit_]
        if self._exits.get(exit_.number) is exit_:
            return f"exit{exit_.number}"
        self._exits[exit_.number] = exit_
        return f"exit{exit_.number}({self._boxes(exit_.outputs)})"

    def _end(self, end: End) -> str:
        labels: dict[Block, str] = self._labels
        if isinstance(end, Jump):
            return f"jump {labels[end.target]}({self._operands(end.args)})"
        if isinstance(end, Branch):
            return f"if {self._operand(end.condition)} {labels[end.yes]} else {labels[end.no]}"
        if isinstance(end, Invoke):
            call = f"{labels[end.target]}({self._operands(end.args)})"
            return f"invoke {call} then {labels[end.then]} else {self._exit(end.exit)}"
        return f"return {self._operands(end.args)}".rstrip() if isinstance(end, Return) else self._exit(end)


def _describe(thing: Any) -> str:
    """Returns a word for an object, without running any of the user's code."""
    cls = type(thing)
    if thing is ABSENT:
        return "ABSENT"
    if cls is Operation:
        return str(thing.name)
    if thing is None or cls is str or (cls in PYTHON_TYPES.values() and abs(thing) <= INT64[1]):
        return str(thing).replace("-", "minus_")
    return str(getattr(thing, "__name__", "function") if issubclass(cls, _HAVE_NAMES) else cls.__name__).strip("<>")


def _integer(value: int) -> str:
    """Bounds are often large powers of two, which are easier to read as such."""
    size = abs(value)
    return f"{'-' * (value < 0)}2**{size.bit_length() - 1}" if size >> 32 and size.bit_count() == 1 else str(value)


def _constant(value: Any) -> str:
    parts = ", ".join(map(_real, (value.real, value.imag) if value.dtype.kind == "c" else (value,)))
    return (
        parts if type(value) in _BARE_SCALARS and not parts.startswith("0x") else f"{dtype_name(value.dtype)}({parts})"
    )


def _real(value: Any) -> str:
    """A float is written as its bits if its digits would not give them back, as for a NaN with a sign."""
    if value.dtype.kind != "f":
        return str(value.item())
    digits = repr(float(np.format_float_scientific(value)))
    is_exact = value.dtype.type(float(digits)).tobytes() == value.tobytes()
    return digits if is_exact else hex(value.view(f"u{value.itemsize}"))


def dtype_name(dtype: np.dtype[Any]) -> str:
    """Unlike `str`, it tells `intc` from `int32` on Windows."""
    return "object" if dtype.kind == "O" else str(dtype.type.__name__)
