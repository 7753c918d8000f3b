"""Emits the operations of `ir/objects.py`. The shortest are inline, and each other one is a call of a helper."""

from collections.abc import Callable

import numpy as np

from sot_kernels.backends.native.entry import boxing, objects
from sot_kernels.backends.native.entry.attributes import Attribute
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.survey import Survey
from sot_kernels.backends.native.llvm.values import BOOL, F64, I32, I64, PTR, Value
from sot_kernels.backends.native.objects import (
    comparing,
    heaps,
    instances,
    kinds,
    layouts,
    probes,
    sequences,
    sets,
    tables,
    values,
)
from sot_kernels.backends.native.objects.values import Passed
from sot_kernels.ir.graph import Box, Node, Operand
from sot_kernels.ir.objects import ABSENT


def emit_operation(scope: Scope, exits: Exits, survey: Survey, node: Node) -> None:
    # An iterator of pairs fills its last tuple again, if nothing else still refers to that.
    is_cleared = node.op == "next" and node not in scope.local
    if is_cleared:
        scope.references.clear(node)
    with boxing.Temporaries(scope) as temporaries:
        result = _EMITTERS[node.op](_Operation(scope, exits, survey, node, temporaries))
    if node.writes_object:
        scope.has_acted.set(1)
    if result is not None and node.kind == "scalar":
        scope.scalars[node] = result
    elif result is not None:
        objects.hold(scope, node, result, is_cleared)


class _Operation:
    """Gives a node's operands and values, by their positions in the reference, in the form that its code wants."""

    def __init__(self, scope: Scope, exits: Exits, survey: Survey, node: Node, temporaries: boxing.Temporaries) -> None:
        self.scope, self.fn, self.detail = scope, scope.fn, node.attr.detail
        self._exits, self._exit, self._temporaries = exits, node.attr.exit, temporaries
        self.inline_paths = survey.inline.get(node, 0) if probes.knows_private_layouts() else 0
        self.in_dict = node.attr.in_dict
        self.looks_ahead = node in survey.walks
        self.expects_absence = node in survey.absence_tests
        boxes, key_items = node.attr.boxes, node.attr.key_items
        self.arguments: list[Box | list[Box]] = [Box(arg, _is_int(arg)) for arg in node.args[: node.attr.operands]]
        self.arguments += boxes if key_items is None else [list(boxes[:key_items]), *boxes[key_items:]]

    def passed(self, position: int) -> Passed:
        argument = self.arguments[position]
        if isinstance(argument, list):
            return Passed("tuple", items=tuple(map(self._passed, argument)))
        return self._passed(argument)

    def _passed(self, box: Box) -> Passed:
        if _is_int(box.value):
            return Passed("int" if box.python else "int64", self.scope.integer(box.value))
        if boxing.is_scalar(box.value) and box.value.dtype.type is np.float64:
            number = self.scope.integer(box.value)
            if isinstance(box.python, Node):
                return Passed("either", number, boxing.number_class(self.scope, box))
            return Passed("float" if box.python else "float64", number)
        return Passed("object", self._temporaries.box(box))

    def _made(self, passed: Passed) -> Passed:
        if passed.form == "object":
            return passed
        return Passed("object", self._temporaries.keep(self.scope.allocated(values.make(self.fn, passed))))

    def object(self, position: int) -> Value:
        """Returns a borrowed reference."""
        return self._made(self.passed(position)).value

    def integer(self, position: int) -> Value:
        return self.passed(position).value

    def new(self, position: int) -> Value:
        """Returns a new reference, or null. Nothing may leave the graph before a helper has taken it over."""
        return values.make(self.fn, self.passed(position))

    def stored(self, position: int) -> Passed:
        """Returns a value that may overwrite another."""
        passed = self.passed(position)
        return self._made(passed) if passed.form == "tuple" else passed

    def key(self, position: int) -> Passed:
        """Returns a value in a form that `hashing.py` takes."""

        def hashable(passed: Passed) -> Passed:
            return self._made(passed) if passed.form in ("float", "float64", "either") else passed

        key = self.passed(position)
        return hashable(key)._replace(items=tuple(map(hashable, key.items)))

    def require(self, condition: Value) -> None:
        self._exits.require(condition, self._exit)

    def not_null(self, result: Value) -> Value:
        self.require(result.ne(0))
        return result

    def truth(self, status: Value) -> Value:
        """Takes 1 or 0, or -1 for a failure."""
        self.require(status >= 0)
        return status.ne(0)

    def position(self, result: Value) -> Value:
        """Takes a position, or -1 for a failure."""
        self.require(result >= 0)
        return result

    def item_place(self, cls: type) -> Value:
        sequence = self.object(0)
        at, is_inside = sequences.position(sequence, self.integer(1))
        self.require(is_inside)
        return sequences.place(sequence, cls, at)


def _is_int(operand: Operand) -> bool:
    return boxing.is_scalar(operand) and operand.dtype.type is np.int64


def _new_sequence(op: _Operation, cls: type) -> Value:
    items = [op.passed(position) for position in range(len(op.arguments))]
    return op.scope.allocated(values.make_sequence(op.fn, cls, items))


def _is_array(op: _Operation) -> Value:
    dtype, rank = op.detail
    return kinds.is_array(op.fn, op.object(0), op.fn.const(I32, dtype.num), op.fn.const(I32, rank))


