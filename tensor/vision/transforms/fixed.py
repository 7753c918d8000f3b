"""Transforms that do the same to every image."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.vision.images import pixels_of
from tensor.vision.transforms import colors, geometry

Keys = Sequence[str] | None


class Compose:
    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data


class BaseTransform:
    """Takes an image, or a tuple whose items `keys` names. An item goes to the method `_apply_<key>`, if there is one.

    `_get_params` runs once for each call, and its result is `self.params`, so that all items share one random choice.
    """

    def __init__(self, keys: Keys = None) -> None:
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        done = [getattr(self, f"_apply_{key}", lambda item: item)(item) for key, item in zip(self.keys, items)]
        return done[0] if len(items) == 1 else (*done, *items[len(done) :])

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, img: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _apply_image")


class ToTensor(BaseTransform):
    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Any) -> Any:
        return colors.to_tensor(img, self.data_format)


class Normalize(BaseTransform):
    def __init__(
        self, mean: Any = 0.0, std: Any = 1.0, data_format: str = "CHW", to_rgb: bool = False, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.mean, self.std, self.data_format = mean, std, data_format
        self.to_rgb = to_rgb

    def _apply_image(self, img: Any) -> Any:
        return colors.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Transpose(BaseTransform):
    """A tensor gives a tensor, and any other image an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Any) -> Any:
        return img.transpose(list(self.order)) if isinstance(img, Tensor) else np.transpose(pixels_of(img), self.order)


class Resize(BaseTransform):
    def __init__(self, size: Any, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Any) -> Any:
        return geometry.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    def __init__(self, size: Any, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = size

    def _apply_image(self, img: Any) -> Any:
        return geometry.center_crop(img, self.size)


class Pad(BaseTransform):
    def __init__(self, padding: Any, fill: Any = 0, padding_mode: str = "constant", keys: Keys = None) -> None:
        super().__init__(keys)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Any) -> Any:
        return geometry.pad(img, self.padding, self.fill, self.padding_mode)


class Grayscale(BaseTransform):
    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Any) -> Any:
        return colors.to_grayscale(img, self.num_output_channels)
