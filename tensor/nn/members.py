"""Dict-like views of a layer's attributes, for code that uses Paddle's `_sub_layers`, `_parameters` and `_buffers`."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

Lister = Callable[[Any], list[tuple[str, Any]]]


class Members(MutableMapping[str, Any]):
    """The attributes of one kind. It copies nothing: a change to it is a change to the layer."""

    def __init__(self, layer: Any, listed: Lister) -> None:
        self._layer, self._listed = layer, listed

    def __getitem__(self, name: str) -> Any:
        return dict(self._listed(self._layer))[name]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self._layer, name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        delattr(self._layer, name)

    def __iter__(self) -> Iterator[str]:
        return iter([name for name, _ in self._listed(self._layer)])

    def __len__(self) -> int:
        return len(self._listed(self._layer))

    def __repr__(self) -> str:
        return repr(dict(self))

    def items(self) -> Any:
        return self._listed(self._layer)

    def values(self) -> Any:
        return [value for _, value in self._listed(self._layer)]


class view:
    """A class attribute that reads as `Members`. Unlike a property, it lets a subclass use the name for its data."""

    def __init__(self, listed: Lister) -> None:
        self._listed = listed

    def __get__(self, layer: Any, owner: type | None = None) -> Any:
        return self if layer is None else Members(layer, self._listed)
