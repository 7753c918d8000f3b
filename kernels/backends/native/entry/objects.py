"""Emits the nodes that hand objects to Python or take them from it: `call`, `check` and `unbox`."""

from sot_kernels.backends.native.entry import boxing, capi, unboxing
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import PTR, Value
from sot_kernels.backends.native.objects import calling, probes
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.references import holding, release, retain
from sot_kernels.ir.graph import MISMATCH, Node
from sot_kernels.passes.borrowing import lends


def may_reach_numpy(call: Node) -> bool:
    """Returns whether a call may run NumPy's arithmetic, which clears the error flags and warns by itself."""
    return not (call.attr.is_quick and all(box.python is True for box in call.attr.boxes))


def defers_collection(node: Node) -> bool:
    """Returns whether a node may make part of a cycle while it keeps the collector waiting, as `collector.py` does."""
    if node.op == "call":
        return node.attr.is_quick and calling.only_allocates(node.attr.function, len(node.attr.boxes))
    return node.op in ("new_list", "new_instance") or (node.op == "sliced" and node.attr.detail is list)


def emit_call(scope: Scope, exits: Exits, node: Node, is_hot: bool = False) -> None:
    with boxing.Temporaries(scope) as temporaries:
        args = list(map(temporaries.box, node.attr.boxes))
        if node.is_ordered or node.writes_outside:
            scope.has_acted.set(1)
        function = scope.constant(node.attr.function)
        if node.attr.is_quick:
            result = calling.call_quickly(scope.fn, node.attr.function, function, args, is_hot)
        else:
            result = calling.vectorcall(scope.fn, function, *args)
    if scope.tripwire and may_reach_numpy(node):
        scope.tripwire.clear_flags()
    exits.require(result.ne(0), node.attr.exit)
    hold(scope, node, result)


def emit_check(scope: Scope, exits: Exits, node: Node) -> None:
    condition = scope.integer(node.args[0])
    if node.attr.learn is None:
        exits.require(condition, node.attr.exit)
        return
    with scope.fn.when(~condition, rare=True):
        _fail(scope, exits, node)


def emit_unbox(scope: Scope, exits: Exits, node: Node) -> None:
    (source,) = node.args
    assert isinstance(source, Node)
    if source in scope.scalars:  # A draw, which was never boxed.
        scope.scalars[node] = scope.scalars[source]
        return
    fn, value = scope.fn, scope.object(source)
    mismatch, matched = fn.label(), fn.label()
    unboxing.unbox(scope, node, value, node.attr.python, mismatch)
    if node.kind == "buffer":
        unboxing.check_layout(scope, node, mismatch)
    if node.is_shared:
        unboxing.check_flags(value, node.attr.is_written, mismatch)
    fn.jump(matched)
    fn.start(mismatch)
    _fail(scope, exits, node)
    fn.start(matched)
    if node.kind != "scalar":
        hold(scope, node, value)


def _fail(scope: Scope, exits: Exits, node: Node) -> None:
    if node.attr.learn is not None and node.attr.exit is not MISMATCH:
        culprit = node.args[-1]
        assert isinstance(culprit, Node)
        _surprise(scope.fn, scope.constant(node.attr.learn), scope.object(culprit))
    exits.fail(node.attr.exit)


@helper(PTR, is_cold=True)
def _surprise(fn: Function, learn: Value, culprit: Value) -> None:
    """Raises a Surprise, and so returns null."""
    with holding(culprit):
        error = calling.vectorcall(fn, lasting(fn, "Surprise"), learn, culprit)
    with fn.when(error.ne(0)):
        capi.run(fn, "PyErr_SetObject", lasting(fn, "Surprise"), error)
        release(error)
    fn.ret(fn.const(PTR, 0))


def hold(scope: Scope, node: Node, reference: Value, is_cleared: bool = False) -> None:
    """Makes this the node's object. The reference is a new one unless the node `lends`."""
    scope.objects[node] = reference
    if node in scope.borrowed and probes.knows_private_layouts():  # Without those, even a `field` may allocate.
        return
    if lends(node):
        retain(reference)
    if node not in scope.local and not is_cleared:
        scope.references.clear(node)
    scope.references.put(node, reference)
