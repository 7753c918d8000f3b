"""Guards that a written object does not turn out to be one that was touched under another name."""

from collections import defaultdict
from itertools import combinations, islice, product
from typing import Any

from sot.frontend import storage_of
from sot.tracer.heap.instances import retrace_by_dict
from sot.tracer.trace import Trace
from sot.tracer.values import Input
from sot_kernels.ir.aliasing import written_inputs

_MOST_PAIRS = 6  # Beyond this, counting distinct ids is quicker.


def check_doubles(t: Trace) -> None:
    """Leaves the attempt stale if it has taken one array for two, and then written it or relied on the difference."""
    if doubles := t.inputs.doubles:
        written = set(written_inputs(t.builder.graph))
        is_written = any(array.memory.base in written for each, array in t.inputs.arrays().items() if each in doubles)
        if is_written or t.needs_distinct_arrays or t.mirrors or t.openings:
            t.history.doubles_did_harm = t.is_stale = True


def guard_distinct_objects(t: Trace) -> None:
    by_type: dict[int, list[Input]] = defaultdict(list)
    for source in sorted({*t.accesses.read_keys, *t.accesses.written_keys}, key=lambda source: source.number):
        by_type[id(type(source.value))].append(source)
    for sources in by_type.values():
        involved = _clashing(t, sources, sources)
        pairs = list(islice((pair for pair in combinations(involved, 2) if _clash(t, *pair)), _MOST_PAIRS + 1))
        if len(pairs) <= _MOST_PAIRS:
            for pair in pairs:
                t.guards.require("{} is not {}", *pair)
        else:
            t.guards.require_distinct(involved)
    _guard_distinct_storage(t)
    if t.needs_distinct_arrays:
        t.guards.require_distinct(list(t.inputs.arrays()))


def _guard_distinct_storage(t: Trace) -> None:
    """An instance whose attributes were taken as fields may share its dict with another, or be known by that dict."""
    touched = sorted({*t.accesses.read_keys, *t.accesses.written_keys}, key=lambda source: source.number)
    instances = [source for source in touched if source in t.accesses.by_name]
    others = instances + [source for source in touched if issubclass(type(source.value), dict)]
    involved = _clashing(t, instances, others)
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


def _clashing(t: Trace, some: list[Input], others: list[Input]) -> list[Input]:
    """Those of either list that clash with a different source in the other. `others` includes `some`."""
    found: set[Input] = set()
    for ours, theirs in product(_alike(t, some), _alike(t, others)):
        if _clash(t, ours[0], theirs[0]) and len({*ours, *theirs}) > 1:
            found.update(ours, theirs)
    return [source for source in dict.fromkeys(others) if source in found]


def _alike(t: Trace, sources: list[Input]) -> list[list[Input]]:
    """Groups the sources that were touched in the same way, as a model's thousand parameters are."""
    groups = defaultdict(list)
    for source in sources:
        read, written = t.accesses.read_keys.get(source, ()), t.accesses.written_keys.get(source, ())
        groups[frozenset(read), frozenset(written)].append(source)
    return list(groups.values())


def _clash(t: Trace, a: Input, b: Input) -> bool:
    return _upsets(t, a, b) or _upsets(t, b, a)


def _upsets(t: Trace, written: Input, other: Input) -> bool:
    keys = t.accesses.written_keys.get(written)
    return bool(
        keys and (_meet(keys, t.accesses.read_keys.get(other)) or _meet(keys, t.accesses.written_keys.get(other)))
    )


def _meet(keys: set[Any], others: set[Any] | None) -> bool:
    return bool(others and (None in keys or None in others or not keys.isdisjoint(others)))
