"""Choosing a video's frames, and cutting them into chunks whose bounds depend on the video alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from coseg.errors import InputError
from coseg.files import Array, digest
from coseg.media.frames import read_frames
from coseg.media.scan import IMAGE_RATE
from coseg.media.source import Source, size_of
from coseg.methods.base import Clip
from coseg.options import Options

LONGEST_CHUNK = 96  # pictures, besides the one that it shares with the chunk before
TICK = 1e-4  # seconds of rounding in a time stamp


@dataclass(frozen=True)
class Chunk:
    source: Source
    rows: Array  # the FRAME rows of its pictures
    start: int  # its first frame, by position among the video's chosen frames
    shown: Array  # for each of its frames, the picture whose mask it takes
    continues: bool
    interval: float
    key: str

    @property
    def shape(self) -> tuple[int, int]:
        width, height = size_of(self.rows[0])
        return height, width

    def clip(self, longest: int) -> Clip:
        holds = np.bincount(self.shown, minlength=len(self.rows))[:-1].tolist()
        return Clip(list(read_frames(self.source, self.rows, longest)), self.interval, self.continues, holds)


def choose_frames(frames: Array, options: Options, source: Source) -> Array:
    """The FRAME rows that the options ask for. Each inherits the changes and cuts of those left out before it."""
    if source.kind == "images" and not options.photos and len(np.unique(frames[["width", "height"]])) > 1:
        raise InputError("its images differ in size, so they are not a video; use --photos for unrelated stills")
    times = frames["time"] + TICK
    chosen = np.flatnonzero((times >= options.start) & (times < (options.end or np.inf)))
    if not len(chosen):
        raise InputError(f"it has no frame between --start and --end; its last is at {frames['time'][-1]:.2f} s")
    if options.fps:
        # Some containers round their stamps to a thousandth of a second.
        slots = np.floor((times[chosen] - options.start + 1e-3) * options.fps)
        chosen = chosen[np.diff(slots, prepend=-1) > 0]
    rows = frames[chosen]
    for mark in ("changed", "cut"):
        rows[mark] = options.photos or np.diff(np.cumsum(frames[mark])[chosen], prepend=0) > 0
    return rows


def plan_chunks(source: Source, fingerprint: str, frames: Array, skips_still: bool) -> list[Chunk]:
    pictured = np.flatnonzero(frames["changed"]) if skips_still else np.arange(len(frames))
    ends = np.append(pictured, len(frames))
    interval = round(float(np.median(np.diff(frames["time"]))), 4) if len(frames) > 1 else 1 / IMAGE_RATE
    chunks = []
    for first, after in pairwise([*np.flatnonzero(frames["cut"][pictured]), len(pictured)]):
        count = max(1, -(-(after - first - 1) // LONGEST_CHUNK))
        for part, (low, high) in enumerate(pairwise(np.linspace(first, after - 1, count + 1).round().astype(int))):
            own = low + (part > 0)
            rows = frames[pictured[low : high + 1]]
            shown = np.repeat(np.arange(own, high + 1) - low, np.diff(ends[own : high + 2]))
            key = digest(fingerprint, rows["position"].tolist(), shown.tolist(), interval, part > 0)
            chunks.append(Chunk(source, rows, int(ends[own]), shown, part > 0, interval, key))
    return chunks
