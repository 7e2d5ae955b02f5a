"""Which tracks and frames an export holds, and in which split."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from coseg.errors import CosegError, UsageError
from coseg.export.completeness import UNSEEN, Cause, incomplete_frames, unseen_frames
from coseg.export.duplicates import distinct_frames
from coseg.files import Array, digest
from coseg.options import ExportOptions, flag
from coseg.result.edits import find_class
from coseg.result.record import Track, Video
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot, mask_names

DATA_SETS = ("coco", "ytvis", "yolo", "cvat", "davis")
FORMATS_OF = {
    "val": DATA_SETS,
    "split_by": DATA_SETS,
    "images": DATA_SETS,
    "keep_incomplete": DATA_SETS,
    "drop_duplicates": DATA_SETS,
    "boxes": ("yolo",),
    "every": (*DATA_SETS, "csv", "tracks", "video"),
    "scale": ("csv", "tracks"),
    "smooth": ("csv", "tracks"),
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

    def by_class(self) -> dict[int, list[Track]]:
        members = defaultdict(list)
        for track in self.tracks.values():
            members[track.class_id].append(track)
        return dict(sorted(members.items()))


class Notes(list[str]):
    """What the user should know about an export."""

    missing: tuple[str, ...] = ()  # the videos that were left out, since their sources have moved or changed


class Selection:
    def __init__(self, result: Snapshot, options: ExportOptions, progress: Callable[[str, int, int], None]) -> None:
        for name in sorted(options.model_fields_set & set(FORMATS_OF)):
            if options.format not in FORMATS_OF[name]:
                raise UsageError(f"{flag(name)} has no meaning for --format {options.format}; leave it out")
        self.result, self.options, self.progress = result, options, progress
        chosen = {find_class(result.record, which).id for which in options.classes}
        self.classes = {entry.id: entry for entry in result.classes if entry.id in chosen or not chosen}
        self.notes = Notes()
        if options.reviewed and not (any(t.reviewed for t in result.tracks) or any(v.reviewed for v in result.videos)):
            raise UsageError(f"--reviewed: nothing in {result.path} is marked as reviewed; {UNSEEN[1]}")
        self.parts = [self._part(video) for video in result.videos]
        if options.format in DATA_SETS:
            self._leave_out_incomplete()
        if options.format in (*DATA_SETS, "video"):
            self._leave_out_missing()
        if options.drop_duplicates:
            self._leave_out_duplicates()
        if options.val:
            self._split()
        self.splits = {
            name: [p for p in self.parts if p.split == name] for name in ("train", "val")[: 1 + (options.val > 0)]
        }
        if options.format in DATA_SETS:
            self._note_missing_classes()

    def _part(self, video: Video) -> Part:
        options = self.options
        tracks = {
            track.id: track
            for track in self.result.tracks_in[video.name]
            if track.class_id in self.classes
            and (track.reviewed or (not options.reviewed and track.confidence >= options.min_confidence))
        }
        return Part(video, tracks, list(range(0, len(video.frames), options.every)))

    def _leave_out_incomplete(self) -> None:
        """A frame is counted under the first cause that it has."""
        options, counts, every_track = self.options, Counter[Cause](), defaultdict(list)
        for track in self.result.record.tracks.values():
            every_track[track.video].append(track)
        classes: list[int | None] = [*self.classes] if options.classes else [*self.classes, None]
        for part in self.parts:
            video, causes = part.video, {}
            if not options.keep_incomplete:
                causes = incomplete_frames(self.result, video, every_track[video.name], classes, part.tracks)
            if options.reviewed:
                causes[UNSEEN] = unseen_frames(self.result, video)
            for cause, marked in causes.items():
                counts[cause] += int(marked[part.indices].sum())
                part.indices = [index for index in part.indices if not marked[index]]
        self.parts = [part for part in self.parts if part.indices]
        told = [f"left out {count} frames {what} ({remedy})" for (what, remedy), count in (+counts).items()]
        if set(+counts) - {UNSEEN}:
            told.append("--keep-incomplete keeps frames with unlabelled objects")
        self.notes += told
        self._check_labelled(told or ["check --classes, --every and the result's report"], UsageError)

    def _check_labelled(self, reasons: list[str], error: type[CosegError]) -> None:
        """A video that a user has found empty is labelled too."""
        if not any(part.video.reviewed or self._classes_in(part) for part in self.parts):
            raise error(f"no labelled frame is left to export: {'; '.join(reasons)}")

    def _leave_out_missing(self) -> None:
        with ThreadPoolExecutor(THREADS) as threads:
            faults = list(threads.map(self.result.fault_of, [part.video for part in self.parts]))
        missing = {part.video.name: fault for part, fault in zip(self.parts, faults, strict=True) if fault}
        told = [
            f"{self.result.source(self.result.video(name)).path} {fault}, so {name} is left out "
            "(give the original's place with --videos PATH, or use `coseg edit --remove-video`)"
            for name, fault in missing.items()
        ]
        self.parts = [part for part in self.parts if part.video.name not in missing]
        self.notes += told
        self.notes.missing = tuple(missing)
        if missing and (self.options.format in DATA_SETS or not self.parts):
            self._check_labelled(told[:3], CosegError)

    def _leave_out_duplicates(self) -> None:
        before = sum(len(part.indices) for part in self.parts)
        outcomes = self._in_threads("Comparing", lambda p: distinct_frames(self.result, p.video.name, p.indices))
        for part, kept in outcomes:
            part.indices = kept
        self.notes.append(f"left out {before - sum(len(part.indices) for part in self.parts)} near-duplicate frames")

    def _split(self) -> None:
        from coseg.export.splitting import choose_validation  # SciPy's solvers are slow to load

        members = defaultdict(list)
        for part in self.parts:
            by_folder = self.options.split_by == "folder"
            members[str(Path(part.video.source).parent) if by_folder else part.video.fingerprint].append(part)
        if len(members) < 2:
            raise UsageError(
                f"--val needs two or more of what --split-by names, and there is one {self.options.split_by}"
            )
        groups = [members[name] for name in sorted(members, key=digest)]
        frames = np.array([sum(len(part.indices) for part in group) for group in groups])
        held = [[class_id for part in group for class_id in self._classes_in(part)] for group in groups]
        holds = np.array([np.isin(list(self.classes), own) for own in held])
        chosen = choose_validation(frames, holds, self.options.val)
        for group in compress(groups, chosen):
            for part in group:
                part.split = "val"
        self.notes.append(f"the val split has {frames[chosen].sum() / frames.sum():.0%} of the frames")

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

    def each[T](self, write: Callable[[Part, Path], T], folder: Path) -> Iterator[tuple[Part, T]]:
        """Write the videos side by side."""
        return self._in_threads("Exporting", lambda part: write(part, folder))

    def _in_threads[T](self, step: str, work: Callable[[Part], T]) -> Iterator[tuple[Part, T]]:
        threads = ThreadPoolExecutor(THREADS)
        try:
            done, total = 0, sum(len(part.indices) for part in self.parts)
            self.progress(step, done, total)
            for part, outcome in zip(self.parts, threads.map(work, self.parts), strict=True):
                done += len(part.indices)
                self.progress(step, done, total)
                yield part, outcome
        finally:
            threads.shutdown(cancel_futures=True)
