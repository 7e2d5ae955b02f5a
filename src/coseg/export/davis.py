"""A DAVIS 2017 data set, with the objects of each video numbered from 1."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.export.encoding import save_picture
from coseg.export.selection import Part, Selection
from coseg.result.png import encode_png
from coseg.result.record import VOID

EVALUATOR_LIMIT = 20
RESOLUTION = "480p"  # the folder that readers look in, whatever the frames' size


def _write_video(selection: Selection, part: Part, folder: Path) -> list[int]:
    masks = folder / "Annotations" / RESOLUTION / part.video.name
    masks.mkdir(parents=True)
    numbers, order = np.zeros(selection.result.record.last_track + 1, np.uint8), list[int]()
    for frame, picture in selection.pictured(part):
        order += [extent.label for extent in frame.tracks.extents() if not numbers[extent.label]]
        if len(order) >= VOID:
            raise UsageError(f"{part.video.name} has over the 254 objects that davis can hold; use --format ytvis")
        numbers[order] = np.arange(1, len(order) + 1)
        pictures = folder / "JPEGImages" / RESOLUTION / part.video.name
        save_picture(pictures / f"{frame.stem}.{selection.options.images}", picture)
        (masks / f"{frame.stem}.png").write_bytes(encode_png(frame.tracks.through(numbers).image()))
    return order


def write(selection: Selection, folder: Path) -> None:
    objects, late, crowded = {}, [], []
    for part, order in selection.each(partial(_write_video, selection), folder):
        name = part.video.name
        classes = [selection.classes[part.tracks[track].class_id] for track in order]
        objects[name] = {
            number: {"track": track, "class_id": entry.id, "class": entry.name}
            for number, (track, entry) in enumerate(zip(order, classes, strict=True), 1)
        }
        late += [name] * (len(next(selection.frames(part)).tracks.extents()) < len(order))
        crowded += [name] * (len(order) > EVALUATOR_LIMIT)
    (folder / "objects.json").write_text(json.dumps(objects, indent=1), encoding="ascii")
    (lists := folder / "ImageSets" / "2017").mkdir(parents=True)
    for split, parts in selection.splits.items():
        (lists / f"{split}.txt").write_text("".join(f"{part.video.name}\n" for part in parts), encoding="utf-8")
    selection.notes.append("DAVIS has no classes; objects.json gives each object's")
    if late:
        selection.notes.append(f"the DAVIS evaluator skips objects that enter after the first frame: {', '.join(late)}")
    if crowded:
        selection.notes.append(f"the DAVIS evaluator stops at over 20 objects in a video: {', '.join(crowded)}")
