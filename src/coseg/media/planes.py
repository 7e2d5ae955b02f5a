"""A decoded frame's planes of luma and chroma."""

from typing import cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from coseg.files import Array
from coseg.media.source import Size

BT709, UNTAGGED = 1, 2  # colour matrices, in ITU-T H.273
LARGE = 2**19  # pixels, up to which FFmpeg's finer filter is quick enough
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


def is_untagged_hd(frame: av.VideoFrame) -> bool:
    """Players take that for BT.709, where FFmpeg's converter takes anything untagged for BT.601."""
    return frame.colorspace == UNTAGGED and (frame.width >= 1280 or frame.height > 576)


def reduced(frame: av.VideoFrame, size: Size, layout: str) -> av.VideoFrame:
    """A large frame of the usual 8-bit kind at a smaller `size`, in a planar `layout`; any other frame as it is.

    This and a conversion to RGB take a third of the time that FFmpeg needs for both at once.
    """
    if (
        frame.format.name not in ("yuv420p", "yuvj420p")
        or size[0] >= frame.width
        or frame.width * frame.height <= LARGE
    ):
        return frame
    small = av.VideoFrame(*size, layout)
    small.colorspace = BT709 if is_untagged_hd(frame) else frame.colorspace
    small.color_range = FULL_RANGE if frame.format.name == "yuvj420p" else frame.color_range
    small.color_trc = frame.color_trc
    for plane, target in zip(frame.planes, small.planes, strict=True):
        pixels = _pixels(plane)
        # Bilinear scaling by 2 is an exact mean, and by less it passes over no pixel.
        while len(pixels) >= 2 * target.height and pixels.shape[1] >= 2 * target.width:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5)
        _pixels(target)[:] = cv2.resize(pixels, (target.width, target.height))
    return small


def _pixels(plane: VideoPlane) -> Array:
    return np.frombuffer(cast("bytes", plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
