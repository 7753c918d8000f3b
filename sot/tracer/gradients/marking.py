"""Marks where a differentiated call begins and ends in the graph, and gives its derivatives as values of the trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sot.tracer.gradients.trees import Tree, flatten, unflatten
from sot.tracer.models.iteration import known_items
from sot.tracer.polyfills.gradients import derive
from sot.tracer.trace import Trace
from sot.tracer.values import SCALARS, Either, Input, Position, Value
from sot_kernels.arrays.convert import assign, copy
from sot_kernels.arrays.symbolic import Array, Scalar
from sot_kernels.derivatives.region import boundary
from sot_kernels.errors import Unsupported
from sot_kernels.ir.aliasing import written_buffers
from sot_kernels.ir.builder import current, element
from sot_kernels.ir.graph import Block, Exit, Fallible, Node
from sot_kernels.ir.layout import kept_order


class BadCall(Unsupported):
    """What is differentiated, or what it is differentiated by, is not of a kind that can be."""


@dataclass(frozen=True)
class Opening:
    first: Block
    anchor: Position  # A break there leaves the whole derivative to Python.
    restart: Exit
    tree: Tree
    originals: list[Array | Scalar]
    inputs: tuple[Node, ...]


@dataclass(frozen=True)
class Closing:
    opening: Opening
    after: Block
    output: Node
    gradients: tuple[Node, ...]
    failure: Exit
    is_nested: bool


def watch(t: Trace, args: Value, argnums: Value) -> Value:
    given, chosen = list(known_items(t, args) or ()), t.constant(argnums)
    positions = chosen if type(chosen) is tuple else (chosen,)
    if not all(-len(given) <= at < len(given) for at in positions):
        raise BadCall(f"argnums is {chosen}, but the call has {len(given)} positional arguments")
    if len({at % len(given) for at in positions}) < len(positions):
        raise BadCall(f"argnums is {chosen}, which names an argument twice")
    leaves: list[Value] = []
    trees = [flatten(t, given[at], leaves) for at in positions]
    originals = [_inexact(t, leaf, "by", "fc") for leaf in leaves]
    restart = _kept(t.builder.failure())
    copies = [_own_copy(each) for each in originals]
    inputs = tuple(each.memory.base if isinstance(each, Array) else each.operand for each in copies)
    remaining = iter(copies)
    for at, tree in zip(positions, trees):
        given[at] = unflatten(t, tree, remaining)
    whole = Tree(tuple, tuple(trees)) if type(chosen) is tuple else trees[0]
    name = object()  # Paths that hold different ones are never joined.
    t.openings[name] = Opening(boundary(), t.state.anchor, restart, whole, originals, inputs)
    t.clock += 1
    t.operations += 2
    return name, tuple(given)


def pull_back(t: Trace, name: Value, result: Value, has_aux: Value, kind: Value, fn: Value) -> Value:
    opening, has_aux, kind = t.openings[name], t.constant(has_aux), t.constant(kind)
    value, aux = _pair(t, result) if has_aux else (result, None)
    leaves: list[Value] = []
    tree = flatten(t, _as_float(t, value), leaves)
    if kind != "jacobian" and tree.cls:
        hint = "\nhint: pass has_aux=True if it is (result, aux)" * (tree.cls is tuple)
        raise BadCall(f"{kind} needs a function that returns a real scalar, not a {tree.cls.__name__}{hint}")
    outputs = [_inexact(t, _as_float(t, leaf), "of", "f") for leaf in leaves]
    if kind != "jacobian" and outputs[0].ndim:
        raise BadCall(
            f"{kind} needs a function that returns a real scalar, not an array of shape {_shape_text(outputs[0])}"
            "\nhint: sum it, or use sot.jacobian"
        )
    if kind == "jacobian":
        output: Any = np.concatenate([np.reshape(each, -1) for each in outputs]) if outputs else None
    else:
        output = outputs[0]
    rows = _close(t, opening, output) if output is not None else []
    if kind == "jacobian":
        derivative = unflatten(t, tree, iter(_blocks(t, opening, outputs, rows)))
    else:
        derivative = _shaped_like_arguments(t, opening, rows)
    return (result, derivative) if kind == "value_and_grad" else (derivative, aux) if has_aux else derivative


def _close(t: Trace, opening: Opening, result: Any) -> list[Array]:
    """Returns the arrays that the reverse pass will fill."""
    builder, failure = t.builder, _kept(t.builder.failure())
    output = builder.buffer(
        "cast", result.dtype, result.memory.shape if isinstance(result, Array) else (), [_operand(result)]
    )
    gradients = []
    for node in opening.inputs:
        order = None if output.shape else kept_order(Array(node).memory) if node.kind == "buffer" else None
        gradients.append(builder.buffer("empty", node.dtype, output.shape + node.shape, order=order))
    written = written_buffers(builder.graph)
    after = boundary([output, *gradients])
    is_nested = sum(frame.code is derive.__code__ for frame in t.state.frames) > 1
    t.closings.append(Closing(opening, after, output, tuple(gradients), failure, is_nested))
    for original, node in zip(opening.originals, opening.inputs):
        if isinstance(original, Array) and node in written:
            assign(original, Array(node))
    t.clock += 1
    builder.note_write()  # From here on, no failure may go back into the region.
    return [Array(each) for each in gradients]


def _blocks(t: Trace, opening: Opening, outputs: list[Any], rows: list[Array]) -> list[Value]:
    """Cuts the Jacobian's rows up among the outputs."""
    blocks, start = [], 0
    for output in outputs:
        parts = [each[start : start + output.size].reshape((*output.shape, *each.shape[1:])) for each in rows]
        blocks.append(_shaped_like_arguments(t, opening, parts))
        start += output.size
    return blocks


