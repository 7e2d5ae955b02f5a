"""What an input is, and what is known of its frames."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from coseg.errors import InputError
from coseg.files import Array, digest, stamp_of

Kind = Literal["video", "images", "pages", "array"]
Size = tuple[int, int]  # width, height

MAX_PIXELS = 8192 * 8192

FRAME = np.dtype(
    [
        ("number", "i8"),  # in the source, counting frames that were lost to damage
        ("position", "i8"),  # among the frames that decode
        ("time", "f8"),  # seconds from the first frame
        ("width", "i4"),  # as displayed
        ("height", "i4"),
        ("key_position", "i8"),  # the keyframe that decoding may start from
        ("key_byte", "i8"),  # its packet's place in the file; -1 for the start of the file
        ("key_stamp", "i8"),
        ("changed", "?"),  # differs visibly from the last frame that changed
        ("cut", "?"),  # opens a shot
        ("captured", "M8[us]"),  # an image's own time, by the camera's clock; NaT where it has none
    ]
)


@dataclass(frozen=True)
class Source:
    """A video file, a folder of images, a multi-page TIFF or a saved array."""

    kind: Kind
    path: Path
    files: tuple[str, ...] = ()  # a folder's images, in order
    white: float = 255.0  # the value that 16-bit pictures are scaled by

    def fingerprint(self) -> str:
        """A key of the content alone, so that it survives a move."""
        return digest(*map(_hash_file, self._paths()))

    def stamp(self) -> str:
        """Changes whenever the content may have, and costs next to nothing."""
        return digest(*map(stamp_of, self._paths()))

    def _paths(self) -> list[Path]:
        return [self.path / file for file in self.files] or [self.path]


@dataclass(frozen=True)
class Scan:
    """What one pass over a source found."""

    frames: Array  # of FRAME
    white: float = 255.0
    damage: str = ""
    captured: str = ""


def _hash_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check its permissions and its drive") from error


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"its {width}x{height} frames are over the limit of 8192x8192 pixels; scale it down")


def fit(size: Size, longest: int | None) -> Size:
    """`size` scaled down, never up, so that no side is over `longest`."""
    scale = min(1.0, longest / max(size)) if longest else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def size_of(frame: Array) -> Size:
    """The displayed size of one FRAME row."""
    return int(frame["width"]), int(frame["height"])
