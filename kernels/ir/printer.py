"""A graph as text."""

import re
import reprlib

from sot_kernels.ir.graph import (
    DECLINED,
    MISMATCH,
    Block,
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
    Reduce,
    Return,
)
from sot_kernels.ir.views import View


def graph_text(graph: Graph) -> str:
    """Nodes are numbered in order of appearance, so equal graphs print alike."""
    labels = {block: f"block{number}" for number, block in enumerate(graph.blocks())}
    lines = []
    for block, label in labels.items():
        lines.append(f"{label}({', '.join(f'{param}: {_type(param)}' for param in block.params)}):")
        lines += [f"  {_node(node)}" for node in block.nodes]
        lines.append(f"  {_end(block.end, labels)}")
    numbers: dict[str, int] = {}
    return re.sub(r"%\d+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", "\n".join(lines))


def _type(node: Node) -> str:
    return f"{node.dtype}{list(node.shape)}" if node.kind == "buffer" else str(node.dtype)


def _operand(operand: Operand) -> str:
    if not isinstance(operand, View):
        return str(operand)
    if operand == View.of(operand.base):
        return f"{operand.base}[...]"
    axes = ", ".join(f"{size} by {stride}" for size, stride in zip(operand.shape, operand.strides))
    return f"{operand.base}[at {operand.offset}: {axes}]"


def _node(node: Node) -> str:
    words = [_operand(arg) for arg in node.args]
    if isinstance(node.attr, Call):
        words.insert(0, node.attr.name)
    elif isinstance(node.attr, Reduce):
        words.append(f"{node.attr.op} over {list(node.attr.axes)}")
    elif isinstance(node.attr, OnObjects) and node.attr.detail is not None:
        words.append(reprlib.repr(node.attr.detail))
    elif node.op in ("size", "extent", "stride"):
        words.append(str(node.attr))
    text = f"{node.op} {', '.join(words)}" + (f" else {_exit(node.exit)}" if node.exit else "")
    return text if node.kind == "effect" else f"{node}: {_type(node)} = {text}"


def _exit(exit_: Exit) -> str:
    name = {MISMATCH: "mismatch", DECLINED: "decline"}.get(exit_, f"exit{exit_.number}")
    return f"{name}({', '.join(_operand(box.value) for box in exit_.outputs)})"


def _end(end: End, labels: dict[Block, str]) -> str:
    if isinstance(end, Jump):
        return f"jump {labels[end.target]}({', '.join(map(_operand, end.args))})"
    if isinstance(end, Branch):
        return f"if {end.condition} {labels[end.yes]} else {labels[end.no]}"
    if isinstance(end, Invoke):
        call = f"{labels[end.target]}({', '.join(map(_operand, end.args))})"
        return f"invoke {call} then {labels[end.then]} else {_exit(end.exit)}"
    return f"return {', '.join(map(_operand, end.args))}" if isinstance(end, Return) else _exit(end)
