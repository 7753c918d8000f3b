"""Paddle's global flags. They tune its kernels and allocators, so here they are only remembered."""

from collections.abc import Sequence
from typing import Any

__all__ = ["get_flags", "set_flags"]

# A script that sets one of these relies on its effect.
_NOT_IMPLEMENTED = ("FLAGS_check_nan_inf", "FLAGS_retain_grad_for_all_tensor")
_flags: dict[str, Any] = dict.fromkeys(_NOT_IMPLEMENTED, False)


def set_flags(flags: dict[str, Any]) -> None:
    if not isinstance(flags, dict):
        raise TypeError(f"set_flags: flags must be a dict, not a {type(flags).__name__}")
    for name, value in flags.items():
        if not str(name).startswith("FLAGS_"):
            raise ValueError(f"set_flags: {name!r} is not a flag; their names start with FLAGS_")
        if value and name in _NOT_IMPLEMENTED:
            raise NotImplementedError(f"set_flags: {name} is not implemented")
    _flags.update(flags)


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    names = [flags] if isinstance(flags, str) else flags
    if unset := [name for name in names if name not in _flags]:
        raise ValueError(f"get_flags: {unset[0]} has not been set, and has no default here")
    return {name: _flags[name] for name in names}
