"""As in `paddle.base.core`: mainly the switches for decomposition."""

from typing import Any

from tensor.core import names
from tensor.core.places import CPUPlace, CUDAPlace
from tensor.device import is_compiled_with_cuda
from tensor.ops.define import composite

__all__ = ["CPUPlace", "CUDAPlace", "has_decomp_rule", "is_compiled_with_cuda", "set_prim_eager_enabled"]

_switches = {"forward": False, "backward": False}


def _set_prim_forward_enabled(value: bool) -> None:
    _switches["forward"] = bool(value)


def _set_prim_backward_enabled(value: bool) -> None:
    _switches["backward"] = bool(value)


def _set_prim_all_enabled(value: bool) -> None:
    _switches.update(forward=bool(value), backward=bool(value))


def set_prim_eager_enabled(value: bool, print_flag: bool = False) -> None:
    """Switches nothing. Paddle needs it for higher derivatives of some ops, which here always work that way."""
    if print_flag:
        print(f"eager prim enabled: {bool(value)}")


def has_decomp_rule(op: Any) -> bool:
    return isinstance(op.op, composite)


__getattr__ = names.fallback(__name__)
