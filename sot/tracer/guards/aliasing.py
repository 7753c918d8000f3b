"""Guards that a written object does not turn out to be one that was touched under another name."""

from collections import defaultdict
from typing import Any

from sot.frontend import storage_of
from sot.tracer.heap.instances import retrace_by_dict
from sot.tracer.trace import Trace
from sot.tracer.values import Input

_MOST_PAIRS = 6  # Beyond this, counting distinct ids is quicker.


def guard_distinct_objects(t: Trace) -> None:
    by_type: dict[int, list[Input]] = defaultdict(list)
    for source in sorted({*t.accesses.read_keys, *t.accesses.written_keys}, key=lambda source: source.number):
        by_type[id(type(source.value))].append(source)
    for sources in by_type.values():
        pairs = [
            (a, b) for at, a in enumerate(sources) for b in sources[at + 1 :] if _upsets(t, a, b) or _upsets(t, b, a)
        ]
        if len(pairs) <= _MOST_PAIRS:
            for pair in pairs:
                t.guards.require("{} is not {}", *pair)
        else:
            t.guards.require_distinct(list(dict.fromkeys(source for pair in pairs for source in pair)))
    _guard_distinct_storage(t)
    if t.needs_distinct_arrays:
        t.guards.require_distinct(list(t.inputs.arrays()))


def _guard_distinct_storage(t: Trace) -> None:
    """An instance whose attributes were taken as fields may share its dict with another, or be known by that dict."""
    touched = sorted({*t.accesses.read_keys, *t.accesses.written_keys}, key=lambda source: source.number)
    instances = [source for source in touched if source in t.accesses.by_name]
    others = instances + [source for source in touched if issubclass(type(source.value), dict)]
    pairs = ((a, b) for at, a in enumerate(instances) for b in others[at + 1 :] if _upsets(t, a, b) or _upsets(t, b, a))
    involved = list(dict.fromkeys(source for pair in pairs for source in pair))
    instances, dicts = (
        [each for each in involved if each in t.accesses.by_name],
        [each for each in involved if each not in t.accesses.by_name],
    )
    if not _are_apart([each.value for each in instances], [each.value for each in dicts]):
        retrace_by_dict(t, next(each for each in instances if storage_of(each.value) != id(each.value)))
    if instances:
        t.guards.require("{}({}, {})", _are_apart, instances, dicts)


def _are_apart(instances: list[object], dicts: list[object]) -> bool:
    storages = set(map(storage_of, instances))
    return len(storages) == len(instances) and storages.isdisjoint(map(id, dicts))


def _upsets(t: Trace, written: Input, other: Input) -> bool:
    keys = t.accesses.written_keys.get(written)
    return bool(
        keys and (_meet(keys, t.accesses.read_keys.get(other)) or _meet(keys, t.accesses.written_keys.get(other)))
    )


def _meet(keys: set[Any], others: set[Any] | None) -> bool:
    return bool(others and (None in keys or None in others or not keys.isdisjoint(others)))
