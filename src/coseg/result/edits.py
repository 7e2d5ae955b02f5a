"""Edits. Each changes a record in place and runs no model; `remember` makes it undoable."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np

from coseg.errors import UsageError
from coseg.result.looks import looks_of
from coseg.result.record import Edit, ObjectClass, Record, Span, Track
from coseg.result.snapshot import Snapshot, position
from coseg.vision.vectors import unit

K = TypeVar("K")
V = TypeVar("V")

LONGEST_NAME = 200


def _replaced(before: Mapping[K, V], after: Mapping[K, V]) -> dict[K, V | None]:
    return {key: before.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}


def remember(before: Record, after: Record, label: str) -> None:
    """Add to the history of `after` what it takes to get `before` back."""
    changes = {name: _replaced(getattr(before, name), getattr(after, name)) for name in ("classes", "tracks", "videos")}
    if any(changes.values()):
        after.history.append(Edit(label=label, **changes))


def undo(record: Record) -> str:
    if not record.history:
        raise UsageError("there is no edit to undo")
    edit = record.history.pop()
    for entries, replaced in ((record.tracks, edit.tracks), (record.videos, edit.videos)):
        _restore(entries, replaced)
    # A class that the edit made stays if videos that were added since have tracks in it.
    used = {track.class_id for track in record.tracks.values()}
    _restore(record.classes, {number: was for number, was in edit.classes.items() if was or number not in used})
    return edit.label


def _restore(entries: dict[Any, Any], replaced: Mapping[Any, Any]) -> None:
    for key, was in replaced.items():
        if was is None:
            entries.pop(key, None)
        else:
            entries[key] = was


def find_class(record: Record, which: int | str) -> ObjectClass:
    """A shown class, by id or by name."""
    shown = record.shown_classes()
    found = [c for c in shown if str(c.id) == str(which).strip()] or [c for c in shown if c.name == str(which).strip()]
    if not found:
        listed = ", ".join(f"{entry.id} ({entry.name})" for entry in shown[:20]) or "none"
        raise UsageError(f"there is no class {which!r}; the classes are {listed}")
    return found[0]


def find_track(record: Record, number: int) -> Track:
    if number not in record.tracks or not record.is_shown(record.tracks[number]):
        raise UsageError(f"there is no track {number}; the report and result.json give the tracks' ids")
    return record.tracks[number]


def _change(record: Record, track: Track, **values: Any) -> None:
    record.tracks[track.id] = track.model_copy(update={**values, "edited": True})


def clean_name(name: str) -> str:
    name = normalize("NFC", name).strip()
    if not name or len(name) > LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", name):
        raise UsageError(f"{name[:40]!r} cannot be a class name; give one line of 1 to {LONGEST_NAME} characters")
    return name


def is_named(entry: ObjectClass) -> bool:
    return entry.name != f"class {entry.id}"


def _checked_name(record: Record, name: str, owner: int | None = None) -> str:
    name = clean_name(name)
    for other in record.shown_classes():
        if other.name == name and other.id != owner:
            raise UsageError(f"class {other.id} is already called {name!r}; merge the two, or choose another name")
    return name


def class_called(record: Record, name: str) -> int:
    """The class with this name, made if there is none."""
    found = [entry.id for entry in record.shown_classes() if entry.name == clean_name(name)]
    return found[0] if found else record.add_class(_checked_name(record, name))


def rename(record: Record, which: int | str, name: str) -> None:
    entry = find_class(record, which)
    record.classes[entry.id] = entry.model_copy(update={"name": _checked_name(record, name, entry.id)})


def name_class(record: Record, class_id: int, name: str) -> int:
    """Rename a class, or merge it into the one that has the name. Returns the id that is left."""
    owner = next((entry.id for entry in record.shown_classes() if entry.name == name), class_id)
    if owner == class_id:
        rename(record, class_id, name)
    else:
        merge(record, [owner, class_id])
    return owner


def merge(record: Record, classes: Sequence[int | str]) -> None:
    """The first class takes the tracks of the others."""
    ids = list(dict.fromkeys(find_class(record, which).id for which in classes))
    if len(ids) < 2:
        raise UsageError("a merge takes two or more different classes, such as 2,5")
    for number in ids[1:]:
        record.classes[number] = record.classes[number].model_copy(update={"merged_into": ids[0]})
    for track in record.tracks.values():
        if track.class_id in ids[1:]:
            record.tracks[track.id] = track.model_copy(update={"class_id": ids[0]})


def drop(record: Record, classes: Iterable[int | str]) -> None:
    for entry in [find_class(record, which) for which in classes]:
        record.classes[entry.id] = entry.model_copy(update={"dropped": True})


def split(result: Snapshot, which: int | str, into: int | None, examples: Sequence[int]) -> list[int]:
    """Part a class by appearance, into a number of classes or around example tracks. The first keeps its id."""
    record = result.record
    entry = find_class(record, which)
    tracks = [track for track in record.shown_tracks() if track.class_id == entry.id]
    places = {track.id: place for place, track in enumerate(tracks)}
    examples = list(dict.fromkeys(examples))
    if strangers := [number for number in examples if number not in places]:
        raise UsageError(f"track {strangers[0]} is not in class {entry.id}; choose the examples from its tracks")
    count = max(len(examples), 2) if examples else into or 2
    if not 2 <= count <= len(tracks):
        raise UsageError(f"class {entry.id} has {len(tracks)} tracks, so it cannot be split into {count}")
    looks = unit(looks_of(result, tracks))
    if examples:
        chosen = [places[number] for number in examples]
        if len(chosen) == 1:  # the class keeps what is more like its least alike track
            distance = np.where(np.arange(len(tracks)) == chosen[0], -np.inf, -looks @ looks[chosen[0]])
            chosen.insert(0, int(distance.argmax()))
        groups = (looks @ looks[chosen].T).argmax(1)
        groups[chosen] = np.arange(count)
    else:
        from sklearn.cluster import AgglomerativeClustering

        groups = AgglomerativeClustering(count).fit_predict(looks)
        groups = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    ids = [entry.id, *(record.add_class() for _ in range(count - 1))]
    for track, group in zip(tracks, groups, strict=True):
        if group:
            _change(record, track, class_id=ids[group])
    return ids


def move(record: Record, tracks: Iterable[int], class_id: int) -> None:
    for number in tracks:
        _change(record, find_track(record, number), class_id=class_id)


def drop_tracks(record: Record, tracks: Iterable[int]) -> None:
    for track in [find_track(record, number) for number in tracks]:
        _change(record, track, dropped=True)


def mark_reviewed(record: Record, tracks: Iterable[int], reviewed: bool) -> None:
    for number in tracks:
        _change(record, find_track(record, number), reviewed=reviewed)


def clipped(spans: Iterable[Span], start: float, stop: float) -> tuple[Span, ...]:
    cut = (Span(span.piece, int(max(span.start, start)), int(min(span.stop, stop))) for span in spans)
    return tuple(span for span in cut if span.start < span.stop)


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """`spans` in order, with those of one piece that touch made one."""
    whole: list[Span] = []
    for span in sorted(spans):
        if whole and whole[-1].piece == span.piece and whole[-1].stop >= span.start:
            whole[-1] = whole[-1]._replace(stop=max(span.stop, whole[-1].stop))
        else:
            whole.append(span)
    return tuple(whole)


def cut(record: Record, number: int, frame: int) -> int:
    """From the source's `frame` on, the track becomes a new one, whose id is returned."""
    track = find_track(record, number)
    video = record.videos[track.video]
    at = position(video, frame)
    if not track.first < at <= track.last:
        first, last = video.frames[track.first], video.frames[track.last]
        raise UsageError(f"track {number} runs from frame {first} to {last}; cut it after its first and by its last")
    _change(record, track, spans=clipped(track.spans, 0, at))
    return record.add_track(**{**dict(track), "spans": clipped(track.spans, at, np.inf), "edited": True})


