"""Edits. Each changes a record in place and runs no model; `history.remember` makes it undoable."""

import re
from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import Any
from unicodedata import normalize

import numpy as np

from coseg.errors import UsageError
from coseg.result.changes import changed_tracks
from coseg.result.embeddings import embeddings_of, handed_down
from coseg.result.record import ObjectClass, Record, Suggestion, Track
from coseg.result.snapshot import Snapshot, position
from coseg.result.spans import clipped, joined, without
from coseg.vision.vectors import unit

LONGEST_NAME = 200


def find_class(record: Record, which: int | str) -> ObjectClass:
    """A shown class. A number is an id; text is a name, or an id if no class has that name."""
    shown = record.shown_classes()
    found = [c for c in shown if isinstance(which, str) and c.name == normalize("NFC", which).strip()]
    found = found or [c for c in shown if str(c.id) == str(which).strip()]
    if not found:
        listed = ", ".join(f"{entry.id} ({entry.name})" for entry in shown[:20]) or "none"
        raise UsageError(f"there is no class {which!r}; the classes are {listed}")
    return found[0]


def find_track(record: Record, number: int) -> Track:
    if number not in record.tracks or not record.is_shown(record.tracks[number]):
        raise UsageError(f"there is no track {number}; the report and result.json give the tracks' ids")
    return record.tracks[number]


def change(record: Record, track: Track, **values: Any) -> None:
    record.tracks[track.id] = track.model_copy(update={**values, "edited": True})


def clean_name(name: str) -> str:
    name = normalize("NFC", name).strip()
    if not name or len(name) > LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", name):
        raise UsageError(f"{name[:40]!r} cannot be a class name; give one line of 1 to {LONGEST_NAME} characters")
    return name


def is_named(entry: ObjectClass) -> bool:
    return entry.named_by is not None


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
    name = _checked_name(record, name, entry.id)
    record.classes[entry.id] = entry.model_copy(update={"name": name, "named_by": "user"})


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
    for each in record.suggestions.values():
        if each.class_id in ids[1:]:
            record.suggestions[each.id] = each.model_copy(update={"class_id": ids[0]})


def drop(record: Record, classes: Iterable[int | str]) -> None:
    for entry in [find_class(record, which) for which in classes]:
        record.classes[entry.id] = entry.model_copy(update={"dropped": True})


def split(result: Snapshot, which: int | str, into: int | None, examples: Sequence[int]) -> list[int]:
    """Split a class by appearance, into a number of classes or around example tracks. The first keeps its id."""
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
    embeddings = unit(embeddings_of(result, tracks))
    if examples:
        chosen = [places[number] for number in examples]
        if len(chosen) == 1:  # the class keeps what is more like its least alike track
            distance = np.where(np.arange(len(tracks)) == chosen[0], -np.inf, -embeddings @ embeddings[chosen[0]])
            chosen.insert(0, int(distance.argmax()))
        groups = (embeddings @ embeddings[chosen].T).argmax(1)
        groups[chosen] = np.arange(count)
    else:
        from sklearn.cluster import AgglomerativeClustering

        groups = AgglomerativeClustering(count).fit_predict(embeddings)
        groups = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    ids = [entry.id, *(record.add_class() for _ in range(count - 1))]
    for track, group in zip(tracks, groups, strict=True):
        if group:
            change(record, track, class_id=ids[group])
    return ids


def move(record: Record, tracks: Iterable[int], class_id: int) -> None:
    for number in tracks:
        change(record, find_track(record, number), class_id=class_id)


def drop_tracks(record: Record, tracks: Iterable[int]) -> None:
    for track in [find_track(record, number) for number in tracks]:
        change(record, track, dropped=True, deleted=())  # it is no object, so nothing of it is missing


def mark_reviewed(record: Record, tracks: Iterable[int], reviewed: bool) -> None:
    for number in tracks:
        change(record, find_track(record, number), reviewed=reviewed)


def settle(record: Record, tracks: Iterable[int], kind: str, index: int) -> None:
    """Note that a user has answered a doubt about some tracks, so that it is not raised again."""
    for track in [record.tracks[number] for number in tracks if number in record.tracks]:
        change(record, track, settled=(*track.settled, (kind, index)))


def cut(record: Record, number: int, frame: int) -> int:
    """From the source's `frame` on, the track becomes a new one, whose id is returned."""
    track = find_track(record, number)
    video = record.videos[track.video]
    at = position(video, frame)
    if not track.first < at <= track.last:
        first, last = video.frames[track.first], video.frames[track.last]
        raise UsageError(f"track {number} runs from frame {first} to {last}; cut it after its first and by its last")
    change(record, track, spans=clipped(track.spans, 0, at), deleted=clipped(track.deleted, 0, at))
    later = {"spans": clipped(track.spans, at, inf), "deleted": clipped(track.deleted, at, inf), "edited": True}
    return record.add_track(**{**dict(track), **later})


