"""Call nodes whose result types, dtypes and memory order are learnt by trying the function on miniature arrays."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import has_symbols, numeric
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.views import dense_strides

NDArray = np.ndarray[Any, Any]
_CONSTANTS = (type(None), bool, int, float, complex, str, range)
_SMALLEST = 3  # An axis of a miniature still has a stride that matters after losing an element.


def probed(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any] | None,
    *shapes: Sequence[Any],
    trial: Callable[..., Any] | None = None,
) -> Any:
    """Calls a pure function, which has one result for each shape. It must not warn for these dtypes and options.

    `trial` stands in for it on the miniatures, where a constant argument such as an index would not suit them.
    """
    kwargs = kwargs or {}
    examples = _miniatures([list(args), list(kwargs.values())])
    with np.errstate(all="ignore"):
        example = (trial or function)(*examples[0], **dict(zip(kwargs, examples[1])))
    results = example if isinstance(example, tuple) else (example,)
    require(len(results) == len(shapes))
    arrays = [leaf for leaf in _leaves(examples) if isinstance(leaf, np.ndarray)]
    for result in results:
        if isinstance(result, np.ndarray):
            if any(result is other or np.may_share_memory(result, other) for other in arrays):
                raise Unsupported("it returns memory that belongs to another array")
            arrays.append(result)
    returns = tuple(map(_described, results, shapes))
    if not isinstance(example, tuple):
        return call(function, args, kwargs, returns=returns[0])
    return getattr(example, "_make", tuple)(call(function, args, kwargs, returns=returns))


def kept_scalar(value: Any) -> Any:
    """An array, or else the number as it was given: a Python number may be promoted unlike a NumPy scalar."""
    result = numeric(value)
    return result if isinstance(result, Array) else value


def require_plain(value: Any) -> None:
    """Any other object could run the user's code, or change, between one call of the graph and the next."""
    for leaf in _leaves(value):
        if type(leaf) is slice and not has_symbols(parts := [leaf.start, leaf.stop, leaf.step]):
            require_plain(parts)
        elif type(leaf) not in _CONSTANTS and not isinstance(leaf, Array | Scalar | Dim | np.number | np.bool_):
            raise Unsupported(f"an argument of type {type(leaf).__name__} is left to NumPy")


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _miniatures(values: Any) -> Any:
    """Sizes keep their order and equalities. Matrices are the identity and everything else is 1, which suits all."""
    require_plain(values)
    shapes = [leaf.memory.shape for leaf in _leaves(values) if isinstance(leaf, Array)]
    ranked = sorted({sizes.estimate(size) for shape in shapes for size in shape if size not in (0, 1)})

    def shrink(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(shrink, value))
        if isinstance(value, Scalar):
            return value.dtype.type(1).item() if value.python else value.dtype.type(1)
        if not isinstance(value, Array):
            return 1 if isinstance(value, Dim) else value
        view = value.memory
        shape: Any = tuple(n if n in (0, 1) else _SMALLEST + ranked.index(sizes.estimate(n)) for n in view.shape)
        strides: Any = dense_strides(shape, view.dtype.itemsize, kept_order(view))
        array: NDArray = np.ndarray(shape, view.dtype, strides=strides if all(shape) else None)
        array[...] = np.eye(*shape[-2:]) if array.ndim > 1 else 1
        return array

    return shrink(values)


def _described(example: Any, shape: Sequence[Any]) -> Returns:
    if type(example) is not np.ndarray:
        require(len(shape) == 0 and isinstance(example, int | float | complex | np.generic))
        return Returns(example.dtype if isinstance(example, np.generic) else type(example))
    require(example.ndim == len(shape))
    long = [axis for axis, size in enumerate(example.shape) if size > 1 and example.size]
    places = iter(sorted(long, key=lambda axis: -example.strides[axis]))
    order = [next(places) if axis in long else axis for axis in range(example.ndim)]
    step = 2 if long and min(example.strides[axis] for axis in long) == 2 * example.itemsize else 1
    expected = dense_strides(example.shape, example.itemsize * step, order)
    if any(expected[axis] != example.strides[axis] for axis in long):
        raise Unsupported("its result has gaps in memory")
    return Returns(example.dtype, shape, order, step)
