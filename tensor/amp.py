"""Mixed precision, as in `paddle.amp`. On a CPU it is switched off, so scripts that use it run in their own dtypes.

NumPy has no bfloat16, and computes float16 more slowly than float32. Paddle also disables float16 on a CPU.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

from tensor.core import Tensor, names

__all__ = [
    "GradScaler",
    "auto_cast",
    "decorate",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]


def _check(label: str, level: str, dtype: str) -> None:
    if level.upper() not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"{label}: level must be 'O0', 'OD', 'O1' or 'O2', not {level!r}")
    if dtype.lower() not in ("float16", "bfloat16"):
        raise ValueError(f"{label}: dtype must be 'float16' or 'bfloat16', not {dtype!r}")


class auto_cast(contextlib.ContextDecorator):
    """A context manager and a decorator. It checks its arguments, and casts nothing."""

    def __init__(
        self,
        enable: bool = True,
        custom_white_list: Any = None,
        custom_black_list: Any = None,
        level: str = "O1",
        dtype: str = "float16",
        use_promote: bool = True,
    ) -> None:
        _check("auto_cast", level, dtype)
        if custom_white_list and custom_black_list and (both := set(custom_white_list) & set(custom_black_list)):
            raise ValueError(f"auto_cast: {sorted(both)} cannot be in both custom_white_list and custom_black_list")

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Returns the models, with the optimizers if there are any. The parameters keep their dtypes."""
    _check("decorate", level, dtype)
    return models if optimizers is None else (models, optimizers)


def is_autocast_enabled(device_type: Any = None) -> bool:
    return False


def is_float16_supported(device: Any = None) -> bool:
    return False


def is_bfloat16_supported(device: Any = None) -> bool:
    return False


class GradScaler:
    """Always disabled, as Paddle's is on a CPU: the scale is 1, and no step is skipped."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and not decr_ratio < 1 < incr_ratio:
            raise ValueError(f"GradScaler: decr_ratio={decr_ratio} must be below 1, and incr_ratio={incr_ratio} above")

    def is_enable(self) -> bool:
        return False

    def scale(self, var: Tensor) -> Tensor:
        return var

    def unscale_(self, optimizer: Any) -> None:
        """The gradients are not scaled, so they stay as they are."""

    def step(self, optimizer: Any) -> None:
        optimizer.step()

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.minimize(*args, **kwargs)

    def update(self) -> None:
        """The scale stays 1."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes the state of a scaler from any device, and needs none of it."""


__getattr__ = names.fallback(__name__)
