"""The switches for decomposition."""

from typing import Any

from tensor.ops.define import composite

__all__ = ["has_decomp_rule"]

_switches = {"forward": False, "backward": False}


def _set_prim_forward_enabled(value: bool) -> None:
    _switches["forward"] = bool(value)


def _set_prim_backward_enabled(value: bool) -> None:
    _switches["backward"] = bool(value)


def _set_prim_all_enabled(value: bool) -> None:
    _switches.update(forward=bool(value), backward=bool(value))


def has_decomp_rule(op: Any) -> bool:
    return isinstance(op.op, composite)
