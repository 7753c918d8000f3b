"""Functions that change the values of an image's pixels. Integers run up to 255, and floats up to 1."""

from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.ops import creation
from tensor.vision.images import like, pixels_of


def _check_format(name: str, data_format: str) -> None:
    if data_format not in ("CHW", "HWC"):
        raise ValueError(f"{name}: data_format must be 'CHW' or 'HWC', not {data_format!r}")


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """Bytes become float32, from 0 to 1. Other values stay as they are."""
    _check_format("to_tensor", data_format)
    pixels = pixels_of(pic)
    pixels = pixels.astype(np.float32) / 255 if pixels.dtype == np.uint8 else pixels
    return Tensor(np.ascontiguousarray(pixels.transpose(2, 0, 1) if data_format == "CHW" else pixels))


def normalize(img: Any, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """`(img - mean) / std` for each channel. A tensor gives a tensor, and any other image an array.

    `to_rgb` first reverses the channels of an array.
    """
    _check_format("normalize", data_format)
    shape = (-1, 1, 1) if data_format == "CHW" else (-1,)
    mean, std = (np.array(each, np.float32).reshape(shape) for each in (mean, std))
    if isinstance(img, Tensor):
        dtype = img.dtype if img._data.dtype.kind == "f" else "float32"
        return (img.astype(dtype) - creation.to_tensor(mean, dtype)) / creation.to_tensor(std, dtype)
    pixels = np.asarray(img)
    return ((np.flip(pixels, 0 if data_format == "CHW" else -1) if to_rgb else pixels) - mean) / std


def _gray(pixels: Array) -> Array:
    return pixels if pixels.shape[2] < 3 else pixels[..., :3] @ np.array([[0.2989], [0.587], [0.114]], np.float32)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    if num_output_channels not in (1, 3):
        raise ValueError(f"to_grayscale: num_output_channels must be 1 or 3, not {num_output_channels}")
    return like(np.repeat(_gray(pixels_of(img)), num_output_channels, 2), img)


def _blended(img: Any, other: Any, factor: float) -> Any:
    """A factor of 0 gives `other`, and 1 the image. A fourth channel, which holds opacity, is left alone."""
    if factor < 0:
        raise ValueError(f"the factor must not be negative, but is {factor}")
    pixels = pixels_of(img)
    result = pixels.astype(np.float64)
    result[..., :3] = (result[..., :3] * factor + other * (1 - factor)).clip(0, 1 if pixels.dtype.kind == "f" else None)
    return like(result, img)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    return _blended(img, 0, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    return _blended(img, _gray(pixels_of(img)).mean(), contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    return _blended(img, _gray(pixels_of(img)), saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turns each colour round the colour wheel, by a share of it from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"adjust_hue: hue_factor must be from -0.5 to 0.5, not {hue_factor}")
    result = pixels_of(img).astype(np.float64)
    if result.shape[2] >= 3:
        colors = result[..., :3]
        top, spread = colors.max(2, keepdims=True), np.ptp(colors, 2, keepdims=True)
        strongest = colors.argmax(2, keepdims=True)
        following, preceding = (np.take_along_axis(colors, (strongest + step) % 3, 2) for step in (1, 2))
        sixths = 2 * strongest + (following - preceding) / np.where(spread, spread, 1) + 6 * hue_factor
        angles = (sixths + np.array([5, 3, 1])) % 6
        result[..., :3] = top - spread * np.minimum(angles, 4 - angles).clip(0, 1)
    return like(result, img)
