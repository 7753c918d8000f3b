"""Random arrays of every dtype, shape and layout, as the arguments of a call."""

import functools
import math
import random
from typing import NamedTuple

import numpy as np

from .array_memory import guarded

NAMES = ("a", "b", "c", "d", "k", "p", "x", "y", "n")  # Four arrays, indices, a mask, two numbers and an int.
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]

_PALETTES = [*[["f8"]] * 5, *[["f4"]] * 3, ["f8", "f4", "i8"], ["i8"], ["i8"], ["c16", "f8"], *[DTYPES] * 4]
_SIZES = {
    "tiny": [2, 3, 4, 5, 6],
    "edges": [0, 1, 1, 2, 3, 4, 9],
    "vectors": [2, 3, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 47, 63, 64, 65, 130],
    "matrices": [5, 17, 33, 96, 129, 160, 200, 257, 271],
    "large": [2, 3, 5, 8, 17, 40, 64, 100, 129, 257, 400, 1000, 2049, 9000, 30_000, 70_001],
}
_LARGE = range(25_000, 110_000)  # Elements, enough for a kernel to be cut into chunks.
_OVERLAPS = [
    lambda a: a,
    lambda a: a[...],
    lambda a: a.T,
    lambda a: np.flip(a[...], None)[...] if a.ndim else a,
    lambda a: np.broadcast_to(a[(0,) * a.ndim + (...,)], a.shape) if a.size else a,
]


class Call(NamedTuple):
    """The calls of one family share dtypes, ranks and layouts. Those with equal `sizes` share shapes too."""

    family: int
    sizes: int
    values: int

    def arguments(self):
        contents, others = _contents(self)
        family = random.Random(-self.family)
        arrays = [laid_out(np.asarray(each), family) for each in contents]
        overlap = family.choice(_OVERLAPS)
        if family.random() < 0.15 and (family.random() < 0.5 or self.values % 2):
            arrays[1] = overlap(arrays[0])
        arrays[0].flags.writeable = (self.family + self.values) % 100 > 0
        return [*arrays, *others]


