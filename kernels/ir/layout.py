"""How arrays lie in memory: NumPy's rules for the order of a result's axes, and the layouts that get special code."""

from collections.abc import Sequence

from sot_kernels.ir.sizes import estimate
from sot_kernels.ir.views import View

INTERLEAVED = 4  # Up to this stride, in items, a wide load and a shuffle beat a load for each lane.
TINY = 16  # An array of constant shape and no more elements than this is cheapest as scalar code.


def iteration_order(views: Sequence[View], rank: int) -> tuple[int, ...]:
    """The axes, outermost first, as a ufunc orders them: by stride, with C order winning every disagreement."""
    if rank < 2:
        return tuple(range(rank))
    strides = [
        [0 if size == 1 else abs(estimate(stride)) for size, stride in zip(view.shape, view.strides)] for view in views
    ]
    inner_first: list[int] = []
    for axis in reversed(range(rank)):
        place = len(inner_first)
        for position in reversed(range(place)):
            other = inner_first[position]
            votes = [each[axis] < each[other] for each in strides if each[axis] and each[other]]
            if not all(votes):
                break
            if votes:
                place = position
        inner_first.insert(place, axis)
    return tuple(reversed(inner_first))


def kept_order(view: View) -> tuple[int, ...]:
    """The axes, outermost first, of a copy made with `order="K"`."""
    strides = [abs(estimate(stride)) for stride in view.strides]
    long = [stride for stride, size in zip(strides, view.shape) if size != 1]
    if long == sorted(long, reverse=True):
        return tuple(range(len(strides)))
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))
