"""ResNet (He et al., 2015), with its grouped and its wide variants."""

from collections.abc import Callable
from typing import Any

from tensor import nn
from tensor.core import Tensor
from tensor.vision.models.weights import refuse_download

Norm = Callable[[int], nn.Layer]

_BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, dilation: int = 1) -> nn.Conv2D:
    return nn.Conv2D(inputs, outputs, size, stride, size // 2 * dilation, dilation, groups, bias_attr=False)


class BasicBlock(nn.Layer):
    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Norm | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width, dilation) != (1, 64, 1):
            raise ValueError("BasicBlock: groups, base_width and dilation need a BottleneckBlock")
        norm = norm_layer or nn.BatchNorm2D
        self.conv1, self.bn1, self.relu = _conv(inplanes, planes, 3, stride), norm(planes), nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(change + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Norm | None = None,
    ) -> None:
        super().__init__()
        norm, narrow, wide = norm_layer or nn.BatchNorm2D, planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, narrow, 1), norm(narrow)
        self.conv2, self.bn2 = _conv(narrow, narrow, 3, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3, self.relu = _conv(narrow, wide, 1), norm(wide), nn.ReLU()
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.relu(self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x))))))
        return self.relu(self.bn3(self.conv3(narrow)) + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """With `num_classes` of 0 it has no classifier, and gives the features."""

    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS:
            raise ValueError(f"ResNet: depth must be one of {list(_BLOCKS)}, not {depth}")
        self.groups, self.base_width, self.num_classes, self.with_pool = groups, width, num_classes, with_pool
        self.inplanes = 64
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), nn.BatchNorm2D(64), nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        stages = [self._make_layer(block, 64 << at, count, 2 if at else 1) for at, count in enumerate(_BLOCKS[depth])]
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1) -> nn.Sequential:
        inputs, self.inplanes, shortcut = self.inplanes, planes * block.expansion, None
        if stride != 1 or inputs != self.inplanes:
            shortcut = nn.Sequential(_conv(inputs, self.inplanes, 1, stride), nn.BatchNorm2D(self.inplanes))
        first = block(inputs, planes, stride, shortcut, self.groups, self.base_width)
        rest = [block(self.inplanes, planes, 1, None, self.groups, self.base_width) for _ in range(blocks - 1)]
        return nn.Sequential(first, *rest)

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.avgpool(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


def resnet18(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnet18", pretrained)
    return ResNet(BasicBlock, 18, **kwargs)


def resnet34(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnet34", pretrained)
    return ResNet(BasicBlock, 34, **kwargs)


def resnet50(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnet50", pretrained)
    return ResNet(BottleneckBlock, 50, **kwargs)


def resnet101(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnet101", pretrained)
    return ResNet(BottleneckBlock, 101, **kwargs)


def resnet152(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnet152", pretrained)
    return ResNet(BottleneckBlock, 152, **kwargs)


def resnext50_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext50_32x4d", pretrained)
    return ResNet(BottleneckBlock, 50, width=4, groups=32, **kwargs)


def resnext50_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext50_64x4d", pretrained)
    return ResNet(BottleneckBlock, 50, width=4, groups=64, **kwargs)


def resnext101_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext101_32x4d", pretrained)
    return ResNet(BottleneckBlock, 101, width=4, groups=32, **kwargs)


def resnext101_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext101_64x4d", pretrained)
    return ResNet(BottleneckBlock, 101, width=4, groups=64, **kwargs)


def resnext152_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext152_32x4d", pretrained)
    return ResNet(BottleneckBlock, 152, width=4, groups=32, **kwargs)


def resnext152_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("resnext152_64x4d", pretrained)
    return ResNet(BottleneckBlock, 152, width=4, groups=64, **kwargs)


def wide_resnet50_2(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("wide_resnet50_2", pretrained)
    return ResNet(BottleneckBlock, 50, width=128, **kwargs)


def wide_resnet101_2(pretrained: bool = False, **kwargs: Any) -> ResNet:
    refuse_download("wide_resnet101_2", pretrained)
    return ResNet(BottleneckBlock, 101, width=128, **kwargs)
