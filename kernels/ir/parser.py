"""Reads the text that `printer.py` writes, so that a pass can be tested on a few lines.

Text that is written by hand may also give words for names to its nodes and blocks, and have comments after `#`.
"""

import ast
import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from sot_kernels.ir.float_errors import Operation
from sot_kernels.ir.graph import (
    OBJECT,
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
from sot_kernels.ir.ops import OPS, Op
from sot_kernels.ir.primitives import DTYPES
from sot_kernels.ir.printer import REFUSALS, dtype_name
from sot_kernels.ir.sizes import INT64, Size, atom
from sot_kernels.ir.tokens import ParseError, Tokens
from sot_kernels.ir.verifier import InvalidGraph, verify
from sot_kernels.ir.views import DType, Step, View, dense_strides

_DTYPES = {dtype_name(dtype): dtype for dtype in DTYPES}
_ACCESSES = {access.name.lower(): access for access in Access}
_REFUSALS = {word: exit_ for exit_, word in REFUSALS.items()}
_SINGLETONS = {"None": None, "True": True, "False": False}
_EXIT = re.compile(r"exit(\d+)")


def parse_graph(text: str, names: Mapping[str, object] | None = None) -> Graph:
    """Returns the graph, which has been verified. `names` gives the object for each `@name`.

    Raises ParseError, which tells the line at fault.
    """
    lines = [Tokens(line, number) for number, line in enumerate(text.split("\n"), 1)]
    if not (lines := [line for line in lines if line.kind != "end"]):
        raise ParseError("a graph needs a block", 1, "")
    return _Parser(lines, names or {}).graph()


class _Parser:
    def __init__(self, lines: list[Tokens], names: Mapping[str, object]) -> None:
        self._lines, self._names, self._line = lines, names, lines[0]
        self._blocks = {line.next: Block() for line in lines if line.is_header}
        self._nodes: dict[str, Node] = {}
        self._awaited: dict[str, Tokens] = {}  # The nodes that a size or a note has named before their definitions.
        self._exits: dict[int, Exit] = {}
        self._origins: dict[Node | Block, Tokens] = {}  # For a block, the line of its end.

    def graph(self) -> Graph:
        block = None
        for line in self._lines:
            self._line = line
            if block is None:
                block = self._header()
            elif line.is_header:
                line.fail("the block before this one has no end")
            elif end := self._end():
                block.end, self._origins[block], block = end, line, None
            else:
                block.nodes.append(self._node())
            line.finish()
        if block is not None:
            self._line.fail("the last block has no end")
        for name, line in self._awaited.items():
            line.fail(f"{name} is never defined")
        graph = Graph(next(iter(self._blocks.values())))
        try:
            verify(graph)
        except InvalidGraph as error:
            spellings = {repr(node): name for name, node in self._nodes.items()}
            self._origins[error.culprit].fail(re.sub(r"%\d+", lambda found: spellings[found[0]], error.problem))
        return graph

    def _header(self) -> Block:
        line = self._line
        if not line.is_header:
            line.fail_for_want_of("the start of a block, such as `block0():`")
        if (block := self._block()) in self._origins:
            line.fail("another block has this name")
        block.params += line.enclosed("()", lambda: self._param("input" if line is self._lines[0] else "param"))
        line.expect(":")
        return block

    def _block(self) -> Block:
        label = self._line.take("word", "a block's name")
        return self._blocks.get(label) or self._line.fail(f"there is no block `{label}`")

    def _param(self, op: str) -> Node:
        node = self._declaration()
        notes = self._notes(node)
        node.op, node.attr = op, notes.pop("python", None)
        self._refuse_notes(node, notes)
        return node

    def _declaration(self) -> Node:
        line, name = self._line, self._line.next
        node = self._reference(may_be_early=True)
        if self._awaited.pop(name, None) is None:
            line.fail(f"{name} is defined twice")
        self._origins[node] = line
        line.expect(":")
        node.kind, node.dtype = ("object", OBJECT) if line.accept("object") else ("scalar", self._dtype())
        if line.next == "[" and node.kind == "scalar":
            node.kind, node.shape = "buffer", line.enclosed("[]", self._size)
            is_dense = not line.accept("by")
            node.strides = (
                dense_strides(node.shape, node.dtype.itemsize) if is_dense else line.enclosed("[]", self._size)
            )
            if len(node.strides) != len(node.shape):
                line.fail("a buffer needs one stride for each axis")
        return node

    def _node(self) -> Node:
        line = self._line
        if line.kind == "node":
            node = self._declaration()
            line.expect("=")
        else:
            self._origins[node := Node("", "effect")] = line
        node.op = line.take("word", "an op")
        row = OPS.get(node.op) or line.fail(f"there is no op `{node.op}`")
        if node.op in ("input", "param"):
            line.fail("a parameter belongs in its block's first line")
        fields = self._arguments(node, row)
        notes = self._notes(node)
        if row.can_fail:
            line.expect("else")
            fields["exit"] = self._exit()
        if isinstance(row.attr, type) and dataclasses.is_dataclass(row.attr):
            for field in dataclasses.fields(row.attr):
                if field.name in notes:
                    fields[field.name] = notes.pop(field.name)
                elif field.default is dataclasses.MISSING and field.name not in fields:
                    fields[field.name] = False if field.type == "bool" else line.fail(f"it needs a note `{field.name}`")
            node.attr = row.attr(**fields)
        self._refuse_notes(node, notes)
        return node

    def _arguments(self, node: Node, row: Op) -> dict[str, Any]:
        """Gives the node its arguments, and returns the fields of its attribute that are written among them."""
        line, stops = self._line, ("{", "else", "with")
        if row.is_constant and row.is_on_objects:
            return {"detail": self._named()}
        if row.is_constant:
            node.attr = self._named()
        elif row.attr is Call:
            name, function, boxes = line.next[1:], self._named(), line.enclosed("()", self._box)
            node.args = operands_of(boxes) + (line.several(self._operand) if line.accept(",") else ())
            return {"name": name, "function": function, "boxes": boxes}
        elif row.attr is OnObjects:
            operands = line.several(self._operand, *stops)
            boxes = line.several(self._box) if line.accept("with") else ()
            node.args = operands + operands_of(boxes)
            return {"operands": len(operands), "boxes": boxes}
        elif isinstance(0, row.attr):  # A size or an axis follows the operands.
            for _ in row.operands:
                node.args += (self._operand(),)
                line.expect(",")
            node.attr = self._size()
        else:
            node.args = line.several(self._operand, *stops)
        return {}

    def _notes(self, node: Node) -> dict[str, Any]:
        """Sets the node's own fields from the braces, if there are any, and returns the other notes."""
        line = self._line

        def note() -> tuple[str, Any]:
            return line.take("word", "a note's name"), self._value() if line.accept("=") else True

        notes = dict(line.enclosed("{}", note)) if line.next == "{" else {}
        node.operation, node.example = notes.pop("warns", None), notes.pop("example", None)
        node.bounds = notes.pop("bounds", INT64)
        if not isinstance(node.operation, Operation | None):
            line.fail("`warns` takes the name of an Operation")
        if not _are_integers(node.bounds) or len(node.bounds) != 2 or not isinstance(node.example, int | None):
            line.fail("`bounds` takes two integers, and `example` one")
        if not _are_integers(notes.get("axes", ())) or not isinstance(notes.get("key_items"), int | None):
            line.fail("`axes` takes a tuple of integers, and `key_items` an integer")
        return notes

    def _refuse_notes(self, node: Node, notes: dict[str, Any]) -> None:
        for name in notes:
            self._line.fail(f"`{node.op}` has no note `{name}`")

    def _value(self) -> Any:
        line = self._line
        if line.next == "(":
            return line.enclosed("()", self._value)
        if line.accept("ShortCut"):
            fields = line.enclosed("()", self._value)
            return ShortCut(*fields) if len(fields) in (2, 3) else line.fail("a ShortCut has two or three fields")
        if line.accept("size"):
            line.expect("(")
            size = self._size()
            line.expect(")")
            return size
        if line.next in _SINGLETONS:
            return _SINGLETONS[line.take("word", "")]
        if line.next in _DTYPES:
            return self._dtype()
        if line.kind == "string":
            try:
                return ast.literal_eval(line.take("string", ""))
            except SyntaxError:
                line.fail("a string has a bad escape")
        if line.kind == "node":
            return self._reference(may_be_early=True)
        if line.kind == "name":
            return self._named()
        return line.integer() if line.kind == "integer" or line.next == "-" else line.fail_for_want_of("a value")

    def _named(self) -> Any:
        name = self._line.take("name", "an object's name, such as `@len`")[1:]
        return self._names[name] if name in self._names else self._line.fail(f"no object was given for @{name}")

    def _dtype(self) -> DType:
        line = self._line
        return _DTYPES[line.take("word", "")] if line.next in _DTYPES else line.fail_for_want_of("a dtype")

    def _reference(self, may_be_early: bool = False) -> Node:
        name = self._line.take("node", "a node, such as `%0`")
        if name not in self._nodes:
            self._nodes[name], self._awaited[name] = Node("", "scalar"), self._line
        if name in self._awaited and not may_be_early:
            self._line.fail(f"{name} is used before it is defined")
        return self._nodes[name]

    def _size(self) -> Size:
        line = self._line
        total: Size = 0
        while True:
            term: Size = -1 if line.accept("-") else 1
            while True:
                term *= atom(self._reference(may_be_early=True)) if line.kind == "node" else line.integer()
                if not line.accept("*"):
                    break
            total += term
            if line.next != "-" and not line.accept("+"):
                return total

    def _operand(self) -> Operand:
        if self._line.kind != "node":
            constant: np.generic = self._constant()
            return constant
        node = self._reference()
        return self._view(node) if self._line.accept("[") else node

    def _constant(self) -> Any:
        line = self._line
        dtype = self._dtype() if line.next in _DTYPES else None
        try:
            if dtype is None:
                number = self._number(None)
                return np.dtype(type(number)).type(number)
            part = np.empty(0, dtype).real.dtype
            with np.errstate(over="raise"):
                parts = np.array(line.enclosed("()", lambda: self._number(part)), part)
        except (OverflowError, FloatingPointError):
            line.fail("a number does not fit its dtype")
        return parts.view(dtype)[0] if parts.nbytes == dtype.itemsize else line.fail(f"that is not one {dtype}")

    def _number(self, dtype: DType | None) -> Any:
        line = self._line
        if line.next in ("True", "False"):
            return line.take("word", "") == "True"
        if line.kind == "bits" and dtype is not None:
            return np.array(int(line.take("bits", ""), 16), f"u{dtype.itemsize}").view(dtype)[()]
        is_negative = line.accept("-")
        if line.kind == "integer" or (dtype is not None and dtype.kind != "f"):
            number: float = line.integer()
        else:
            number = float(line.take("float", "an operand"))
        return -number if is_negative else number

    def _view(self, base: Node) -> View:
        line = self._line
        if base.kind != "buffer":
            line.fail("only a buffer has views")
        if line.accept("..."):
            line.expect("]")
            return View.of(base)
        dtype = self._dtype() if line.accept("as") else base.dtype
        has_start = line.accept("at")
        flat = has_start and line.accept("byte")
        rank = 1 if flat else len(base.shape)
        start = line.several(self._size) if has_start else (0,) * rank
        if len(start) != rank:
            line.fail(f"the view's start has {len(start)} indices for {rank} axes")
        line.accept(":")
        steps: list[Step] = []

        def axis() -> Size:
            size, along = self._size(), line.integer() if line.accept("along") else None
            step = self._size() if line.accept("by") else 1
            along = (0 if flat or step == 0 else len(steps)) if along is None else along
            if step != 0 and not 0 <= along < rank:
                line.fail(f"the view's buffer has no axis {along}")
            steps.append((along, step))
            return size

        shape = line.several(axis, "]")
        line.expect("]")
        return View(base, dtype, shape, start, tuple(steps), flat)

    def _box(self) -> Box:
        line = self._line
        if line.next not in ("python", *_ACCESSES):
            return Box(self._operand())
        word = line.take("word", "")
        line.expect("(")
        if word == "python":
            box = Box(self._operand(), self._reference() if line.accept("if") else True)
        else:
            box = self._box()._replace(access=_ACCESSES[word])
        line.expect(")")
        return box

    def _exit(self) -> Exit:
        line = self._line
        if line.next in _REFUSALS:
            return _REFUSALS[line.take("word", "")]
        number = int((_EXIT.fullmatch(line.next) or line.fail_for_want_of("an exit"))[1])
        line.take("word", "")
        if line.next == "(":
            self._exits[number] = Exit(number, line.enclosed("()", self._box))
        return self._exits.get(number) or line.fail(f"exit{number} needs its outputs, since it is new")

    def _end(self) -> End | None:
        line = self._line
        if line.accept("jump"):
            return Jump(self._block(), line.enclosed("()", self._operand))
        if line.accept("if"):
            condition, yes = self._reference(), self._block()
            line.expect("else")
            return Branch(condition, yes, self._block())
        if line.accept("invoke"):
            target, args = self._block(), line.enclosed("()", self._operand)
            line.expect("then")
            then = self._block()
            line.expect("else")
            return Invoke(target, args, then, self._exit())
        if line.accept("return"):
            return Return(line.several(self._operand))
        return self._exit() if line.next in _REFUSALS or _EXIT.fullmatch(line.next) else None


def _are_integers(value: object) -> bool:
    return type(value) is tuple and all(type(each) is int for each in value)
