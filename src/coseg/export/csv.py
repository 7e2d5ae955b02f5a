"""A table with a row for each object in each frame."""

from collections.abc import Iterator
from pathlib import Path

from coseg.export.encoding import write_table
from coseg.export.selection import Selection

HEADER = (
    *("video", "frame", "time", "class_id", "class", "track"),
    *("left", "top", "right", "bottom", "x", "y", "area", "confidence"),
    *("frame_confidence", "captured"),
)


def _rows(selection: Selection) -> Iterator[tuple[object, ...]]:
    for part in selection.parts:
        video = part.video
        for frame in selection.frames(part):
            confidence = selection.result.confidence_at(video.name, frame.index)
            captured = video.capture_times[frame.index] if video.capture_times else ""
            for extent in frame.tracks.extents():
                track = part.tracks[extent.label]
                yield (
                    *(video.name, video.frames[frame.index], video.times[frame.index]),
                    *(track.class_id, selection.classes[track.class_id].name, track.id),
                    *(*extent[1:5], round(extent.x, 2), round(extent.y, 2), extent.area, track.confidence),
                    *(confidence[track.id], captured),
                )


def write(selection: Selection, folder: Path) -> None:
    write_table(folder / "objects.csv", HEADER, _rows(selection))
