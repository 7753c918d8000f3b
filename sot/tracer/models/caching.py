"""`functools.lru_cache` and `functools.cache`. The graph keeps the real cache and its counts as CPython would.

The order of a bounded cache lies in private links, so there only a hit is compiled, as a call of the real wrapper.
"""

import types

from sot.frontend import lru_caches
from sot.tracer.calls import Untraceable, call, models
from sot.tracer.live import boxing, fields, looking
from sot.tracer.models import live_tables, plain_calls
from sot.tracer.polyfills import caching
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Method, Ref, Value
from sot_kernels.errors import Unsupported


def _may_call_itself(function: object) -> bool:
    def mentions(code: types.CodeType) -> bool:
        inner = (each for each in code.co_consts if type(each) is types.CodeType)
        return name in code.co_names or name in code.co_freevars or any(map(mentions, inner))

    if type(function) is not types.FunctionType:
        return False
    name = function.__code__.co_name
    return mentions(function.__code__)


def _call(t: Trace, wrapper: Value, /, *args: Value, **kwargs: Value) -> Value:
    refusal = Untraceable("a cached function")
    if type(wrapper) is not Input or t.type_of(wrapper) is not lru_caches.WRAPPER or not lru_caches.offsets() or kwargs:
        raise refusal
    real, policy = wrapper.value, lru_caches.policy(wrapper.value)
    t.guards.require("{}({}) == {}", lru_caches.policy, wrapper, policy)
    is_recursive = _may_call_itself(lru_caches.held(real, "function"))
    if policy == "other" or not ((is_recursive and policy == "unbounded") or plain_calls.is_wanted(t)):
        raise refusal
    if not boxing.can_box(t, args):
        raise refusal
    function, cache = (
        t.inputs.read(lru_caches.held(real, name), "{}({}, {})", lru_caches.held, wrapper, name)
        for name in ("function", "cache")
    )
    key = args[0] if len(args) == 1 and t.type_of(args[0]) in (int, str) else args
    cache = t.resolve(boxing.as_ref(t, cache))
    if policy == "unbounded":
        return call(t, caching.call_unbounded, wrapper, cache, key, function, args)
    fields.present(t, live_tables.lookup(t, cache, key))
    target = boxing.as_ref(t, wrapper)
    node = looking.quick_call(
        t, lru_caches.WRAPPER.__call__, [target.box(), *(boxing.box(t, each) for each in args)], target
    )
    return Ref(node, t.new_kinds())


def _bind(t: Trace, wrapper: Value, obj: Value, cls: Value = None, /) -> Value:
    if t.type_of(wrapper) is not lru_caches.WRAPPER:
        raise Unsupported("this is not a cached function")
    return wrapper if t.type_of(obj) is types.NoneType else Method(t.resolve(wrapper), obj)


@models(caching.tally)
def _tally(t: Trace, wrapper: Input, counter: str) -> None:
    t.builder.on_objects("tally", t.inputs.handle(wrapper).node, detail=lru_caches.offsets()[counter])


if lru_caches.WRAPPER is not types.FunctionType:
    models(lru_caches.WRAPPER.__call__)(_call)
    models(vars(lru_caches.WRAPPER)["__get__"])(_bind)
