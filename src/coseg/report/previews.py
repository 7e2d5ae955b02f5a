"""Thumbnails and short previews, made while a chunk's pictures are at hand.

They show pieces and not classes, so no edit outdates them: the report draws the overlay itself.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from coseg.files import Array, write_text
from coseg.media.source import fit
from coseg.media.writer import write_video
from coseg.result.runs import Extent, Runs
from coseg.vision.regions import grow, outlines, within

THUMBNAIL_SIDE = 160
PREVIEW_SIDE = 480
LONGEST_STEP = 0.5  # seconds for which a preview holds one picture


def encode_jpeg(picture: Array, quality: int) -> bytes:
    return bytes(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def thumbnail_name(start: int, piece: int) -> str:
    return f"{start}-{piece}.jpg"


def write_thumbnails(layer: Path, start: int, pictures: Sequence[Array], labels: Sequence[Runs]) -> None:
    """Each piece where it is largest, with its surroundings dimmed."""
    largest: dict[int, tuple[Extent, int]] = {}
    for index, runs in enumerate(labels):
        for extent in runs.extents():
            if extent.label not in largest or extent.area > largest[extent.label][0].area:
                largest[extent.label] = extent, index
    layer.mkdir(parents=True, exist_ok=True)
    for piece, (extent, index) in largest.items():
        width, height = extent.right - extent.left, extent.bottom - extent.top
        side = 1.15 * max(width, height)
        window = within(grow(extent[1:5], (side - width) / 2, (side - height) / 2, labels[index].shape))
        crop = pictures[index][window]
        crop = np.where((labels[index].image()[window] == piece)[..., None], crop, crop // 3)
        crop = cv2.resize(crop, fit((crop.shape[1], crop.shape[0]), THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
        (layer / thumbnail_name(start, piece)).write_bytes(encode_jpeg(crop, 80))


def shapes_of(runs: Runs, tolerance: float) -> dict[int, list[list[int]]]:
    """The outlines of each label."""
    extents = runs.extents()
    image = runs.image() if extents else np.zeros(0)
    return {
        extent.label: [
            (np.reshape(outline, (-1, 2)) + extent[1:3]).ravel().tolist()
            for outline in outlines(image[within(extent[1:5])] == extent.label, tolerance)
        ]
        for extent in extents
    }


def write_preview(
    layer: Path, frames: list[int], interval: float, pictures: Sequence[Array], labels: Sequence[Runs]
) -> None:
    """A clean video, and its outlines as a script, which is all that a page opened from disk may load."""
    height, width = labels[0].shape
    step = min(max(interval, 1e-3), LONGEST_STEP)
    timed = ((index * step, picture) for index, picture in enumerate([*pictures, pictures[-1]]))
    write_video(layer / f"{frames[0]}.mp4", timed, fit((width, height), PREVIEW_SIDE), quality=28)
    write_outlines(layer / f"{frames[0]}.js", frames, step, labels)


def write_outlines(path: Path, frames: list[int], step: float, labels: Sequence[Runs]) -> None:
    height, width = labels[0].shape
    content = {"width": width, "height": height, "step": step, "frames": frames}
    text = json.dumps({**content, "shapes": [shapes_of(runs, 1.0) for runs in labels]}, separators=(",", ":"))
    write_text(path, f"document.currentScript.preview = {text};")