def join(record: Record, numbers: Sequence[int]) -> None:
    """The first track takes the frames of the others."""
    tracks = [find_track(record, number) for number in dict.fromkeys(numbers)]
    if len(tracks) < 2 or len({track.video for track in tracks}) > 1:
        raise UsageError("a join takes two or more different tracks of one video")
    confidence = np.average([track.confidence for track in tracks], weights=[track.length for track in tracks])
    spans = joined(span for track in tracks for span in track.spans)
    reviewed = all(track.reviewed for track in tracks)
    deleted = joined(span for track in tracks for span in track.deleted)
    marks = {name: tuple(sorted({n for each in tracks for n in getattr(each, name)})) for name in ("drawn", "settled")}
    confidence = round(float(confidence), 3)
    change(record, tracks[0], spans=spans, deleted=deleted, confidence=confidence, reviewed=reviewed, **marks)
    for track in tracks[1:]:
        del record.tracks[track.id]


def delete_frames(record: Record, number: int, first: int, last: int) -> None:
    """Take the source's frames `first` to `last`, both included, out of a track."""
    track = find_track(record, number)
    video = record.videos[track.video]
    start, stop = position(video, first), position(video, last + 1)
    if not clipped(track.spans, start, stop):
        raise UsageError(f"track {number} does not show in frames {first} to {last}; check the range")
    change(record, track, deleted=joined(track.deleted + clipped(track.spans, start, stop)))
    remove_spans(record, record.tracks[number], [(start, stop)])


def remove_spans(record: Record, track: Track, ranges: Iterable[tuple[int, int]]) -> None:
    spans = without(track.spans, ranges)
    change(record, track, spans=spans or track.spans, dropped=not spans)


def swap(record: Record, first: int, second: int, frame: int) -> None:
    """From the source's `frame` on, each of two tracks takes the other's masks."""
    one, other = find_track(record, first), find_track(record, second)
    if first == second or one.video != other.video:
        raise UsageError("a swap takes two different tracks of one video")
    at = position(record.videos[one.video], frame)
    if at > max(one.last, other.last):
        raise UsageError(f"tracks {first} and {second} both end before frame {frame}; give an earlier frame")
    for track, partner in ((one, other), (other, one)):
        spans = joined(clipped(track.spans, 0, at) + clipped(partner.spans, at, inf))
        if not spans:
            raise UsageError(f"the swap would leave track {track.id} no frame; join the two tracks instead")
        deleted = joined(clipped(track.deleted, 0, at) + clipped(partner.deleted, at, inf))
        drawn = (*(index for index in track.drawn if index < at), *(index for index in partner.drawn if index >= at))
        settled = tuple(sorted({*track.settled, *partner.settled}))
        change(record, track, spans=spans, deleted=deleted, drawn=drawn, settled=settled)


def _find_suggestions(record: Record, numbers: Iterable[int]) -> list[Suggestion]:
    found = []
    for number in dict.fromkeys(numbers):
        if number not in record.suggestions or not record.is_open(record.suggestions[number]):
            raise UsageError(f"there is no open suggestion {number}; `coseg suggestions` lists them")
        found.append(record.suggestions[number])
    return found


def accept(record: Record, numbers: Iterable[int]) -> None:
    """Make suggestions tracks, under the same ids. One that has no class opens one."""
    for each in _find_suggestions(record, numbers):
        class_id = each.class_id or record.add_class()
        shared = each.model_dump(include={"id", "video", "confidence", "spans"})
        record.tracks[each.id] = Track(**shared, class_id=class_id, found_as=class_id, edited=True)
        del record.suggestions[each.id]


def dismiss(record: Record, numbers: Iterable[int]) -> None:
    for each in _find_suggestions(record, numbers):
        record.suggestions[each.id] = each.model_copy(update={"dismissed": True})


def mark_video_reviewed(result: Snapshot, name: str, reviewed: bool) -> None:
    result.record.videos[name] = result.video(name).model_copy(update={"reviewed": reviewed})
    mark_reviewed(result.record, [track.id for track in result.tracks_in[name]], reviewed)


def clear_videos(record: Record, names: Collection[str]) -> None:
    """Take away the tracks and suggestions of some videos."""
    record.tracks = {number: track for number, track in record.tracks.items() if track.video not in names}
    record.suggestions = {number: each for number, each in record.suggestions.items() if each.video not in names}


def hide_emptied_classes(result: Snapshot, before: Record) -> None:
    """Hide the classes that have lost their last video since `before`. They stay, so that no id is used twice."""
    record = result.record
    had, have = ({track.class_id for track in each.tracks.values()} for each in (before, record))
    for class_id in (had - have - handed_down(result)) & set(record.classes):
        record.classes[class_id] = record.classes[class_id].model_copy(update={"rare": True})


def drop_emptied_classes(result: Snapshot, before: Record) -> None:
    """A class that has lost its last track since `before` is no longer counted, and its name is free."""
    record = result.record
    lost, _ = changed_tracks(before, record)
    emptied = {track.class_id for track in lost}
    if emptied:
        emptied -= {track.class_id for track in record.shown_tracks()}
        emptied -= {each.class_id for each in record.open_suggestions()}
    if emptied:
        emptied -= handed_down(result)
    drop(record, [number for number in emptied if record.classes[number].shown])


def remove_videos(result: Snapshot, names: Sequence[str]) -> None:
    record, before = result.record, result.record.copy()
    sources = {str(result.source(result.video(name)).path) for name in names}
    if set(record.videos) <= set(names):
        raise UsageError(f"that would leave no video in {result.path}; delete the folder instead")
    clear_videos(record, names)
    record.videos = {name: video for name, video in record.videos.items() if name not in names}
    record.failed = [failure for failure in record.failed if failure.source not in sources]
    hide_emptied_classes(result, before)
