"""Turning a detector's outputs into boxes. A box is (left, top, right, bottom)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, describe
from tensor.ops.creation import detach, to_tensor
from tensor.ops.define import direct
from tensor.ops.elementwise import exp, maximum, minimum, sigmoid
from tensor.ops.network.arguments import positions
from tensor.ops.network.rearranging import split_axis
from tensor.ops.operands import cast
from tensor.ops.search import where
from tensor.ops.shape import concat, flatten, moveaxis, reshape, shape, stack, unsqueeze


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Any = None,
    top_k: int | None = None,
) -> Tensor:
    """The indices of the boxes that no better box of their category overlaps by more than the threshold, best first.

    Without `scores`, the earlier box is the better. With `categories`, boxes of other categories are dropped.
    """
    corners = boxes.numpy()
    if corners.shape[1:] != (4,) or any(
        each is not None and each.size != len(corners) for each in (scores, category_idxs)
    ):
        raise ValueError(f"nms: expected boxes of [n, 4] with a score and a category each, not a {describe(boxes)}")
    left = np.arange(len(corners)) if scores is None else np.argsort(-scores.numpy().ravel(), kind="stable")
    kinds = np.zeros(len(corners)) if category_idxs is None else category_idxs.numpy().ravel()
    if category_idxs is not None and categories is not None:
        left = left[np.isin(kinds[left], np.asarray(categories))]
    areas, kept = (corners[:, 2:] - corners[:, :2]).prod(1), list[int]()
    while len(left) and len(kept) != top_k:
        best, left = left[0], left[1:]
        kept.append(best)
        sides = np.minimum(corners[best, 2:], corners[left, 2:]) - np.maximum(corners[best, :2], corners[left, :2])
        shared = sides.clip(0).prod(1)
        left = left[(shared <= iou_threshold * (areas[best] + areas[left] - shared)) | (kinds[left] != kinds[best])]
    return Tensor(np.array(kept, np.int64))


@direct
def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Decodes a YOLOv3 head into boxes in pixels, and a score for each class. Both are zeros below `conf_thresh`."""
    count = len(anchors) // 2
    if x.ndim != 4 or x._data.shape[1] != count * (5 + class_num + bool(iou_aware)):
        raise ValueError(f"yolo_box: a {describe(x)} does not fit {count} anchors and {class_num} classes")
    x = detach(x)
    cells = moveaxis(split_axis(x[:, count:] if iou_aware else x, 1, [count, -1]), 2, -1)  # [n, anchor, h, w, field]
    confidence = sigmoid(cells[..., 4:5])
    if iou_aware:
        confidence = confidence ** (1 - iou_aware_factor) * unsqueeze(sigmoid(x[:, :count]), -1) ** iou_aware_factor
    columns, rows = positions(x, axis=3), unsqueeze(positions(x, axis=2), 1)
    origins, grid = cast(stack([columns + 0 * rows, rows + 0 * columns], -1), x.dtype), cast(shape(x)[:1:-1], x.dtype)
    image = reshape(cast(img_size[:, ::-1], x.dtype), [-1, 1, 1, 1, 2])
    centers = (origins + (sigmoid(cells[..., :2]) - 0.5) * scale_x_y + 0.5) * image / grid
    halves = (
        exp(cells[..., 2:4])
        * reshape(to_tensor(list(anchors), x.dtype), [count, 1, 1, 2])
        * image
        / (grid * (2 * downsample_ratio))
    )
    low, high = centers - halves, centers + halves
    boxes = concat([maximum(low, 0), minimum(high, image - 1)] if clip_bbox else [low, high], -1)
    is_found, scores = confidence >= conf_thresh, confidence * sigmoid(cells[..., 5:])
    return flatten(where(is_found, boxes, 0.0), 1, 3), flatten(where(is_found, scores, 0.0), 1, 3)
