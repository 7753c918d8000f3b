"""Functions that run before or after a layer's `forward`."""

from collections.abc import Callable
from typing import Any

Hook = Callable[..., Any]


class HookHandle:
    """`moment` is "before" or "after" for a hook on `forward`, and "state" for one on `state_dict`."""

    def __init__(self, layer: Any, hook: Hook, moment: str, with_kwargs: bool = False, prepend: bool = False) -> None:
        self._layer, self.hook, self.moment, self.with_kwargs = layer, hook, moment, with_kwargs
        layer._hooks = (self, *layer._hooks) if prepend else (*layer._hooks, self)

    def remove(self) -> None:
        self._layer._hooks = tuple(each for each in self._layer._hooks if each is not self)


def call_with_hooks(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for each in layer._hooks:
        if each.moment == "before" and each.with_kwargs:
            args, kwargs = each.hook(layer, args, kwargs) or (args, kwargs)
        elif each.moment == "before" and (changed := each.hook(layer, args)) is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
    output = layer.forward(*args, **kwargs)
    for each in layer._hooks:
        if each.moment == "after":
            changed = each.hook(layer, args, kwargs, output) if each.with_kwargs else each.hook(layer, args, output)
            output = output if changed is None else changed
    return output