def _item(op: _Operation) -> Value:
    if op.detail is None:
        return op.not_null(sequences.any_item(op.fn, op.object(0), op.integer(1)))
    place = op.item_place(op.detail)
    if op.looks_ahead:
        with op.fn.when(layouts.SIZE.get(op.object(0)) > sequences.CACHED_ITEMS):
            sequences.prefetch(op.fn, op.object(0), op.integer(1))
    return place.load(PTR)


def _put_item(op: _Operation) -> None:
    new = op.stored(2)
    _store(op, op.item_place(list), new, may_be_empty=False)


def _store(op: _Operation, place: Value, new: Passed, may_be_empty: bool) -> None:
    other, done = op.fn.label(), op.fn.label()
    if op.inline_paths and new.form in values.WORDS:
        old = place.load(PTR)
        if may_be_empty:
            op.fn.jump_if(old.eq(0), other, rare=True)
        values.overwrite(op.fn, old, new, other)
        op.fn.jump(done)
    op.fn.start(other)
    op.require(values.store(op.fn, place, new))
    op.fn.start(done)


def _pop(op: _Operation) -> Value:
    items = op.object(0)
    op.require(layouts.SIZE.get(items).ne(0))
    return sequences.take_last(items)


def _compare(op: _Operation) -> Value:
    fn, a, b, wanted = op.fn, op.object(0), op.object(1), comparing.RELATIONS[op.detail]
    answer = fn.variable(comparing.order(fn, a, b, kinds.full_depth(fn)))
    with fn.when(answer.get().eq(comparing.UNKNOWN), rare=True):
        answer.set(comparing.compare_slowly(fn, a, b, op.detail))
        op.require(answer.get().ne(comparing.UNKNOWN))
    return (answer.get() & wanted).ne(0)


def _search(op: _Operation) -> Value:
    position = comparing.search(op.fn, op.object(0), op.object(1))
    op.require(position.ne(comparing.SEARCH_FAILED))
    return position


def _discard_member(op: _Operation) -> None:
    least = 1 if op.detail else 0
    op.require(sets.discard_member(op.fn, op.object(0), op.key(1)) >= least)


def _field(op: _Operation) -> Value:
    if type(op.detail) is not str:
        value = (op.object(0) + layouts.slot_offset(op.detail)).load(PTR)
        return value.eq(0).select(op.scope.constant(ABSENT), value)
    return _attribute(op).read(op.expects_absence)


def _put_field(op: _Operation) -> None:
    new = op.stored(1)
    if type(op.detail) is not str:
        _store(op, op.object(0) + layouts.slot_offset(op.detail), new, may_be_empty=True)
    else:
        _attribute(op).write(new)


def _attribute(op: _Operation) -> Attribute:
    return Attribute(op.scope, op.object(0), op.detail, op.in_dict, op.inline_paths, op.require)


def _tally(op: _Operation) -> None:
    place = op.object(0) + op.detail
    place.store(place.load(I64) + 1)


_EMITTERS: dict[str, Callable[[_Operation], Value | None]] = {
    "box": lambda op: op.scope.allocated(op.new(0)),
    "new_tuple": lambda op: _new_sequence(op, tuple),
    "new_list": lambda op: _new_sequence(op, list),
    "new_instance": lambda op: op.not_null(instances.new_instance(op.fn, op.object(0))),
    "is": lambda op: op.object(0).eq(op.object(1)),
    "has_type": lambda op: layouts.TYPE.get(op.object(0)).eq(op.object(1)),
    "is_array": _is_array,
    "is_data": lambda op: kinds.is_data(op.fn, op.object(0), kinds.full_depth(op.fn)),
    "is_key": lambda op: kinds.is_key(op.fn, op.object(0), kinds.full_depth(op.fn)),
    "float_of": lambda op: (op.object(0) + layouts.NUMBER).load(F64),
    "length": lambda op: layouts.LENGTHS[op.detail].get(op.object(0)),
    "item": _item,
    "sliced": lambda op: op.not_null(sequences.sliced(op.fn, op.detail, op.object(0), op.integer(1), op.integer(2))),
    "put_item": _put_item,
    "append": lambda op: op.require(sequences.append(op.fn, op.object(0), op.new(1))),
    "pop": _pop,
    "heap_push": lambda op: op.require(heaps.heap_push(op.fn, op.object(0), op.integer(1), op.new(2))),
    "heap_replace": lambda op: op.not_null(heaps.heap_replace(op.fn, op.object(0), op.integer(1), op.new(2))),
    "heap_pop": lambda op: op.not_null(heaps.heap_pop(op.fn, op.object(0), op.integer(1))),
    "heap_leaf": lambda op: op.position(heaps.heap_leaf(op.fn, op.object(0), op.integer(1))),
    "heap_rise": lambda op: op.position(
        heaps.heap_rise(op.fn, op.object(0), op.integer(1), op.object(2), op.fn.const(BOOL, op.detail))
    ),
    "compare": _compare,
    "search": _search,
    "lookup": lambda op: op.not_null(tables.lookup(op.fn, op.object(0), op.key(1))),
    "insert": lambda op: op.require(tables.insert(op.fn, op.object(0), op.key(1), op.stored(2))),
    "remove": lambda op: op.not_null(tables.remove(op.fn, op.object(0), op.key(1))),
    "has_member": lambda op: op.truth(sets.has_member(op.fn, op.object(0), op.key(1))),
    "add_member": lambda op: op.require(sets.add_member(op.fn, op.object(0), op.key(1)) >= 0),
    "discard_member": _discard_member,
    "field": _field,
    "put_field": _put_field,
    "tally": _tally,
    "next": lambda op: op.not_null(sequences.next_item(op.fn, op.object(0))),
}
