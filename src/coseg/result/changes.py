"""What an edit did, in words that name tracks and frames."""

from collections.abc import Iterable
from dataclasses import dataclass

from coseg.result.history import replaced
from coseg.result.record import Record, Track
from coseg.result.spans import Span, stretches, without

MOST_CHANGES = 4  # that are told one by one
MOST_RANGES = 4  # that the text of a change lists


@dataclass(frozen=True)
class Change:
    track: int
    video: str
    what: str
    frames: tuple[tuple[int, int], ...] = ()  # the first and last of each stretch, as numbers in the source

    def __str__(self) -> str:
        ranges = [str(first) if first == last else f"{first}-{last}" for first, last in self.frames]
        if len(ranges) > MOST_RANGES:
            ranges[MOST_RANGES - 1 : -1] = ["..."]
        where = f" in frames {', '.join(ranges)}" if ranges else ""
        return f"Track {self.track} of {self.video}: {self.what}{where}"


def changed_tracks(before: Record, after: Record) -> tuple[list[Track], list[Track]]:
    """The shown tracks of each record that the other does not show in the same way."""
    numbers = set(replaced(before.tracks, after.tracks))
    if classes := replaced(before.classes, after.classes):
        numbers |= {track.id for track in after.tracks.values() if track.class_id in classes}
    old, new = (
        {n: record.tracks[n] for n in sorted(numbers) if n in record.tracks and record.is_shown(record.tracks[n])}
        for record in (before, after)
    )
    return [t for n, t in old.items() if new.get(n) != t], [t for n, t in new.items() if old.get(n) != t]


def _differing(spans: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """The parts of `spans` in which `others` do not show the same piece."""
    others = list(others)
    return [part for span in spans for part in without([span], [o[1:] for o in others if o.piece == span.piece])]


def _change(record: Record, old: Track | None, new: Track | None) -> Change | None:
    track = new or old
    assert track
    spans: Iterable[Span] = ()
    if not old or not new:
        what, spans = "added" if new else "removed", track.spans
    elif old.spans != new.spans:
        gained = _differing(new.spans, old.spans)
        what, spans = "new masks" if gained else "masks taken out", gained + _differing(old.spans, new.spans)
    elif old.class_id != new.class_id:
        what = f"moved to {record.classes[new.class_id].name}"
    elif old.reviewed != new.reviewed:
        what = "marked as reviewed" if new.reviewed else "no longer marked as reviewed"
    else:
        return None
    numbers = record.videos[track.video].frames
    return Change(track.id, track.video, what, tuple((numbers[a], numbers[b - 1]) for a, b in stretches(spans)))


def changes_between(before: Record, after: Record) -> list[Change]:
    old, new = ({track.id: track for track in tracks} for tracks in changed_tracks(before, after))
    found = (_change(after if n in new else before, old.get(n), new.get(n)) for n in sorted(old.keys() | new.keys()))
    return [change for change in found if change]


def told(changes: list[Change]) -> list[str]:
    if len(changes) <= MOST_CHANGES:
        return [str(change) for change in changes]
    videos = {change.video for change in changes}
    where = f"{len(videos)} videos" if len(videos) > 1 else changes[0].video
    return [str(changes[0]), f"{len(changes):,} tracks changed in all, in {where}"]
