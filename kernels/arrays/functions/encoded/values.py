"""Arrays and scalars of dtypes that the graph does not have, as plain numbers with the dtype beside them.

A date or a duration is its int64 count of units. A record is its bytes, along one more axis than the user sees: 100
records of two doubles are a uint8 array of shape (100, 16), and each field is a strided view of that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from sot_kernels.arrays.symbolic import Array, Int
from sot_kernels.ir.views import DType

F = TypeVar("F", bound=Callable[..., Any])

# What NumPy's functions and Python's operators do if an argument is encoded. Methods and attributes go by name.
FUNCTIONS: dict[object, Callable[..., Any]] = {}
METHODS: dict[str, Callable[..., Any]] = {}

_interned: dict[Any, DType] = {}


@dataclass(frozen=True, eq=False)
class Encoded:
    dtype: DType
    data: Any  # An Array, or for one date or duration a Scalar.
    is_scalar: bool

    @property
    def is_time(self) -> bool:
        return self.dtype.kind in "Mm"

    @property
    def shape(self) -> tuple[Int, ...]:
        shape: tuple[Int, ...] = self.data.shape
        return shape if self.is_time else shape[:-1]


def time(dtype: DType, counts: Any) -> Encoded:
    return Encoded(dtype, counts, not isinstance(counts, Array))


def handles(*functions: object, method: str = "") -> Callable[[F], F]:
    """Registers what these do with encoded values. As with `implements`, an unknown argument leaves the call alone."""

    def register(implementation: F) -> F:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        METHODS.update(dict.fromkeys(method.split(), implementation))
        return implementation

    return register


def can_encode(dtype: DType) -> bool:
    if dtype.kind in "Mm":
        return dtype.isnative and dtype.metadata is None
    return dtype.type is np.void and bool(dtype.names) and dtype.itemsize > 0 and _is_plain(dtype)


def _is_plain(dtype: DType) -> bool:
    """Returns whether it is only bytes, and holds none of the user's objects as metadata or as a field's title."""
    if dtype.hasobject or dtype.metadata is not None:
        return False
    if dtype.names is not None and dtype.type is not np.void:
        return False
    if dtype.subdtype:
        return _is_plain(dtype.base)
    return all(len(field) == 2 and _is_plain(field[0]) for field in (dtype.fields or {}).values())


def signature(dtype: DType) -> Any:
    """Returns what tells two dtypes apart. `==` does not, since it takes `longlong` for `int64`, for one."""
    if dtype.names is None:
        kind = dtype.subdtype and (signature(dtype.base), dtype.shape)
        return kind or (dtype.num, dtype.str, dtype.metadata is None)
    fields: Any = dtype.fields or {}
    parts = [(name, signature(fields[name][0]), fields[name][1], len(fields[name])) for name in dtype.names]
    return dtype.type, dtype.itemsize, dtype.isalignedstruct, dtype.metadata is None, *parts


def copied(dtype: DType) -> DType:
    """Returns a like dtype that shares no fields with this one. Early in NumPy 2, `deepcopy` adds metadata to times."""
    if dtype.subdtype:
        return np.dtype((copied(dtype.base), dtype.shape))
    if dtype.names is None:
        return dtype
    fields: Any = dtype.fields
    formats, offsets = [copied(fields[name][0]) for name in dtype.names], [fields[name][1] for name in dtype.names]
    layout: Any = {"names": dtype.names, "formats": formats, "offsets": offsets, "itemsize": dtype.itemsize}
    result: DType = np.dtype(layout, align=dtype.isalignedstruct)
    return result


def interned(dtype: DType) -> DType:
    """Returns the one private copy of a dtype. The user's own may change, since its fields can be renamed."""
    key = signature(dtype)
    if key not in _interned:
        _interned[key] = copied(dtype)
    return _interned[key]


def is_interned_as(dtype: DType, known: DType) -> bool:
    return _interned.get(signature(dtype)) is known


def encode(real: Any, dtype: DType) -> Any:
    """Returns the plain numbers of a real array or scalar. Those of an array are a view of its memory."""
    if dtype.names is None:
        return real.view(np.int64)
    if type(real) is np.void and real.flags.owndata:
        raise ValueError("a record that owns its memory gives no view of it")
    return np.asarray(real)[..., None].view(np.uint8)


def decode(data: Any, dtype: DType) -> Any:
    """Returns the real array, date or duration that these plain numbers stand for."""
    return data.view(dtype) if dtype.names is None else data.view(copied(dtype))[..., 0]
