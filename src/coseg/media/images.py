"""Reading folders of images, multi-page TIFFs and saved arrays."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from coseg.errors import InputError
from coseg.files import Array
from coseg.media.source import Source, check_size, fit
from coseg.media.tone import to_eight_bits

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "JPEG2000", "AVIF", "TGA")
DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
UNREADABLE = (OSError, SyntaxError, ValueError, EOFError)  # what Pillow raises for a broken file


@contextmanager
def open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path.name} is over the limit of 8192x8192 pixels; scale it down") from error
    with image:
        check_size(*image.size)
        yield image


def count_pages(path: Path) -> int:
    """Pages in a TIFF, or frames in an animation; 1 where it cannot be read, which its scan then reports."""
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
    """Upright pixels, as uint8 RGB, or as grey or RGB of a deeper type; None for an image that does not decode."""
    if source.kind == "array":
        # Mapped anew each time, so that the pages of earlier frames leave memory.
        yield from (np.array(np.load(source.path, mmap_mode="r")[number]) for number in numbers)
    elif source.kind == "pages":
        with open_image(source.path) as image:
            yield from (_pixels(image, number) for number in numbers)
    else:
        for number in numbers:
            try:
                with open_image(path := source.path / source.files[number]) as image:
                    pixels = _deep_colour(path) if _has_deep_colour(image) else _pixels(image, 0)
            except UNREADABLE:
                pixels = None
            yield pixels


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    return image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[:1])


def _deep_colour(path: Path) -> Array | None:
    """In levels from 0 to 255, with fractions. Pillow would keep the top 8 bits, which a camera may leave empty."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return None if pixels is None else pixels[..., ::-1] / np.float32(257)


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
    if raw.dtype != np.uint8:
        raw = to_eight_bits(raw, white)
    if raw.ndim == 2:
        raw = cv2.cvtColor(raw, cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.resize(raw, fit((raw.shape[1], raw.shape[0]), longest), interpolation=cv2.INTER_AREA))
