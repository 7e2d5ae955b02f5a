"""Tracks drawn over a frame."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from coseg.files import Array
from coseg.report.overview import class_colour
from coseg.result.record import Record
from coseg.result.runs import Runs
from coseg.vision.regions import within

TINT = 0.4


@lru_cache(maxsize=256)
def _caption(text: str, colour: tuple[int, int, int], size: int) -> Array:
    font = ImageFont.load_default(size)
    image = Image.new("RGB", (int(font.getlength(text)) + 6, int(1.3 * size)), colour)
    ImageDraw.Draw(image).text((3, 0), text, "black", font)
    return np.asarray(image)


def draw_overlay(record: Record, runs: Runs, picture: Array) -> Array:
    """A copy of an (H, W, 3) uint8 RGB `picture`, with the tracks in `runs` tinted, outlined and captioned."""
    picture, tracks, extents = picture.copy(), runs.image(), runs.extents()
    classes = [record.classes[record.tracks[extent.label].class_id] for extent in extents]
    for extent, entry in zip(extents, classes, strict=True):
        crop, colour = picture[within(extent[1:5])], class_colour(entry.id)
        mask = (tracks[within(extent[1:5])] == extent.label).view(np.uint8)
        cv2.copyTo(
            cv2.transform(crop, np.column_stack([np.eye(3) * (1 - TINT), np.multiply(colour, TINT)])), mask, crop
        )
        cv2.drawContours(crop, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, colour, 2)
    for extent, entry in zip(extents, classes, strict=True):
        name = entry.name if entry.name.isascii() else f"class {entry.id}"
        caption = _caption(f"{name} #{extent.label}", class_colour(entry.id), max(11, len(picture) // 32))
        left = max(0, min(extent.left, picture.shape[1] - caption.shape[1]))
        place = picture[max(0, extent.top - len(caption)) :, left:][: len(caption), : caption.shape[1]]
        place[:] = caption[: place.shape[0], : place.shape[1]]
    return picture
