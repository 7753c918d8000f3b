"""Functions that move an image's pixels. Each returns the kind of image that it is given."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.ops.network.resizing import interpolate
from tensor.vision.images import is_pillow, like, pillow, pixels_of, size_of


def pair(size: Any) -> tuple[Any, Any]:
    if isinstance(size, Sequence) and len(size) != 2:
        raise ValueError(f"expected one number or two, not {size!r}")
    return (size[0], size[1]) if isinstance(size, Sequence) else (size, size)


def resize(img: Any, size: Any, interpolation: str = "bilinear") -> Any:
    """`size` is (height, width), or the length of the shorter side. Only Pillow's images are smoothed to shrink."""
    if not isinstance(size, Sequence):
        height, width = size_of(img)
        size = (int(size * height / width), size) if width < height else (size, int(size * width / height))
    height, width = pair(size)
    known = ("nearest", "bilinear", "bicubic", *(("box", "lanczos", "hamming") if is_pillow(img) else ("area",)))
    if interpolation not in known:
        raise ValueError(f"resize: for this kind of image interpolation must be one of {known}, not {interpolation!r}")
    if is_pillow(img):
        return img.resize((width, height), pillow().Resampling[interpolation.upper()])
    pixels = pixels_of(img)
    batch = Tensor(pixels[None].astype(np.promote_types(pixels.dtype, np.float32)))
    return like(interpolate(batch, [height, width], mode=interpolation, data_format="NHWC").numpy()[0], img)


def hflip(img: Any) -> Any:
    return like(pixels_of(img)[:, ::-1], img)


def vflip(img: Any) -> Any:
    return like(pixels_of(img)[::-1], img)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """What lies outside the image is black."""
    if is_pillow(img):
        return img.crop((left, top, left + width, top + height))
    pixels = pixels_of(img)
    rows, columns = np.arange(top, top + height)[:, None], np.arange(left, left + width)
    if min(top, left) < 0 or top + height > pixels.shape[0] or left + width > pixels.shape[1]:
        return like(_read(pixels, rows, columns, 0), img)
    return like(pixels[top : top + height, left : left + width], img)


def center_crop(img: Any, output_size: Any) -> Any:
    (height, width), (rows, columns) = size_of(img), pair(output_size)
    return crop(img, round((height - rows) / 2), round((width - columns) / 2), rows, columns)


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """`padding` is one width, (left and right, top and bottom), or (left, top, right, bottom)."""
    if padding_mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(
            f"pad: padding_mode must be 'constant', 'edge', 'reflect' or 'symmetric', not {padding_mode!r}"
        )
    left, top, right, bottom = padding if isinstance(padding, Sequence) and len(padding) == 4 else pair(padding) * 2
    pixels = pixels_of(img)
    mode: Any = padding_mode
    result = np.pad(pixels, [(top, bottom), (left, right), (0, 0)], mode)
    if padding_mode == "constant":
        result[:] = fill
        result[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    return like(result, img)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Sets `h` rows from `i` and `w` columns from `j` to `v`, which is laid out as the image is."""
    if is_pillow(img):
        return like(erase(np.array(pixels_of(img)), i, j, h, w, v), img)
    if isinstance(img, Tensor):
        img = img if inplace else img.clone()
        img[..., i : i + h, j : j + w] = v
    else:
        img = img if inplace else img.copy()
        img[i : i + h, j : j + w] = v
    return img


def _read(pixels: Array, rows: Array, columns: Array, fill: Any) -> Array:
    height, width = pixels.shape[:2]
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    found = pixels[rows.clip(0, height - 1).astype(np.intp), columns.clip(0, width - 1).astype(np.intp)]
    return np.where(is_inside[..., None], found, fill)


def _warp(img: Any, source: Array, size: tuple[int, int], interpolation: str, fill: Any) -> Any:
    """`source` maps (x, y, 1) of the result into the image. The top left pixel spans from 0 to 1 in both."""
    if interpolation not in ("nearest", "bilinear"):
        raise ValueError(f"interpolation must be 'nearest' or 'bilinear', not {interpolation!r}")
    pixels, (rows, columns) = pixels_of(img), np.indices(size) + 0.5
    x, y, depth = np.tensordot(source, [columns, rows, np.ones(size)], 1)
    x, y = x / depth, y / depth
    if interpolation == "nearest":
        return like(_read(pixels, np.floor(y), np.floor(x), fill), img)
    (top, down), (left, across) = np.divmod(y - 0.5, 1), np.divmod(x - 0.5, 1)
    corners = [(top, 1 - down), (top + 1, down)], [(left, 1 - across), (left + 1, across)]
    terms = [_read(pixels, row, column, fill) * (a * b)[..., None] for row, a in corners[0] for column, b in corners[1]]
    return like(np.sum(terms, 0), img)


def _moved(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def _turned(degrees: float) -> Array:
    """Clockwise on the screen, where y runs downwards."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]).round(15)


def _about(img: Any, center: Any, change: Array) -> Array:
    height, width = size_of(img)
    x, y = (width / 2, height / 2) if center is None else center
    return _moved(x, y) @ change @ _moved(-x, -y)


def rotate(
    img: Any, angle: float, interpolation: str = "nearest", expand: bool = False, center: Any = None, fill: Any = 0
) -> Any:
    """Turns by `angle` degrees, counter-clockwise. With `expand`, the result is large enough to hold all of it."""
    (height, width), forward = size_of(img), _about(img, center, _turned(-angle))
    if expand:
        corners = (forward @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])[:2]
        width, height = (np.ceil(corners.max(1)) - np.floor(corners.min(1))).astype(int)
        forward = _moved(*(np.array([width, height]) / 2 - corners.mean(1))) @ forward
    return _warp(img, np.linalg.inv(forward), (height, width), interpolation, fill)


def affine(
    img: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Any,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Any = None,
) -> Any:
    """Shears, scales and turns clockwise about the center, and then moves by `translate`. Angles are in degrees."""
    if scale <= 0:
        raise ValueError(f"affine: scale must be positive, not {scale}")
    along_x, along_y = np.tan(np.radians(pair(shear) if isinstance(shear, Sequence) else (shear, 0)))
    sheared = np.array([[1, 0, 0], [-along_y, 1, 0], [0, 0, 1]]) @ [[1, -along_x, 0], [0, 1, 0], [0, 0, 1]]
    forward = _moved(*translate) @ _about(img, center, _turned(angle) @ np.diag([scale, scale, 1]) @ sheared)
    return _warp(img, np.linalg.inv(forward), size_of(img), interpolation, fill)


def perspective(img: Any, startpoints: Any, endpoints: Any, interpolation: str = "nearest", fill: Any = 0) -> Any:
    """Warps the image so that four points (x, y) move to four others."""
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    source = np.linalg.lstsq(np.array(equations, float), np.ravel(startpoints).astype(float))[0]
    return _warp(img, np.append(source, 1).reshape(3, 3), size_of(img), interpolation, fill)
