"""One decoding pass that numbers and times a source's frames, and marks stillness and shot cuts."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched, chain, takewhile

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from coseg.errors import InputError
from coseg.files import Array
from coseg.media.capture import capture_time, iso_times, seconds_of
from coseg.media.images import UNREADABLE, count_images, raw_images, to_picture
from coseg.media.source import FRAME, Scan, Source
from coseg.media.tone import FULL_RANGE, brightest
from coseg.media.video import Decoder, is_deep, open_video
from coseg.media.watchdog import watched

IMAGE_RATE = 24.0  # frames a second for sources that carry no times
THUMBNAIL, BINNING = 128, 6  # pixels, or this many times smaller if that is more: noise goes, small objects stay
VISIBLE_CHANGE = 12  # levels of 255, in any one thumbnail pixel
WATCHED = 10  # frames for which the watchdog is set once, since setting it starts a thread
MOST_THREADS = 8  # that decode one video, each holding frames of its own
CUT_LEVELS = 10.0  # a cut changes most of the picture by this much ...
CUT_RATIO = 3.0  # ... and by this many times as much as the frames around it do


@dataclass
class Changes:
    """Follows how each frame's thumbnail differs from those before it."""

    jumps: array[float] = field(default_factory=lambda: array("f"))
    previous: Array | None = None
    reference: Array | None = None

    def add(self, thumbnail: Array) -> bool:
        """Take the next thumbnail; say whether it differs visibly from the last one that did."""
        reference = self.reference
        changed = (
            reference is None
            or reference.shape != thumbnail.shape
            or cv2.norm(reference, thumbnail, cv2.NORM_INF) > VISIBLE_CHANGE
        )
        self.jumps.append(0.0)
        if changed:
            coarse = cv2.resize(thumbnail, (16, 16), interpolation=cv2.INTER_AREA)
            self.jumps[-1] = 0.0 if self.previous is None else _jump(coarse, self.previous)
            self.reference, self.previous = thumbnail, coarse
        return bool(changed)

    def mark_cuts(self, frames: Array) -> None:
        jumps = np.asarray(self.jumps)
        usual = np.median(sliding_window_view(np.pad(jumps, 3, mode="reflect"), 7), axis=1)
        frames["cut"] = (jumps > CUT_LEVELS) & (jumps > CUT_RATIO * usual)
        frames["cut"][1:] |= (np.diff(frames["width"]) != 0) | (np.diff(frames["height"]) != 0)
        frames["cut"][0] = True
        frames["changed"] |= frames["cut"]


def _jump(coarse: Array, previous: Array) -> float:
    """By how much most of a picture has changed, other than in brightness: a light that is switched on is no cut."""
    gain = (coarse.mean() + 1) / (previous.mean() + 1)
    differences = (np.abs(coarse - previous * each) / max(1, each) for each in (1.0, np.clip(gain, 0.4, 2.5)))
    return min(float(np.median(each)) for each in differences)


