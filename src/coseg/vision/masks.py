"""Masks that hold only the pixels of their own box, so that their cost follows their area and not the frame's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.regions import Box, box_of, dilate, grow, resample, within

CERTAIN = 8.0  # the logit of a pixel that is surely inside; its negative is surely outside


@dataclass(frozen=True, eq=False)
class Mask:
    """Logits of any resolution, stretched over a `window` of the frame. The object is where they are over 0."""

    window: Box
    logits: Array

    @classmethod
    def of(cls, pixels: Array, left: int = 0, top: int = 0) -> Self:
        """From booleans whose first pixel lies at `left`, `top`."""
        box = box_of(pixels)
        window = left + box[0], top + box[1], left + box[2], top + box[3]
        return cls(window, np.where(pixels[within(box)], np.int8(CERTAIN), np.int8(-CERTAIN)))

    @classmethod
    def filling(cls, box: Box) -> Self:
        return cls(box, np.full((1, 1), CERTAIN, np.float32))

    @cached_property
    def _tight(self) -> tuple[Box, Array]:
        left, top, right, bottom = self.window
        shape = bottom - top, right - left
        pixels = (self.logits if self.logits.shape == shape else resample(self.logits, shape)) > 0
        box = box_of(pixels) if pixels.size else (0, 0, 0, 0)
        return (left + box[0], top + box[1], left + box[2], top + box[3]), pixels[within(box)].copy()

    @property
    def box(self) -> Box:
        return self._tight[0]

    @property
    def pixels(self) -> Array:
        """Booleans over `box`."""
        return self._tight[1]

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @cached_property
    def centre(self) -> Array:
        moments = cv2.moments(self.pixels.view(np.uint8), binaryImage=True)
        return np.asarray(np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1) + self.box[:2] + 0.5)

    def points(self) -> Array:
        """(area, 2): each pixel's x and y."""
        return np.asarray(np.argwhere(self.pixels)[:, ::-1] + self.box[:2])

    def pixels_in(self, window: Box) -> Array:
        """Booleans over another window."""
        pixels = np.zeros((window[3] - window[1], window[2] - window[0]), bool)
        if shared := intersection(self.box, window):
            pixels[within(relative(shared, window))] = self.pixels[within(relative(shared, self.box))]
        return pixels

    def logits_in(self, window: Sequence[float], shape: Sequence[int]) -> Array:
        """Float logits over another window, at a resolution of `shape`."""
        own, wanted = np.reshape(self.window, (2, 2)), np.reshape(window, (2, 2))
        step = (wanted[1] - wanted[0]) / (shape[1], shape[0])
        columns, rows = np.minimum(self.logits.shape[::-1], np.ceil((own[1] - own[0]) / step)).astype(int)
        logits = np.pad(resample(self.logits, (rows, columns)), 1, "edge")
        logits = np.pad(logits[1:-1, 1:-1], 1, constant_values=-CERTAIN) if logits.size > 9 else logits
        own_step = (own[1] - own[0]) / (columns, rows)
        offset = (wanted[0] + step / 2 - own[0]) / own_step + 0.5
        matrix = np.column_stack([np.diag(step / own_step), offset])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(logits, matrix, (shape[1], shape[0]), flags=flags, borderValue=-CERTAIN))

    def overlap(self, other: Mask) -> int:
        shared = intersection(self.box, other.box)
        if not shared:
            return 0
        return int(np.count_nonzero(self.pixels[within(relative(shared, self.box))] & other.pixels_in(shared)))

    def iou(self, other: Mask) -> float:
        shared = self.overlap(other)
        return shared / max(1, self.area + other.area - shared)

    def share_inside(self, others: Sequence[Mask]) -> float:
        """The share of this mask that any of `others` covers."""
        covered = np.zeros_like(self.pixels)
        for other in others:
            if intersection(self.box, other.box):
                covered |= other.pixels_in(self.box)
        return np.count_nonzero(covered & self.pixels) / max(1, self.area)

    def shifted(self, offset: Array) -> Mask:
        across, down = np.rint(offset).astype(int).tolist()
        left, top, right, bottom = self.window
        return Mask((left + across, top + down, right + across, bottom + down), self.logits)

    def mean_of(self, image: Array, shape: Sequence[int]) -> float:
        """The mean under this mask of a map of any resolution over a frame of `shape`."""
        scale = np.tile(np.divide(image.shape[1::-1], shape[1::-1]), 2)
        cells = grow(tuple((scale * self.box).tolist()), 0, 0, image.shape)
        if cells[0] >= cells[2] or cells[1] >= cells[3]:
            return 0.0
        values = image[within(cells)]
        weights = resample(self.pixels_in(rounded(cells / scale)), values.shape)
        return float((values * weights).sum() / max(weights.sum(), 1e-9))


def union(masks: Sequence[Mask]) -> Mask:
    window = hull([mask.box for mask in masks])
    return Mask.of(np.any([mask.pixels_in(window) for mask in masks], axis=0), *window[:2])


def combined(first: Mask, second: Mask, sign: int) -> Mask:
    """The logits of two masks' union, or with a `sign` of -1 of the first without the second."""
    window = hull([first.window, second.window]) if sign > 0 else first.window
    step = max(1.0, ((window[2] - window[0]) * (window[3] - window[1])) ** 0.5 / 128)
    shape = max(1, round((window[3] - window[1]) / step)), max(1, round((window[2] - window[0]) / step))
    own, other = first.logits_in(window, shape), second.logits_in(window, shape)
    return Mask(window, np.maximum(own, other) if sign > 0 else np.minimum(own, np.maximum(-other, -CERTAIN)))


def touches(mask: Mask, other: Mask, room: int) -> bool:
    """Whether two masks come within `room` pixels of each other."""
    left, top, right, bottom = mask.box
    window = left - room, top - room, right + room, bottom + room
    if not intersection(window, other.box):
        return False
    return bool((dilate(mask.pixels_in(window), room) & other.pixels_in(window)).any())


def rounded(box: Sequence[float] | Array) -> Box:
    """A box in whole pixels that is at least one pixel wide and high."""
    left, top, right, bottom = (round(float(side)) for side in box)
    return left, top, max(right, left + 1), max(bottom, top + 1)


def relative(box: Box, window: Box) -> Box:
    return box[0] - window[0], box[1] - window[1], box[2] - window[0], box[3] - window[1]


def intersection(first: Box, second: Box) -> Box | None:
    left, top = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = min(first[2], second[2]), min(first[3], second[3])
    return (left, top, right, bottom) if left < right and top < bottom else None


def hull(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def box_areas(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(-1))


def box_overlaps(first: Array, second: Array) -> Array:
    """The area that each of (N, 4) boxes shares with each of (M, 4)."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return np.asarray(np.maximum(sides, 0).prod(-1))


def box_ious(first: Array, second: Array) -> Array:
    shared = box_overlaps(first, second)
    return np.asarray(shared / np.maximum(box_areas(first)[:, None] + box_areas(second) - shared, 1e-9))