def join(record: Record, numbers: Sequence[int]) -> None:
    """The first track takes the frames of the others."""
    tracks = [find_track(record, number) for number in dict.fromkeys(numbers)]
    if len(tracks) < 2 or len({track.video for track in tracks}) > 1:
        raise UsageError("a join takes two or more different tracks of one video")
    confidence = np.average([track.confidence for track in tracks], weights=[track.length for track in tracks])
    spans = joined(span for track in tracks for span in track.spans)
    reviewed = all(track.reviewed for track in tracks)
    _change(record, tracks[0], spans=spans, confidence=round(float(confidence), 3), reviewed=reviewed)
    for track in tracks[1:]:
        del record.tracks[track.id]


def delete_frames(record: Record, number: int, first: int, last: int) -> None:
    """Take the source's frames `first` to `last`, both included, out of a track."""
    track = find_track(record, number)
    video = record.videos[track.video]
    start, stop = position(video, first), position(video, last + 1)
    if not clipped(track.spans, start, stop):
        raise UsageError(f"track {number} does not show in frames {first} to {last}; check the range")
    remove_spans(record, track, [(start, stop)])


def remove_spans(record: Record, track: Track, ranges: Iterable[tuple[int, int]]) -> None:
    spans = track.spans
    for start, stop in ranges:
        spans = clipped(spans, 0, start) + clipped(spans, stop, np.inf)
    _change(record, track, spans=joined(spans) or track.spans, dropped=not spans)
