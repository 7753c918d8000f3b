"""Converts counts of dates and durations from one unit to another."""

from fractions import Fraction
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.elementwise import elementwise
from sot_kernels.arrays.symbolic import Array, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import BOOL
from sot_kernels.ir.views import DType

NAT = sizes.INT64[0]  # The count of "not a time".

_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_LENGTHS = {name: Fraction(length) for name, length in _SECONDS.items()}
_LENGTHS |= {name: Fraction(1, 1000**power) for power, name in enumerate(["ms", "us", "ns", "ps", "fs", "as"], 1)}
_MONTHS = {"Y": Fraction(12), "M": Fraction(1)}
_LARGEST_FACTOR = 2**55  # NumPy refuses a little more than this.
_FARTHEST_DAY = 2**40

# The calendar is counted from 1 March of the year 0, so that a leap day comes last in its year.
_EPOCH_DAY, _EPOCH_MONTH = 719468, 1970 * 12 - 2
_DAYS_IN_400_YEARS = 146097


def require_all(condition: Any) -> None:
    require(np.all(condition) if isinstance(condition, Array) else condition)


def choose(condition: Any, yes: Any, no: Any) -> Any:
    """`np.where`, except that scalars give a scalar. The result has the dtype of `no`."""
    return elementwise("where", [condition, yes, no], [BOOL, no.dtype, no.dtype], no.dtype)


def converted(counts: Any, source: DType, target: DType) -> Any:
    """Returns the counts in the target's unit, rounded down. Whatever would overflow is left to NumPy."""
    (old, old_count), (new, new_count) = np.datetime_data(source), np.datetime_data(target)
    if old == "generic" or (old, old_count) == (new, new_count):
        return counts
    if new == "generic":
        raise Unsupported("a time is not converted to the generic unit")
    is_nat = counts == NAT
    counts = choose(is_nat, 0, counts)
    if (old in _MONTHS) == (new in _MONTHS):
        lengths = _MONTHS if old in _MONTHS else _LENGTHS
        counts = _scaled(counts, lengths[old] * old_count / (lengths[new] * new_count))
    elif source.kind == "m":
        raise Unsupported("a month has no fixed length")
    elif old in _MONTHS:
        days = _first_day(_near(_scaled(counts, _MONTHS[old] * old_count)))
        counts = _scaled(days, _LENGTHS["D"] / (_LENGTHS[new] * new_count))
    else:
        months = _month_of(_near(_scaled(counts, _LENGTHS[old] * old_count / _LENGTHS["D"])))
        counts = _scaled(months, 1 / (_MONTHS[new] * new_count))
    return choose(is_nat, NAT, counts)


def _scaled(counts: Any, factor: Fraction) -> Any:
    up, down = factor.as_integer_ratio()
    require(max(up, down) < _LARGEST_FACTOR)
    if factor != 1:
        require_all(abs(counts) <= (sizes.INT64[1] - down) // up)
    counts = counts if up == 1 else counts * up
    return counts if down == 1 else counts // down


def _near(counts: Any) -> Any:
    require_all(abs(counts) < _FARTHEST_DAY)
    return numeric(counts)


def _days_before(years: Any) -> Any:
    return years * 365 + years // 4 - years // 100 + years // 400


def _first_day(months: Any) -> Any:
    """From March on, each five months have 153 days."""
    months = months + _EPOCH_MONTH
    return _days_before(months // 12) + (months % 12 * 153 + 2) // 5 - _EPOCH_DAY


def _month_of(days: Any) -> Any:
    days = days + _EPOCH_DAY
    years = (days + 2) * 400 // _DAYS_IN_400_YEARS  # This is the year or the next one.
    years = choose(_days_before(years) > days, years - 1, years)
    return years * 12 + ((days - _days_before(years)) * 5 + 2) // 153 - _EPOCH_MONTH
