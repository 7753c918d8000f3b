"""`Layer`: the base of every model."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from tensor.core import Tensor
from tensor.core.dtypes import get_default_dtype
from tensor.nn.parameter import Filler, Parameter, checked_value, new_parameter
from tensor.ops.arguments import refuse, require_cpu
from tensor.utils import unique_name

Hook = Callable[..., Any]


class HookHandle:
    def __init__(self, layer: "Layer", hook: Hook, is_before: bool, with_kwargs: bool) -> None:
        self._layer, self.hook, self.is_before, self.with_kwargs = layer, hook, is_before, with_kwargs

    def remove(self) -> None:
        self._layer._hooks = tuple(each for each in self._layer._hooks if each is not self)


class Layer:
    """Parameters, buffers and sublayers are ordinary attributes, told apart by type, so reading one costs no hook."""

    training = True
    _dtype: Any = None
    _full_name = ""
    _hooks: tuple[HookHandle, ...] = ()
    _persistable: frozenset[str] = frozenset()

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self.training, self._hooks, self._dtype = True, (), dtype or get_default_dtype()
        # Optimizer checkpoints are keyed by these names, so they are numbered in Paddle's order.
        self._full_name = unique_name.generate(name_scope or _snake_case(type(self).__name__))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._hooks:
            return self._call_with_hooks(args, kwargs)
        return self.forward(*args, **kwargs)

    def _no_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    forward: Callable[..., Any] = _no_forward  # As an attribute, so that type checkers let subclasses narrow it.

    def __setattr__(self, name: str, value: Any) -> None:
        old = getattr(self, name, None)
        if isinstance(old, Parameter | Layer) and value is not None:
            kind = Layer if isinstance(old, Layer) else Parameter
            if not isinstance(value, kind):
                raise TypeError(
                    f"{type(self).__name__}.{name} is a {kind.__name__}, and cannot become a {type(value).__name__}"
                )
        object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        lines = [f"\n({name}): {child!r}".replace("\n", "\n  ") for name, child in self.named_children()]
        return f"{type(self).__name__}({self.extra_repr()}{''.join(lines)}{chr(10) * bool(lines)})"

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={list(value.shape)}" for name, value in self._own(Parameter))

    def full_name(self) -> str:
        self._full_name = self._full_name or unique_name.generate(_snake_case(type(self).__name__))
        return self._full_name

    # Building

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Filler | None = None,
        device: Any = None,
    ) -> Any:
        """None if `attr` is False."""
        require_cpu("create_parameter", "device", device)
        prefix = f"{self.full_name()}.{'b' if is_bias else 'w'}"
        return new_parameter(prefix, shape, attr, dtype or self._dtype, is_bias, default_initializer)

    def add_parameter(self, name: str, parameter: Any) -> Any:
        return self._add(name, parameter, Parameter)

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        return self._add(name, sublayer, Layer)

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        self._add(name, tensor, Tensor)
        self._persistable = self._persistable | {name} if persistable else self._persistable - {name}

    def _add(self, name: str, value: Any, kind: type) -> Any:
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")
        if not name or not isinstance(getattr(self, name, None), kind | None):
            raise KeyError(f"{type(self).__name__} cannot use the name {name!r} for a {kind.__name__}")
        setattr(self, name, value)
        return value

    # Walking

    def _own(self, kind: type) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in self.__dict__.items() if isinstance(value, kind)]

    def _own_buffers(self) -> list[tuple[str, Tensor]]:
        return [(name, value) for name, value in self._own(Tensor) if not isinstance(value, Parameter)]

    def named_children(self) -> Iterator[tuple[str, "Layer"]]:
        return iter(_distinct(self._own(Layer)))

    def children(self) -> Iterator["Layer"]:
        return (child for _, child in self.named_children())

    def _tree(self, prefix: str, above: tuple["Layer", ...] = ()) -> list[tuple[str, "Layer"]]:
        """Every path to a layer, but for those that lead back up."""
        found, above = [(prefix, self)], (*above, self)
        for name, child in self._own(Layer):
            if not any(child is each for each in above):
                found += child._tree(_joined(prefix, name), above)
        return found

    def named_sublayers(
        self, prefix: str = "", include_self: bool = False, layers_set: None = None, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, "Layer"]]:
        refuse("named_sublayers", "layers_set", layers_set is not None)
        return iter(_distinct(self._tree(prefix), remove_duplicate)[0 if include_self else 1 :])

    def sublayers(self, include_self: bool = False) -> list["Layer"]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named(self, members: Callable[["Layer"], list[Any]], prefix: str, deep: bool) -> list[tuple[str, Any]]:
        layers = self._tree(prefix) if deep else [(prefix, self)]
        return [(_joined(path, name), value) for path, layer in layers for name, value in members(layer)]

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        found = self._named(lambda layer: layer._own(Parameter), prefix, include_sublayers)
        return iter(_distinct(found, remove_duplicate))

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        return [value for _, value in self.named_parameters("", include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return iter(_distinct(self._named(Layer._own_buffers, prefix, include_sublayers), remove_duplicate))

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        return [value for _, value in self.named_buffers("", include_sublayers)]

    def apply(self, fn: Callable[["Layer"], object]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be True or False, not {mode!r}")
        for _, layer in self._tree(""):
            layer.training = mode
        return self

    def eval(self) -> Self:
        for _, layer in self._tree(""):
            layer.training = False
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    # State

    def _own_tensors(self) -> list[tuple[str, Tensor]]:
        return self._own(Parameter) + self._own_buffers()

    def _own_state(self) -> list[tuple[str, Tensor]]:
        return self._own(Parameter) + [
            (name, value) for name, value in self._own_buffers() if name in self._persistable
        ]

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        include_non_persistable_buffer: bool = False,
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """The tensors themselves, not copies. A layer has no state hooks for `use_hook` to switch off."""
        if isinstance(include_sublayers, str):
            raise TypeError("state_dict: include_sublayers must be a bool; give a prefix as structured_name_prefix")
        state = {} if destination is None else destination
        members = Layer._own_tensors if include_non_persistable_buffer else Layer._own_state
        for name, value in self._named(members, "", include_sublayers):
            state[structured_name_prefix + name] = value if keep_vars else value.detach()
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Returns the missing and the unexpected keys. If any value does not fit, nothing is changed."""
        own = self.state_dict()
        if not use_structured_name:
            own = {value.name: value for value in own.values()}
        values = [(own[key], checked_value(key, state_dict[key], own[key])) for key in own if key in state_dict]
        loaded = {id(target) for target, _ in values}
        missing = [key for key in own if key not in state_dict]
        if unset := [key for key in missing if id(own[key]) not in loaded]:
            warnings.warn(f"set_state_dict: the state has no value for {', '.join(unset)}", stacklevel=2)
        for target, value in values:
            target.set_value(value)
        return missing, [key for key in state_dict if key not in own]

    set_dict = load_dict = set_state_dict

    # Hooks

    def register_forward_pre_hook(self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False) -> HookHandle:
        """`hook(layer, args)` may return new arguments."""
        return self._register(HookHandle(self, hook, True, with_kwargs), prepend)

    def register_forward_post_hook(self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False) -> HookHandle:
        """`hook(layer, args, output)` may return a new output."""
        return self._register(HookHandle(self, hook, False, with_kwargs), prepend)

    def _register(self, handle: HookHandle, prepend: bool) -> HookHandle:
        self._hooks = (handle, *self._hooks) if prepend else (*self._hooks, handle)
        return handle

    def _call_with_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for each in self._hooks:
            if each.is_before and each.with_kwargs:
                args, kwargs = each.hook(self, args, kwargs) or (args, kwargs)
            elif each.is_before and (changed := each.hook(self, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        output = self.forward(*args, **kwargs)
        for each in self._hooks:
            if not each.is_before:
                changed = each.hook(self, args, kwargs, output) if each.with_kwargs else each.hook(self, args, output)
                output = output if changed is None else changed
        return output


class Stateless(Layer):
    """A layer with no parameters to name. It advances no counter, so that traced code can build one."""

    def __init__(self, name: str | None = None) -> None:
        self.training, self._hooks = True, ()


class Functional(Stateless):
    """Calls a function on its input, followed by fixed options."""

    def __init__(self, function: Callable[..., Tensor], *options: Any) -> None:
        super().__init__()
        self._function, self._options = function, options

    def forward(self, x: Tensor) -> Tensor:
        return self._function(x, *self._options)


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def identity(member: object) -> int:
    """The tracer leaves `id` to Python, since most objects are new at each call. Layers and their tensors last."""
    return id(member)


def _distinct(pairs: list[tuple[str, Any]], wanted: bool = True) -> list[tuple[str, Any]]:
    if not wanted:
        return pairs
    first: dict[Any, tuple[str, Any]] = {}
    for pair in pairs:
        first.setdefault(identity(pair[1]), pair)
    return list(first.values())


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
