"""Keeps a dict, a set or a deque from changing size under an iterator, whose stand-in would not notice."""

from kernels.ir.builder import Unsupported
from sot.tracer.hierarchy import is_stand_in
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made


def is_iterated(t: Trace, owner: Made | Input) -> bool:
    return owner in t.iterated and any(
        type(other) is Made and is_stand_in(other.cls) and fields.get("container") is owner
        for other, fields in t.state.heap.items()
    )


def before_resize(t: Trace, owner: Made | Input) -> None:
    if is_iterated(t, owner):
        raise Unsupported(f"a {t.type_of(owner).__name__} changes size while it is being iterated")
