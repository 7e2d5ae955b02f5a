"""Entering what the steps found into a record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from coseg.files import Array
from coseg.methods.base import Known
from coseg.pipeline.steps import Item
from coseg.result.edits import joined
from coseg.result.record import Record, Span, Video
from coseg.vision.vectors import unit

SAME_CLASS = 0.7  # the cosine from which a class found anew takes over an earlier one's id and name


def video_entry(item: Item, key: str, out: Path) -> Video:
    source = item.source
    return Video(
        name=item.name,
        source=stored_path(item, out),
        kind=source.kind,
        width=item.frames["width"][0],
        height=item.frames["height"][0],
        captured=item.captured,
        frames=item.frames["number"].tolist(),
        times=item.frames["time"].tolist(),
        files=source.files,
        white=source.white,
        fingerprint=item.fingerprint,
        key=key,
        layers=(item.layer,),
    )


def stored_path(item: Item, out: Path) -> str:
    path = item.source.path
    return path.relative_to(out).as_posix() if item.source.kind == "array" else str(path)


def by_piece(spans: Iterable[Span]) -> dict[int, tuple[Span, ...]]:
    pieces = defaultdict(list)
    for span in joined(spans):
        pieces[span.piece].append(span)
    return {piece: tuple(own) for piece, own in pieces.items()}


def forget_videos(record: Record, names: set[str]) -> None:
    """Remove the tracks of videos that are done anew, from what an undo would restore too."""
    gone = {number for number, track in record.tracks.items() if track.video in names}
    record.tracks = {number: track for number, track in record.tracks.items() if number not in gone}
    for place, edit in enumerate(record.history):
        tracks = {n: t for n, t in edit.tracks.items() if n not in gone and not (t and t.video in names)}
        videos = {name: video for name, video in edit.videos.items() if name not in names}
        record.history[place] = edit.model_copy(update={"tracks": tracks, "videos": videos})


def enter_tracks(record: Record, items: Sequence[Item], class_of: Mapping[int, int], min_videos: int) -> None:
    """Add each piece as a track. Groups that `class_of` lacks become classes, the most widespread first."""
    pieces = [(item, piece, spans) for item in items for piece, spans in by_piece(item.spans).items()]
    videos, frames = defaultdict(set), Counter[int]()
    for item, piece, spans in pieces:
        group = int(item.linked.groups[piece - 1])
        videos[group].add(item.name)
        frames[group] += sum(span.stop - span.start for span in spans)
    class_of = dict(class_of)
    for group in sorted(videos, key=lambda group: (len(videos[group]) < min_videos, -frames[group], group)):
        if group not in class_of:
            class_of[group] = record.add_class()
    for item, piece, spans in pieces:
        confidence = round(float(item.linked.confidence[piece - 1]), 3)
        class_id = class_of[int(item.linked.groups[piece - 1])]
        record.add_track(video=item.name, class_id=class_id, confidence=confidence, spans=spans)


def mark_rare(record: Record, min_videos: int) -> None:
    """Hide the classes that too few videos share."""
    videos = defaultdict(set)
    for track in record.tracks.values():
        if not track.dropped:
            videos[track.class_id].add(track.video)
    for class_id, names in videos.items():
        record.classes[class_id] = record.classes[class_id].model_copy(update={"rare": len(names) < min_videos})


def successors(items: Sequence[Item], earlier: Known) -> dict[int, int]:
    """For a relinking: the earlier class that each group found anew is, where there is one."""
    from scipy.optimize import linear_sum_assignment

    sums: dict[int, Array] = {}
    for item in items:
        for group, look in zip(item.linked.groups.tolist(), item.linked.looks, strict=True):
            sums[group] = sums.get(group, 0) + look
    if not sums or not len(earlier):
        return {}
    ids = np.unique(earlier.class_ids)
    likeness = unit(np.array(list(sums.values()))) @ unit(earlier.sums).T
    likeness = np.stack([likeness[:, earlier.class_ids == class_id].max(1) for class_id in ids], axis=1)
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return {list(sums)[new]: int(ids[old]) for new, old in pairs if likeness[new, old] >= SAME_CLASS}
