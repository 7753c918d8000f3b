"""Plain stacks of convolutions: LeNet (LeCun et al., 1998) and VGG (Simonyan and Zisserman, 2014)."""

from typing import Any

from tensor import nn
from tensor.core import Tensor
from tensor.vision.models.weights import refuse_download

_VGG_STAGES = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


class LeNet(nn.Layer):
    """For gray images of 28 by 28 pixels."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        convolutions = nn.Conv2D(1, 6, 3, padding=1), nn.Conv2D(6, 16, 5)
        self.features = nn.Sequential(
            *[each for conv in convolutions for each in (conv, nn.ReLU(), nn.MaxPool2D(2, 2))]
        )
        if num_classes > 0:
            self.fc = nn.Sequential(nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, num_classes))

    def forward(self, inputs: Tensor) -> Tensor:
        x = self.features(inputs)
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


class VGG(nn.Layer):
    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            hidden = [each for size in (512 * 7 * 7, 4096) for each in (nn.Linear(size, 4096), nn.ReLU(), nn.Dropout())]
            self.classifier = nn.Sequential(*hidden, nn.Linear(4096, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.avgpool(self.features(x)) if self.with_pool else self.features(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def _vgg_features(depth: int, batch_norm: bool) -> nn.Sequential:
    features, channels = nn.Sequential(), 3
    for count, width in zip(_VGG_STAGES[depth], (64, 128, 256, 512, 512)):
        for _ in range(count):
            features.append(nn.Conv2D(channels, width, 3, padding=1))
            features.extend([nn.BatchNorm2D(width), nn.ReLU()] if batch_norm else [nn.ReLU()])
            channels = width
        features.append(nn.MaxPool2D(2, 2))
    return features


def vgg11(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    refuse_download("vgg11", pretrained)
    return VGG(_vgg_features(11, batch_norm), **kwargs)


def vgg13(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    refuse_download("vgg13", pretrained)
    return VGG(_vgg_features(13, batch_norm), **kwargs)


def vgg16(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    refuse_download("vgg16", pretrained)
    return VGG(_vgg_features(16, batch_norm), **kwargs)


def vgg19(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    refuse_download("vgg19", pretrained)
    return VGG(_vgg_features(19, batch_norm), **kwargs)
