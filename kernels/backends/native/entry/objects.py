"""Emits the nodes that deal in Python objects: `call`, `item` and `unbox`."""

from sot_kernels.backends.native.entry import boxing, capi, unboxing
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.values import PTR, Value
from sot_kernels.ir.graph import Node


def emit_call(scope: Scope, exits: Exits, node: Node) -> None:
    fn, holder = scope.fn, Node("arguments", "object")
    args = boxing.new_tuple(scope, scope.references, holder, node.attr.boxes)
    if node.is_ordered:
        scope.has_acted.set(1)
    result = capi.call(fn, PTR, "PyObject_Call", scope.constant(node.attr.function), args, fn.const(PTR, 0))
    scope.references.drop(holder)
    if scope.tripwire:  # The function has given its own warnings.
        scope.tripwire.clear_flags()
    exits.require(result.ne(0), node.attr.exit)
    _hold(scope, node, result)


def emit_operation(scope: Scope, exits: Exits, node: Node) -> None:
    source, index = node.args
    assert isinstance(source, Node)
    item = capi.call(scope.fn, PTR, "PySequence_GetItem", scope.objects[source], scope.integer(index))
    exits.require(item.ne(0), node.attr.exit)
    _hold(scope, node, item)


def emit_unbox(scope: Scope, exits: Exits, node: Node) -> None:
    (source,) = node.args
    assert isinstance(source, Node)
    if source in scope.scalars:  # A draw, which was never boxed.
        scope.scalars[node] = scope.scalars[source]
        return
    fn, value = scope.fn, scope.objects[source]
    mismatch, matched = fn.label(), fn.label()
    unboxing.unbox(scope, node, value, node.attr.python, mismatch)
    if node.kind == "buffer":
        unboxing.check_layout(scope, node, mismatch)
    fn.jump(matched)
    fn.start(mismatch)
    exits.fail(node.attr.exit)
    fn.start(matched)
    if node.kind != "scalar":
        _hold(scope, node, scope.new_reference(value))


def _hold(scope: Scope, node: Node, reference: Value) -> None:
    if node not in scope.local:
        scope.references.clear(node)
    scope.references.put(node, reference)
    scope.objects[node] = reference
