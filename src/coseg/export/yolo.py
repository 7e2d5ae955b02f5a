"""A YOLO data set, with one polygon or box for each object."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import yaml

from coseg.errors import UsageError
from coseg.export.encoding import save_picture
from coseg.export.selection import Part, Selection
from coseg.files import Array
from coseg.media.discover import distinct
from coseg.result.runs import Extent
from coseg.result.snapshot import mask_names
from coseg.vision.regions import within

SMALLEST_SIDE = 10  # Ultralytics rejects smaller images
WITHIN_PIXEL = 0.45  # just short of its centre, so that readers that round and readers that truncate both find it
CANDIDATES = 400  # points of each ring among which the shortest cut is sought


def one_polygon(mask: Array) -> Array:
    """(N, 2) pixels: every outline and hole of `mask`, joined by there-and-back cuts between near points."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    polygon, *rings = sorted((contour[:, 0] for contour in contours), key=len, reverse=True)
    for ring in rings:
        step, ring_step = (1 + len(points) // CANDIDATES for points in (polygon, ring))
        distances = np.square(polygon[::step, None] - ring[None, ::ring_step]).sum(-1)
        here, there = np.multiply(np.unravel_index(distances.argmin(), distances.shape), (step, ring_step))
        polygon = np.concatenate([polygon[: here + 1], ring[there:], ring[: there + 1], polygon[here:]])
    return np.resize(polygon, (max(3, len(polygon)), 2))


def _numbers(image: Array, extent: Extent, boxes: bool) -> Array:
    corners = np.reshape(extent[1:5], (2, 2))
    if boxes:
        points = np.array([corners.mean(0), corners[1] - corners[0]])
    else:
        points = one_polygon(image[within(extent[1:5])] == extent.label) + corners[0] + WITHIN_PIXEL
    return np.ravel(points / image.shape[::-1])


def _write_video(selection: Selection, stems: dict[tuple[str, str], str], part: Part, folder: Path) -> None:
    places = {class_id: place for place, class_id in enumerate(selection.classes)}
    (folder / "labels" / part.split).mkdir(parents=True, exist_ok=True)
    for frame, picture in selection.pictured(part):
        if min(frame.tracks.shape) < SMALLEST_SIDE:
            raise UsageError(f"{part.video.name} has a side under 10 pixels, which YOLO rejects; use --format coco")
        stem, image = stems[part.video.name, frame.stem], frame.tracks.image()
        save_picture(folder / "images" / part.split / f"{stem}.{selection.options.images}", picture)
        lines = []
        for extent in frame.tracks.extents():
            numbers = " ".join(f"{value:.6f}" for value in _numbers(image, extent, selection.options.boxes).tolist())
            lines.append(f"{places[part.tracks[extent.label].class_id]} {numbers}\n")
        (folder / "labels" / part.split / f"{stem}.txt").write_text("".join(lines), encoding="ascii")


def write(selection: Selection, folder: Path) -> None:
    frames = [(part.video.name, stem) for part in selection.parts for stem in mask_names(part.video)]
    stems = distinct([f"{name}_{stem}"[-200:] for name, stem in frames], [""] * len(frames))
    list(selection.each(partial(_write_video, selection, dict(zip(frames, stems, strict=True))), folder))
    content = {
        "train": "images/train",
        "val": "images/val" if selection.options.val else "images/train",
        "names": dict(enumerate(entry.name for entry in selection.classes.values())),
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")
    selection.notes.append("YOLO has no track ids; its classes count from 0, in the order of data.yaml")
    if not selection.options.boxes:
        selection.notes.append("an object's parts and holes are joined by cuts one pixel wide; --format coco is exact")
    if not selection.options.val:
        selection.notes.append("data.yaml validates on the training frames; --val 0.2 keeps videos apart for that")
