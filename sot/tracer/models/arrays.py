"""The bridge to symbolic arrays: hands values to NumPy's functions, and takes their results back."""

import functools
import numbers
import types
from collections.abc import Callable
from typing import Any

import numpy as np

import sot_kernels.arrays.functions.random as draws
from sot.frontend import NULL
from sot.tracer.calls import FAMILIES, Model, call, models, polyfill
from sot.tracer.heap import lists
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.heap.numbers import as_array
from sot.tracer.live import either, looking
from sot.tracer.live.kinds import Kind
from sot.tracer.models import live_arrays, live_sequences, operations
from sot.tracer.models.live_arrays import JOINERS
from sot.tracer.polyfills import numpy as polyfills
from sot.tracer.polyfills.iterators import Range
from sot.tracer.trace import Trace
from sot.tracer.values import (
    NUMBERS,
    NUMPY_SCALARS,
    SCALARS,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    Method,
    Ref,
    Super,
    Value,
    describe,
    ends,
    has_type_in,
    is_constant,
    peek,
)
from sot_kernels.arrays import python_numbers, registry
from sot_kernels.arrays.calls import wrapped
from sot_kernels.arrays.convert import as_dtype, asarray, numeric
from sot_kernels.arrays.functions.creation.ranges import arange
from sot_kernels.arrays.inputs import why_unsupported
from sot_kernels.arrays.symbolic import Array, Condition, Dim, Scalar, require
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.graph import Node

_REFUSALS = (TypeError, ValueError, IndexError, ArithmeticError, AttributeError, MemoryError)
_FACTS = frozenset({"shape", "ndim", "size", "dtype"})
_UNWRAPS_ONE_ELEMENT = np.lib.NumpyVersion(np.__version__) < "2.4.0"  # `np.float64` of an array does, and warns.
_ITERATIONS = list.__iter__, tuple.__iter__
_LONGEST_LISTED = 64  # Elements. A larger array's `tolist` is a call.
_MOST_CASES = 16  # For the classes of one list's numbers.
_MOST_ARRAYS = 128  # In one argument. NumPy joins more than that sooner than they can be compiled.
# These begin by making an array of a list.
_CONVERTERS = (
    "array asarray mean sum max min std var median percentile quantile argmax argmin cumsum diff sort argsort "
)
_CONVERTERS += "average prod unique bincount any all nanmean nansum histogram dot transpose ravel"
_TAKE_WHOLE_LISTS = (np.linalg.norm, *JOINERS, *(getattr(np, name) for name in _CONVERTERS.split()))


def is_numpy(value: Value) -> bool:
    """Whether a resolved value is an array or a NumPy scalar that the graph can hold."""
    if isinstance(value, (Array, Scalar)):
        return isinstance(value, Array) or not value.python
    return has_type_in(peek(value), NUMPY_SCALARS)


def is_number(value: Value) -> bool:
    """Whether a resolved value is a Python number."""
    return has_type_in(peek(value), NUMBERS) or isinstance(value, Dim) or (isinstance(value, Scalar) and value.python)


def _left_to_numpy(t: Trace, value: Value) -> Unsupported:
    cls = t.type_of(value)
    reason = why_unsupported(value.value) if cls is np.ndarray and type(value) is Input else None
    return Unsupported(reason or f"arithmetic on a {cls.__name__} is left to Python and NumPy")


