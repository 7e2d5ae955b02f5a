"""Entering what the steps found into a record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from coseg.files import Array
from coseg.media.capture import iso_times
from coseg.media.source import Source
from coseg.methods.base import Known
from coseg.pipeline.steps import Item
from coseg.result.embeddings import stacked
from coseg.result.layers import stored_runs
from coseg.result.record import Record, Suggestion, Video
from coseg.result.spans import Span, joined, middle
from coseg.vision.vectors import unit

SAME_CLASS = 0.7  # the cosine from which a class found anew takes over an earlier one's id and name


def paired(named: Sequence[tuple[str | None, Source]], scanned: Sequence[Item]) -> list[tuple[str | None, Item]]:
    """An item for each of the `named` sources that could be read. One source may have several names."""
    items = {(item.source.path, item.source.files): item for item in scanned}
    pairs = [(name, copy(items[each.path, each.files])) for name, each in named if (each.path, each.files) in items]
    for name, item in pairs:
        item.name = name or ""
    return pairs


def video_entry(item: Item, options: dict[str, Any], png: bool, out: Path) -> Video:
    source, captured = item.source, item.frames["captured"]
    return Video(
        name=item.name,
        source=stored_path(item, out),
        kind=source.kind,
        width=item.frames["width"][0],
        height=item.frames["height"][0],
        captured=item.captured,
        frames=item.frames["number"].tolist(),
        times=item.frames["time"].tolist(),
        capture_times=() if np.isnat(captured).all() else iso_times(captured),
        files=source.files,
        white=source.white,
        fingerprint=item.fingerprint,
        options=options,
        png=png,
        still_camera=item.linked.still_camera,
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


def enter_tracks(record: Record, items: Sequence[Item], class_of: Mapping[int, int], min_videos: int) -> dict[int, int]:
    """Add the pieces that are tracks, and return each group's class.

    Groups that `class_of` lacks become classes, the most widespread first.
    """
    pieces = [(item, piece, spans) for item in items for piece, spans in by_piece(item.spans).items()]
    pieces = [(item, piece, spans) for item, piece, spans in pieces if piece not in item.linked.suggestions]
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
        class_id = class_of[int(item.linked.groups[piece - 1])]
        record.add_track(video=item.name, class_id=class_id, confidence=confidence_of(item, piece), spans=spans)
    return class_of


def confidence_of(item: Item, piece: int) -> float:
    return round(float(item.linked.confidence[piece - 1]), 3)


def enter_suggestions(record: Record, items: Sequence[Item], class_of: Mapping[int, int], out: Path) -> None:
    for item in items:
        numbers = item.frames["number"]
        pieces = {piece: spans for piece, spans in by_piece(item.spans).items() if piece in item.linked.suggestions}
        for piece, spans in sorted(pieces.items(), key=lambda pair: middle(pair[1])[1]):  # each chunk is read once
            _, index = middle(spans)
            (extent,) = (each for each in stored_runs(out, item.layer, index).extents() if each.label == piece)
            suggestion = Suggestion(
                id=record.new_id(),
                video=item.name,
                kind=item.linked.suggestions[piece],
                class_id=class_of.get(int(item.linked.groups[piece - 1])),
                confidence=confidence_of(item, piece),
                first_frame=numbers[spans[0].start],
                last_frame=numbers[spans[-1].stop - 1],
                frame=numbers[index],
                box=extent[1:5],
                spans=spans,
            )
            record.suggestions[suggestion.id] = suggestion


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
        for piece, group in enumerate(item.linked.groups.tolist(), 1):
            if piece not in item.linked.suggestions:
                sums[group] = sums.get(group, 0) + item.linked.embeddings[piece - 1]
    if not sums or not len(earlier):
        return {}
    ids = np.unique(earlier.class_ids)
    both = unit(stacked([*sums.values(), *earlier.sums]))
    likeness = both[: len(sums)] @ both[len(sums) :].T
    likeness = np.stack([likeness[:, earlier.class_ids == class_id].max(1) for class_id in ids], axis=1)
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return {list(sums)[new]: int(ids[old]) for new, old in pairs if likeness[new, old] >= SAME_CLASS}
