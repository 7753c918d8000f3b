"""The methods of a live `OrderedDict`. It is read as a dict is, and changed through its own methods."""

from collections import OrderedDict

from sot.tracer.calls import LIVE_MODELS, live_models
from sot.tracer.live import calls, keys
from sot.tracer.models import live_tables
from sot.tracer.trace import Trace
from sot.tracer.values import Ref, Value
from sot_kernels.errors import NeedsConstant


def _require_plain(t: Trace, mapping: Ref, last: Value) -> None:
    if mapping.certain.cls is not OrderedDict or t.type_of(last) not in (bool, int):
        raise NeedsConstant


@live_models(OrderedDict.move_to_end)
def _move_to_end(t: Trace, mapping: Ref, /, key: Value, last: Value = True) -> None:
    _require_plain(t, mapping, last)
    keys.check(t, key)
    calls.call(t, OrderedDict.move_to_end, mapping, key, last, writes=True)


@live_models(OrderedDict.popitem)
def _pop_item(t: Trace, mapping: Ref, /, last: Value = True) -> Ref:
    _require_plain(t, mapping, last)
    return Ref(calls.call(t, OrderedDict.popitem, mapping, last, writes=True), live_tables.pairs(t, mapping))


for _name in "__setitem__", "__delitem__", "setdefault", "pop":
    live_models(getattr(OrderedDict, _name))(LIVE_MODELS[id(getattr(dict, _name))])