class _Lowering:
    """Replaces the trace's values by the real containers and symbolic values that `kernels` takes."""

    def __init__(self, t: Trace, specialise: bool, is_wide: bool = False) -> None:
        """With `is_wide`, a Python float and a float64 are known to give the same result."""
        self.t, self.specialise, self.is_wide = t, specialise, is_wide
        self.has_numbers = False

    def __call__(self, value: Value, in_list: bool = False) -> Any:
        t = self.t
        value = either.narrowed(t, value)
        if type(value) is Either and int not in value.types and (in_list or self.is_wide):
            return Scalar(value.value)
        value = t.resolve(value)
        kind = type(value)
        if kind is tuple:
            return tuple(map(self, value))
        if kind is slice:
            return slice(*self(ends(value)))
        if kind is Input and type(value.value) in SCALARS:
            self.has_numbers = True
            return t.constant(value) if self.specialise else t.inputs.symbol(value)
        if kind is Input and is_constant(value.value):
            return t.constant(value)
        if kind is DerivedTuple:
            return self(value.items)
        if kind in (Input, Made) and t.type_of(value) is list:
            items = lists.items(t, value)
            if sum(type(item) is Input and type(item.value) is np.ndarray for item in items) > _MOST_ARRAYS:
                raise Unsupported(f"a list of more than {_MOST_ARRAYS} arrays is left to NumPy")
            return [self(item, in_list=True) for item in items]
        if kind is Ref and issubclass(t.type_of(value), list | tuple):
            if (length := value.kind.length()) is not None and t.classes.lookup(
                value.kind.cls, "__iter__"
            ) in _ITERATIONS:
                items = [self(item, in_list) for item in live_sequences.unpacked(t, value, length)]
                return items if issubclass(value.kind.cls, list) else tuple(items)
            if in_list:
                return live_arrays.converted(t, value, np.array)
            raise NeedsContents
        if kind is Made and value.cls is Range:
            fields = t.state.heap[value]
            counted = arange(*(self(fields[name]) for name in ("start", "stop", "step")))
            require(counted.size > 0)  # NumPy makes floats of an empty range.
            return counted
        if kind in (Input, Made, Function, Method, Super, Ref):
            raise _left_to_numpy(t, value)
        return value


def lift(t: Trace, result: Any) -> Value:
    if isinstance(result, Scalar) and isinstance(result.operand, np.generic):
        return result.operand.item() if result.python else result.operand
    if isinstance(result, Condition):
        return Scalar(result.operand, python=True)
    if isinstance(result, np.ndarray):
        return asarray(result)
    if isinstance(result, list):
        return lists.new(t, [lift(t, item) for item in result])
    if isinstance(result, tuple):
        items = tuple(lift(t, item) for item in result)
        return items if type(result) is tuple else DerivedTuple(type(result), items)
    return result


