"""As in `paddle.utils`."""

import functools
import importlib
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tensor import version
from tensor.core import names
from tensor.utils import unique_name

__all__ = ["deprecated", "download", "require_version", "try_import", "unique_name"]


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"{module_name} is needed here, and could not be imported: {error}") from error


def deprecated(update_to: str = "", since: str = "", reason: str = "", level: int = 0) -> Callable[[Any], Any]:
    """Returns a decorator. At level 0 it only marks the docstring; at 1 a call warns, and at 2 it raises."""
    if level not in (0, 1, 2):
        raise ValueError(f"deprecated: level must be 0, 1 or 2, not {level!r}")

    def decorate(function: Any) -> Any:
        parts = [f"{function.__name__} is deprecated", since and f" since {since}", update_to and f"; use {update_to}"]
        message = "".join([*parts, reason and f" ({reason})"])

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            warnings.warn(message, DeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        marked = wrapper if level else function
        marked.__doc__ = f"{message}.\n\n{function.__doc__ or ''}"
        return marked

    return decorate


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raises unless the release of Paddle that is followed here lies between the two."""

    def numbers(text: str) -> list[int]:
        return [*map(int, text.split(".")), 0, 0, 0][:4]

    own = numbers(version.full_version)
    if own < numbers(min_version) or (max_version is not None and own > numbers(max_version)):
        wanted = f"{min_version} or later" if max_version is None else f"{min_version} to {max_version}"
        raise RuntimeError(f"require_version: Paddle {wanted} is needed, and this follows {version.full_version}")


__getattr__ = names.fallback(__name__)
