"""A captured model: a straight list of calls of `tensor`'s public functions, and the tensors that they read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tensor.core import Tensor, trees
from tensor.static.input_spec import InputSpec


@dataclass(frozen=True)
class Value:
    """An input or a call's result, which is a tensor or a number. The inputs are numbered first."""

    index: int


@dataclass(frozen=True)
class Held:
    """One of the model's own tensors."""

    index: int


@dataclass(frozen=True)
class Call:
    """Its arguments are nests of constants, Values and Helds. Without `grad`, it runs under `no_grad`."""

    op: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: tuple[int, ...]
    grad: bool = True
    place: str = field(default="", compare=False)  # The line that made it, for messages. It is not saved.

    def reads(self) -> list[Any]:
        return references((self.args, self.kwargs))


@dataclass(frozen=True)
class Graph:
    calls: tuple[Call, ...]
    outputs: Any


@dataclass(frozen=True, eq=False)
class Member:
    """A parameter or a buffer, with its keys in the state dict. A constant has none."""

    tensor: Tensor
    keys: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Model:
    inputs: tuple[InputSpec, ...]
    arguments: tuple[Any, ...]  # How the inputs are nested in a call.
    members: tuple[Member, ...]
    evaluation: Graph
    training: Graph | str  # Or the reason why there is none.
    default_dtype: str


def references(tree: Any) -> list[Any]:
    return [each for each in trees.leaves(tree) if isinstance(each, Value | Held)]


def plain(tree: Any) -> Any:
    """Returns a copy in which subclasses, such as named tuples and `Size`, are plain tuples, lists and dicts."""
    if isinstance(tree, Mapping):
        return {key: plain(item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return (list if isinstance(tree, list) else tuple)(map(plain, tree))
    return tree


def tensors_of(result: Any) -> list[Tensor]:
    """Returns the tensors in a function's result, in the order in which a Call numbers them."""
    if isinstance(result, Tensor):
        return [result]
    return [each for each in trees.leaves(plain(result)) if isinstance(each, Tensor)]
