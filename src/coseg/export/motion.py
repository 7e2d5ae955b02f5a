"""The trajectories of an export's tracks."""

from array import array
from collections import defaultdict
from dataclasses import replace

import numpy as np

from coseg.export.selection import Part, Selection
from coseg.export.trajectories import Clock, Trajectory


def trajectories(selection: Selection, part: Part) -> dict[int, Trajectory]:
    """By track, from every frame, whatever `--every` leaves out."""
    sightings: dict[int, array[float]] = defaultdict(lambda: array("d"))  # an hour of a shoal is millions of points
    for frame in selection.frames(replace(part, indices=list(range(len(part.video.frames))))):
        for extent in frame.tracks.extents():
            sightings[extent.label].extend((frame.index, extent.x, extent.y))
    clock, found = Clock(part.video.times), {}
    for track, values in sorted(sightings.items()):
        rows = np.reshape(values, (-1, 3))
        found[track] = Trajectory.of(rows[:, 0].astype(int), rows[:, 1:], clock, selection.options.smooth)
    return found


def note_moving_cameras(selection: Selection) -> None:
    if names := [part.video.name for part in selection.parts if part.tracks and part.video.still_camera is False]:
        where = names[0] + f" and {len(names) - 1} more videos" * (len(names) > 1)
        selection.notes.append(f"the camera moves in {where}, so speeds and distances there include its movement")
