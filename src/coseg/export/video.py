"""Overlays as H.264, at the source's timing."""

from functools import partial
from pathlib import Path

import numpy as np

from coseg.export.overlay import draw_overlay
from coseg.export.selection import Part, Selection
from coseg.media.writer import write_video

LONGEST_STILL = 1.0  # seconds for which a picture shows; the next may have been taken days later


def _write_video(selection: Selection, part: Part, folder: Path) -> None:
    video, record = part.video, selection.result.record
    times = np.take(video.times, part.indices)
    steps = np.diff(times, prepend=times[0])
    if video.capture_times:
        steps = np.minimum(steps, LONGEST_STILL)
    pictures = (draw_overlay(record, frame.tracks, picture) for frame, picture in selection.pictured(part))
    frames = zip(np.cumsum(steps).tolist(), pictures, strict=True)
    write_video(folder / f"{video.name}.mp4", frames, (video.width, video.height))


def write(selection: Selection, folder: Path) -> None:
    list(selection.each(partial(_write_video, selection), folder))
    if others := [str(entry.id) for entry in selection.classes.values() if not entry.name.isascii()]:
        selection.notes.append(f"the captions' font is ASCII, so these classes show by id: {', '.join(others)}")
