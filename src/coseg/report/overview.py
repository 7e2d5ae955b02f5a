"""What the report and the review page show of a result, as JSON values."""

import colorsys
from typing import Any

from coseg.report.previews import thumbnail_name
from coseg.result.folder import DATA
from coseg.result.layers import chunk_start
from coseg.result.record import ObjectClass, Suggestion, Track, Video
from coseg.result.spans import middle
from coseg.vision.vectors import spread

GOLDEN_TURN = 0.381966  # hues this far apart never repeat
CLOCK = 200  # frames of a video whose times a page is given; it works out those between


def class_colour(class_id: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb((0.55 + GOLDEN_TURN * (class_id - 1)) % 1, 0.75, 1.0)
    return round(255 * red), round(255 * green), round(255 * blue)


def thumbnail(video: Video, track: Track | Suggestion) -> str:
    """The picture of a track or suggestion, as a path within the result."""
    piece, index = middle(track.spans)
    layer = video.layer_of(piece)
    return f"{DATA}/{layer.key}/{thumbnail_name(chunk_start(layer, index), piece - layer.first_piece)}"


def class_view(entry: ObjectClass) -> dict[str, Any]:
    offers = () if entry.named_by == "user" else entry.suggested_names
    return {"id": entry.id, "name": entry.name, "colour": class_colour(entry.id), "offers": offers}


def video_view(video: Video) -> dict[str, Any]:
    return {
        "name": video.name,
        "key": video.layers[0].key,
        "length": len(video.frames),
        "clock": [(index, video.times[index]) for index in spread(len(video.times), CLOCK)],
        "width": video.width,
        "height": video.height,
        "reviewed": video.reviewed,
    }


def track_view(video: Video, track: Track) -> dict[str, Any]:
    names = "id", "video", "class_id", "confidence", "reviewed", "spans"
    return {**{name: getattr(track, name) for name in names}, "thumbnail": thumbnail(video, track)}
