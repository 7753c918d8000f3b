"""MobileNetV2 (Sandler et al., 2018)."""

from typing import Any

from tensor import nn
from tensor.core import Tensor
from tensor.vision.models.weights import refuse_download
from tensor.vision.ops import ConvNormActivation

# The paper's table 2: the expansion, the channels, the number of blocks, and the first block's stride.
_STAGES = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)


def _channels(wanted: float) -> int:
    """The nearest multiple of 8, or the next one if that would lose over a tenth."""
    count = max(int(wanted + 4) // 8 * 8, 8)
    return count + 8 * (count < 0.9 * wanted)


def _unit(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Layer:
    return ConvNormActivation(inputs, outputs, size, stride, groups=groups, activation_layer=nn.ReLU6)


class InvertedResidual(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide, self._has_shortcut = inputs * expansion, stride == 1 and inputs == outputs
        self.conv = nn.Sequential(
            *[_unit(inputs, wide, 1)] if expansion > 1 else [], _unit(wide, wide, 3, stride, wide)
        )
        self.conv.extend([nn.Conv2D(wide, outputs, 1, bias_attr=False), nn.BatchNorm2D(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(x) if self._has_shortcut else self.conv(x)


class MobileNetV2(nn.Layer):
    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        channels, self.last_channel = _channels(32 * scale), _channels(1280 * max(scale, 1))
        self.features = nn.Sequential(_unit(3, channels, 3, 2))
        for expansion, width, count, stride in _STAGES:
            for at in range(count):
                self.features.append(
                    InvertedResidual(channels, _channels(width * scale), 1 if at else stride, expansion)
                )
                channels = _channels(width * scale)
        self.features.append(_unit(channels, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool2d_avg(self.features(x)) if self.with_pool else self.features(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    refuse_download("mobilenet_v2", pretrained)
    return MobileNetV2(scale, **kwargs)