@functools.lru_cache(8)
def _contents(call):
    family, rng = random.Random(call.family), np.random.default_rng(call)
    scale = family.choice(["tiny"] * 4 + ["edges"] * 3 + ["vectors"] * 9 + ["large"] * 2 + ["matrices"] * 2)
    shapes = [*[["i", "j"]] * 2, ["k"], ["j", "k"], ["k"], ["i", "j"]] if scale == "matrices" else _shapes(family)
    sizes = _sizes(scale, random.Random(call.family * 100 + call.sizes), shapes, is_model=call.sizes == 0)
    shapes = [tuple(sizes.get(axis, axis) for axis in shape) for shape in shapes]
    palette = family.choice(_PALETTES[:9] if scale == "matrices" else [*_PALETTES, *[[family.choice(DTYPES)]] * 4])
    style = rng.choice(["whole", "whole", "whole", "any", "any", "special"])
    arrays = [_values(rng, np.dtype(family.choice(palette)), shape, style) for shape in shapes[:4]]
    index_dtype = np.dtype(family.choice(["i8", "i8", "i8", "i4", "i1", "u2", "u8"]))
    reach = min([*(size for size in shapes[0] if size != 1), 100])
    indices = rng.integers(-reach * (index_dtype.kind == "i"), max(reach, 1), shapes[4]).astype(index_dtype)
    if indices.size and rng.random() < 0.06:
        indices.flat[rng.integers(indices.size)] = rng.choice([reach, np.iinfo(index_dtype).max // 2 + 1])
    mask = np.asarray(rng.random(shapes[5]) < rng.choice([0, 0.1, 0.5, 0.5, 0.5, 0.9, 1]))
    if style == "special":  # Any byte but 0 is true, and images give masks of 255.
        # One byte for a whole mask: NumPy sorts bools by their bytes, which our copies make 1, a documented limit.
        mask.view(np.uint8)[...] *= rng.choice(np.array([2, 255], np.uint8))
    numbers = [_number(rng, family.choice([*palette, "f8", "i8"]), family.random() < 0.6, style) for _ in "xy"]
    return [*arrays, indices, mask], [*numbers, int(rng.choice([0, 1, 2, 2, 3, -1, reach - 1, reach // 2]))]


def random_calls(rng):
    """The first is the model, whose sizes all differ. So what is valid for it is mostly valid for the others."""
    family = rng.randrange(10**9)
    sizes = rng.choice([[0, 0], [0, 0], [1, 1], [0, 1, 2], [0, 1, 2, 3, 0], [1, 2, 3, 4]])
    return Call(family, 0, 0), tuple(Call(family, each, index) for index, each in enumerate(sizes))


def _shapes(rng):
    """Each axis is a constant size, or a letter that stands for one that changes."""
    axes = [*rng.sample("ijk", 3), "i"]
    main = [rng.choice([axis] * 8 + [1, 2, 3, "i"]) for axis in axes[: rng.choice([0, *[1, 2, 2, 2, 3] * 4, 4])]]

    def stretchable():
        return [axis if rng.random() < 0.7 else 1 for axis in main[rng.randint(0, len(main)) * rng.randint(0, 1) :]]

    other, last = rng.choice([axes[len(main) % 3]] * 4 + [1, 3, axes[0]]), main[-1:] or [2]
    return [
        main,
        rng.choice([main, main, main, stretchable()]),
        rng.choice([last, last, main[:1], stretchable(), main[::-1]]),
        rng.choice([[*last, other], [*last, other], [other, *last], [*main[:-2], *last, other]]),
        rng.choice([[other], [other], main[:1], main, [other, 2]]),
        rng.choice([main, main, main[:1], last]),
    ]


def _sizes(scale, rng, shapes, is_model):
    choices = _SIZES["tiny" if is_model and scale == "edges" else scale]
    for attempt in range(10**4):
        sizes = dict(zip("ijk", rng.sample(choices, 3) if is_model else rng.choices(choices, k=3)))
        most = max(math.prod(sizes.get(axis, axis) for axis in shape) for shape in shapes)
        if most < _LARGE.stop and (most in _LARGE if scale in ("large", "matrices") and attempt < 200 else most < 6000):
            break
    return sizes


def _values(rng, dtype, shape, style):
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        parts = _values(rng, np.finfo(dtype).dtype, (*shape, 2), style)
        return parts.view(dtype)[..., 0]
    values = rng.integers(-4 * (dtype.kind != "u"), 7, shape).astype(dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        odd = [np.nan, np.inf, -np.inf, 0.0, -0.0, -0.0, limits.max, limits.min, limits.tiny / 4, 2.0**31, -0.5, 2.5]
        values = values if style == "whole" else rng.normal(0, 3, shape).astype(dtype)
    else:
        limits = np.iinfo(dtype)
        odd = [limits.min, limits.max, limits.min + 1, limits.max - 1, limits.max // 2 + 1, limits.bits]
        values = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True) if style == "any" else values
    if style != "special":
        return values
    share = rng.choice([0.3, 2 / (values.size + 2)])
    return np.where(rng.random(shape) < share, rng.choice(np.array(odd, dtype), shape), values)


def _number(rng, dtype, is_python, style):
    number = np.asarray(_values(rng, np.dtype(dtype), (), "whole" if is_python and rng.random() < 0.5 else style))[()]
    return number.item() if is_python else number


def laid_out(values, rng):
    """A copy in guarded memory, perhaps with its axes in another order, reversed or with gaps."""
    rank = values.ndim
    order = rng.choice([range(rank)] * 5 + [range(rank)[::-1], rng.sample(range(rank), rank)])
    is_dense = rng.random() < 0.7
    steps = [1 if is_dense else rng.choice([1, 1, 1, -1, -1, 2, -2, 3, 5]) for _ in range(rank)]
    gaps = [0 if is_dense else rng.choice([0, 0, 1, 3]) for _ in range(rank)]
    strides, stride = [0] * rank, 1
    for axis in reversed(order):
        strides[axis] = stride * steps[axis]
        stride = abs(strides[axis]) * max(values.shape[axis], 1) + gaps[axis]
    reaches = [stride * max(size - 1, 0) for size, stride in zip(values.shape, strides)]
    memory = guarded(1 + sum(map(abs, reaches)), values.dtype, at_end=rng.random() < 0.7)
    first = -sum(reach for reach in reaches if reach < 0)
    array = np.ndarray(
        values.shape, values.dtype, memory, first * values.itemsize, [s * values.itemsize for s in strides]
    )
    array[...] = values
    return array
