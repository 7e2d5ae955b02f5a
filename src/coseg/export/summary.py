"""A table with a row for each video and class, and one for each video with nothing in it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from coseg.export.encoding import write_table
from coseg.export.selection import Part, Selection
from coseg.export.trajectories import count_by_frame

HEADER = (
    *("video", "path", "captured", "class_id", "class", "tracks"),
    *("first_seen", "last_seen", "most_at_once", "confidence", "reviewed", "note"),
)


def _rows(selection: Selection, part: Part, damage: dict[str, str]) -> Iterator[tuple[object, ...]]:
    video, members = part.video, part.by_class()
    head = video.name, str(selection.result.source(video).path), video.captured
    left_out = len(selection.result.tracks_in[video.name]) - len(part.tracks)
    note = "; ".join(filter(None, (damage.get(video.source), f"{left_out} tracks are left out" * (left_out > 0))))
    for class_id, tracks in members.items():
        present = count_by_frame(video, tracks)
        first, last = np.flatnonzero(present)[[0, -1]]
        yield (
            *(*head, class_id, selection.classes[class_id].name, len(tracks)),
            *(video.times[first], video.times[last], present.max(), max(track.confidence for track in tracks)),
            *(all(track.reviewed for track in tracks), note),
        )
    if not members:
        yield *head, "", "", 0, "", "", 0, "", video.reviewed, note


def write(selection: Selection, folder: Path) -> None:
    failed = selection.result.failed
    damage = {failure.source: failure.reason for failure in failed}
    rows = [row for part in selection.parts for row in _rows(selection, part, damage)]
    done = {video.source for video in selection.result.videos}
    rows += [("", source, *[""] * (len(HEADER) - 3), reason) for source, reason in damage.items() if source not in done]
    write_table(folder / "summary.csv", HEADER, rows)
