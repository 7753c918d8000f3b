"""Padding layers."""

from typing import Any

from tensor.nn import functional as F
from tensor.nn.layers.base import Functional
from tensor.ops.arguments import as_ints


class _Pad(Functional):
    """`padding` is one width for all sides, or a pair for each spatial axis, from the last one backwards."""

    _rank: int

    def __init__(
        self,
        padding: Any,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        widths = [padding] * (2 * self._rank) if isinstance(padding, int) else list(as_ints(padding))
        super().__init__(F.pad, _pad=widths, _mode=mode, _value=value, _data_format=data_format)


class _ConstantPad(_Pad):
    def __init__(self, padding: Any, value: float, data_format: str | None = None, name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format)


class _PadInMode(_Pad):
    _mode: str

    def __init__(self, padding: Any, data_format: str | None = None, name: str | None = None) -> None:
        super().__init__(padding, self._mode, 0.0, data_format)


class Pad1D(_Pad):
    _rank = 1


class Pad2D(_Pad):
    _rank = 2


class Pad3D(_Pad):
    _rank = 3


class ConstantPad1D(_ConstantPad):
    _rank = 1


class ConstantPad2D(_ConstantPad):
    _rank = 2


class ConstantPad3D(_ConstantPad):
    _rank = 3


class ZeroPad1D(_PadInMode):
    _rank, _mode = 1, "constant"


class ZeroPad2D(_PadInMode):
    _rank, _mode = 2, "constant"


class ZeroPad3D(_PadInMode):
    _rank, _mode = 3, "constant"


class ReflectionPad1D(_PadInMode):
    _rank, _mode = 1, "reflect"


class ReflectionPad2D(_PadInMode):
    _rank, _mode = 2, "reflect"


class ReflectionPad3D(_PadInMode):
    _rank, _mode = 3, "reflect"


class ReplicationPad1D(_PadInMode):
    _rank, _mode = 1, "replicate"


class ReplicationPad2D(_PadInMode):
    _rank, _mode = 2, "replicate"


class ReplicationPad3D(_PadInMode):
    _rank, _mode = 3, "replicate"


class CircularPad1D(_PadInMode):
    _rank, _mode = 1, "circular"


class CircularPad2D(_PadInMode):
    _rank, _mode = 2, "circular"


class CircularPad3D(_PadInMode):
    _rank, _mode = 3, "circular"