def _shaped_like_arguments(t: Trace, opening: Opening, derivatives: list[Array]) -> Value:
    leaves = (
        Scalar(each[()].operand, original.python) if isinstance(original, Scalar) and not each.ndim else each
        for original, each in zip(opening.originals, derivatives)
    )
    return unflatten(t, opening.tree, leaves)


def _pair(t: Trace, result: Value) -> tuple[Value, ...]:
    items = known_items(t, result) if t.type_of(result) in (tuple, list) else None
    if items is None or len(items) != 2:
        raise BadCall("with has_aux=True, the function must return a pair: (result, aux)")
    return items


def _as_float(t: Trace, value: Value) -> Value:
    """A total that starts as 0 may still be an int, and need not be told from a float."""
    value = t.current(value)
    return Scalar(value.value) if type(value) is Either and value.value.dtype.kind == "f" else value


def _inexact(t: Trace, leaf: Value, role: str, kinds: str) -> Array | Scalar:
    cls = t.type_of(leaf)
    if type(leaf) is Input and cls in SCALARS - {int, bool}:
        leaf = t.inputs.symbol(leaf)
    elif type(leaf) in SCALARS - {int}:
        leaf = Scalar(element(np.asarray(leaf)), python=not isinstance(leaf, np.generic))
    if isinstance(leaf, Array | Scalar) and leaf.dtype.kind in kinds:
        return leaf
    dtype = leaf.dtype if isinstance(leaf, Array) else leaf.value.dtype if cls is np.ndarray else None
    what = f"a value of type {cls.__name__}" if dtype is None else f"an array of {dtype}"
    if role == "of":
        raise BadCall(f"the function must return real floats, not {what}\nhint: return its real part, or a float")
    raise BadCall(
        f"it cannot differentiate by {what}\nhint: pass floats, or arrays, lists, tuples or dicts of them, "
        "or choose another argument with argnums"
    )


def _own_copy(value: Array | Scalar) -> Any:
    """Other names for the same argument are constants, so it needs a node of its own."""
    if isinstance(value, Array):
        return copy(value)
    return Scalar(current().add(Node("positive", "scalar", value.dtype, (value.operand,))), value.python)


def _operand(value: Array | Scalar) -> Any:
    return value.memory if isinstance(value, Array) else value.operand


def _shape_text(array: Any) -> str:
    return str(tuple(size if isinstance(size, int) else "n" for size in array.shape)).replace("'", "")


def _kept(exit_: Exit) -> Exit:
    """Adds a check that never fails, so that the exit counts as used until the region is differentiated."""
    current().add(Node("check", "effect", args=(np.True_,), attr=Fallible(exit_)))
    return exit_
