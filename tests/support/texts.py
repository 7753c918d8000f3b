"""Checks that a graph's text says all that the graph means."""

import dataclasses

import numpy as np

from sot_kernels.ir.graph import Block, Exit, Node
from sot_kernels.ir.parser import parse_graph
from sot_kernels.ir.printer import graph_text
from sot_kernels.ir.sizes import Polynomial


def reparsed(graph):
    """Returns the graph that this one's text gives, having checked that it prints alike and has the same fields."""
    names = {}
    text = graph_text(graph, names)
    parsed = parse_graph(text, names)
    assert graph_text(parsed, names) == text
    assert _fields(parsed) == _fields(graph), text
    return parsed


def _fields(graph):
    """Describes a graph field by field, without the printer."""
    blocks = graph.blocks()
    kept = {block: [node for node in block.nodes if node.op not in ("extent", "stride")] for block in blocks}
    numbers = {each: at for at, each in enumerate(x for b in blocks for x in (b, *b.params, *kept[b]))}
    exits = {}

    def describe(value):
        if isinstance(value, Node | Block):
            return str(
                numbers[value]
                if value in numbers
                else describe((value.op, value.args, value.attr, value.bounds, value.example))
            )
        if isinstance(value, Polynomial):
            return sorted((sorted(map(describe, nodes)), factor) for nodes, factor in value.terms.items())
        if isinstance(value, Exit):
            is_new = value not in exits
            return exits.setdefault(value, len(exits)), value.number, is_new and describe(value.outputs)
        if type(value).__module__ == Node.__module__ and dataclasses.is_dataclass(value):
            return type(value), [describe(getattr(value, field.name)) for field in dataclasses.fields(value)]
        if isinstance(value, tuple):
            return list(map(describe, value))
        if isinstance(value, np.generic):
            return value.dtype, value.tobytes()
        return value if isinstance(value, int | str | np.dtype) else id(value)

    def node_fields(node):
        attr = bool(node.attr) if node.op == "input" else node.attr
        names = set(Node.__slots__) - {"id", "line", "attr"}
        return [describe(attr), *(describe(getattr(node, name)) for name in sorted(names))]

    return [([node_fields(node) for node in (*block.params, *kept[block])], describe(block.end)) for block in blocks]
