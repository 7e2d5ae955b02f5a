"""MOTChallenge's format for a tracker's output, which counts frames and pixels from 1."""

from functools import partial
from pathlib import Path

from coseg.export.encoding import corner_and_size
from coseg.export.selection import Part, Selection


def _write_video(selection: Selection, part: Part, folder: Path) -> None:
    video = part.video
    with (folder / f"{video.name}.txt").open("w", encoding="ascii") as file:
        for frame in selection.frames(part):
            confidence = selection.result.confidence_at(video.name, frame.index)
            for extent in frame.tracks.extents():
                left, top, width, height = corner_and_size(extent)
                place = f"{video.frames[frame.index] + 1},{extent.label},{left + 1},{top + 1},{width},{height}"
                # TrackEval takes the eighth column for a class, and refuses any above 1.
                file.write(f"{place},{confidence[extent.label]},-1,-1,-1\n")


def write(selection: Selection, folder: Path) -> None:
    list(selection.each(partial(_write_video, selection), folder))
    if any(len(part.by_class()) > 1 for part in selection.parts):
        selection.notes.append("mot holds no classes; --classes chooses one, and --format tracks lists each track's")
