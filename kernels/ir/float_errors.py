"""NumPy's floating-point errors: which nodes can have one, and the log in which a running graph notes them."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sot_kernels.ir.primitives import ELEMENTWISE

KINDS = "divide", "over", "invalid"  # As `np.errstate` names them, in the order in which NumPy reports them.
_TEXTS = {"divide": "divide by zero", "over": "overflow", "invalid": "invalid value"}

_FLOAT_NAMES = (
    "add subtract multiply divide square scalar_square reciprocal sqrt floor_divide remainder fmod power hypot "
    "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos sinh cosh arccosh arctanh rad2deg degrees"
)
_ON_FLOATS = frozenset(_FLOAT_NAMES.split())
_DIVISIONS = frozenset({"floor_divide", "remainder", "fmod"})
_ON_INTEGER_SCALARS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
_ON_INTEGER_SCALARS |= {"negative": operator.neg, "absolute": abs}  # type: ignore[dict-item]
_HARMLESS_ADDEND = 1e20  # It is lost in rounding when it is added to the largest float32.

_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Operation:
    """One operator, ufunc call or cast in the user's code."""

    name: str  # As in NumPy's messages: "log", "scalar add", "cast".
    filename: str
    line: int
    module: str
    actions: dict[str, str]  # By kind, from the `np.errstate` blocks that were traced.
    number: int = field(default_factory=_numbers.__next__)

    def message(self, kind: str) -> str:
        return f"{_TEXTS[kind]} encountered in {self.name}"

    def can_fail_in(self, op: str, dtype: np.dtype[Any], args: Sequence[Any]) -> bool:
        """Returns whether a node that this operation makes could have an error that NumPy would report."""
        if op == "cast" or self.name == "cast":
            source = args[0].dtype if op == self.name else dtype
            narrows = dtype.kind == "f" and dtype.itemsize < source.itemsize
            return source.kind == "f" and (dtype.kind in "iu" or narrows)
        if dtype.kind in "iu" and op in _DIVISIONS:
            return not isinstance(args[1], np.generic) or args[1].item() in (0, -1)
        if dtype.kind in "iu":
            return op in _ON_INTEGER_SCALARS and self.name == f"scalar {op}"
        return dtype.kind in "fc" and op in _ON_FLOATS and not _has_harmless_constant(op, args)


def _has_harmless_constant(op: str, args: Sequence[Any]) -> bool:
    sizes = [abs(float(arg)) if isinstance(arg, np.floating) else np.nan for arg in args]
    if op in ("add", "subtract"):
        return any(size < _HARMLESS_ADDEND for size in sizes)
    if op == "multiply":
        return any(0 < size <= 1 for size in sizes)
    return op == "divide" and 1 <= sizes[1] < np.inf


def errors_of(op: str, args: Sequence[Any], dtype: np.dtype[Any]) -> list[str]:
    """Returns the kinds of error that NumPy finds in a node that `can_fail_in`, given real operands."""
    found: list[str] = []
    with np.errstate(all="call", under="ignore", call=lambda text, _: found.append(text)):
        if op == "cast":
            np.asarray(args[0]).astype(dtype)
        elif dtype.kind in "iu" and op in _ON_INTEGER_SCALARS:
            _ON_INTEGER_SCALARS[op](*args)
        else:
            ELEMENTWISE[op].reference(*map(np.asarray, args))
    return [kind for kind in KINDS if _TEXTS[kind] in found]


class ErrorLog:
    """A byte for each kind of error of each operation. The graph sets them, and its caller takes them.

    The caller of a graph with effects looks after each run. Any other graph passes its answer through `settle` if it
    has noted an error, and need not note any unless `is_heeded`.
    """

    def __init__(self) -> None:
        self.flags = bytearray()
        self.operations: list[Operation] = []  # One may have several places.
        self.settle: Callable[[tuple[Any, ...]], tuple[Any, ...]] = lambda out: out
        self.is_heeded: Callable[[], bool] = lambda: True

    def reserve(self, operations: Iterable[Operation]) -> int:
        """Gives the operations places in a row, and returns the offset of the first."""
        start = len(self.flags)
        self.operations += operations
        self.flags += bytes(len(KINDS) * len(self.operations) - start)
        return start

    def is_clean(self) -> bool:
        return 1 not in self.flags

    def errors(self) -> list[tuple[Operation, str]]:
        """Returns each error that has been noted, once, in the order of the program."""
        places = [divmod(each.start(), len(KINDS)) for each in re.finditer(b"\1", bytes(self.flags))]
        found = {(self.operations[at].number, kind): (self.operations[at], KINDS[kind]) for at, kind in places}
        return [found[key] for key in sorted(found)]

    def clear(self) -> None:
        self.flags[:] = bytes(len(self.flags))
