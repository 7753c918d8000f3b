"""What real and symbolic arrays need done differently. New arrays are symbolic while a graph is built."""

import contextlib
import contextvars
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np

from sot_kernels.arrays import calls, convert, registry
from sot_kernels.arrays.functions.numerics import special
from sot_kernels.arrays.symbolic import Array as SymbolicArray
from sot_kernels.arrays.symbolic import Dim, Scalar, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.layout import kept_order
from tensor.core.mode import local

Array: TypeAlias = Any  # An ndarray or a symbolic array.
Int: TypeAlias = Any  # An int or a symbolic size.
Shape: TypeAlias = tuple[Int, ...]

F = TypeVar("F", bound=Callable[..., Any])


class Recording:
    """The base of the stand-ins that a gradient rule gets for its arrays when it is itself to be differentiated."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


ARRAYS = (np.ndarray, SymbolicArray, Recording)
_MANY = 2**14  # Above this many elements, `summed` takes one axis at a time.

_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")


def is_symbolic() -> bool:
    return current(None) is not None


def quietly() -> Callable[..., Any]:
    """Calls a function without NumPy's floating-point warnings, at a tenth of the cost of `np.errstate`."""
    return _quiet.copy().run if current(None) is None else operator.call


def drawing() -> contextlib.AbstractContextManager[None]:
    """Returns the context for a random draw that has no argument which could be refused. See `Builder.drawing`."""
    return current().drawing() if is_symbolic() else contextlib.nullcontext()


def _either(function: Any, symbolic: Any = None) -> Callable[..., Array]:
    """Returns a function that makes a real array, a symbolic one or a stand-in, whichever is in use."""
    symbolic = symbolic or registry.FUNCTIONS[function]

    @functools.wraps(function, updated=())
    def either(*args: Any, **kwargs: Any) -> Array:
        if (lift := local.mode.lift) is not None:
            return lift(either, args, kwargs)
        return (function if current(None) is None else symbolic)(*args, **kwargs)

    return either


def _lifting(function: F) -> F:
    """Lets a function that NumPy does not dispatch take stand-ins."""
    return cast(F, _either(function, function))


empty, zeros, ones, full = _either(np.empty), _either(np.zeros), _either(np.ones), _either(np.full)
array, asarray, arange, linspace, eye = map(_either, (np.array, np.asarray, np.arange, np.linspace, np.eye))


@_lifting
def erf(x: Array) -> Array:
    return special.erf(x.astype(np.float32)).astype(np.float16) if x.dtype == np.float16 else special.erf(x)


def conjugate(x: Array) -> Array:
    """Returns a real array as it is, where NumPy would copy it."""
    return np.conjugate(x) if x.dtype.kind == "c" else x


def is_int(value: object) -> bool:
    return isinstance(value, int | np.integer | Dim)


def number_kind(value: object) -> str:
    """The dtype kind of a Python or NumPy number: "b", "i", "f" or "c". Anything else gives ""."""
    if isinstance(value, Scalar | np.generic):
        return value.dtype.kind.replace("u", "i")
    if isinstance(value, complex):
        return "c"
    return "f" if isinstance(value, float) else "b" if isinstance(value, bool) else "i" if is_int(value) else ""


def weak(number: Any) -> Any:
    """Returns the number as a Python one, which takes its precision from the array that it meets."""
    if isinstance(number, Scalar) and not number.python:
        kind = number_kind(number)
        if kind == "i":
            return convert.as_index(number)
        widest = np.dtype({"b": np.bool_, "f": np.float64, "c": np.complex128}[kind])
        return Scalar(convert.cast(number, widest).operand, python=True)
    return number.item() if isinstance(number, np.generic) else number


@_lifting
def as_index(value: Any) -> Int:
    """An integer or a 0-d array of one, as an int or a size."""
    return convert.as_index(value) if isinstance(value, SymbolicArray | Scalar | Dim) else value.__index__()


def fixed(value: Any) -> int:
    """An integer that must be known now, such as an axis or the length of a list of results."""
    return value if type(value) is int else convert.fixed(value)


@_lifting
def check(condition: Any, error: type[Exception], message: str) -> None:
    """Raises unless a condition on the data holds throughout. A graph that fails it exits, and the eager op raises."""
    if isinstance(condition, SymbolicArray | Scalar):
        require(np.all(condition))
    elif not np.all(condition):
        raise error(message)


@_lifting
def in_numpy(function: Callable[..., Any], *args: Any, dtype: Any, shape: Shape, ordered: bool = False) -> Array:
    """`function(*args)`, which gives a new C-ordered array. A graph calls it as is; `ordered` if it has an effect."""
    if not is_symbolic():
        return function(*args)
    return calls.call(function, args, returns=calls.Returns(dtype, shape), ordered=ordered)


@_lifting
def laid_like(x: Array, like: Array) -> Array:
    """Returns `x` with its axes in the memory order of `like`. Arrays in different orders are slow to combine."""
    if type(x) is SymbolicArray:
        return convert.copy(x, order=kept_order(like.memory))
    if x.strides != like.strides:
        x, given = np.empty_like(like), x
        x[...] = given
    return x


@_lifting
def new_laid_like(make: Callable[..., Array], shape: Shape, like: Array) -> Array:
    """`empty` or `zeros`, with the dtype and the memory order of `like`.

    A graph refuses `np.empty_like` with another shape where an axis has size 1, since it could not match NumPy's order.
    """
    if type(like) is SymbolicArray:
        order = list(kept_order(like.memory))
    else:
        order = sorted(range(like.ndim), key=lambda axis: -abs(like.strides[axis]))
    return make([shape[axis] for axis in order], like.dtype).transpose([order.index(axis) for axis in range(like.ndim)])


def summed(x: Array, axes: tuple[int, ...], dtype: Any = None) -> Array:
    """Returns the sum over the axes, which are kept at size 1.

    Across outer axes NumPy adds in one long run, which loses digits, so a large array is summed one axis at a time.
    """
    if type(x) is np.ndarray and len(axes) > 1 and x.size > _MANY:
        for axis in sorted(axes, key=lambda axis: -abs(x.strides[axis]))[:-1]:
            x = x.sum(axis=axis, dtype=dtype, keepdims=True)
    return x.sum(axis=axes, dtype=dtype, keepdims=True)


def storage(values: Array) -> Any:
    """The object that all views of one block of memory have in common."""
    if type(values) is SymbolicArray:
        return values.memory.base
    base = values.base
    return base if type(base) is np.ndarray else values