def _thumbnail_side(width: int, height: int) -> int:
    return max(THUMBNAIL, max(width, height) // BINNING)


def scan(source: Source, end: float | None = None) -> Scan:
    """Decode `source`, a video no further than `end` seconds."""
    try:
        if source.kind != "video":
            return _scan_images(source)
        threads = min(cv2.getNumThreads(), MOST_THREADS)
        found = _scan_video(source, end, threads)
        # Threads change which damaged frames come out, and frames are later read without them.
        return _scan_video(source, end, 1) if found.damage and threads > 1 else found
    except UNREADABLE as error:
        raise InputError(f"it cannot be read ({error}); check the file") from error


def _scan_video(source: Source, end: float | None, threads: int) -> Scan:
    changes, stamps, white = Changes(), array("q"), _video_white_level(source)
    with open_video(source.path, threads) as decoder:
        rows = _video_rows(decoder, white, changes, stamps, end)
        frames = np.fromiter(chain.from_iterable(watched(batched(rows, WATCHED, strict=False))), FRAME)
        if not len(frames):
            raise InputError("no frame could be decoded (corrupt, or over 8192x8192 pixels); convert it to H.264")
        whole = end is None or frames["time"][-1] < end
        damage = decoder.damage or (_missing_end(decoder, frames) if whole else "")
        captured = decoder.container.metadata.get("creation_time", "")
    if damage and len(stamps) == len(frames) and np.all(np.diff(stamps) > 0):
        frames["number"] = _numbers_after_loss(np.asarray(stamps))
    changes.mark_cuts(frames)
    return Scan(frames, white, damage, captured)


def _video_rows(
    decoder: Decoder, white: float, changes: Changes, stamps: array[int], end: float | None
) -> Iterator[tuple[float | None, ...]]:
    tick = float(decoder.stream.time_base or 0)
    step = 1 / float(decoder.stream.guessed_rate or IMAGE_RATE)
    key = (0, -1, 0)
    time, offset = -step, None
    for position, frame in enumerate(decoder.frames()):
        stamp = frame.best_effort_timestamp
        if stamp is None:
            time += step
        else:
            stamps.append(stamp)
            # Time starts at the first frame, and carries on where the stamps jump back.
            if offset is None or stamp * tick + offset <= time:
                offset = time + step - stamp * tick
            time = stamp * tick + offset
        if position and frame.key_frame and isinstance(frame.opaque, list):
            key = (position, frame.opaque[0], frame.opaque[1])
        size = decoder.displayed_size(frame)
        thumbnail = decoder.thumbnail(frame, white, _thumbnail_side(frame.width, frame.height))
        yield position, position, round(time, 6), *size, *key, changes.add(thumbnail), False, None
        if end is not None and time >= end:
            return


def _missing_end(decoder: Decoder, frames: Array) -> str:
    """Name a file that ends cleanly but early: its index, or its stated length, promises more."""
    size = decoder.container.size
    if size and any(entry.pos >= size for entry in decoder.stream.index_entries[-1:]):
        return "it is cut off before its end"
    # Matroska states the video's own length; the container's may be that of a longer sound track.
    stated = decoder.stream.metadata.get("DURATION", "").split(":")
    if len(stated) == 3 and all(part.replace(".", "", 1).isdigit() for part in stated):
        seconds = sum(float(part) * unit for part, unit in zip(stated, (3600, 60, 1), strict=True))
        start = float((decoder.stream.start_time or 0) * (decoder.stream.time_base or 0))
        if seconds - start - frames["time"][-1] > 3 * np.diff(frames["time"]).max(initial=1 / IMAGE_RATE):
            return "it is cut off before its end"
    return ""


def _numbers_after_loss(stamps: Array) -> Array:
    """Frame numbers that leave a gap wherever the time stamps do."""
    steps = np.diff(stamps)
    lengths = np.maximum(np.rint(steps / np.median(steps)), 1) if len(steps) else steps
    return np.concatenate([[0], np.cumsum(lengths)])


def _scan_images(source: Source) -> Scan:
    numbers = range(count_images(source))
    white = _white_level(source, numbers)
    changes, rows, broken = Changes(), [], []
    for number, raw in zip(numbers, watched(raw_images(source, numbers)), strict=True):
        if raw is None:
            broken.append(source.files[number] if source.files else f"page {number}")
            continue
        changed = changes.add(to_picture(raw, white, _thumbnail_side(*raw.shape[:2])))
        captured = capture_time(source.path / source.files[number]) if source.files else None
        time = round(number / IMAGE_RATE, 6)
        rows.append((number, number, time, *raw.shape[1::-1], 0, -1, 0, changed, False, captured))
    if not rows:
        raise InputError("no image could be decoded; use JPEG, PNG, TIFF, BMP or WebP")
    frames = np.array(rows, FRAME)
    if (seconds := seconds_of(frames["captured"])) is not None:
        frames["time"] = seconds
    changes.mark_cuts(frames)
    damage = f"{len(broken)} of its images do not decode, the first being {broken[0]}" if broken else ""
    return Scan(frames, white, damage, iso_times(frames["captured"][:1])[0])


def _white_level(source: Source, numbers: range) -> float:
    """The brightest value in a deep source, so that one scale serves all its frames."""
    level = 0.0
    for raw in watched(raw_images(source, numbers)):
        if raw is not None and raw.dtype != np.uint8:
            level = max(level, brightest(raw))
        elif raw is not None and not level:
            break
    return level or 255.0


def _video_white_level(source: Source) -> float:
    """The same for a video, over all of it, so that --end does not change its pictures."""
    with open_video(source.path) as decoder:
        deep = takewhile(is_deep, watched(decoder.frames()))
        levels = (brightest(decoder.convert(frame, (frame.width, frame.height), "rgb48le")) for frame in deep)
        return max(levels, default=0) or FULL_RANGE
