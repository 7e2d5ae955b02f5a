"""Logos and time stamps. They stay put while the camera turns, so they seem to move against the scene."""

from collections.abc import Mapping

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.tracking import Stream
from coseg.vision.regions import dilate, iou, resample

BAND = 0.25  # of the picture's height, at the top and at the bottom
UNMOVED = 0.7  # IoU
CONTRAST = 3.0  # how many times less than its surroundings an overlay changes
LEAST_CHANGE = 10  # levels, in the surroundings


def is_overlay(stream: Stream, pictures: Mapping[int, Array]) -> bool:
    first, last = min(stream), max(stream)
    mask = stream[first].mask
    if first == last or mask[round(BAND * len(mask)) : -round(BAND * len(mask))].any():
        return False
    if any(iou(mask, proposal.mask) < UNMOVED for proposal in stream.values()):
        return False
    change = resample(cv2.absdiff(pictures[first], pictures[last]).max(-1).astype(np.float32), mask.shape)
    inside, around = (np.median(change[own]) for own in (mask, dilate(mask, 6) & ~dilate(mask, 2)))
    return bool(around >= max(LEAST_CHANGE, CONTRAST * inside))
