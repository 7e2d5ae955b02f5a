"""Reading chosen frames from any kind of source."""

from collections.abc import Iterator

from coseg.errors import InputError
from coseg.files import Array
from coseg.media.images import raw_images, to_picture
from coseg.media.source import Source
from coseg.media.video import read_video
from coseg.media.watchdog import watched


def read_frames(source: Source, wanted: Array, longest: int | None = None) -> Iterator[Array]:
    """Stream the `wanted` FRAME rows as (H, W, 3) uint8 RGB, with no side over `longest`."""
    if not len(wanted):
        return
    if source.kind == "video":
        yield from watched(read_video(source, wanted, longest))
        return
    for number, raw in zip(wanted["number"], watched(raw_images(source, wanted["number"].tolist())), strict=True):
        if raw is None:
            raise InputError(f"frame {number} no longer decodes; was the file changed?")
        yield to_picture(raw, source.white, longest)
