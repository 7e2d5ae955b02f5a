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
from coseg.media.source import MAX_PIXELS, Size, check_size, fit
from coseg.media.tone import HDR_TRANSFERS, tone_map

# Containers that hold their own media. Playlists (hls, concat, dash) would open other files or hosts.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,gif,apng,flv,asf,ogg,mxf,dv,nut,ivf,h264,hevc,m4v,mjpeg,yuv4mpegpipe"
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

    def picture(self, frame: av.VideoFrame, longest: int | None) -> Array:
        """The frame as (H, W, 3) uint8 RGB: upright, with square pixels, and no side over `longest`."""
        transposed, mirrored, upside_down = _orientation(frame)
        width, height = fit(self.displayed_size(frame), longest)[:: -1 if transposed else 1]
        hdr = frame.color_trc in HDR_TRANSFERS
        pixels = self.reformatter.reformat(
            frame, width, height, "rgb48le" if hdr else "rgb24", interpolation="AREA", threads=1
        ).to_ndarray()
        if hdr:
            pixels = tone_map(pixels, frame.color_trc)
        if transposed:
            pixels = cv2.transpose(pixels)
        return np.ascontiguousarray(pixels[:: -1 if upside_down else 1, :: -1 if mirrored else 1])


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then mirror left to right, then top to bottom."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # FFmpeg shows the stored (x, y) at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


@contextmanager
def open_video(path: Path) -> Iterator[Decoder]:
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
            stream.codec_context.thread_count = 1  # threads change which damaged frames come out
            stream.codec_context.copy_opaque = True
            yield Decoder(container, stream)


def read_video(path: Path, wanted: Array, longest: int | None) -> Iterator[Array]:
    """The pictures of the `wanted` FRAME rows, jumping over the keyframe intervals that hold none."""
    jumps = np.flatnonzero(wanted["key_position"][1:] > wanted["position"][:-1] + 1) + 1
    for run in np.split(wanted, jumps):
        done = 0
        # Some containers seek past their target, or not at all: then find the packet by reading.
        for seconds_early in (0, 10, None):
            for picture in _read_run(path, run[done:], longest, seconds_early):
                done += 1
                yield picture
            if done == len(run):
                break
        else:
            raise InputError(f"frame {run[done]['number']} no longer decodes; was the file changed?")


def _read_run(path: Path, run: Array, longest: int | None, seconds_early: int | None) -> Iterator[Array]:
    position, byte, stamp = (int(run[0][name]) for name in ("key_position", "key_byte", "key_stamp"))
    wanted = set(run["position"].tolist())
    with open_video(path) as decoder:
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
                    yield decoder.picture(frame, longest)
                if position == run[-1]["position"]:
                    return
                position += 1
