"""A table with a row for each object in each frame."""

from collections.abc import Iterator
from pathlib import Path

from coseg.export.encoding import rounded, write_table
from coseg.export.motion import note_moving_cameras, trajectories
from coseg.export.selection import Selection
from coseg.export.trajectories import axes

HEADER = (
    *("video", "frame", "time", "class_id", "class", "track"),
    *("left", "top", "right", "bottom", "x", "y", "area", "confidence"),
    *("frame_confidence", "captured", "speed", "axis"),
)


def _rows(selection: Selection) -> Iterator[tuple[object, ...]]:
    for part in selection.parts:
        video, paths = part.video, trajectories(selection, part)
        for frame in selection.frames(part):
            confidence = selection.result.confidence_at(video.name, frame.index)
            captured = video.capture_times[frame.index] if video.capture_times else ""
            axis = axes(frame.tracks)
            for extent in frame.tracks.extents():
                track, path = part.tracks[extent.label], paths[extent.label]
                speed = path.speeds[path.indices.searchsorted(frame.index)] / selection.options.scale
                yield (
                    *(video.name, video.frames[frame.index], video.times[frame.index]),
                    *(track.class_id, selection.classes[track.class_id].name, track.id),
                    *(*extent[1:5], round(extent.x, 2), round(extent.y, 2), extent.area, track.confidence),
                    *(confidence[track.id], captured, rounded(speed), rounded(axis[track.id])),
                )


def write(selection: Selection, folder: Path) -> None:
    write_table(folder / "objects.csv", HEADER, _rows(selection))
    note_moving_cameras(selection)
