"""Call nodes: Python functions that run from inside a graph, and keep it whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernels.arrays.convert import as_dtype
from kernels.arrays.symbolic import Array, Handle, Int, Scalar, Symbolic, as_int, as_size
from kernels.ir import sizes
from kernels.ir.builder import current
from kernels.ir.graph import INT, Call, Fallible, Node
from kernels.ir.views import dense_strides


@dataclass(frozen=True)
class Returns:
    """One result of a call: a new dense array, in which None marks a size that depends on the data.

    With no shape it is a NumPy scalar, or a Python number if `dtype` is a Python type; `object` is any object.
    """

    dtype: Any
    shape: Sequence[Int | None] | None = None
    order: Sequence[int] | None = None  # The axes from the outermost in memory; the default is C's.


def call(
    function: Callable[..., object],
    args: Sequence[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    returns: Returns | tuple[Returns, ...] | None,
    ordered: bool = False,
) -> Any:
    """Symbolic values may be nested in lists and tuples. The function must not keep them or return views of them.

    If it raises, or a result is not as declared, CPython redoes the work from the latest snapshot. So an `ordered`
    function, the only kind that may have effects or write to its arguments, raises before it acts or not at all.
    """
    builder = current()
    template = list(args), list((kwargs or {}).items())
    symbols = list(_symbols(template))
    flat = not kwargs and len(symbols) == len(args) and all(isinstance(arg, Symbolic) for arg in args)
    boxes = tuple(symbol.box() for symbol in symbols)
    name = getattr(function, "__name__", "function")
    exit_ = builder.failure()
    attr = Call(
        exit_, function=function if flat else _filling(function, template), name=name, boxes=boxes, ordered=ordered
    )
    node = builder.add(Node("call", "object", args=tuple(box.value for box in boxes), attr=attr))
    results: Any = None
    if isinstance(returns, Returns):
        results = unbox(node, returns)
    elif returns:
        items = (builder.add(Node("item", "object", args=(node,), attr=index)) for index in range(len(returns)))
        results = tuple(unbox(item, each) for item, each in zip(items, returns))
    if ordered:
        builder.effects += 1
        builder.snapshot = None
    return results


def unbox(source: Node, returns: Returns) -> Any:
    """The number or array that an object is declared to be."""
    if returns.dtype is object:
        return Handle(source)
    builder = current()
    python = returns.shape is None and returns.dtype in (bool, int, float, complex) and isinstance(returns.dtype, type)
    kind: Any = "scalar" if returns.shape is None else "buffer"
    node = builder.add(Node("unbox", kind, as_dtype(returns.dtype), (source,), Fallible(builder.failure(), python)))
    if returns.shape is None:
        return as_int(sizes.atom(node)) if python and node.dtype == INT else Scalar(node, python)
    node.shape = tuple(
        builder.measure("extent", node, axis, builder.block) if size is None else as_size(size)
        for axis, size in enumerate(returns.shape)
    )
    node.strides = dense_strides(node.shape, node.dtype.itemsize, returns.order)
    return Array(node)


def _symbols(value: Any) -> Iterator[Symbolic]:
    if isinstance(value, Symbolic):
        yield value
    elif type(value) in (list, tuple):
        for item in value:
            yield from _symbols(item)


def _filling(function: Callable[..., object], template: Any) -> Callable[..., object]:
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
        return f"{name}.copy()" if isinstance(value, np.ndarray) else name

    args, kwargs = template
    positional = "".join(f"{spell(arg)}, " for arg in args)
    keywords = ", ".join(f"{spell(name)}: {spell(value)}" for name, value in kwargs)
    source = f"lambda {', '.join(params)}: function({positional}" + (f"**{{{keywords}}})" if kwargs else ")")
    filled: Callable[..., object] = eval(source, names)
    return filled
