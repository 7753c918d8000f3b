"""Builds a list of ONNX nodes, and holds the table of the rules that say which nodes an op becomes.

A rule is registered for a public function or for a primitive:

    @rule(activations._elu)
    def _elu(g: Builder, x: Var, alpha: float) -> Var:
        return g.Elu(x, alpha=alpha)

It names the parameters that it handles. A call that gives any other is refused, so a new option of an op is never
dropped unseen. A function with no rule is exported as the calls that it makes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tensor.core.trees import as_list
from tensor.static.vocabulary import innermost

F = TypeVar("F", bound=Callable[..., Any])

OPSET = 18


class Inexpressible(Exception):
    """The op has a rule, but not for these arguments."""


class Rule(NamedTuple):
    function: Any
    convert: Callable[..., Any]


RULES: dict[str, Rule] = {}


def rule(*functions: Any) -> Callable[[F], F]:
    def register(convert: F) -> F:
        for function in functions:
            name = innermost(function).__name__.lstrip("_")
            assert name not in RULES, name
            RULES[name] = Rule(function, convert)
        return convert

    return register


@dataclass(frozen=True)
class Var:
    """A value in the ONNX graph. One that the model itself computed has a dtype, and a shape with None where free."""

    name: str
    dtype: Any = None
    shape: tuple[int | None, ...] = ()
    is_number: bool = False  # A free size or the like, which takes its dtype from the tensor that it meets.

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Node(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Builder:
    """`g.Add(x, y)` adds a node and gives its result, or with `results=2` a list of them."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.constants: dict[str, Any] = {}
        self.op = ""  # The op that is being converted, which labels its nodes.
        self.result = Var("")  # The type of that op's first result.
        self.count = 0  # The number of its results.

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        if not kind[0].isupper():
            raise AttributeError(kind)
        return functools.partial(self.node, kind)

    def node(self, kind: str, *inputs: Var | None, results: int | None = None, **attributes: Any) -> Any:
        while inputs[-1] is None:  # ONNX Runtime crashes on some nodes whose last input is given as absent.
            inputs = inputs[:-1]
        outputs = [f"{self.op}.{len(self.nodes)}.{at}" for at in range(results or 1)]
        self.nodes.append(Node(kind, [each.name if each else "" for each in inputs], outputs, attributes))
        return Var(outputs[0]) if results is None else [Var(name) for name in outputs]

    def constant(self, value: Any, dtype: Any = None, name: str = "") -> Var:
        array, name = np.asarray(value, dtype), name or f"constant.{len(self.constants)}"
        self.constants[name] = array
        return Var(name, array.dtype, array.shape)

    def cast(self, x: Any, dtype: Any = None) -> Var:
        """Returns a Var or a constant in this dtype, or in that of the op's result."""
        dtype = np.dtype(self.result.dtype if dtype is None else dtype)
        if not isinstance(x, Var):
            return self.constant(np.asarray(x).astype(dtype))
        return x if x.dtype is not None and x.dtype == dtype else self.Cast(x, to=dtype)

    def integer(self, x: Any) -> Var:
        """Returns a 0-d int64."""
        return self.scalar(x, np.int64)

    def scalar(self, x: Any, dtype: Any = None) -> Var:
        x = self.cast(x, dtype)
        return x if x.dtype is not None and not x.ndim else self.Reshape(x, self.integers([]))

    def integers(self, values: Any) -> Var:
        """Returns a vector of int64, from a tensor, a number or a list of either."""
        items = list(values) if isinstance(values, list | tuple | range | np.ndarray) else [values]
        if not any(isinstance(each, Var) for each in items):
            return self.constant(items, np.int64)
        flat = self.constant([-1], np.int64)
        return self.Concat(*[self.Reshape(self.cast(each, np.int64), flat) for each in items], axis=0)

    def each(self, values: Any, count: int) -> list[Any]:
        """Returns `count` numbers or 0-d Vars, from a list, a vector, or one that stands for all."""
        if isinstance(values, Var) and values.ndim and values.shape != (1,):
            return [self.Gather(values, self.integer(at)) for at in range(count)]
        items = list(values) if isinstance(values, list | tuple | np.ndarray) else [values]
        return items * count if len(items) == 1 else items

    def size(self, x: Var, axis: int) -> Var:
        return self.Gather(self.Shape(x), self.integer(axis))

    def sizes(self, x: Var, start: int, stop: int) -> Var:
        return self.Shape(x, start=start, end=stop)

    def positions(self, count: Any) -> Var:
        return self.Range(self.integer(0), self.integer(count), self.integer(1))

    def unsqueezed(self, x: Var, *axes: int) -> Var:
        return self.Unsqueeze(x, self.integers(axes)) if axes else x

    def moved(self, x: Var, rank: int, sources: Sequence[int], start: int) -> Var:
        """Moves some axes so that they follow each other from `start`."""
        perm = [axis for axis in range(rank) if axis not in sources]
        perm[start:start] = sources
        return x if perm == sorted(perm) else self.Transpose(x, perm=perm)


def known(value: Any, what: str) -> Any:
    """Returns an argument that ONNX needs as an attribute."""
    if any(isinstance(each, Var) for each in as_list(value)):
        raise Inexpressible(f"its {what} must be a constant")
    return value
