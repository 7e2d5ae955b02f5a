"""Overlays as H.264, at the source's timing."""

from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from coseg.export.selection import Frame, Part, Selection
from coseg.files import Array
from coseg.media.writer import write_video
from coseg.report.overview import class_colour
from coseg.vision.regions import within

TINT = 0.4
LONGEST_STILL = 1.0  # seconds for which a picture shows; the next may have been taken days later


@lru_cache(maxsize=256)
def _caption(text: str, colour: tuple[int, int, int], size: int) -> Array:
    font = ImageFont.load_default(size)
    image = Image.new("RGB", (int(font.getlength(text)) + 6, int(1.3 * size)), colour)
    ImageDraw.Draw(image).text((3, 0), text, "black", font)
    return np.asarray(image)


def _overlay(selection: Selection, part: Part, frame: Frame, picture: Array) -> Array:
    picture, tracks, extents = picture.copy(), frame.tracks.image(), frame.tracks.extents()
    classes = [selection.classes[part.tracks[extent.label].class_id] for extent in extents]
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
        place = picture[max(0, extent.top - len(caption)) :, extent.left :][: len(caption), : caption.shape[1]]
        place[:] = caption[: place.shape[0], : place.shape[1]]
    return picture


def _write_video(selection: Selection, part: Part, folder: Path) -> None:
    video = part.video
    times = np.take(video.times, part.indices)
    steps = np.diff(times, prepend=times[0])
    if video.capture_times:
        steps = np.minimum(steps, LONGEST_STILL)
    pictures = (_overlay(selection, part, frame, picture) for frame, picture in selection.pictured(part))
    frames = zip(np.cumsum(steps).tolist(), pictures, strict=True)
    write_video(folder / f"{video.name}.mp4", frames, (video.width, video.height))


def write(selection: Selection, folder: Path) -> None:
    list(selection.each(partial(_write_video, selection), folder))
    if others := [str(entry.id) for entry in selection.classes.values() if not entry.name.isascii()]:
        selection.notes.append(f"the captions' font is ASCII, so these classes show by id: {', '.join(others)}")
