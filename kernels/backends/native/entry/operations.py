"""Emits the operations of `ir/objects.py`. The shortest are inline, and each other one is a call of a helper."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import numpy as np

from sot_kernels.backends.native.entry import boxing, objects
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.survey import Survey
from sot_kernels.backends.native.llvm.module import Variable
from sot_kernels.backends.native.llvm.values import F64, I32, PTR, Value
from sot_kernels.backends.native.objects import (
    caches,
    comparing,
    instances,
    kinds,
    layouts,
    probes,
    sequences,
    tables,
    values,
)
from sot_kernels.backends.native.objects.values import Passed
from sot_kernels.ir.graph import Box, Node, Operand
from sot_kernels.ir.objects import ABSENT

_WORDS = "float", "float64", "either", "int64"  # The forms of the numbers that a single store overwrites.


def emit_operation(scope: Scope, exits: Exits, survey: Survey, node: Node) -> None:
    with boxing.Temporaries(scope) as temporaries:
        result = _EMITTERS[node.op](_Operation(scope, exits, survey, node, temporaries))
    if node.writes_object:
        scope.has_acted.set(1)
    if result is not None and node.kind == "scalar":
        scope.scalars[node] = result
    elif result is not None:
        objects.hold(scope, node, result)


class _Operation:
    """Gives a node's operands and values, by their positions in the reference, in the form that its code wants."""

    def __init__(self, scope: Scope, exits: Exits, survey: Survey, node: Node, temporaries: boxing.Temporaries) -> None:
        self.scope, self.fn, self.detail = scope, scope.fn, node.attr.detail
        self._exits, self._exit, self._temporaries = exits, node.attr.exit, temporaries
        self.is_inline = node in survey.inline and probes.knows_private_layouts()
        self.in_dict = node.attr.in_dict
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

    def name(self) -> Value:
        return self.scope.constant(sys.intern(self.detail))

    def cache(self) -> Callable[[], Value]:
        """Returns a function that loads a new cache for an attribute, or null if no inline code will read it."""
        cache = caches.new_cache()
        return lambda: self.scope.constant(cache) if self.is_inline else self.fn.const(PTR, 0)

    @contextlib.contextmanager
    def inline_or(self, general: Callable[[], None]) -> Iterator[str]:
        """Yields a label for the code inside to jump to, where `general` emits what is done instead."""
        other, done = self.fn.label(), self.fn.label()
        yield other
        self.fn.jump(done)
        self.fn.start(other)
        general()
        self.fn.start(done)

    def require(self, condition: Value) -> None:
        self._exits.require(condition, self._exit)

    def not_null(self, result: Value) -> Value:
        self.require(result.ne(0))
        return result

    def truth(self, status: Value) -> Value:
        """Takes 1 or 0, or -1 for a failure."""
        self.require(status >= 0)
        return status.ne(0)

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
    return op.item_place(op.detail).load(PTR)


def _put_item(op: _Operation) -> None:
    new = op.stored(2)  # Boxing comes first, since it may let other code resize the list.
    _store(op, op.item_place(list), new, may_be_empty=False)


def _store(op: _Operation, place: Value, new: Passed, may_be_empty: bool) -> None:
    def by_helper() -> None:
        op.require(values.store(op.fn, place, new))

    if not op.is_inline or new.form not in _WORDS:
        by_helper()
        return
    with op.inline_or(by_helper) as other:
        old = place.load(PTR)
        if may_be_empty:
            op.fn.jump_if(old.eq(0), other, rare=True)
        values.overwrite(op.fn, old, new, other)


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


def _cached(op: _Operation, obj: Value, cache: Value, miss: str) -> tuple[Value, Value]:
    """Returns the address of an attribute that the instance has, and its value."""
    if op.in_dict:
        place = caches.place_in_dict(obj, op.name(), cache, miss)
        return place, place.load(PTR)
    place = caches.own_place(obj, cache, miss)
    op.fn.jump_if((value := place.load(PTR)).eq(0), miss, rare=True)
    return place, value


def _field(op: _Operation) -> Value:
    fn, obj = op.fn, op.object(0)
    if type(op.detail) is not str:
        value = (obj + layouts.slot_offset(op.detail)).load(PTR)
        return value.eq(0).select(op.scope.constant(ABSENT), value)
    cache = op.cache()

    def by_helper() -> Value:
        return op.not_null(instances.field(fn, obj, op.name(), cache()))

    if not op.is_inline or (op.in_dict and op.expects_absence):
        return by_helper()
    result = Variable(fn, PTR)
    with op.inline_or(lambda: result.set(by_helper())) as miss:
        if op.expects_absence:
            caches.check_absent(obj, cache(), miss)
            result.set(op.scope.constant(ABSENT))
        else:
            result.set(_cached(op, obj, cache(), miss)[1])
    return result.get()


def _put_field(op: _Operation) -> None:
    fn, obj, new = op.fn, op.object(0), op.stored(1)
    if type(op.detail) is not str:
        _store(op, obj + layouts.slot_offset(op.detail), new, may_be_empty=True)
        return
    cache = op.cache()

    def by_helper() -> None:
        op.require(instances.put_field(fn, obj, op.name(), cache(), new))

    if not op.is_inline or (op.in_dict and new.form not in _WORDS):
        by_helper()
        return
    with op.inline_or(by_helper) as miss:
        place, old = _cached(op, obj, cache(), miss)
        if new.form in _WORDS:
            caches.check_unwatched(obj, op.in_dict, miss)
            values.overwrite(fn, old, new, miss)
        else:
            caches.check_no_dict(obj, miss)
            op.require(values.store(fn, place, new))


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
    "put_item": _put_item,
    "append": lambda op: op.require(sequences.append(op.fn, op.object(0), op.new(1))),
    "pop": _pop,
    "heap_push": lambda op: op.require(sequences.heap_push(op.fn, op.object(0), op.integer(1), op.new(2))),
    "heap_replace": lambda op: op.not_null(sequences.heap_replace(op.fn, op.object(0), op.integer(1), op.new(2))),
    "heap_pop": lambda op: op.not_null(sequences.heap_pop(op.fn, op.object(0), op.integer(1))),
    "compare": _compare,
    "search": _search,
    "lookup": lambda op: op.not_null(tables.lookup(op.fn, op.object(0), op.key(1))),
    "insert": lambda op: op.require(tables.insert(op.fn, op.object(0), op.key(1), op.stored(2))),
    "remove": lambda op: op.not_null(tables.remove(op.fn, op.object(0), op.key(1))),
    "has_member": lambda op: op.truth(tables.has_member(op.fn, op.object(0), op.key(1))),
    "add_member": lambda op: op.require(tables.add_member(op.fn, op.object(0), op.key(1)) >= 0),
    "field": _field,
    "put_field": _put_field,
    "next": lambda op: op.not_null(sequences.next_item(op.fn, op.object(0))),
}
