"""When still images were taken."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL.ExifTags import IFD, Base

from coseg.files import Array
from coseg.media.images import UNREADABLE, open_image


def capture_time(path: Path) -> datetime | None:
    """An image's EXIF time, by the camera's clock."""
    try:
        with open_image(path) as image:
            tags = image.getexif().get_ifd(IFD.Exif)
        whole = datetime.strptime(str(tags.get(Base.DateTimeOriginal)).strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except UNREADABLE:
        return None
    fraction = re.match(r"\s*([0-9]+)", str(tags.get(Base.SubsecTimeOriginal) or tags.get(Base.SubsecTime) or ""))
    return whole + timedelta(seconds=float(f"0.{fraction[1]}")) if fraction else whole


def seconds_of(captured: Array) -> Array | None:
    """Strictly rising seconds from the first of the `captured` times; None if they cannot be a video's.

    The pictures of a burst that share a stamp are spread evenly over its second, or up to the next stamp.
    """
    if np.isnat(captured).any():
        return None
    seconds = (captured - captured[0]) / np.timedelta64(1, "s")
    if (np.diff(seconds) < 0).any() or not seconds[-1]:
        return None
    stamps, firsts, counts = np.unique(seconds, return_index=True, return_counts=True)
    steps = np.minimum(np.diff(stamps, append=np.inf), 1) / counts
    places = np.arange(len(seconds)) - np.repeat(firsts, counts)
    return np.asarray(seconds + places * np.repeat(steps, counts)).round(6)


def iso_times(captured: Array) -> tuple[str, ...]:
    """In ISO 8601, with "" for a time that is not known."""
    return tuple(time.isoformat() if time else "" for time in captured.tolist())
