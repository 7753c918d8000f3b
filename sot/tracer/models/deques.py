"""The methods of deques."""

import functools
import itertools
from collections import deque
from typing import Any

from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import lists
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.heap.deques import items_of, max_length
from sot.tracer.heap.iterated import before_resize
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.models.sequences import natively
from sot.tracer.polyfills import containers, objects
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, is_constant
from sot_kernels.errors import Unsupported


def _deque(t: Trace, value: Value) -> Made | Input:
    if t.type_of(value) is not deque:
        raise Unsupported("a subclass of deque is left to Python")
    owner: Made | Input = value
    return owner


@models(deque)
def _new_deque(t: Trace, /, iterable: Value = (), maxlen: Value = None) -> Value:
    limit = t.constant(maxlen)
    if not is_constant(limit):
        raise Unsupported("this maxlen is left to Python")
    made = t.new(deque, {"items": (), "maxlen": natively(t, deque, (), limit).maxlen})
    return call(t, containers.filled_deque, made, iterable)


def _change_deque(method: Any, takes_index: bool, t: Trace, value: Value, /, *args: Value) -> Value:
    """A deque from outside may be a queue between threads, so it is never rewritten. To be popped it must be live."""
    owner = _deque(t, value)
    before_resize(t, owner)
    if type(owner) is Input:
        if method is not deque.append or len(args) != 1:
            raise NeedsContents
        for oldest in list(itertools.islice(owner.value, 1)):
            before_release(oldest)
        return lists.append(t, owner, args[0])
    real = deque(items_of(t, owner), max_length(t, owner))
    result = natively(t, method, real, *(t.constant(args) if takes_index else args))
    t.changing(owner)["items"] = tuple(real)
    return result


for _name in ["append", "appendleft", "pop", "popleft", "clear", "reverse", "rotate"]:
    models(getattr(deque, _name))(functools.partial(_change_deque, getattr(deque, _name), _name == "rotate"))
polyfill(deque.extend, containers.append_all)
models(deque.__len__)(lambda t, value, /: len(items_of(t, _deque(t, value))))
models(deque.__contains__)(lambda t, value, item, /: call(t, objects.search, items_of(t, _deque(t, value)), item))


@models(deque.insert)
def _insert(t: Trace, value: Value, index: Value, item: Value, /) -> None:
    raise NeedsContents  # So the deque becomes live.


@models(deque.__getitem__)
def _deque_item(t: Trace, value: Value, index: Value, /) -> Value:
    if t.type_of(index) is not int:
        raise Unsupported("this index of a deque is left to Python")
    return call(t, tuple.__getitem__, items_of(t, _deque(t, value)), index)
