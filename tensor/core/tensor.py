"""The Tensor class. `tensor/methods.py` adds the operators and the methods that are ops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tensor.core import arrays, dtypes, places, printing
from tensor.core.arrays import Array
from tensor.core.mode import local

if TYPE_CHECKING:
    from tensor.core.tape import TapeNode

_names = itertools.count()


class Size(list[int]):
    """A shape. It equals a list or a tuple of the same sizes."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return list(self) == (list(other) if isinstance(other, (tuple, list)) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def numel(self) -> int:
        count = 1
        for size in self:
            count = count * size
        return count


class Tensor:
    """An array that can remember how it was computed. Make one with `to_tensor`."""

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_calls",
        "_data",
        "_grad",
        "_is_cleared",
        "_name",
        "_node",
        "stop_gradient",
    )
    __array_ufunc__ = None  # So that `ndarray + tensor` comes here.

    _data: Array
    _node: TapeNode | None  # None for a leaf.
    _grad: Tensor | None
    # Whether `grad` reads as zeros while `_grad` is None, as it does after `clear_gradient`. Backward never looks here,
    # so a traced step is the same from the first on.
    _is_cleared: bool
    _name: str
    _calls: tuple[Tensor, ...]  # Only a trace sets it, to keep the calls of `PyLayer`s alive.
    stop_gradient: bool
    _hooks: tuple[Callable[[Tensor], Tensor | None], ...] = ()  # Of a leaf. Any other tensor's are on its node.
    place = device = places.CPU
    persistable = is_cuda = False

    def __init__(self, value: Any) -> None:
        """A copy. As in Paddle, a list of any numbers gets the default float dtype."""
        value = np.array(value, dtypes.as_numpy(None) if isinstance(value, (list, tuple)) else None)
        self._data = value.astype(dtypes.as_numpy(value.dtype), copy=False)
        self._node = self._grad = None
        self._is_cleared, self.stop_gradient = False, True

    @property
    def shape(self) -> Size:
        if not local.mode.is_static:
            return Size(self._data.shape)
        return Size(size if type(size) is int else -1 for size in self._data.shape)

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.BY_NUMPY[self._data.dtype]

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return self._data.size

    @property
    def is_leaf(self) -> bool:
        return self._node is None

    @property
    def requires_grad(self) -> bool:
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self.stop_gradient = not requires_grad

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        self.stop_gradient = not requires_grad
        return self

    def detach_(self) -> Tensor:
        self._node, self.stop_gradient = None, True
        return self

    @property
    def name(self) -> str:
        if not hasattr(self, "_name"):
            self._name = f"generated_tensor_{next(_names)}"
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def grad(self) -> Any:
        if self._grad is None and self._is_cleared:
            self._grad = self._zeros()
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and (grad._data.shape != self._data.shape or grad._data.dtype != self._data.dtype):
            raise ValueError(f"grad: a {describe(grad)} cannot be the gradient of a {describe(self)}")
        self._grad, self._is_cleared = None if grad is None else grad.detach().clone(), False

    def _has_grad(self) -> bool:
        return self._grad is not None or self._is_cleared

    def _zeros(self) -> Tensor:
        return wrap(arrays.zeros(self._data.shape, self._data.dtype))

    def gradient(self) -> Any:
        return self.grad.numpy() if self._has_grad() else None

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        if self._grad is not None or self._is_cleared:
            self._grad, self._is_cleared = None, bool(set_to_zero)

    clear_grad = clear_gradient

    def dim(self) -> int:
        return self.ndim

    ndimension = dim

    def numpy(self) -> np.ndarray[Any, Any]:
        return self._data.copy()

    def item(self, *args: int) -> Any:
        return self._data.item(*args)

    def tolist(self) -> Any:
        return self._data.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._data, dtype, copy=copy is not False, order="K" if copy is False else "C")

    def __dlpack__(self, **options: Any) -> Any:
        if not self.stop_gradient:
            raise BufferError("a tensor that needs a gradient cannot share its memory; detach it first")
        return self._data.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._data.__dlpack_device__()

    def _only(self) -> Any:
        if self._data.size != 1:
            raise ValueError(f"a {describe(self)} is not one number")
        return self._data.item()

    def __bool__(self) -> bool:
        if self._data.size != 1:
            raise AssertionError(f"the truth of a {describe(self)} is ambiguous; use any() or all()")
        return bool(self._data.item())

    def __float__(self) -> float:
        return float(self._only())

    def __complex__(self) -> complex:
        return complex(self._only())

    def __int__(self) -> int:
        return int(self._only())

    def __index__(self) -> int:
        if self._data.dtype.kind not in "iu":
            raise TypeError(f"a {describe(self)} is not an integer")
        return self._only()

    def __len__(self) -> int:
        if not self._data.ndim:
            raise TypeError("a 0-d tensor has no length")
        return self._data.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return iter([self[index] for index in range(len(self))])

    def __hash__(self) -> int:
        return id(self)

    def __format__(self, spec: str) -> str:
        return format(self._only(), spec) if spec or not self.ndim else repr(self)

    def __repr__(self) -> str:
        facts = f"shape={self.shape}, dtype={self._data.dtype}, stop_gradient={self.stop_gradient}"
        if type(self._data) is not np.ndarray:
            return f"Tensor({facts})"
        return f"Tensor({facts},\n       {printing.formatted(self._data, 7)})"

    def __getstate__(self) -> Any:
        """A copy or a pickle is a leaf, with no hooks."""
        extra, slots = object.__getstate__(self)  # type: ignore[misc]
        attributes = {key: value for key, value in (extra or {}).items() if key != "_hooks"}  # type: ignore[has-type]
        slots.pop("_calls", None)  # type: ignore[has-type]
        return attributes or None, {**slots, "_node": None}  # type: ignore[has-type]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, index: Any) -> Tensor: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __neg__(self) -> Tensor: ...
        def __add__(self, other: Any) -> Tensor: ...
        def __eq__(self, other: Any) -> Tensor: ...  # type: ignore[override]
        def __ne__(self, other: Any) -> Tensor: ...  # type: ignore[override]

        __abs__ = __invert__ = __neg__
        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __matmul__ = __rmatmul__ = __add__
        __and__ = __or__ = __xor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__


_new = object.__new__


def wrap(data: Array) -> Tensor:
    """A leaf that needs no gradient. It shares the array's memory."""
    made = _new(Tensor)
    made._data = data if type(data) is np.ndarray else arrays.asarray(data)
    made._node = made._grad = None
    made._is_cleared, made.stop_gradient = False, True
    return made


def describe(value: Any) -> str:
    """For messages: `float32[2, 3]`."""
    if not isinstance(value, Tensor):
        return type(value).__name__
    return f"{value._data.dtype}[{', '.join(str(n) if type(n) is int else '?' for n in value._data.shape)}]"
