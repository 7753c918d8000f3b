"""Functions of the user's that see, or replace, a tensor's gradient."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from tensor.core import Tensor, describe, tape
from tensor.core.mode import local, set_grad_enabled

Hook = Callable[[Tensor], Tensor | None]


class HookHandle:
    """What `register_hook` returns."""

    def __init__(self, owner: Tensor | tape.TapeNode, hook: Hook) -> None:
        self._owner, self._hook = weakref.ref(owner), hook

    def remove(self) -> bool:
        """Removes the hook, and returns whether it was still there."""
        owner = self._owner()
        if owner is None or not any(each is self._hook for each in owner._hooks):
            return False
        hooks = list(owner._hooks)
        del hooks[next(at for at, each in enumerate(hooks) if each is self._hook)]
        owner._hooks = tuple(hooks)
        return True


def register_hook(x: Tensor, hook: Hook) -> HookHandle:
    """Has `hook(grad)` called whenever the tensor's gradient is found. If it returns a tensor, that replaces it."""
    if local.mode.is_static:
        raise NotImplementedError("register_hook: a static program cannot have hooks")
    if x.stop_gradient:
        raise RuntimeError(f"register_hook: this {describe(x)} gets no gradient, since its stop_gradient is True")
    if not callable(hook):
        raise TypeError(f"register_hook: the hook must be callable, not a {describe(hook)}")
    owner = x._node or x
    tape.expose(owner)
    owner._hooks += (hook,)
    return HookHandle(owner, hook)


class _Keeper:
    """The hook that adds a gradient to a tensor's `grad`."""

    def __init__(self, x: Tensor) -> None:
        self._tensor = weakref.ref(x)

    def __call__(self, grad: Tensor) -> None:
        if (x := self._tensor()) is not None:
            x.grad = grad if x._grad is None else x._grad + grad


def retain_grads(x: Tensor) -> None:
    """Makes `backward` fill the `grad` of a tensor that is no leaf."""
    if x._node is not None and not any(isinstance(hook, _Keeper) for hook in x._node._hooks):
        register_hook(x, _Keeper(x))


def hooked(hooks: Sequence[Hook], grad: Tensor, create_graph: bool = False, keeps: bool = False) -> Tensor:
    """Returns the gradient after each hook in turn. With `keeps`, `retain_grads` then gets its turn."""
    users: list[Any] = [hook for hook in hooks if not isinstance(hook, _Keeper)]
    with set_grad_enabled(create_graph):
        for hook in users + [hook for hook in hooks if keeps and isinstance(hook, _Keeper)]:
            result = hook(grad)
            if result is None:
                continue
            if not isinstance(result, Tensor) or result.shape != grad.shape or result.dtype is not grad.dtype:
                raise ValueError(f"a hook returned a {describe(result)} for a gradient that is a {describe(grad)}")
            grad = result.clone()  # It may become a `grad`, which later gradients are added to in place.
    return grad
