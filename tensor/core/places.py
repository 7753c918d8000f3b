"""Where a tensor lives, which is always the CPU."""

from typing import Any, NoReturn


class Place:
    """The base of all places. Only `CPUPlace` has an instance."""

    __slots__ = ()
    type, index = "cpu", None

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False

    is_xpu_place = is_custom_place = is_cuda_pinned_place = is_gpu_place

    def __eq__(self, other: object) -> bool:
        return is_cpu(other)

    def __hash__(self) -> int:
        return hash("cpu")

    def __repr__(self) -> str:
        return "Place(cpu)"


class CPUPlace(Place):
    """Every call gives the same object, which also equals the name "cpu"."""

    __slots__ = ()

    def __new__(cls) -> "CPUPlace":
        return CPU


CPU: CPUPlace = object.__new__(CPUPlace)


class _Absent(Place):
    """A place that exists for `isinstance`, and cannot be made."""

    __slots__ = ()

    def __init__(self, dev_id: Any = 0, *more: Any) -> None:
        refuse_device(f"{type(self).__name__}({dev_id!r})")


class CUDAPlace(_Absent):
    __slots__ = ()


class CUDAPinnedPlace(_Absent):
    __slots__ = ()


class XPUPlace(_Absent):
    __slots__ = ()


class CustomPlace(_Absent):
    __slots__ = ()


def is_cpu(device: object) -> bool:
    return device is CPU or (isinstance(device, str) and device in ("cpu", "cpu:0"))


def refuse_device(what: str) -> NoReturn:
    raise ValueError(f"{what} is not supported; tensors live on the CPU")
