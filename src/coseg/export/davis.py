"""A DAVIS 2017 data set, with the objects of each video numbered from 1.

The official evaluator finds files by glob patterns, sorts them as text, takes the dots out of their stems and
reads JPEG frames alone. By default it wants `val.txt` and `Annotations_unsupervised`.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.export.encoding import save_picture
from coseg.export.selection import Part, Selection
from coseg.media.discover import distinct
from coseg.result.png import encode_png
from coseg.result.record import VOID, Video
from coseg.result.snapshot import mask_names

EVALUATOR_LIMIT = 20
RESOLUTION = "480p"  # the folder that readers look in, whatever the frames' size
MASK_FOLDERS = ("Annotations", "Annotations_unsupervised")
PICTURE_FOLDERS = {"jpg": "JPEGImages", "png": "PNGImages"}


@dataclass
class Written:
    tracks: list[int] = field(default_factory=list)  # in the order of their numbers
    in_first_frame: int = 0
    shapes: set[tuple[int, int]] = field(default_factory=set)
    stems: dict[str, str] = field(default_factory=dict)  # the result's, by the export's


def _stems(video: Video) -> list[str]:
    """The frames' own names where the evaluator can take them, else their numbers, padded."""
    stems = mask_names(video)
    files = [f"{stem}.png" for stem in stems]
    if files == sorted(files) and not any("." in stem for stem in stems):
        return stems
    width = max(5, len(str(video.frames[-1])))
    return [f"{number:0{width}d}" for number in video.frames]


def _write_video(selection: Selection, sequences: dict[str, str], part: Part, folder: Path) -> Written:
    place, stems, written = Path(RESOLUTION, sequences[part.video.name]), _stems(part.video), Written()
    for masks in MASK_FOLDERS:
        (folder / masks / place).mkdir(parents=True)
    numbers = np.zeros(selection.result.record.last_track + 1, np.uint8)
    for frame, picture in selection.pictured(part):
        written.tracks += [extent.label for extent in frame.tracks.extents() if not numbers[extent.label]]
        if len(written.tracks) >= VOID:
            raise UsageError(f"{part.video.name} has over the 254 objects that davis can hold; use --format ytvis")
        numbers[written.tracks] = np.arange(1, len(written.tracks) + 1)
        if not written.stems:
            written.in_first_frame = len(written.tracks)
        stem, png = stems[frame.index], encode_png(frame.tracks.through(numbers).image())
        written.stems[stem] = frame.stem
        written.shapes.add(frame.tracks.shape)
        for suffix in {"jpg", selection.options.images}:
            save_picture(folder / PICTURE_FOLDERS[suffix] / place / f"{stem}.{suffix}", picture)
        for masks in MASK_FOLDERS:
            (folder / masks / place / f"{stem}.png").write_bytes(png)
    return written


def write(selection: Selection, folder: Path) -> None:
    names = [part.video.name for part in selection.parts]
    plain = [re.sub(r"[\[\]*?]|^\s|\s$", "_", name) for name in names]
    sequences = dict(zip(names, distinct(plain, [""] * len(names)), strict=True))
    objects, sources, outcomes = {}, {}, {}
    for part, written in selection.each(partial(_write_video, selection, sequences), folder):
        sequence = sequences[part.video.name]
        classes = [selection.classes[part.tracks[track].class_id] for track in written.tracks]
        objects[sequence] = {
            number: {"track": track, "class_id": entry.id, "class": entry.name}
            for number, (track, entry) in enumerate(zip(written.tracks, classes, strict=True), 1)
        }
        sources[sequence], outcomes[sequence] = {"video": part.video.name, "frames": written.stems}, written
    for name, content in (("objects.json", objects), ("names.json", sources)):
        (folder / name).write_text(json.dumps(content, indent=1), encoding="ascii")
    (lists := folder / "ImageSets" / "2017").mkdir(parents=True)
    for split, parts in {"val": selection.parts, **selection.splits}.items():
        lines = "".join(f"{sequences[part.video.name]}\n" for part in parts)
        (lists / f"{split}.txt").write_text(lines, encoding="utf-8")
    selection.notes += _notes(selection, outcomes)


def _notes(selection: Selection, outcomes: dict[str, Written]) -> list[str]:
    notes = ["DAVIS has no classes; objects.json gives each object's, and names.json each frame's name in the result"]
    if not selection.options.val:
        notes.append("val.txt lists the training videos; --val 0.2 keeps videos apart for it")
    if selection.options.images == "png":
        notes.append("DAVIS's readers take JPEGImages alone; the lossless frames are in PNGImages")
    faults: dict[str, Callable[[Written], bool]] = {
        "skips objects that enter after the first frame": lambda each: each.in_first_frame < len(each.tracks),
        "stops at over 20 objects in a video": lambda each: len(each.tracks) > EVALUATOR_LIMIT,
        "stops at frames of several sizes": lambda each: len(each.shapes) > 1,
    }
    for text, applies in faults.items():
        if names := [name for name, written in outcomes.items() if applies(written)]:
            notes.append(f"the DAVIS evaluator {text}: {', '.join(names)}")
    return notes
