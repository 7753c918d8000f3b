"""Says whether untraceable code could come upon a write that the trace has not made yet."""

import gc
import types
from collections.abc import Iterable
from typing import Any

from sot.codes import Origin, names_in, origin_of
from sot.marks import code_of
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, is_class, is_immutable_class

_MOST_OBJECTS = 20_000


def may_see_pending_writes(t: Trace, values: Iterable[Value]) -> bool:
    """Follows references from a call's values, and from modules only by the names that the user's code mentions."""
    written = {id(owner.value): changes for owner, changes in t.state.heap.items() if type(owner) is Input}
    pending = list(values) if written else []
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        if id(value) in written:
            return True
        if type(value) is Input:
            pending.append(value.value)
        elif type(value) is Made:
            pending.append(t.state.heap[value])
        elif type(value) is types.FunctionType:
            pending += (*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__)
            names = set(names_in(code_of(value))) if origin_of(value) in (Origin.USER, Origin.INSTALLED) else set()
            for space in _namespaces(value, names):
                if not names.isdisjoint(written.get(id(space), ())):
                    return True
                pending += (space[name] for name in names if name in space)
        elif not (
            type(value) is types.ModuleType or (is_class(value) and is_immutable_class(value)) or _is_ours(value)
        ):
            pending += gc.get_referents(value)
    return bool(pending)


def _namespaces(function: types.FunctionType, names: set[str]) -> list[dict[str, Any]]:
    found = (function.__globals__.get(name) for name in names)
    return [function.__globals__, *(vars(each) for each in found if type(each) is types.ModuleType)]


def _is_ours(value: object) -> bool:
    """Returns whether it is one of the trace's symbolic values, or a frame, behind which lies the whole process."""
    return type(value) is types.FrameType or str(type(value).__module__).startswith(("sot.", "sot_kernels."))
