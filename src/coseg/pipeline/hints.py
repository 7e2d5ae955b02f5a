"""Hints as edits: they name, move and drop the tracks that they point at, and add those that were missed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from unicodedata import normalize

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, digest
from coseg.pipeline.adding import add_object
from coseg.pipeline.hint_file import Hint
from coseg.pipeline.pointing import Pointer
from coseg.pipeline.steps import Item, Steps
from coseg.result import edits, history
from coseg.result.snapshot import Snapshot

SAME_BOX = 0.6  # IoU


@dataclass(frozen=True)
class Placed:
    hint: Hint
    pointer: Pointer


def place_hints(hints: Sequence[Hint], old: Snapshot, items: Sequence[Item]) -> list[Placed]:
    """Find each hint's video and frame, before the slow work starts."""
    if not hints:
        return []
    videos = {video.name: (old.source(video).path, old.frame_rows(video)) for video in old.videos}
    videos |= {item.name: (item.source.path, item.frames) for item in items}
    # Names that differ only in case are one class, under the spelling that came first.
    spellings = {entry.name.casefold(): entry.name for entry in old.classes}
    placed = []
    for hint in hints:
        if hint.name:
            hint = replace(hint, name=spellings.setdefault(hint.name.casefold(), hint.name))
        try:
            name = _video_called(hint.video, {name: path for name, (path, _) in videos.items()})
            rows = videos[name][1]
            index = _index(hint, rows)
            size = int(rows["width"][index]), int(rows["height"][index])
            points, box = ([hint.place], None) if len(hint.place) == 2 else ([], hint.place)
            placed.append(Placed(hint, Pointer.checked(name, index, size, points, box)))
        except UsageError as error:
            raise UsageError(f"{hint.where}: {error}") from None
    return placed


def _video_called(text: str, paths: dict[str, PurePath]) -> str:
    """A video by its name in the result, or by the end of its path."""
    wanted = normalize("NFC", text).replace("\\", "/").removeprefix("./").lstrip("/")
    found = [name for name in paths if normalize("NFC", name) == wanted]
    found = found or [name for name, path in paths.items() if normalize("NFC", path.as_posix()).endswith("/" + wanted)]
    if len(found) != 1:
        fault = "fits several videos" if found else "is not among the videos"
        raise UsageError(f"{text!r} {fault}; use one of {', '.join((found or sorted(paths))[:10])}")
    return found[0]


def _index(hint: Hint, rows: Array) -> int:
    """The nearest of the frames that are used."""
    column, value = ("number", hint.frame) if hint.time is None else ("time", hint.time)
    slack = np.diff(rows[column]).max(initial=0) - (column == "number" and len(rows) > 1)
    if not rows[column][0] - slack <= value <= rows[column][-1] + slack:
        what = "frame" if hint.time is None else "time"
        raise UsageError(f"{what} {value} is outside the video's {rows[column][0]:g} to {rows[column][-1]:g}")
    return int(np.abs(rows[column] - value).argmin())


def _track_at(result: Snapshot, pointer: Pointer) -> int:
    """The track that is pointed at, or 0."""
    if pointer.box is None:
        x, y = pointer.points[0]
        return int(result.instances[pointer.video][pointer.index][int(y), int(x)])
    wanted, best, track = np.reshape(pointer.box, (2, 2)), SAME_BOX, 0
    for box in result.boxes[pointer.video][pointer.index]:
        other = np.array([[box.left, box.top], [box.right, box.bottom]])
        shared = np.maximum(np.minimum(wanted[1], other[1]) - np.maximum(wanted[0], other[0]), 0).prod()
        if (overlap := shared / (np.diff(wanted, axis=0).prod() + np.diff(other, axis=0).prod() - shared)) >= best:
            best, track = overlap, box.track
    return track


def apply_hints(result: Snapshot, placed: Sequence[Placed], steps: Steps) -> None:
    """Change `result.record` by one edit. A hint that an earlier run has applied is not applied again."""
    record, before = result.record, result.record.copy()
    fresh = {}
    for each in placed:
        video = record.videos.get(each.pointer.video)
        if video and (key := digest(each.pointer, each.hint.name, video.layers[0].key)) not in record.hinted:
            fresh[key] = each
    names: dict[int, str | None] = {}
    missed = []
    for each in fresh.values():
        track = _track_at(result, each.pointer)
        if track and names.setdefault(track, each.hint.name) == each.hint.name:
            continue
        if each.hint.name:  # on nothing, or on a track that holds two things, such as a rider and a horse
            missed.append(each)
    edits.drop_tracks(record, [track for track, name in names.items() if name is None])
    _name_classes(result, {track: name for track, name in names.items() if name})
    result.show(record)
    for each in missed:
        track = _track_at(result, each.pointer)
        if not track or record.classes[record.tracks[track].class_id].name != each.hint.name:
            try:
                add_object(result, steps, each.pointer, each.hint.name, everywhere=True, names_its_class=True)
            except UsageError as error:
                steps.report(each.hint.where, str(error))
    record.hinted += fresh
    history.remember(before, record, "hints")


def _name_classes(result: Snapshot, names: dict[int, str]) -> None:
    """A class takes the name that its tracks were given, and is split by example if they were given several."""
    record = result.record
    examples: dict[int, dict[str, int]] = defaultdict(dict)
    votes = Counter((record.tracks[track].class_id, name) for track, name in names.items())
    for track, name in sorted(names.items(), key=lambda pair: -votes[record.tracks[pair[0]].class_id, pair[1]]):
        examples[record.tracks[track].class_id].setdefault(name, track)
    for class_id, tracks in examples.items():
        if edits.is_named(record.classes[class_id]):
            continue
        parts = edits.split(result, class_id, None, list(tracks.values())) if len(tracks) > 1 else [class_id]
        for part, name in zip(parts, tracks, strict=True):
            edits.name_class(record, part, name)
    for track, name in names.items():
        edits.move(record, [track], edits.class_called(record, name))
