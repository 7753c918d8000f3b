"""The three kinds of image: Pillow's, arrays of [height, width, channels], and tensors of [channels, height, width]."""

import importlib
import sys
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array

_settings = {"backend": "pil"}


def pillow() -> Any:
    """Returns the module `PIL.Image`."""
    try:
        return importlib.import_module("PIL.Image")
    except ImportError:
        raise ImportError("this needs Pillow: `pip install pillow`, or use arrays with backend='cv2'") from None


def is_pillow(image: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(image, pillow().Image)


def checked_backend(backend: str | None) -> str:
    if backend not in (None, "pil", "cv2", "tensor"):
        raise ValueError(f"backend must be 'pil', 'cv2' or 'tensor', not {backend!r}")
    return backend or _settings["backend"]


def set_image_backend(backend: str) -> None:
    """Chooses what data sets give: Pillow's images, or with "cv2" arrays. OpenCV itself is never needed."""
    _settings["backend"] = checked_backend(backend)


def get_image_backend() -> str:
    return _settings["backend"]


def image_load(path: Any, backend: str | None = None) -> Any:
    """Reads a file with Pillow. For "cv2" the result is an array with OpenCV's order of colours: blue, green, red."""
    backend = checked_backend(backend)
    with pillow().open(path) as image:
        if backend == "pil":
            return image.copy()
        pixels = np.array(image.convert("RGB"))
    return pixels[..., ::-1].copy() if backend == "cv2" else Tensor(pixels.transpose(2, 0, 1))


def pixels_of(image: Any) -> Array:
    """Any kind of image as [height, width, channels]. It may share the image's memory."""
    if not (isinstance(image, Tensor | np.ndarray) or is_pillow(image)):
        raise TypeError(f"an image must be a Pillow image, an array or a tensor, not a {type(image).__name__}")
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"an image must have 2 or 3 axes, not shape {list(pixels.shape)}")
    return pixels[..., None] if pixels.ndim == 2 else pixels.transpose(1, 2, 0) if isinstance(image, Tensor) else pixels


def like(pixels: Array, image: Any) -> Any:
    """A new image of the kind and dtype of `image`. Floats are rounded and clipped to fit integers."""
    given = np.asarray(image)
    if given.dtype.kind in "iu" and pixels.dtype.kind == "f":
        pixels = np.clip(np.rint(pixels), np.iinfo(given.dtype).min, np.iinfo(given.dtype).max)
    pixels = pixels.astype(given.dtype, order="C")
    if pixels.shape[2] == 1 and (given.ndim == 2 or is_pillow(image)):
        pixels = pixels[..., 0]
    if isinstance(image, Tensor):
        return Tensor(pixels if pixels.ndim == 2 else np.ascontiguousarray(pixels.transpose(2, 0, 1)))
    if not is_pillow(image):
        return pixels
    made = pillow().fromarray(pixels)
    if image.mode == "P" and pixels.ndim == 2:
        made.putpalette(image.getpalette())
    return made


def size_of(image: Any) -> tuple[int, int]:
    """The height and the width."""
    return (image.height, image.width) if is_pillow(image) else pixels_of(image).shape[:2]
