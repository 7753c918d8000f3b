"""Transforms that make a random choice at each call. They draw from the stream that `seed` starts."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.io.datasets import shuffled
from tensor.ops.random import draw
from tensor.vision.images import pixels_of, size_of
from tensor.vision.transforms import colors, geometry
from tensor.vision.transforms.fixed import BaseTransform, Keys

Range = Sequence[float]


def _uniform(low: float = 0.0, high: float = 1.0) -> float:
    return low + (high - low) * float(draw("random", (), np.float64))


def _up_to(most: int) -> int:
    return int(_uniform(0, most + 1))


def _either_way(limit: Any) -> Range:
    return limit if isinstance(limit, Sequence) else (-limit, limit)


def _check_chance(transform: BaseTransform, prob: float) -> None:
    if not 0 <= prob <= 1:
        raise ValueError(f"{type(transform).__name__}: prob must be between 0 and 1, not {prob}")


def _box(height: int, width: int, scale: Range, ratio: Range) -> tuple[int, int, int, int] | None:
    """A random (top, left, height, width), by its share of the area and its aspect. None if ten tries fail."""
    for _ in range(10):
        area, aspect = height * width * _uniform(*scale), math.exp(_uniform(*map(math.log, ratio)))
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < rows <= height and 0 < columns <= width:
            return _up_to(height - rows), _up_to(width - columns), rows, columns
    return None


class RandomHorizontalFlip(BaseTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        _check_chance(self, prob)
        self.prob = prob

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return _uniform() < self.prob

    def _apply_image(self, img: Any) -> Any:
        return geometry.hflip(img) if self.params else img


class RandomVerticalFlip(BaseTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        _check_chance(self, prob)
        self.prob = prob

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return _uniform() < self.prob

    def _apply_image(self, img: Any) -> Any:
        return geometry.vflip(img) if self.params else img


class RandomCrop(BaseTransform):
    def __init__(
        self,
        size: Any,
        padding: Any = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.padding, self.pad_if_needed = size, padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return _uniform(), _uniform()

    def _apply_image(self, img: Any) -> Any:
        rows, columns = geometry.pair(self.size)
        if self.padding is not None:
            img = geometry.pad(img, self.padding, self.fill, self.padding_mode)
        height, width = size_of(img)
        if height < rows or width < columns:
            if not self.pad_if_needed:
                raise ValueError(
                    f"RandomCrop: {rows}x{columns} exceeds the {height}x{width} image; use pad_if_needed=True"
                )
            img = geometry.pad(img, (max(columns - width, 0), max(rows - height, 0)), self.fill, self.padding_mode)
            height, width = size_of(img)
        down, across = self.params
        return geometry.crop(img, int(down * (height - rows + 1)), int(across * (width - columns + 1)), rows, columns)


class RandomResizedCrop(BaseTransform):
    def __init__(
        self,
        size: Any,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.scale, self.ratio = size, scale, ratio
        self.interpolation = interpolation

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        height, width = size_of(inputs[0])
        rows, columns = min(height, round(width / min(self.ratio))), min(width, round(height * max(self.ratio)))
        middle = (height - rows) // 2, (width - columns) // 2, rows, columns
        return _box(height, width, self.scale, self.ratio) or middle

    def _apply_image(self, img: Any) -> Any:
        return geometry.resize(geometry.crop(img, *self.params), geometry.pair(self.size), self.interpolation)


class RandomRotation(BaseTransform):
    def __init__(
        self,
        degrees: Any,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Any = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation, self.expand = degrees, interpolation, expand
        self.center, self.fill = center, fill

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return _uniform(*_either_way(self.degrees))

    def _apply_image(self, img: Any) -> Any:
        return geometry.rotate(img, self.params, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """`translate` holds shares of the width and the height. `shear` is a range along x, perhaps with one along y."""

    def __init__(
        self,
        degrees: Any,
        translate: Range | None = None,
        scale: Range | None = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Any = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.translate, self.scale = degrees, translate, scale
        self.shear, self.interpolation, self.fill = shear, interpolation, fill
        self.center = center

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        sizes, limits = size_of(inputs[0])[::-1], _either_way(self.shear or 0)
        moves = [round(_uniform(-share, share) * size) for share, size in zip(self.translate or (0, 0), sizes)]
        shears = _uniform(*limits[:2]), _uniform(*limits[2:] or (0, 0))
        return _uniform(*_either_way(self.degrees)), moves, _uniform(*self.scale or (1, 1)), shears

    def _apply_image(self, img: Any) -> Any:
        angle, moves, scale, shears = self.params
        return geometry.affine(img, angle, moves, scale, shears, self.interpolation, self.fill, self.center)


class RandomPerspective(BaseTransform):
    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        _check_chance(self, prob)
        self.prob, self.distortion_scale, self.interpolation = prob, distortion_scale, interpolation
        self.fill = fill

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        if _uniform() >= self.prob:
            return None
        sizes, corners = np.array(size_of(inputs[0])[::-1]), np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        inwards = np.array([[_up_to(int(self.distortion_scale * size / 2)) for size in sizes] for _ in corners])
        return corners * (sizes - 1), corners * (sizes - 1) + inwards * (1 - 2 * corners)

    def _apply_image(self, img: Any) -> Any:
        if self.params is None:
            return img
        return geometry.perspective(img, self.params[0], self.params[1], self.interpolation, self.fill)


class RandomErasing(BaseTransform):
    """`value` is a number, one for each channel, or "random"."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        _check_chance(self, prob)
        self.prob, self.scale, self.ratio = prob, scale, ratio
        self.value, self.inplace = value, inplace

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return _box(*size_of(inputs[0]), self.scale, self.ratio) if _uniform() < self.prob else None

    def _apply_image(self, img: Any) -> Any:
        if self.params is None:
            return img
        (top, left, rows, columns), pixels = self.params, pixels_of(img)
        shape = rows, columns, pixels.shape[2]
        if not isinstance(self.value, str):
            patch = np.broadcast_to(self.value, shape)
        else:
            patch = (
                draw("integers", shape, np.uint8, 0, 256)
                if pixels.dtype == np.uint8
                else draw("standard_normal", shape, np.float32)
            )
        patch = patch.transpose(2, 0, 1) if isinstance(img, Tensor) else patch
        is_flat = getattr(img, "ndim", 3) == 2
        return geometry.erase(
            img, top, left, rows, columns, patch.reshape(rows, columns) if is_flat else patch, self.inplace
        )


