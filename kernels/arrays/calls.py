"""Call nodes: Python functions that run from inside a graph, and keep it whole."""

import keyword
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from sot_kernels.arrays.convert import as_dtype, special_count
from sot_kernels.arrays.symbolic import Array, Dim, Handle, Int, Scalar, Symbolic, as_int, as_size
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT, Box, Call, Node, Operand, ShortCut, Unbox, operands_of
from sot_kernels.ir.views import dense_strides

FILLING = "<arguments>"  # The file name of the functions that `filling` makes.
HOLE = object()


class Spelled(NamedTuple):
    """A call as it was written. Its node's boxes belong, in order, where the arguments have a HOLE."""

    function: Callable[..., object]
    args: list[Any]
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class Returns:
    """One result of a call: a new array. None marks a size that depends on the data; `...` repeats the first result's.

    With no shape it is a NumPy scalar, or a Python number if `dtype` is a Python type; `object` is any object.
    """

    dtype: Any
    shape: Sequence[Int | EllipsisType | None] | None = None
    order: Sequence[int] | None = None  # The axes from the outermost in memory; the default is C's.
    step: int = 1  # In items, between neighbours in memory. The real parts of a complex array have 2.


def call(
    function: Callable[..., object],
    args: Sequence[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    returns: Returns | tuple[Returns, ...] | None,
    ordered: bool = False,
    draw: tuple[str, Sequence[Operand]] = ("", ()),
    quick: bool = False,
    short_cut: ShortCut | None = None,
) -> Any:
    """Symbolic values may be nested in lists and tuples. The function must not keep them or return views of them.

    If it raises, or a result is not as declared, CPython redoes the work from the latest snapshot. So an `ordered`
    function, the only kind that may have effects or write to its arguments, raises before it acts or not at all.
    `draw` is `Call.draw` and its arguments. `quick` is `Call.is_quick`, and holds only if no argument needs filling in.
    """
    builder = current()
    name = getattr(function, "__name__", "function")
    if not kwargs and all(map(_is_boxable, args)):
        boxes = tuple(
            arg.box() if isinstance(arg, Symbolic) else Box(np.dtype(type(arg)).type(arg), True) for arg in args
        )
    else:
        boxes = tuple(symbol.box() for symbol in _symbols([list(args), list((kwargs or {}).values())]))
        function = filling(function, args, kwargs or {})
        quick, short_cut = False, None
    attr = Call(builder.failure(), function=function, name=name, boxes=boxes, ordered=ordered, draw=draw[0])
    attr = replace(attr, is_quick=quick, short_cut=short_cut, public=getattr(function, "sot_public", None))
    node = builder.add(Node("call", "object", args=(*operands_of(boxes), *draw[1]), attr=attr))
    results: Any = None
    if isinstance(returns, Returns):
        results = unbox(node, returns)
    elif returns:
        results = ()
        for index, each in enumerate(returns):
            if each.shape and any(size is ... for size in each.shape):
                found = next(size for size, given in zip(results[0].shape, returns[0].shape or ()) if given is None)
                each = replace(each, shape=[found if size is ... else size for size in each.shape])
            results += (item(Handle(node), index, each),)
    if ordered:
        builder.note_write()
    return results


def item(sequence: Handle, index: Int, returns: Returns) -> Any:
    """Of a real list or tuple."""
    builder = current()
    return unbox(builder.on_objects("item", sequence.node, builder.from_size(as_size(index))), returns)


def unbox(source: Node, returns: Returns) -> Any:
    """The number or array that an object is declared to be."""
    if returns.dtype is object:
        return Handle(source)
    builder = current()
    python = returns.shape is None and returns.dtype in (bool, int, float, complex) and isinstance(returns.dtype, type)
    kind: Any = "scalar" if returns.shape is None else "buffer"
    node = builder.add(Node("unbox", kind, as_dtype(returns.dtype), (source,), Unbox(builder.failure(), python=python)))
    if returns.shape is None:
        return as_int(sizes.atom(node)) if python and node.dtype == INT else Scalar(node, python)
    node.shape = tuple(
        as_size(special_count(size))
        if isinstance(size, int | Dim)
        else builder.measure("extent", node, axis, builder.block)
        for axis, size in enumerate(returns.shape)
    )
    node.strides = dense_strides(node.shape, node.dtype.itemsize * returns.step, returns.order)
    return Array(node)


def _is_boxable(value: Any) -> bool:
    """Passing constant numbers from the graph saves the Python frame that would fill them in."""
    if type(value) is int:
        return sizes.INT64[0] <= value <= sizes.INT64[1]
    return isinstance(value, Symbolic) or type(value) in (bool, float)


def _symbols(value: Any) -> Iterator[Symbolic]:
    if isinstance(value, Symbolic):
        yield value
    elif type(value) in (list, tuple):
        for item in value:
            yield from _symbols(item)


def filling(function: Callable[..., object], args: Sequence[Any], kwargs: dict[str, Any]) -> Callable[..., object]:
    """A function of the symbolic values alone. The other arguments reach it as objects, never as text."""
    names: dict[str, object] = {"function": function}
    params: list[str] = []

    def spell(value: Any) -> str:
        if isinstance(value, Symbolic):
            params.append(f"a{len(params)}")
            return params[-1]
        if type(value) in (list, tuple):
            items = "".join(f"{spell(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        name = f"c{len(names)}"
        names[name] = value
        return f"{name}.copy('K')" if isinstance(value, np.ndarray) else name

    def label(name: str, value: Any) -> str:
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != "__debug__":
            return f"{name}={spell(value)}"
        return f"**{{{spell(name)}: {spell(value)}}}"

    arguments = ", ".join([*map(spell, args), *map(label, kwargs, kwargs.values())])
    source = f"lambda {', '.join(params)}: function({arguments})"
    filled: Callable[..., object] = eval(compile(source, FILLING, "eval"), names)
    vars(filled)["spelled"] = Spelled(function, _with_holes(list(args)), _with_holes(kwargs))
    return filled


def _with_holes(value: Any) -> Any:
    if type(value) is dict:
        return {name: _with_holes(item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_with_holes, value))
    return HOLE if isinstance(value, Symbolic) else value


def spelled(attr: Call) -> Spelled:
    """Returns what a call node was made from."""
    found = vars(attr.function).get("spelled") if type(attr.function) is FunctionType else None
    return found if isinstance(found, Spelled) else Spelled(attr.function, [HOLE] * len(attr.boxes), {})


def wrapped(attr: Call, wrapper: Callable[..., object]) -> Call:
    """Returns the same call, made by way of another function."""
    if wrapper is not attr.function:
        vars(wrapper)["spelled"] = spelled(attr)
    return replace(attr, function=wrapper)
