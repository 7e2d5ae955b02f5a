"""Measuring boolean masks."""

import cv2
import numpy as np

from coseg.files import Array

Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two exclusive


def box_of(mask: Array) -> Box:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return left, top, left + width, top + height


def grow(box: Box, across: float, down: float, shape: tuple[int, ...]) -> Box:
    """`box` with a margin, kept within a picture of `shape`."""
    left, top, right, bottom = box
    return (
        max(0, int(left - across)),
        max(0, int(top - down)),
        min(shape[1], int(np.ceil(right + across))),
        min(shape[0], int(np.ceil(bottom + down))),
    )


def within(box: Box) -> tuple[slice, slice]:
    """The index that cuts `box` out of a picture."""
    return slice(box[1], box[3]), slice(box[0], box[2])


def area(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def iou(first: Array, second: Array) -> float:
    return area(first & second) / max(1, area(first | second))


def share_inside(mask: Array, other: Array) -> float:
    return area(mask & other) / max(1, area(mask))


def dilate(mask: Array, radius: int) -> Array:
    kernel = np.ones((2 * radius + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), kernel) > 0)


def depth(mask: Array) -> Array:
    """Each pixel's distance to the mask's outside, the picture's edge included."""
    return np.asarray(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1])


def distance_to(mask: Array) -> Array:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3))


def gap(first: Array, second: Array) -> float:
    return float(distance_to(first)[second].min())


def components(mask: Array) -> list[Array]:
    count, labels = cv2.connectedComponents(np.ascontiguousarray(mask).view(np.uint8), connectivity=8)
    return [labels == label for label in range(1, count)]


def resample(image: Array, shape: tuple[int, ...]) -> Array:
    """`image` as float32 at `shape`: averaged when it shrinks, interpolated when it grows."""
    shrinks = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(np.asarray(image, np.float32), (shape[1], shape[0]), interpolation=how))


def resample_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(shape, labels.shape, strict=False)
    )
    return np.asarray(labels[rows][:, columns])


def enlarge_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    """`labels` at a larger `shape`, with smooth outlines: each pixel takes the weightiest of the four around it."""
    large = cv2.resize(labels.astype(np.int32), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    padded = np.pad(labels, 1, "edge")
    corners = np.stack([padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]])
    down, across = ((np.arange(new) + 0.5) * old / new + 0.5 for new, old in zip(shape, labels.shape, strict=False))
    mixed = (corners != corners[0]).any(0)
    y, x = np.nonzero(mixed[down.astype(int)][:, across.astype(int)])
    rivals = corners[:, down.astype(int)[y], across.astype(int)[x]]
    lower, right = (down % 1)[y], (across % 1)[x]
    weights = np.stack([(1 - lower) * (1 - right), (1 - lower) * right, lower * (1 - right), lower * right])
    support = np.stack([(weights * (rivals == rival)).sum(0) for rival in rivals])
    large[y, x] = rivals[support.argmax(0), np.arange(len(y))]
    return np.asarray(large)


def outlines(mask: Array, tolerance: float) -> list[list[int]]:
    """The outlines of a mask and of its holes, each as x, y, x, y and so on."""
    contours = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [cv2.approxPolyDP(contour, tolerance, True).ravel().tolist() for contour in contours]
