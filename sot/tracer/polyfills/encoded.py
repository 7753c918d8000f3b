"""Stand-ins for structured arrays, records, dates and durations. `models/encoded.py` gives them their behaviour."""

from typing import Any

import numpy as np

from sot.tracer.polyfills.iterators import Iterator, RangeIterator
from sot.tracer.polyfills.primitives import unsupported
from sot_kernels.arrays.functions.encoded.values import copied, decode


class Opaque:
    """It has the methods whose absence would mean something, such as that it is always true."""

    __slots__ = ()

    def __bool__(self) -> Any:
        return unsupported("the truth of a record or a time is left to NumPy")

    def __contains__(self, item: Any) -> Any:
        return unsupported("`in` an array is left to NumPy")

    def __eq__(self, other: object) -> Any:
        return unsupported("this comparison of a record or a time is left to NumPy")

    def __hash__(self) -> Any:
        return unsupported("the hash of a record or a time is left to NumPy")


class EncodedArray(Opaque):
    __slots__ = ("data", "dtype")
    stands_for = np.ndarray
    rebuild = staticmethod(decode)


class Record(Opaque):
    __slots__ = ("data", "dtype")
    stands_for = np.void
    rebuild = staticmethod(lambda data, dtype: decode(data, dtype)[()])


class Date(Opaque):
    __slots__ = ("data", "dtype")
    stands_for = np.datetime64
    rebuild = staticmethod(decode)


class Duration(Opaque):
    __slots__ = ("data", "dtype")
    stands_for = np.timedelta64
    rebuild = staticmethod(decode)


class LongLong(Opaque):
    __slots__ = ("data",)
    stands_for = np.longlong
    rebuild = staticmethod(lambda data: np.longlong(data))

    data: Any

    def __bool__(self) -> bool:
        return bool(self.data)


class LongLongArray(Opaque):
    __slots__ = ("data",)
    stands_for = np.ndarray
    rebuild = staticmethod(lambda data: data.view(np.longlong))


class RecordType(Opaque):
    __slots__ = ("dtype",)
    stands_for = np.dtypes.VoidDType
    rebuild = staticmethod(copied)


class DateType(Opaque):
    __slots__ = ("dtype",)
    stands_for = np.dtypes.DateTime64DType
    rebuild = staticmethod(lambda dtype: dtype)


class DurationType(Opaque):
    __slots__ = ("dtype",)
    stands_for = np.dtypes.TimeDelta64DType
    rebuild = staticmethod(lambda dtype: dtype)


def _resumed(sequence: Any, positions: Any) -> Any:
    iterator = iter(sequence)
    iterator.__setstate__(next(positions, len(sequence)))
    return iterator


class Elements(Iterator):
    """Over an encoded array's first axis, or a record's fields."""

    __slots__ = ("positions", "sequence")
    rebuild = staticmethod(_resumed)

    def __init__(self, sequence: Any) -> None:
        self.sequence, self.positions = sequence, RangeIterator(0, len(sequence), 1)

    def __next__(self) -> Any:
        return self.sequence[next(self.positions)]
