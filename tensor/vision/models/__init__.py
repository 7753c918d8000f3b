"""Image classifiers. Their parameters have Paddle's keys, so `set_state_dict` takes its files of weights."""

from tensor.core import names
from tensor.vision.models.mobilenetv2 import MobileNetV2, mobilenet_v2
from tensor.vision.models.plain import VGG, LeNet, vgg11, vgg13, vgg16, vgg19
from tensor.vision.models.resnet import (
    ResNet,
    resnet18,
    resnet34,
    resnet50,
    resnet101,
    resnet152,
    resnext50_32x4d,
    resnext50_64x4d,
    resnext101_32x4d,
    resnext101_64x4d,
    resnext152_32x4d,
    resnext152_64x4d,
    wide_resnet50_2,
    wide_resnet101_2,
)

__all__ = [
    "VGG", "LeNet", "MobileNetV2", "ResNet", "mobilenet_v2", "resnet18", "resnet34", "resnet50", "resnet101",
    "resnet152", "resnext50_32x4d", "resnext50_64x4d", "resnext101_32x4d", "resnext101_64x4d", "resnext152_32x4d",
    "resnext152_64x4d", "vgg11", "vgg13", "vgg16", "vgg19", "wide_resnet50_2", "wide_resnet101_2",
]  # fmt: skip
__getattr__ = names.fallback(__name__)
