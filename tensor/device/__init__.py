"""As in `paddle.device`, for a build whose one device is the CPU."""

from typing import Any

from tensor.core import names, places
from tensor.core.places import CPUPlace, XPUPlace
from tensor.device import cuda
from tensor.device.cuda import empty_cache, synchronize

__all__ = [
    "CPUPlace", "XPUPlace", "cuda", "device_count", "empty_cache", "get_all_custom_device_type", "get_all_device_type",
    "get_available_custom_device", "get_available_device", "get_cudnn_version", "get_device", "is_compiled_with_cinn",
    "is_compiled_with_cuda", "is_compiled_with_custom_device", "is_compiled_with_ipu", "is_compiled_with_rocm",
    "is_compiled_with_xpu", "set_device", "synchronize",
]  # fmt: skip


def set_device(device: Any) -> CPUPlace:
    """Accepts "cpu", and refuses any other device."""
    if not places.is_cpu(device):
        places.refuse_device(f"set_device: device {device!r}")
    return places.CPU


def get_device(input: Any = None) -> str | int:
    """Returns "cpu". For a tensor it returns the number of its GPU, which is -1 on the CPU."""
    return "cpu" if input is None else -1


def is_compiled_with_cuda() -> bool:
    return False


is_compiled_with_cinn = is_compiled_with_ipu = is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cuda


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type in get_all_custom_device_type()


def get_all_device_type() -> list[str]:
    """Returns the accelerators, of which there are none. As in Paddle, the CPU is not listed."""
    return []


get_all_custom_device_type = get_available_custom_device = get_available_device = get_all_device_type


def device_count() -> int:
    """Returns the number of accelerators."""
    return len(get_available_device())


def get_cudnn_version() -> None:
    """Returns None, which means that there is no cuDNN."""


__getattr__ = names.fallback(__name__)
