"""Leaving out the frames that teach nothing new."""

from collections.abc import Sequence

import cv2
import numpy as np

from coseg.files import Array
from coseg.result.snapshot import Snapshot

SIDE = 64  # pixels of the pictures that are compared
SAME_PICTURE = 3.0  # the mean difference, in levels of 255
SAME_PLACE = 0.1  # how far a box's sides may move, as a share of its longer side


def distinct_frames(result: Snapshot, name: str, indices: Sequence[int]) -> list[int]:
    """Those of `indices` whose picture or boxes differ from those of the last one that was kept."""
    kept: list[int] = []
    last_picture: Array = np.zeros(0)
    last_boxes: Array = np.zeros(0)
    for index, picture in zip(indices, result.pictures(name, indices, SIDE), strict=True):
        boxes = np.array([extent[:5] for extent in result.runs(name, index).extents()]).reshape(-1, 5)
        if not (_same_picture(picture, last_picture) and _same_boxes(boxes, last_boxes)):
            kept.append(index)
            last_picture, last_boxes = picture, boxes
    return kept


def _same_picture(one: Array, other: Array) -> bool:
    return one.shape == other.shape and bool(cv2.absdiff(one, other).mean() < SAME_PICTURE)


def _same_boxes(one: Array, other: Array) -> bool:
    """The rows are a track and its box. A small object hardly changes the picture, but its box moves."""
    if not np.array_equal(one[:, 0], other[:, 0]):
        return False
    longer_sides = (other[:, 3:] - other[:, 1:3]).max(1, keepdims=True)
    return bool((np.abs(one[:, 1:] - other[:, 1:]) <= SAME_PLACE * longer_sides).all())
