"""What the report and the review page show of a result, as JSON values."""

import colorsys
from pathlib import PurePosixPath
from typing import Any

from coseg.report.previews import thumbnail_name
from coseg.result.folder import DATA
from coseg.result.layers import chunk_start
from coseg.result.record import Suggestion, Track, Video
from coseg.result.snapshot import Snapshot
from coseg.result.spans import middle

GOLDEN_TURN = 0.381966  # hues this far apart never repeat


def class_colour(class_id: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb((0.55 + GOLDEN_TURN * (class_id - 1)) % 1, 0.75, 1.0)
    return round(255 * red), round(255 * green), round(255 * blue)


def thumbnail(video: Video, track: Track | Suggestion) -> str:
    """The picture of a track or suggestion, as a path within the result."""
    piece, index = middle(track.spans)
    layer = video.layer_of(piece)
    return str(PurePosixPath(DATA, layer.key, thumbnail_name(chunk_start(layer, index), piece - layer.first_piece)))


def overview(result: Snapshot) -> dict[str, Any]:
    return {
        "title": result.path.name,
        "method": result.options["method"],
        "classes": [{"id": c.id, "name": c.name, "colour": class_colour(c.id)} for c in result.classes],
        "videos": [
            {
                "name": video.name,
                "length": len(video.frames),
                "seconds": video.times[-1] - video.times[0],
                "width": video.width,
                "height": video.height,
                "layers": [layer.model_dump(exclude={"starts"}) for layer in video.layers],
            }
            for video in result.videos
        ],
        "tracks": [
            {
                **track.model_dump(include={"id", "video", "class_id", "confidence", "reviewed", "spans"}),
                "thumbnail": thumbnail(result.video(track.video), track),
            }
            for track in result.tracks
        ],
        "failed": [failure.model_dump() for failure in result.failed],
        "trace": result.record.trace,
        "undo": result.record.history[-1].label if result.record.history else None,
    }
