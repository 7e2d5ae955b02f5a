"""Reading a result. Masks are read on demand."""

import contextlib
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from coseg.errors import CosegError, InputError, UsageError
from coseg.files import Array
from coseg.media.discover import discover, frame_names
from coseg.media.frames import read_frames
from coseg.media.source import Source
from coseg.result.confidence import BLOCK, block_confidence
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX, read_stored, stored_runs
from coseg.result.record import VOID, Record, Track, Video
from coseg.result.runs import Runs


@dataclass(frozen=True)
class Box:
    """One object in one frame, in pixels. `right` and `bottom` are exclusive; `x` and `y` are the centroid."""

    track: int
    class_id: int
    left: int
    top: int
    right: int
    bottom: int
    area: int
    x: float
    y: float
    confidence: float  # in this frame


class PerFrame[T](Sequence[T]):
    """One item for each frame of a video, made when it is asked for."""

    def __init__(self, length: int, make: Callable[[int], T]) -> None:
        self._indices, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._make(each) for each in self._indices[index]]
        return self._make(self._indices[index])


class Snapshot:
    """A result as one record describes it."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path = path
        self._moved: dict[str, Source] = {}
        self._fingerprint = lru_cache(maxsize=64)(lambda source, _: source.fingerprint())  # it reads the whole source
        self._rows = lru_cache(maxsize=4)(lambda key: read_stored(data_folder(path, key) / INDEX)["frames"])
        self.show(record)

    def frozen(self) -> Self:
        """The result as it is now, which other threads may read while this one is edited."""
        twin = copy(self)
        twin._bind()
        return twin

    def show(self, record: Record) -> None:
        """Take `record` as the result, or take in the changes that were made to it."""
        self.record = record
        self.options: Mapping[str, Any] = record.options
        self.classes = tuple(record.shown_classes())
        self.tracks = tuple(record.shown_tracks())
        self.suggestions = tuple(record.open_suggestions())
        self.videos = tuple(video for _, video in sorted(record.videos.items()))
        self.failed = tuple(record.failed)
        self.n_classes = len(self.classes)
        self.tracks_in: dict[str, list[Track]] = defaultdict(list)
        self.class_of = np.zeros(record.last_track + 1, np.uint16 if is_deep(record) else np.uint8)
        for track in self.tracks:
            self.tracks_in[track.video].append(track)
        self.class_of[[track.id for track in self.tracks]] = [track.class_id for track in self.tracks]
        self._spans: dict[str, Array] = {}
        self._bind()

    def _bind(self) -> None:
        self._confidence = lru_cache(maxsize=4)(partial(block_confidence, self))
        self.masks = self._per_frame(lambda name, index: self.runs(name, index).through(self.class_of).image())
        self.instances = self._per_frame(lambda name, index: self.runs(name, index).image())
        self.boxes = self._per_frame(self._boxes)

    def _per_frame[T](self, make: Callable[[str, int], T]) -> Mapping[str, Sequence[T]]:
        return {video.name: PerFrame(len(video.frames), partial(make, video.name)) for video in self.videos}

    def video(self, name: str) -> Video:
        if name not in self.record.videos:
            raise UsageError(f"there is no video {name!r} in {self.path}; its names are those in result.json")
        return self.record.videos[name]

    def spans_in(self, name: str) -> Array:
        """(4, spans): the piece, start, stop and track of every span in a video."""
        if name not in self._spans:
            rows = [(*span, track.id) for track in self.tracks_in[name] for span in track.spans]
            self._spans[name] = np.array(rows, np.int64).reshape(-1, 4).T
        return self._spans[name]

    def runs(self, name: str, index: int) -> Runs:
        """The track ids of one frame."""
        layers = self.record.videos[name].layers
        pieces, starts, stops, tracks = self.spans_in(name)
        now = (starts <= index) & (index < stops)
        track_of = np.zeros(layers[-1].first_piece + layers[-1].pieces + 1, np.int32)
        track_of[pieces[now]] = tracks[now]
        stack: list[Runs] = []
        for layer in layers:
            table = np.append(np.int32(0), track_of[layer.first_piece + 1 :][: layer.pieces])
            if not stack or table.any():
                stack.append(stored_runs(self.path, layer, index).through(table))
        if len(stack) == 1:
            return stack[0]
        image = stack[0].image()
        for over in map(Runs.image, stack[1:]):
            np.copyto(image, over, where=over > 0)
        return Runs.of(image)

    def share_labelled(self, name: str, piece: int, index: int) -> float:
        """How much of a stored piece's mask in one frame the tracks cover."""
        layer = self.video(name).layer_of(piece)
        mask = stored_runs(self.path, layer, index).image() == piece - layer.first_piece
        return float((self.instances[name][index][mask] > 0).mean())

    def _boxes(self, name: str, index: int) -> list[Box]:
        confidence = self.confidence_at(name, index)
        return [
            Box(extent.label, int(self.class_of[extent.label]), *extent[1:], confidence[extent.label])
            for extent in self.runs(name, index).extents()
        ]

    def confidence_at(self, name: str, index: int) -> dict[int, float]:
        """The confidence of each track in one frame."""
        rows = self._confidence(name, index // BLOCK)
        rows = rows[slice(*np.searchsorted(rows["index"], [index, index + 1]))]
        return dict(zip(rows["track"].tolist(), rows["confidence"].tolist(), strict=True))

    def frame_confidence(self, name: str) -> Array:
        """A row for each track in each frame of a video, with the fields `index`, `track` and `confidence`."""
        blocks = range(-(-len(self.video(name).frames) // BLOCK))
        return np.concatenate([block_confidence(self, name, block) for block in blocks])

    def frame_rows(self, video: Video) -> Array:
        return self._rows(video.layers[0].key)

    def source(self, video: Video) -> Source:
        # Arrays are kept in the result, under a relative path, so that they move with it.
        return self._moved.get(video.name) or Source(video.kind, self.path / video.source, video.files, video.white)

    def fault_of(self, video: Video) -> str:
        """Why a video's frames cannot be had, or ""."""
        source = self.source(video)
        try:
            return "" if self._fingerprint(source, source.stamp()) == video.fingerprint else "has changed"
        except InputError:
            return "has moved or cannot be read"

    def check_source(self, video: Video) -> None:
        if fault := self.fault_of(video):
            raise CosegError(f"{self.source(video).path} {fault}; give the original's place with --videos PATH")

    def find_videos(self, *places: str | os.PathLike[str]) -> None:
        """Look among files and folders for the source videos that have moved, by their content."""
        lost = [video for video in self.videos if places and self.fault_of(video)]
        for found in discover(places, photos=True).sources if lost else ():
            # A folder's images may have new names, or others beside them.
            subsets = {video.files for video in lost if video.files and set(video.files) < set(found.files)}
            for source in (found, *(replace(found, files=files) for files in subsets)):
                with contextlib.suppress(InputError):
                    fingerprint = source.fingerprint()
                    same = [video for video in lost if video.fingerprint == fingerprint]
                    self._moved |= {video.name: replace(source, white=video.white) for video in same}

    def pictures(self, name: str, indices: Sequence[int] | None = None, longest: int | None = None) -> Iterator[Array]:
        """Stream a video's frames, or those at rising `indices`, as (H, W, 3) uint8 RGB."""
        video = self.video(name)
        rows = self.frame_rows(video)
        return read_frames(self.source(video), rows if indices is None else rows[list(indices)], longest)


def is_deep(record: Record) -> bool:
    """Whether class ids need 16 bits."""
    return any(entry.id > VOID for entry in record.classes.values() if entry.shown)


def mask_names(video: Video) -> list[str]:
    """The name of each frame, without a suffix."""
    if not video.files:
        return [f"{number:05d}" for number in video.frames]
    stems = frame_names(video.files)
    return [stems[number] for number in video.frames]


def position(video: Video, number: int) -> int:
    """The place in `video.frames` of the first frame whose number in the source is `number` or more."""
    return bisect_left(video.frames, number)
