"""A table with a row for each individual, and one with each class's count in each frame."""

from collections.abc import Iterator
from math import nan
from pathlib import Path

from coseg.export.encoding import rounded, write_table
from coseg.export.motion import note_moving_cameras, trajectories
from coseg.export.selection import Selection
from coseg.export.trajectories import count_by_frame

TRACKS = (
    *("video", "track", "class_id", "class", "first_frame", "last_frame", "first_seen", "last_seen", "frames", "gaps"),
    *("time_in_view", "distance", "mean_speed", "scale", "confidence", "reviewed"),
)
COUNTS = ("video", "frame", "time", "class_id", "class", "count")


def _tracks(selection: Selection, folder: Path) -> Iterator[tuple[object, ...]]:
    scale = selection.options.scale
    for part, paths in selection.each(lambda part, _: trajectories(selection, part), folder):
        video = part.video
        for number, path in paths.items():
            track, first, last = part.tracks[number], path.indices[0], path.indices[-1]
            distance = path.distance / scale
            yield (
                *(video.name, track.id, track.class_id, selection.classes[track.class_id].name),
                *(video.frames[first], video.frames[last], video.times[first], video.times[last]),
                *(len(path.indices), path.gaps, rounded(path.in_view), rounded(distance)),
                *(rounded(distance / (path.followed or nan)), scale, track.confidence, track.reviewed),
            )


def _counts(selection: Selection) -> Iterator[tuple[object, ...]]:
    for part in selection.parts:
        video = part.video
        counts = {class_id: count_by_frame(video, tracks) for class_id, tracks in part.by_class().items()}
        for index in part.indices:
            for class_id, own in counts.items():
                name = selection.classes[class_id].name
                yield video.name, video.frames[index], video.times[index], class_id, name, own[index]


def write(selection: Selection, folder: Path) -> None:
    write_table(folder / "tracks.csv", TRACKS, _tracks(selection, folder))
    write_table(folder / "counts.csv", COUNTS, _counts(selection))
    note_moving_cameras(selection)
