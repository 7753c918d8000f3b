"""Helpers from the standard library: `itertools`, `functools`, `operator` and `copy`."""

import copy
import copyreg
import functools
import itertools
import operator
from typing import Any

from sot.frontend import NULL
from sot.tracer.calls import call, models, polyfill
from sot.tracer.flow import loops
from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap import dicts
from sot.tracer.live import boxing, looking, outside
from sot.tracer.live.kinds import SHORT
from sot.tracer.live.samples import ITEM
from sot.tracer.models import plain_calls
from sot.tracer.models.iteration import base_items
from sot.tracer.polyfills import callables, copying, filtering, grouping, primitives
from sot.tracer.polyfills import itertools as stand_ins
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value, is_immutable_class
from sot_kernels.errors import Unsupported

_COPY_DEFAULTS = ("__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__getattribute__", "__class__")
_COPY_HOOKS = (
    "__copy__",
    "__deepcopy__",
    "__setstate__",
    "__getnewargs__",
    "__getnewargs_ex__",
    "__getattr__",
    "__slots__",
)

polyfill(itertools.chain, stand_ins.chain)
polyfill(vars(itertools.chain)["from_iterable"], stand_ins.chain_from_iterable)
polyfill(itertools.count, stand_ins.Count)
polyfill(itertools.repeat, stand_ins.Repeat)
polyfill(itertools.islice, stand_ins.Slice)
polyfill(itertools.pairwise, stand_ins.Pairwise)
polyfill(itertools.accumulate, stand_ins.Accumulate)
polyfill(itertools.zip_longest, stand_ins.ZipLongest)
polyfill(itertools.starmap, stand_ins.StarMap)
polyfill(itertools.filterfalse, filtering.FilterFalse)
polyfill(itertools.takewhile, filtering.TakeWhile)
polyfill(itertools.dropwhile, filtering.DropWhile)
polyfill(itertools.cycle, filtering.cycle)
polyfill(itertools.groupby, grouping.GroupBy)
polyfill(itertools.product, stand_ins.product)
polyfill(functools.partial, callables.Partial)
polyfill(functools.partial.__call__, callables.call_partial)
polyfill(operator.itemgetter, callables.ItemGetter)
polyfill(operator.attrgetter, callables.AttributeGetter)
polyfill(copy.copy, copying.shallow_copy)
polyfill(copy.deepcopy, copying.deep_copy)
models(primitives.repeat_natively)(loops.repeat_natively)
models(primitives.note_endless)(lambda t: loops.note_length(t, MOST_ITEMS, is_constant=False))


@models(primitives.note_left)
def _note_left(t: Trace, count: Value) -> None:
    is_constant = type(count := t.resolve(count)) is int
    loops.note_length(t, count if is_constant else None, is_constant)


def _choices(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    return call(t, stand_ins.choices, function, *args, **kwargs)


for _function in itertools.permutations, itertools.combinations, itertools.combinations_with_replacement:
    models(_function)(functools.partial(_choices, _function))


@models(primitives.live_selections)
def _live_selections(t: Trace, function: Any, pools: Value, options: Value) -> Value:
    function, pools = t.pin(function), [t.resolve(pool) for pool in base_items(t, pools)]
    counts = {name: t.constant(dicts.get(t, options, name)) for name in dicts.keys(t, options)}
    if any(each is not None and (type(each) is not int or not 0 <= each <= MOST_ITEMS) for each in counts.values()):
        raise Unsupported(f"this count is left to itertools.{function.__name__}")
    if all(type(pool) is tuple for pool in pools):
        if function is not itertools.permutations and None in counts.values():
            t.fail(TypeError)
        length = len(list(itertools.islice(function(*pools, **counts), loops.LONG_LOOP + 1)))
        if not boxing.is_better_live(t, tuple(pools), length, loops.LONG_LOOP):
            return primitives.MISSING
    refs = [t.resolve(boxing.as_ref(t, pool)) for pool in pools]
    node = looking.quick_call(t, functools.partial(function, **counts), [ref.box() for ref in refs])
    iterator = looking.of_class(t, node, function, is_new=True)
    selection = iterator.certain.part(ITEM).of_class(tuple)
    if function is itertools.product:
        sources = refs * counts["repeat"]
    else:
        sources = refs * (
            counts["r"] if counts["r"] is not None else len(pools[0]) if type(pools[0]) is tuple else SHORT + 1
        )
    selection.widen_length(len(sources))
    for at, source in enumerate(sources):
        selection.part(at if len(sources) <= SHORT else ITEM).include(source.certain.items())
    return iterator


@models(primitives.selections)
def _selections(t: Trace, function: Any, pools: Value, options: Value) -> Value:
    """These functions never look at the items, so they can run on the trace's own values."""
    function, items = t.pin(function), [base_items(t, pool) for pool in base_items(t, pools)]
    counts = {name: t.constant(dicts.get(t, options, name)) for name in dicts.keys(t, options)}
    try:
        found = tuple(itertools.islice(function(*items, **counts), MOST_ITEMS + 1))
    except TypeError:
        raise Unsupported(f"these arguments are left to itertools.{function.__name__}") from None
    if len(found) > MOST_ITEMS:
        raise Unsupported(f"itertools.{function.__name__} gives more than {MOST_ITEMS} items; nested loops compile")
    return found


def _call_getter(run: Any, t: Trace, getter: Value, obj: Value, /) -> Value:
    if type(getter) is not Input or t.type_of(getter) not in (operator.itemgetter, operator.attrgetter):
        raise Unsupported("this getter is left to Python")
    return call(t, run, t.inputs.read(getter.value.__reduce__()[1], "{}.__reduce__()[1]", getter), obj)


models(operator.itemgetter.__call__)(functools.partial(_call_getter, callables.get_items))
models(operator.attrgetter.__call__)(functools.partial(_call_getter, callables.get_attributes))


@models(copying.copy_if_live)
def _copy_if_live(t: Trace, obj: Value, is_deep: bool) -> Value:
    ref = t.resolve(obj)
    if type(ref) is Input and t.hints.live_names and not is_deep:  # Some of its attributes may be live.
        ref = outside.ref_of(t, ref)
    if type(ref) is not Ref or ref.kind is None:
        return primitives.MISSING
    cls = ref.certain.cls
    if is_deep and cls is list and plain_calls.is_data(t, ref):
        node = looking.quick_call(t, copying.copy_of_data, [plain_calls.checked(t, ref)])
    elif not is_deep and _is_plain_instance(t, ref) and not issubclass(cls, (list, tuple, dict, set)):
        t.accesses.classes |= {cls, dict}  # So no instance, and no `__dict__`, has writes pending.
        node = looking.quick_call(t, copying.copy_of_instance, [ref.box()])
    else:
        return primitives.MISSING
    return Ref(node, ref.kinds, ref.kind)


@models(primitives.is_plain_instance)
def _is_plain_instance(t: Trace, obj: Value) -> bool:
    cls = t.type_of(obj)
    if is_immutable_class(cls) or type(cls) is not type:
        return False
    is_plain = all(t.classes.lookup(cls, name) is vars(object)[name] for name in _COPY_DEFAULTS) and all(
        t.classes.lookup(cls, name) is NULL for name in _COPY_HOOKS
    )
    reducers = t.inputs.read(copyreg.dispatch_table, "{}", copyreg.dispatch_table, lazy=True)
    return is_plain and dicts.get(t, reducers, t.key(t.inputs.known(cls))) is NULL
