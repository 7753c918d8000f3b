"""Layers that hold other layers or parameters."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from tensor.core.keywords import aliased
from tensor.nn.layer import Layer
from tensor.nn.layers.base import Stateless
from tensor.nn.parameter import Parameter


class _Container(Stateless):
    """Keeps its members in a tuple too, so that a trace reads no attribute that it does not need."""

    _kind: type = Layer
    _members: tuple[Any, ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._refresh()

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._refresh()

    def _refresh(self) -> None:
        object.__setattr__(self, "_members", tuple([member for _, member in self._own(self._kind)]))

    def _put(self, name: object, member: Any) -> None:
        if member is None:
            raise TypeError(f"{type(self).__name__} cannot hold None")
        self._add(str(name), member, self._kind)

    def __len__(self) -> int:
        return len(self._members)


class _List(_Container):
    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._like(self._members[index])
        return getattr(self, index) if isinstance(index, str) else self._members[index]

    def __setitem__(self, index: int | str, member: Any) -> None:
        self._put(index if isinstance(index, str) else self._own(self._kind)[index][0], member)

    def __delitem__(self, index: int | slice) -> None:
        members = list(self)
        del members[index]
        self._renumber(members)

    @aliased(sublayer="member", parameter="member", module="member")
    def append(self, member: Any) -> Self:
        index = len(self)
        while hasattr(self, str(index)):
            index += 1
        self._put(index, member)
        return self

    @aliased(sublayers="members", sequential="members")
    def extend(self, members: Iterable[Any]) -> Self:
        for member in list(members):
            self.append(member)
        return self

    @aliased(sublayer="member", module="member")
    def insert(self, index: int, member: Any) -> None:
        self.append(member)
        members = list(self)
        members.insert(index, members.pop())
        self._renumber(members)

    def _renumber(self, members: list[Any]) -> None:
        names = {id(member): name for name, member in self._own(self._kind) if not name.isdigit()}
        for name, _ in self._own(self._kind):
            delattr(self, name)
        for index, member in enumerate(members):
            self._put(names.pop(id(member), index), member)

    def _like(self, members: tuple[Any, ...]) -> "_List":
        raise NotImplementedError


class LayerList(_List):
    @aliased(modules="sublayers")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(sublayers or ())

    def _like(self, members: tuple[Any, ...]) -> "LayerList":
        return LayerList(members)


class ParameterList(_List):
    _kind = Parameter

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        self.extend(parameters or ())

    def _like(self, members: tuple[Any, ...]) -> "ParameterList":
        return ParameterList(members)


class Sequential(_List):
    """Takes layers, (name, layer) pairs, or one dict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        for index, layer in enumerate(layers):
            if isinstance(layer, list | tuple) and (len(layer) != 2 or isinstance(layer[0], Layer)):
                raise TypeError("Sequential takes each layer as an argument: write Sequential(*layers)")
            self._put(*(layer if isinstance(layer, list | tuple) else (index, layer)))

    def forward(self, input: Any) -> Any:
        for layer in self._members:
            input = layer(input)
        return input

    def _like(self, members: tuple[Any, ...]) -> "Sequential":
        return Sequential(*members)


class _Dict(_Container):
    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def __setitem__(self, key: str, member: Any) -> None:
        self._put(key, member)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __contains__(self, key: str) -> bool:
        return isinstance(getattr(self, key, None), self._kind)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        return [key for key, _ in self.items()]

    def values(self) -> list[Any]:
        return list(self._members)

    def items(self) -> list[tuple[str, Any]]:
        return self._own(self._kind)

    def pop(self, key: str) -> Any:
        member = self[key]
        delattr(self, key)
        return member

    def clear(self) -> None:
        for key in self.keys():
            delattr(self, key)

    @aliased(modules="sublayers")
    def update(self, sublayers: Any) -> None:
        for key, member in dict(sublayers).items():
            self[key] = member


class LayerDict(_Dict):
    @aliased(modules="sublayers")
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(sublayers or ())


class ParameterDict(_Dict):
    _kind = Parameter

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or ())

    def update(self, parameters: Any) -> None:
        super().update(parameters)
