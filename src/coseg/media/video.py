"""Decoding video files as a player would show them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from coseg.errors import InputError
from coseg.files import Array
from coseg.media.planes import is_untagged_hd, reduced
from coseg.media.source import MAX_PIXELS, Size, Source, check_size, fit
from coseg.media.tone import HDR_TRANSFERS, to_eight_bits, tone_map

# Containers that hold their own media. Playlists (hls, concat, dash) would open other files or hosts.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,gif,apng,flv,asf,ogg,mxf,dv,nut,ivf,h264,hevc,m4v,mjpeg,yuv4mpegpipe,"
    "rm,wtv,swf,dhav,cine,ser,obu,av1,vvc"
)
OPEN_OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}


@dataclass
class Decoder:
    """One pass over the real video stream of a file."""

    container: InputContainer
    stream: av.VideoStream
    damage: str = ""
    reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    def frames(self, from_byte: int = -1) -> Iterator[av.VideoFrame]:
        """Decode from the packet at `from_byte`, or from the start; nothing if that packet is not ahead.

        A keyframe's `opaque` holds its packet's byte and time stamp.
        """
        for packet in self._packets():
            if from_byte >= 0 and packet.pos != from_byte:
                if (packet.pos or 0) > from_byte:
                    return
                continue
            from_byte = -1
            if packet.is_keyframe and packet.pos is not None:
                packet.opaque = [packet.pos, packet.pts or packet.dts or 0]
            if packet.is_corrupt:
                self.damage = "part of it is cut off or corrupt"
            yield from self._decode(packet)
        yield from self._decode(None)

    def _packets(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except av.FFmpegError as error:
            self.damage = f"it cannot be read to its end ({error.strerror})"

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:  # type: ignore[type-arg]
        try:
            frames = self.stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            self.damage = f"some frames do not decode ({error.strerror})"
            return []
        if any(frame.is_corrupt for frame in frames):
            self.damage = "some frames are corrupt"
        return frames

    def displayed_size(self, frame: av.VideoFrame) -> Size:
        check_size(frame.width, frame.height)
        width = max(1, round(frame.width * float(self.stream.sample_aspect_ratio or 1)))
        return (frame.height, width) if _orientation(frame)[0] else (width, frame.height)

    def picture(self, frame: av.VideoFrame, white: float, longest: int | None) -> Array:
        """The frame as (H, W, 3) uint8 RGB: upright, with square pixels, and no side over `longest`."""
        transposed, mirrored, upside_down = _orientation(frame)
        size = fit(self.displayed_size(frame), longest)
        if transposed:
            size = size[1], size[0]
        if frame.interlaced_frame:  # scaling would mix the two fields
            pixels = _deinterlaced(self.rgb(frame, white, (frame.width, frame.height)))
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        else:
            pixels = self.rgb(reduced(frame, size, "yuv420p"), white, size)
        if transposed:
            pixels = cv2.transpose(pixels)
        return np.ascontiguousarray(pixels[:: -1 if upside_down else 1, :: -1 if mirrored else 1])

    def thumbnail(self, frame: av.VideoFrame, white: float, longest: int) -> Array:
        """The stored frame as uint8 RGB, with no side over `longest`."""
        size = fit((frame.width, frame.height), longest)
        return self.rgb(reduced(frame, size, "yuv444p"), white, size)

    def rgb(self, frame: av.VideoFrame, white: float, size: Size) -> Array:
        """The stored frame at `size`, as uint8 RGB. `white` is the value that a 16-bit frame is scaled by."""
        if frame.color_trc in HDR_TRANSFERS:
            return tone_map(self.convert(frame, size, "rgb48le"), frame.color_trc)
        if is_deep(frame):
            return to_eight_bits(self.convert(frame, size, "rgb48le"), white)
        return self.convert(frame, size, "rgb24")

    def convert(self, frame: av.VideoFrame, size: Size, layout: str) -> Array:
        matrix = "ITU709" if is_untagged_hd(frame) else None
        return self.reformatter.reformat(
            frame, *size, layout, src_colorspace=matrix, interpolation="AREA", threads=1
        ).to_ndarray()


def is_deep(frame: av.VideoFrame) -> bool:
    """Whether the frame has 16 bits, of which a scientific camera may fill only some."""
    return frame.format.components[0].bits == 16 and frame.color_trc not in HDR_TRANSFERS


def _deinterlaced(pixels: Array) -> Array:
    """Keep the top field, and hold each line of the other between the lines beside it.

    That takes out combs and keeps most still detail. It needs no other frame, so any frame can be read by itself.
    """
    pixels = pixels.copy()
    odd = pixels[1::2]
    above = pixels[0::2][: len(odd)]
    below = np.concatenate([pixels[2::2], above[-1:]])[: len(odd)]
    np.clip(odd, np.minimum(above, below), np.maximum(above, below), out=odd)
    return pixels


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then mirror left to right, then top to bottom."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # FFmpeg shows the stored (x, y) at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


@contextmanager
def open_video(path: Path, threads: int = 1) -> Iterator[Decoder]:
    """More `threads` give the same frames, unless the video is damaged."""
    if not path.stat().st_size:
        raise InputError("the file is empty; copy it again")
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", options=OPEN_OPTIONS)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                "it is not a video that can be read (playlists are refused; an unfinished copy has no index); "
                "give the complete video file"
            ) from error
        with container:
            streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not streams:
                raise InputError("it has no video stream; give a file with pictures")
            best = container.streams.best("video")
            stream = next((s for s in streams if s is best), streams[0])
            if stream.codec_context is None:
                raise InputError("there is no decoder for its video; convert it to H.264")
            check_size(stream.codec_context.width, stream.codec_context.height)
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            stream.codec_context.thread_count = threads
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.copy_opaque = True
            yield Decoder(container, stream)


def read_video(source: Source, wanted: Array, longest: int | None) -> Iterator[Array]:
    """The pictures of the `wanted` FRAME rows, jumping over the keyframe intervals that hold none."""
    jumps = np.flatnonzero(wanted["key_position"][1:] > wanted["position"][:-1] + 1) + 1
    for run in np.split(wanted, jumps):
        done = 0
        # Some containers seek past their target, or not at all: then find the packet by reading.
        for seconds_early in (0, 10, None):
            for picture in _read_run(source, run[done:], longest, seconds_early):
                done += 1
                yield picture
            if done == len(run):
                break
        else:
            raise InputError(f"frame {run[done]['number']} no longer decodes; was the file changed?")


def _read_run(source: Source, run: Array, longest: int | None, seconds_early: int | None) -> Iterator[Array]:
    position, byte, stamp = (int(run[0][name]) for name in ("key_position", "key_byte", "key_stamp"))
    wanted = set(run["position"].tolist())
    with open_video(source.path) as decoder:
        if byte >= 0 and seconds_early is not None:
            try:
                early = int(seconds_early / (decoder.stream.time_base or 1))
                decoder.container.seek(stamp - early, stream=decoder.stream)
            except av.FFmpegError:
                return
        started = byte < 0
        for frame in decoder.frames(byte):
            started = started or frame.key_frame  # an open group of pictures first gives frames from before
            if started:
                if position in wanted:
                    yield decoder.picture(frame, source.white, longest)
                if position == run[-1]["position"]:
                    return
                position += 1
