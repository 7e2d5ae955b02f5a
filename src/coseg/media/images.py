"""Reading folders of images, multi-page TIFFs and saved arrays."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from coseg.errors import InputError
from coseg.files import Array
from coseg.media.source import Source, check_size, fit

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
UNREADABLE = (OSError, SyntaxError, ValueError, EOFError)  # what Pillow raises for a broken file


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path.name} is over the limit of 8192x8192 pixels; scale it down") from error
    with image:
        check_size(*image.size)
        yield image


def count_pages(path: Path) -> int:
    """Pages in a TIFF; 1 where it cannot be read, which its scan then reports."""
    try:
        with open_image(path) as image:
            return int(getattr(image, "n_frames", 1))
    except (*UNREADABLE, InputError):
        return 1


def count_images(source: Source) -> int:
    if source.kind == "array":
        return len(np.load(source.path, mmap_mode="r"))
    return len(source.files) or count_pages(source.path)


def raw_images(source: Source, numbers: Iterable[int]) -> Iterator[Array | None]:
    """Upright pixels, as uint8 RGB or as deep grey; None for an image that does not decode."""
    if source.kind == "array":
        # Mapped anew each time, so that the pages of earlier frames leave memory.
        yield from (np.array(np.load(source.path, mmap_mode="r")[number]) for number in numbers)
    elif source.kind == "pages":
        with open_image(source.path) as image:
            yield from (_pixels(image, number) for number in numbers)
    else:
        for number in numbers:
            try:
                with open_image(source.path / source.files[number]) as image:
                    pixels = _pixels(image, 0)
            except UNREADABLE:
                pixels = None
            yield pixels


def _pixels(image: Image.Image, page: int) -> Array | None:
    try:
        image.seek(page)
        check_size(*image.size)
        upright = ImageOps.exif_transpose(image)
        return np.array(upright if upright.mode in DEEP_MODES else upright.convert("RGB"))
    except UNREADABLE:
        return None


def to_picture(raw: Array, white: float, longest: int | None) -> Array:
    """Raw pixels as (H, W, 3) uint8 RGB with no side over `longest`."""
    if raw.ndim == 2:
        raw = cv2.cvtColor(np.clip(raw * (255 / white) + 0.5, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.resize(raw, fit((raw.shape[1], raw.shape[0]), longest), interpolation=cv2.INTER_AREA))