def _factors(name: str, value: Any) -> Range | None:
    """The range of an adjustment's factor, or None if it would change nothing."""
    middle, least, most = (0, -0.5, 0.5) if name == "hue" else (1, 0, math.inf)
    low, high = value if isinstance(value, Sequence) else (max(middle - value, 0) if middle else -value, middle + value)
    if not least <= low <= high <= most:
        raise ValueError(f"{name}={value!r} does not give a range of factors within [{least}, {most}]")
    return None if low == high == middle else (low, high)


class ColorJitter(BaseTransform):
    """Makes the adjustments in a random order. Each value is a range of factors, or the most that one may stray."""

    def __init__(
        self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self._adjustments: list[tuple[Callable[[Any, float], Any], Range]] = []
        for name, value in {
            "brightness": brightness,
            "contrast": contrast,
            "saturation": saturation,
            "hue": hue,
        }.items():
            if factors := _factors(name, value):
                self._adjustments.append((getattr(colors, f"adjust_{name}"), factors))

    def _apply_image(self, img: Any) -> Any:
        for at in shuffled(len(self._adjustments)):
            adjust, factors = self._adjustments[at]
            img = adjust(img, _uniform(*factors))
        return img


class BrightnessTransform(ColorJitter):
    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(brightness=value, keys=keys)


class ContrastTransform(ColorJitter):
    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(contrast=value, keys=keys)


class SaturationTransform(ColorJitter):
    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(saturation=value, keys=keys)


class HueTransform(ColorJitter):
    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(hue=value, keys=keys)
