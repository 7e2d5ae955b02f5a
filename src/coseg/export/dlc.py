"""DeepLabCut's table for several animals, with the centroid as the one body part."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from coseg.export.encoding import write_table
from coseg.export.selection import Part, Selection

COORDINATES = ("x", "y", "likelihood")


def _rows(selection: Selection, part: Part) -> Iterator[list[object]]:
    video, width = part.video, len(COORDINATES) * len(part.tracks)
    names = [f"{selection.classes[track.class_id].name}_{track.id}" for track in part.tracks.values()]
    yield ["individuals", *(name for name in names for _ in COORDINATES)]
    yield ["bodyparts", *["centroid"] * width]
    yield ["coords", *COORDINATES * len(names)]
    following = 0
    for frame in selection.frames(part):
        number = video.frames[frame.index]
        # Readers take a row's place for its time, so the frames that the run passed over have rows too.
        yield from ([unused, *[""] * width] for unused in range(following, number))
        following = number + 1
        confidence = selection.result.confidence_at(video.name, frame.index)
        seen = {e.label: (round(e.x, 2), round(e.y, 2), confidence[e.label]) for e in frame.tracks.extents()}
        yield [number, *(cell for track in part.tracks for cell in seen.get(track, ("", "", "")))]


def _write_video(selection: Selection, part: Part, folder: Path) -> None:
    if part.tracks:
        header = ["scorer", *["coseg"] * (len(COORDINATES) * len(part.tracks))]
        # `movement` refuses a file that starts with a byte order mark.
        write_table(folder / f"{part.video.name}.csv", header, _rows(selection, part), encoding="utf-8")


def write(selection: Selection, folder: Path) -> None:
    list(selection.each(partial(_write_video, selection), folder))
    if empty := sum(not part.tracks for part in selection.parts):
        selection.notes.append(f"dlc cannot hold a video without a track, so {empty} of the videos have no file")