def run(t: Trace, name: str, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    """Calls symbolic code. If it needs the value of a number from outside, that number is specialised."""
    builder = t.builder
    given = [looking.unboxed(t, each) for each in (*args, *kwargs.values())]
    is_wide = any(type(each) is Either for each in given) and all(
        either.is_wide(either.narrowed(t, each)) for each in given
    )
    for specialise in False, True:
        lower, effects = _Lowering(t, specialise, is_wide), builder.effects
        values, keywords = [lower(arg) for arg in args], {key: lower(arg) for key, arg in kwargs.items()}
        nodes = len(builder.block.nodes)
        try:
            with refusing_warnings():
                result = lift(t, function(*values, **keywords))
        except (Unsupported, *_REFUSALS) as error:
            if lower.has_numbers and not specialise and effects == builder.effects:
                continue
            if isinstance(error, NeedsConstant):
                raise
            raise Unsupported(f"{name}: {error}") from None
        t.operations += any(node.op not in ("size", "check") for node in builder.block.nodes[nodes:])
        _apply_error_states(t, builder.block.nodes[nodes:])
        return result
    raise AssertionError


def _apply_error_states(t: Trace, nodes: list[Node]) -> None:
    """A call node runs NumPy, which must hear of the `np.errstate` blocks that the trace is inside."""
    for node in (node for node in nodes if node.op == "call" and not node.attr.is_quick):
        function = node.attr.function
        if not node.is_ordered and type(function) is not type and function is not len:
            function = operations.called_from_here(t, function)
        for options in reversed(operations.error_states(t)):
            function = np.errstate(**options)(function)
        node.attr = wrapped(node.attr, function)


def attribute(t: Trace, value: Value, name: str) -> Value:
    """Of an array or a NumPy scalar."""
    if name in _FACTS or name in registry.ATTRIBUTES:
        return run(t, name, lambda value: getattr(numeric(value), name), value)
    if name in ("itemsize", "nbytes"):
        return run(t, name, lambda value: value.dtype.itemsize * (value.size if name == "nbytes" else 1), value)
    cls = t.type_of(value)
    found = t.classes.lookup(cls, name)
    if found is NULL:
        t.fail(AttributeError)
    if name == "__class__":
        return cls
    if not isinstance(found, types.MethodDescriptorType | types.WrapperDescriptorType):
        raise Unsupported(f"the {name} of an array is left to NumPy")
    return Method(found, value)


def _method(descriptor: Any, t: Trace, receiver: Value, /, *args: Value, **kwargs: Value) -> Value:
    name = descriptor.__name__
    if not is_numpy(t.resolve(receiver)) or not issubclass(t.type_of(receiver), descriptor.__objclass__):
        raise _left_to_numpy(t, receiver)
    if name == "tolist" and not args and not kwargs:
        array = t.resolve(receiver)
        if type(array) is Array and array.ndim and not (type(array.size) is int and array.size <= _LONGEST_LISTED):
            return live_arrays.listed(t, array)
        return call(t, polyfills.tolist, receiver)

    def apply(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        method = functools.partial(_item, numeric(receiver)) if name == "item" else numeric(receiver).__getattr__(name)
        return method(*args, **kwargs)

    with operations.warning_as(t, "cast" if name == "astype" else None):
        return run(t, f"ndarray.{name}", apply, receiver, *args, **kwargs)


def _item(array: Array | Scalar) -> Any:
    require(array.size == 1)
    return python_numbers.as_python(array[(0,) * array.ndim] if isinstance(array, Array) else array)


def _function(original: Any, implementation: Callable[..., Any], t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if args and any(original is each for each in _TAKE_WHOLE_LISTS) and _is_whole(t, args[0]):
        owner = t.resolve(args[0])
        if t.resolve(kwargs.get("copy")) is False:
            raise Unsupported(f"{describe(original)} of a list with copy=False is an error")
        if original not in JOINERS:
            # NumPy converts a list's items one by one, and refuses some that it would wrap or round in a cast.
            given = (args[1:] or [kwargs.get("dtype")])[0] if original in (np.array, np.asarray) else None
            args = (_whole_list(t, owner, given), *args[1:])
        elif type(owner) is Ref:
            if len(args) + len(kwargs) > 1 + (original in (np.stack, np.concatenate)) or kwargs.keys() - {"axis"}:
                raise NeedsContents
            axis = t.constant((*args[1:], *kwargs.values(), 0)[0])
            if type(axis) is not int:
                raise NeedsContents
            return live_arrays.converted(t, owner, original, axis=axis or None)
    if original is np.random.mtrand.choice:
        args, kwargs = _for_choice(t, args, kwargs)
    is_cast = original is np.array or original is np.asarray
    with operations.warning_as(t, original.__name__ if type(original) is np.ufunc else "cast" if is_cast else None):
        return run(t, describe(original), implementation, *args, **kwargs)


def _is_whole(t: Trace, sequence: Value) -> bool:
    """Returns whether it is a list, or a live tuple, that may have to go to NumPy as it is."""
    sequence = either.narrowed(t, sequence)
    if type(sequence) is Ref:
        return t.type_of(sequence) in (list, tuple) and not _has_few_cases(sequence.certain)
    return type(sequence) in (Made, Input) and t.type_of(sequence) is list


def _has_few_cases(sequence: Kind) -> bool:
    """Taken one by one, each of a list's numbers that may be of several classes would multiply the paths."""
    if (length := sequence.length()) is None or sequence.cls is tuple:
        return length is not None
    classes = [kind.cls for kind in sequence.items().options()]
    return len(classes) ** length <= _MOST_CASES or not all(type(cls) is type and cls in SCALARS for cls in classes)


def _whole_list(t: Trace, owner: Value, dtype: Value) -> Value:
    """An array of the real list if the graph has that, or had better have it. Otherwise the list itself."""
    dtype = None if t.resolve(dtype) is None else run(t, "dtype", as_dtype, dtype)
    if type(owner) is Ref:
        return live_arrays.converted(t, owner, np.array, dtype)
    array = as_array(t, owner, dtype)
    return owner if array is None else array


def _scalar(cls: type[np.generic], t: Trace, value: Value = 0, /) -> Value:
    def convert(value: Any) -> Any:
        if is_constant(value) and not isinstance(value, tuple):
            with np.errstate(all="ignore"):
                return cls(value)
        array = asarray(value, cls)
        if cls is np.float64 and array.ndim and _UNWRAPS_ONE_ELEMENT:
            require(array.size != 1)
        return array if array.ndim else array[()]

    with operations.warning_as(t, "cast"):
        return run(t, describe(cls), convert, value)


def _draw(implementation: Callable[..., Any], t: Trace, generator: Value, /, *args: Value, **kwargs: Value) -> Value:
    generator = t.resolve(generator)
    if type(generator) is Ref and not t.opaque_calls:  # Beside those, each draw is a plain call of the method.
        raise Unsupported("a draw from a generator that only the running code knows is left to NumPy")
    handle = generator if type(generator) is Ref else t.inputs.handle(generator)
    if implementation is draws.METHODS[t.type_of(generator)]["choice"]:
        args, kwargs = _for_choice(t, args, kwargs)
    return run(t, "a random draw", functools.partial(implementation, handle), *args, **kwargs)


def _for_choice(t: Trace, args: tuple[Value, ...], kwargs: dict[str, Value]) -> tuple[Any, dict[str, Value]]:
    """`choice` begins by making arrays of its population and its probabilities, which may be live lists."""
    args = tuple(live_arrays.as_operand(t, each) for each in args)
    return args, {name: live_arrays.as_operand(t, each) for name, each in kwargs.items()}


_DRAWS = {id(vars(cls)[name]): (cls, rule) for cls, rules in draws.METHODS.items() for name, rule in rules.items()}


def random_method(cls: type, name: str) -> Any:
    return vars(cls)[name] if cls in draws.METHODS and name in draws.METHODS[cls] else None


def _through_dispatcher(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """NumPy's own Python code for the function, once it is clear that no argument overrides it."""
    for value in (*args, *kwargs.values()):
        _Lowering(t, False)(value)
    inner = function.__wrapped__
    if type(inner) is not types.FunctionType or any(name.startswith("like") for name in kwargs):
        raise Unsupported(f"{describe(function)} is not supported")
    return call(t, t.inputs.read(inner, "{}.__wrapped__", function), *args, **kwargs)


def _find(function: Any) -> Model | None:
    if id(function) in _DRAWS:
        cls, rule = _DRAWS[id(function)]
        return lambda t, rng, /, *args, **kwargs: (
            _draw(rule, t, rng, *args, **kwargs) if t.type_of(rng) is cls else t.fail(TypeError)
        )
    is_method = isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType)
    if is_method and issubclass(function.__objclass__, np.ndarray | np.generic):
        return functools.partial(_method, function)
    if type(function) is type and function in NUMPY_SCALARS:
        return functools.partial(_scalar, function)
    if implementation := registry.lookup(function):
        return functools.partial(_function, function, implementation)
    return functools.partial(_through_dispatcher, function) if type(function) is type(np.sum) else None


FAMILIES.append(_find)


@models(np.isscalar)
def _is_scalar(t: Trace, element: Value) -> bool:
    cls = t.type_of(element)
    if cls not in (np.ndarray, list, tuple, dict, str, types.NoneType) and not issubclass(cls, (*NUMBERS, np.generic)):
        raise Unsupported("np.isscalar of this object is left to NumPy")
    return issubclass(cls, (numbers.Number, np.generic, str))


@models(np.errstate)
def _error_state(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    t.has_error_states = True
    return call(t, polyfills.ErrorState, *args, **kwargs)


polyfill(np.ndindex, polyfills.Indices)
