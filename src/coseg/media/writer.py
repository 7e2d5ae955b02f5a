"""Writing H.264 that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2

from coseg.files import Array, replacing
from coseg.media.source import Size

TICKS = 90000  # a second


def write_video(path: Path, frames: Iterable[tuple[float, Array]], size: Size, quality: int = 23) -> None:
    """Write (seconds, RGB) pairs at `size`, rounded up to the even sides that H.264 needs."""
    width, height = (side + side % 2 for side in size)
    # By path: PyAV prints a traceback for each error of a Python file object, such as a full disk's.
    with replacing(path) as scratch, av.open(f"file:{scratch}", "w", "mp4") as container:
        stream = container.add_stream("libx264", options={"crf": str(quality), "preset": "ultrafast", "g": "24"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.time_base = stream.time_base = Fraction(1, TICKS)
        codec.thread_count = 1
        codec.colorspace = 6  # BT.601, which PyAV converts with; untagged HD would be read as 709
        for time, picture in frames:
            frame = av.VideoFrame.from_ndarray(cv2.resize(picture, (width, height)), "rgb24")
            frame.pts, frame.time_base = round(time * TICKS), Fraction(1, TICKS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
