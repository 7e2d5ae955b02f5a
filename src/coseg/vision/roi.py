"""`--region`: the part of the frame in which objects are looked for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from coseg.errors import InputError, UsageError
from coseg.files import Array, digest
from coseg.media.images import raw_images
from coseg.media.source import Size, Source
from coseg.vision.regions import box_of, resample_labels

BLACK = 16  # levels; JPEG leaves black slightly above 0
BOX_PATTERN = r"[\s\d.,;+\-()\[\]]+"


@dataclass(frozen=True, eq=False)
class Region:
    """A box in source pixels, or a picture's mask, which is scaled to each video."""

    box: tuple[int, int, int, int]
    mask: Array | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        path = Path(text).expanduser()
        if re.fullmatch(BOX_PATTERN, text) and not path.is_file():
            return cls(_read_box(text))
        mask = _read_mask(path)
        return cls(box_of(mask), mask)

    @property
    def key(self) -> str:
        return digest(self.box, None if self.mask is None else self.mask.shape, self.mask)

    def mask_for(self, size: Size) -> Array:
        """(H, W) bool for frames of `size`."""
        width, height = size
        if self.mask is not None:
            if abs(np.log(self.mask.shape[1] / self.mask.shape[0] * height / width)) > 0.02:
                own = f"{self.mask.shape[1]}x{self.mask.shape[0]}"
                raise InputError(f"its frames are {width}x{height} and the --region picture is {own}; paint on a frame")
            return resample_labels(self.mask, (height, width))
        left, top, right, bottom = self.box
        if left >= width or top >= height:
            raise InputError(f"--region lies outside its {width}x{height} frames; give left, top, right, bottom")
        mask = np.zeros((height, width), bool)
        mask[top:bottom, left:right] = True
        return mask


def _read_box(text: str) -> tuple[int, int, int, int]:
    numbers = [float(number) for number in re.findall(r"-?\d*\.?\d+", text)]
    if len(numbers) == 4 and max(numbers) > 1:
        left, top, right, bottom = map(round, numbers)
        if 0 <= left < right and 0 <= top < bottom:
            return left, top, right, bottom
    raise UsageError(f"--region {text}: give left, top, right and bottom in pixels, such as 0,40,640,480")


def _read_mask(path: Path) -> Array:
    (pixels,) = raw_images(Source("images", path.parent, (path.name,)), [0])
    if pixels is None:
        raise UsageError(f"--region {path}: no picture can be read there; give a PNG or JPEG file, or L,T,R,B")
    levels = pixels if pixels.ndim == 2 else pixels.max(-1)
    # A mask that a program saved as 0 and 1 is nearly black all over.
    mask: Array = levels > (BLACK if levels.max() > 2 * BLACK else 0)
    if not mask.any():
        raise UsageError(f"--region {path} is black all over; paint the part to look in white")
    return mask
