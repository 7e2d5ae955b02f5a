"""Which tracks and frames an export holds, and in which split."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import TypeVar

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, digest
from coseg.options import ExportOptions, flag
from coseg.result.edits import find_class
from coseg.result.record import Track, Video
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot, mask_names

T = TypeVar("T")

DATA_SETS = ("coco", "ytvis", "yolo", "cvat", "davis")
FORMATS_OF = {
    "val": DATA_SETS,
    "split_by": DATA_SETS,
    "images": DATA_SETS,
    "boxes": ("yolo",),
    "every": (*DATA_SETS, "csv", "video"),
}
THREADS = 4  # decoding and compressing let go of the interpreter


@dataclass(frozen=True)
class Frame:
    index: int
    stem: str
    tracks: Runs  # the ids of the chosen tracks


@dataclass
class Part:
    """What is exported of one video."""

    video: Video
    tracks: dict[int, Track]
    indices: list[int]
    split: str = "train"


class Selection:
    def __init__(self, result: Snapshot, options: ExportOptions, progress: Callable[[str, int, int], None]) -> None:
        for name in options.model_fields_set & set(FORMATS_OF):
            if options.format not in FORMATS_OF[name]:
                raise UsageError(f"{flag(name)} has no meaning for --format {options.format}; leave it out")
        self.result, self.options, self.progress = result, options, progress
        chosen = {find_class(result.record, which).id for which in options.classes}
        self.classes = {entry.id: entry for entry in result.classes if entry.id in chosen or not chosen}
        self.notes: list[str] = []
        self._doubtful_frames = 0
        self.parts = [part for video in result.videos if (part := self._part(video)).indices]
        if not self.parts:
            raise UsageError("every frame holds a track that is left out; review more, or lower --min-confidence")
        if self._doubtful_frames:
            self.notes.append(f"left out {self._doubtful_frames} frames that hold an unsure or unreviewed track")
        if options.val:
            self._split()
        self.splits = {
            name: [p for p in self.parts if p.split == name] for name in ("train", "val")[: 1 + (options.val > 0)]
        }
        if options.format in DATA_SETS:
            self._note_missing_classes()

    def _part(self, video: Video) -> Part:
        options, tracks = self.options, {}
        doubtful = np.zeros(len(video.frames), bool)
        for track in self.result.tracks_in[video.name]:
            if track.class_id not in self.classes:
                continue
            if track.reviewed or (not options.reviewed and track.confidence >= options.min_confidence):
                tracks[track.id] = track
            elif options.format in DATA_SETS:  # a trainer would take the object for background
                for span in track.spans:
                    doubtful[span.start : span.stop] = True
        indices = np.arange(len(video.frames))[:: options.every]
        self._doubtful_frames += int(doubtful[indices].sum())
        return Part(video, tracks, indices[~doubtful[indices]].tolist())

    def _split(self) -> None:
        """Move whole groups to the validation split: first those that bring it a class and leave the training one."""
        groups = defaultdict(list)
        for part in self.parts:
            by_folder = self.options.split_by == "folder"
            groups[str(Path(part.video.source).parent) if by_folder else part.video.fingerprint].append(part)
        if len(groups) < 2:
            raise UsageError(
                f"--val needs two or more of what --split-by names, and there is one {self.options.split_by}"
            )
        held = {
            name: {c for part in groups[name] for c in self._classes_in(part)} for name in sorted(groups, key=digest)
        }
        left = np.bincount([c for classes in held.values() for c in classes], minlength=1)
        covered: set[int] = set()
        for _ in range(min(max(1, round(self.options.val * len(groups))), len(groups) - 1)):
            name = max(held, key=lambda name: (-sum(left[c] == 1 for c in held[name]), len(held[name] - covered)))
            covered |= held[name]
            left[list(held.pop(name))] -= 1
            for part in groups[name]:
                part.split = "val"

    @staticmethod
    def _classes_in(part: Part) -> set[int]:
        return {
            track.class_id
            for track in part.tracks.values()
            if np.diff(np.searchsorted(part.indices, np.array(track.spans)[:, 1:])).any()
        }

    def _note_missing_classes(self) -> None:
        for name, parts in self.splits.items():
            present = {class_id for part in parts for class_id in self._classes_in(part)}
            if missing := [entry.name for entry in self.classes.values() if entry.id not in present]:
                self.notes.append(f"the {name} split has no example of: {', '.join(missing)}")

    def frames(self, part: Part) -> Iterator[Frame]:
        kept = np.zeros(self.result.record.last_track + 1, np.int32)
        kept[list(part.tracks)] = list(part.tracks)
        stems = mask_names(part.video)
        return (Frame(i, stems[i], self.result.runs(part.video.name, i).through(kept)) for i in part.indices)

    def pictured(self, part: Part) -> Iterator[tuple[Frame, Array]]:
        return zip(self.frames(part), self.result.pictures(part.video.name, part.indices), strict=True)

    def each(self, write: Callable[[Part, Path], T], folder: Path) -> Iterator[tuple[Part, T]]:
        """Write the videos side by side, once it is sure that their sources are the same as ever."""
        threads = ThreadPoolExecutor(THREADS)
        try:
            list(threads.map(self.result.check_source, [part.video for part in self.parts]))
            done, total = 0, sum(len(part.indices) for part in self.parts)
            self.progress("Exporting", done, total)
            for part, outcome in zip(self.parts, threads.map(write, self.parts, repeat(folder)), strict=True):
                self.progress("Exporting", done := done + len(part.indices), total)
                yield part, outcome
        finally:
            threads.shutdown(cancel_futures=True)
