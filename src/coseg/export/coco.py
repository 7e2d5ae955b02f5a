"""COCO JSON with compressed RLE."""

from functools import partial
from pathlib import Path
from typing import Any

from pycocotools.mask import frPyObjects

from coseg.export.encoding import column_runs, corner_and_size, save_picture, write_annotations
from coseg.export.selection import Part, Selection

Entry = dict[str, Any]


def _write_video(selection: Selection, part: Part, folder: Path) -> list[tuple[Entry, list[Entry]]]:
    entries = []
    for frame, picture in selection.pictured(part):
        name = f"images/{part.video.name}/{frame.stem}.{selection.options.images}"
        save_picture(folder / name, picture)
        (height, width), image = frame.tracks.shape, frame.tracks.image()
        objects = []
        for extent in frame.tracks.extents():
            counts = frPyObjects(column_runs(image, extent), height, width)["counts"].decode()
            objects.append(
                {
                    "category_id": part.tracks[extent.label].class_id,
                    "segmentation": {"size": [height, width], "counts": counts},
                    "area": extent.area,
                    "bbox": corner_and_size(extent),
                    "iscrowd": 0,
                    "track_id": extent.label,
                }
            )
        entries.append(({"file_name": name, "width": width, "height": height}, objects))
    return entries


def write(selection: Selection, folder: Path) -> None:
    images: list[Entry] = []
    annotations: list[Entry] = []
    splits = {}
    for part, entries in selection.each(partial(_write_video, selection), folder):
        for image, objects in entries:
            images.append({"id": len(images) + 1, **image})
            splits[len(images)] = part.split
            for each in objects:
                annotations.append({"id": len(annotations) + 1, "image_id": len(images), **each})
    write_annotations(selection, folder, {"images": images, "annotations": annotations}, splits)
