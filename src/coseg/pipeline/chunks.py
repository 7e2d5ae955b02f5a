"""Choosing a video's frames, and cutting them into chunks whose bounds depend on the video alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from coseg.errors import InputError
from coseg.files import Array, digest
from coseg.media.frames import read_frames
from coseg.media.scan import IMAGE_RATE
from coseg.media.source import Source, fit, size_of
from coseg.methods.base import Clip, Originals
from coseg.options import Options
from coseg.vision.vectors import spread

LONGEST_CHUNK = 96  # pictures, besides the one that it shares with the chunk before
FINEST = 4096  # pixels on the longer side, to which even the originals are reduced
SHOT_CHUNKS = 16  # a longer shot is surveyed in parts, since light and scenery drift
SHOT_FRAMES, SHOT_PIXELS = 31, 75e6  # the most that a survey is given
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
        pictures = list(read_frames(self.source, self.rows, longest))
        width, height = fit(size_of(self.rows[0]), FINEST)
        originals = Originals((height, width), self._originals) if max(self.shape) > longest else None
        times = self.rows["time"].tolist()
        return Clip(pictures, self.interval, self.continues, holds, times, {}, originals, size_of(self.rows[0]))

    def _originals(self, places: Sequence[int]) -> Iterator[Array]:
        return read_frames(self.source, self.rows[list(places)], FINEST)


@dataclass(frozen=True)
class Shot:
    """Frames spread over a shot, or over one part of a long one."""

    source: Source
    rows: Array
    key: str

    def pictures(self, decoded: Mapping[int, Array]) -> list[Array]:
        """`decoded` are pictures that need not be read again, by their positions."""
        positions = self.rows["position"].tolist()
        read = read_frames(self.source, self.rows[~np.isin(positions, list(decoded))], FINEST)
        return [decoded[position] if position in decoded else next(read) for position in positions]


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


def plan_shots(fingerprint: str, frames: Array, chunks: Sequence[Chunk], photos: bool) -> list[Shot]:
    """The shot of each chunk. Photos of one size that follow each other count as one, as a camera trap's do."""
    opens = [
        place
        for place, chunk in enumerate(chunks)
        if not place or (chunk.shape != chunks[place - 1].shape if photos else not chunk.continues)
    ]
    shots = []
    for first, after in pairwise([*opens, len(chunks)]):
        most = LONGEST_CHUNK if photos else SHOT_CHUNKS
        for part in np.array_split(np.arange(first, after), -(-(after - first) // most)):
            own = [chunks[place] for place in part.tolist()]
            shots += [_shot(fingerprint, frames[own[0].start : own[-1].start + len(own[-1].shown)], own[0])] * len(own)
    return shots


def _shot(fingerprint: str, frames: Array, chunk: Chunk) -> Shot:
    """Half of the frames are spread over time and half over the changes, so that neither rest nor action rules."""
    count = int(np.clip(SHOT_PIXELS / np.prod(fit(size_of(frames[0]), FINEST)), 5, SHOT_FRAMES))
    changed = np.flatnonzero(frames["changed"])
    places = spread(len(frames), count)
    if len(changed) == 1 and frames["cut"][0]:  # one picture throughout, whose subject would be its background
        places = [0]
    elif count < len(frames) > len(changed) > 0:
        places = sorted({*spread(len(frames), count // 2 + 1), *changed[spread(len(changed), count // 2)].tolist()})
    return Shot(chunk.source, frames[places], digest(fingerprint, frames["position"][places].tolist()))
