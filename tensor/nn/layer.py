"""`Layer`: the base of every model."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from tensor.core import Tensor, describe
from tensor.core.dtypes import get_default_dtype
from tensor.core.keywords import aliased
from tensor.nn.hooks import Hook, HookHandle, call_with_hooks
from tensor.nn.members import view
from tensor.nn.parameter import Filler, Parameter, checked_value, convert_floats, is_dtype_like, new_parameter
from tensor.ops.arguments import refuse, require_cpu
from tensor.utils import unique_name

# Sublayers and parameters may take these names of methods, which are likely ones for an attribute too.
_NOT_RESERVED = {"to", "cpu", "astype", "float", "float16", "half", "double", "modules"}


class Layer:
    """Parameters, buffers and sublayers are ordinary attributes, told apart by type, so reading one costs no hook."""

    training = True
    _dtype: Any = None
    _full_name = ""
    _hooks: tuple[HookHandle, ...] = ()
    _persistable: frozenset[str] = frozenset()
    _sub_layers = view(lambda layer: layer._own(Layer))
    _parameters = view(lambda layer: layer._own(Parameter))
    _buffers = view(lambda layer: layer._own_buffers())

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self.training, self._hooks, self._dtype = True, (), dtype or get_default_dtype()
        # Optimizer checkpoints are keyed by these names, so they are numbered in Paddle's order.
        self._full_name = unique_name.generate(name_scope or _snake_case(type(self).__name__))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._hooks:
            return call_with_hooks(self, args, kwargs)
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
        """Returns a new, initialized parameter, or None if `attr` is False."""
        require_cpu("create_parameter", "device", device)
        prefix = f"{self.full_name()}.{'b' if is_bias else 'w'}"
        return new_parameter(prefix, shape, attr, dtype or self._dtype, is_bias, default_initializer)

    def add_parameter(self, name: str, parameter: Any) -> Any:
        return self._add(name, parameter, Parameter)

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        return self._add(name, sublayer, Layer)

    @aliased(persistent="persistable")
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        self._add(name, tensor, Tensor)
        self._persistable = self._persistable | {name} if persistable else self._persistable - {name}

    def register_parameter(self, name: str, param: Any) -> None:
        self.add_parameter(name, param)

    def add_module(self, name: str, module: Any) -> None:
        self.add_sublayer(name, module)

    def set_sublayer(self, target: str, layer: "Layer", strict: bool = False) -> None:
        """`target` is a path, such as "features.0". With `strict`, a layer must be there already."""
        if strict:
            self.get_sublayer(target)
        parent, _, name = target.rpartition(".")
        self.get_sublayer(parent).add_sublayer(name, layer)

    def _add(self, name: str, value: Any, kind: type) -> Any:
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")
        if not name or not (name in _NOT_RESERVED or isinstance(getattr(self, name, None), kind | None)):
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

    def modules(self) -> Iterator["Layer"]:
        return iter(self.sublayers(include_self=True))

    def named_modules(
        self, memo: None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, "Layer"]]:
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def get_sublayer(self, target: str) -> "Layer":
        return self._at(target, Layer) if target else self

    def get_parameter(self, target: str) -> Parameter:
        return self._at(target, Parameter)

    def get_buffer(self, target: str) -> Tensor:
        return self._at(target, Tensor)

    get_submodule, set_submodule = get_sublayer, set_sublayer

    def _at(self, path: str, kind: type) -> Any:
        found: Any = self
        for name in path.split("."):
            found = getattr(found, name, None)
        if not isinstance(found, kind):
            raise AttributeError(f"{type(self).__name__} has no {kind.__name__} at {path!r}")
        return found

    def _named(self, members: Callable[["Layer"], list[Any]], prefix: str, deep: bool) -> list[tuple[str, Any]]:
        layers = self._tree(prefix) if deep else [(prefix, self)]
        return [(_joined(path, name), value) for path, layer in layers for name, value in members(layer)]

    @aliased(recurse="include_sublayers")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        found = self._named(lambda layer: layer._own(Parameter), prefix, include_sublayers)
        return iter(_distinct(found, remove_duplicate))

    @aliased(recurse="include_sublayers")
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        return [value for _, value in self.named_parameters("", include_sublayers)]

    @aliased(recurse="include_sublayers")
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return iter(_distinct(self._named(Layer._own_buffers, prefix, include_sublayers), remove_duplicate))

    @aliased(recurse="include_sublayers")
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

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_gradients(not set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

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
        """Returns the parameters and the persistable buffers by their paths. They are not copies."""
        if isinstance(include_sublayers, str):
            raise TypeError("state_dict: include_sublayers must be a bool; give a prefix as structured_name_prefix")
        state = {} if destination is None else destination
        members = Layer._own_tensors if include_non_persistable_buffer else Layer._own_state
        for name, value in self._named(members, "", include_sublayers):
            state[structured_name_prefix + name] = value if keep_vars else value.detach()
        for each in self._hooks if use_hook else ():
            if each.moment == "state" and (changed := each.hook(state)) is not None:
                state = changed
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Returns the missing and the unexpected keys. If any value does not fit, nothing is changed."""
        own = self.state_dict()
        if not use_structured_name:
            own = {value.name: value for value in own.values()}
        _require_shapes(own, state_dict)
        values = [(own[key], checked_value(key, state_dict[key], own[key])) for key in own if key in state_dict]
        loaded = {id(target) for target, _ in values}
        missing = [key for key in own if key not in state_dict]
        if unset := [key for key in missing if id(own[key]) not in loaded]:
            warnings.warn(f"set_state_dict: the state has no value for {', '.join(unset)}", stacklevel=2)
        for target, value in values:
            target.set_value(value)
        return missing, [key for key in state_dict if key not in own]

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> tuple[list[str], list[str]]:
        """As `set_state_dict`, but with `strict` a missing or an unexpected key is an error."""
        refuse("load_state_dict", "assign", assign)
        if strict and (odd := sorted(self.state_dict().keys() ^ state_dict.keys())):
            raise RuntimeError(f"load_state_dict: only one of the layer and the state has {', '.join(odd)}")
        return self.set_state_dict(state_dict)

    # Hooks

    def register_forward_pre_hook(self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False) -> HookHandle:
        """`hook(layer, args)` may return new arguments."""
        return HookHandle(self, hook, "before", with_kwargs, prepend)

    def register_forward_post_hook(self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False) -> HookHandle:
        """`hook(layer, args, output)` may return a new output."""
        return HookHandle(self, hook, "after", with_kwargs, prepend)

    def register_state_dict_hook(self, hook: Hook) -> HookHandle:
        """`hook(state)` may change or replace what this layer's `state_dict` returns."""
        return HookHandle(self, hook, "state")

    register_forward_hook = register_forward_post_hook

    # Conversion

    def to(
        self, device: Any = None, dtype: Any = None, blocking: bool | None = None, non_blocking: bool | None = None
    ) -> Self:
        """Converts the parameters and buffers that hold floats, in place. The dtype may come first, or as a tensor."""
        if dtype is None and is_dtype_like(device):
            device, dtype = None, device.dtype if isinstance(device, Tensor) else device
        require_cpu("to", "device", device)
        if dtype is not None:
            convert_floats([*self.parameters(), *self.buffers()], dtype)
            for layer in self.sublayers(include_self=True):
                layer._dtype = dtype
        return self

    def astype(self, dtype: Any = None) -> Self:
        return self.to(dtype=dtype)

    def cpu(self) -> Self:
        return self

    def double(self) -> Self:
        return self.to(dtype="float64")

    def float(self, excluded_layers: None = None) -> Self:
        refuse("float", "excluded_layers", excluded_layers is not None)
        return self.to(dtype="float32")

    def half(self) -> Self:
        return self.to(dtype="float16")


def _require_shapes(own: Mapping[str, Tensor], state: Mapping[str, Any]) -> None:
    """Names every key whose shape differs, and shows how to load the others."""
    given = {key: state[key] for key in own if hasattr(state.get(key), "shape")}
    if unfit := [key for key, value in given.items() if own[key].shape != list(value.shape)]:
        first = unfit[0]
        raise ValueError(
            f"set_state_dict: {first} is a {describe(own[first])}, but the state holds a "
            f"{describe(Tensor(given[first]))}. To fine-tune a new head, leave out the entries that do not fit:\n"
            f"    model.set_state_dict({{key: value for key, value in state.items() if key not in {unfit}}})"
        )


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def identity(member: object) -> int:
    """Returns `id(member)` in a way that the tracer follows.

    It leaves `id` itself to Python, since most objects are new at each call. Layers and their tensors are not.
    """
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
