"""As in `paddle.device.cuda`, for a build with no GPU. Scripts ask these questions before they choose a device."""

from typing import Any, NoReturn

from tensor.core import names, places

__all__ = [
    "device_count", "empty_cache", "get_device_capability", "get_device_name", "get_device_properties",
    "max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_reserved", "synchronize",
]  # fmt: skip


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """Does nothing, since no memory is held back for a device."""


def synchronize(device: Any = None) -> None:
    """Returns at once, since every op is complete when it returns."""
    if device is not None and not places.is_cpu(device):
        places.refuse_device(f"synchronize: device {device!r}")


def get_device_properties(device: Any = None) -> NoReturn:
    """Raises, as every question about one GPU does."""
    places.refuse_device(f"device.cuda: a question about GPU {device or 0}")


get_device_capability = get_device_name = get_device_properties
max_memory_allocated = max_memory_reserved = memory_allocated = memory_reserved = get_device_properties

__getattr__ = names.fallback(__name__)
