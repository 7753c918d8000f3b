"""`np.vectorize`, as one flat loop over the elements.

CPython may take over at any point of it. It then hands the rest to NumPy, so that odd results and errors are NumPy's.
"""

import functools
import types
from typing import Any

import numpy as np

from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import MISSING, unsupported

# Asking one of these for its name or its docstring runs none of the user's code.
_PLAIN_CALLABLES = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, functools.partial, type)
PASSED_WHOLE = (dict, types.FunctionType, types.NoneType)  # NumPy takes one of these as a single element.
_NUMPYS_CALL = np.vectorize.__call__


def is_traced() -> bool:
    """Returns whether the tracer runs this code, and not CPython."""
    return False


def loop_over(operands: tuple[Any, ...]) -> Any:
    """Returns the operands' common shape, the order in which a ufunc takes its axes, and the inverse of that order.

    Only the tracer calls it.
    """


def put(outputs: tuple[Any, ...], position: int, result: Any, late: dict[int, Any]) -> None:
    """Stores one call's result. In CPython it waits in `late`, since NumPy casts only when every call has been made."""
    late[position] = result


def _rebuilt(pyfunc: Any, **options: Any) -> Any:
    return np.vectorize(**options) if pyfunc is MISSING else np.vectorize(pyfunc, **options)


class Vectorized:
    __slots__ = ("cache", "excluded", "otypes", "pyfunc", "signature")
    stands_for = np.vectorize
    shows = ("pyfunc",)
    rebuild = staticmethod(_rebuilt)

    def __init__(self, pyfunc: Any = MISSING, otypes: Any = None, *, excluded: Any = None, cache: Any = False) -> None:
        if pyfunc is not MISSING:
            _require_plain(pyfunc)
        if otypes is not None:
            dtypes = [np.dtype(each) for each in otypes]
            if type(otypes) is str and not all([each in "?bhilBHILfdFD" for each in otypes]):  # noqa: C419
                unsupported("these output types are left to NumPy")
            otypes = otypes if type(otypes) is str else dtypes
        self.pyfunc, self.otypes, self.cache, self.signature = pyfunc, otypes, cache, None
        self.excluded = () if excluded is None else tuple(set(excluded))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is not MISSING:
            return call_vectorized(self, *args, **kwargs)
        if len(args) != 1 or kwargs or type(args[0]) is not types.FunctionType:
            unsupported("`np.vectorize` decorates something that is not a function")
        self.pyfunc = args[0]
        return self


def _require_plain(function: Any) -> None:
    if type(function) not in _PLAIN_CALLABLES and not (
        type(function) is types.MethodType and type(function.__func__) is types.FunctionType
    ):
        unsupported("`np.vectorize` of this object is left to NumPy")


@resumable
def call_vectorized(self: Any, *args: Any, **kwargs: Any) -> Any:
    if not is_traced():
        return _NUMPYS_CALL(self, *args, **kwargs)
    function, otypes, excluded = self.pyfunc, self.otypes, self.excluded
    if type(self) is not np.vectorize or self.signature is not None or not callable(function):
        unsupported("`np.vectorize` with a signature, or a subclass of it, is left to NumPy")
    operands = args
    if kwargs or excluded:
        function, operands = _of_operands(function, args, kwargs, excluded)
    if not operands:
        return function()
    layout = loop_over(operands)
    if otypes is not None:
        return _each(function, operands, layout, tuple([np.dtype(each) for each in otypes]), ())
    dtypes, known = _first_call(function, operands, bool(self.cache))
    if dtypes is None:
        return _replayed(function, operands, list(known))
    return _each(function, operands, layout, dtypes, known)


@resumable
def _first_call(function: Any, operands: tuple[Any, ...], is_cached: bool) -> tuple[Any, tuple[Any, ...]]:
    """Returns the outputs' dtypes, or None in CPython, and the results of the calls that need not be made again.

    It is a function of its own so that the paths through the user's meet at its end, and share one loop.
    """
    first = function(*[_first_element(each) for each in operands])
    known = (first,) if is_cached else ()
    if not is_traced():
        return None, (first, *known)
    return tuple([np.asarray(each).dtype for each in (first if isinstance(first, tuple) else (first,))]), known


def _first_element(operand: Any) -> Any:
    return operand if type(operand) in PASSED_WHOLE else np.asarray(operand)[(0,) * np.ndim(operand)]


def _of_operands(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], excluded: Any) -> tuple[Any, Any]:
    """Returns a function of only the arguments that are taken element by element, and those arguments."""
    given: dict[Any, Any] = dict(enumerate(args))
    given.update(kwargs)
    keys = tuple([key for key in given if key not in excluded])

    def apply(*elements: Any) -> Any:
        values = tuple({**given, **dict(zip(keys, elements))}.values())
        return function(*values[: len(args)], **dict(zip(kwargs, values[len(args) :])))

    return apply, tuple([given[key] for key in keys])


def _replayed(function: Any, operands: tuple[Any, ...], known: list[Any]) -> Any:
    """Lets NumPy do it all, except for the calls whose results are already known."""
    return np.vectorize(lambda *elements: known.pop() if known else function(*elements))(*operands)


@resumable
def _each(function: Any, operands: tuple[Any, ...], layout: Any, dtypes: Any, known: tuple[Any, ...]) -> Any:
    shape, order, inverse = layout
    if not dtypes:
        unsupported("`np.vectorize` with no outputs is left to NumPy")
    # They are copies, as NumPy's are, so the function cannot change the elements that it has yet to get.
    columns = tuple([_column(each, shape, order) for each in operands])
    count = np.broadcast_to(0, shape).size
    outputs = tuple([np.empty(count, dtype) for dtype in dtypes])
    late: dict[int, Any] = {}
    if known:
        put(outputs, 0, known[0], late)
    for position in range(len(known), count):
        put(outputs, position, function(*_elements(columns, position)), late)
    if late:
        _cast(outputs, late)
    if len(shape) != 1:
        outputs = tuple([each.reshape([shape[axis] for axis in order]).transpose(inverse) for each in outputs])
    return outputs[0] if len(outputs) == 1 else outputs


def _column(operand: Any, shape: tuple[int, ...], order: tuple[int, ...]) -> Any:
    if type(operand) is not np.ndarray:
        return operand
    return np.broadcast_to(operand, shape).transpose(order).flatten() if operand.ndim else operand.item()


def _elements(columns: tuple[Any, ...], position: int) -> tuple[Any, ...]:
    if not columns:
        return ()
    first = columns[0]
    return (first[position].item() if type(first) is np.ndarray else first,) + _elements(columns[1:], position)  # noqa: RUF005


def _cast(outputs: tuple[Any, ...], late: dict[int, Any]) -> None:
    positions = np.array(list(late))
    values = np.vectorize(late.__getitem__, [each.dtype for each in outputs])(positions)
    for output, each in zip(outputs, values if len(outputs) > 1 else (values,)):
        output[positions] = each
