"""From a frame's number in the source to its place among the frames that a run used."""

from coseg.errors import UsageError
from coseg.result.record import Video
from coseg.result.snapshot import position


def index_of(video: Video, frame: int) -> int:
    index = position(video, frame)
    nearest = min(video.frames[max(index - 1, 0) : index + 1], key=lambda number: abs(number - frame))
    if nearest != frame:
        raise UsageError(f"{video.name} has no frame {frame} in this result; the nearest is {nearest}")
    return index
