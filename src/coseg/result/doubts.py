"""The places in which a track is most likely wrong, from its trail and those of its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp
from typing import Literal

import numpy as np

from coseg.files import Array
from coseg.result.record import Suggestion, Track, Video
from coseg.result.snapshot import position
from coseg.result.trails import AREA, BOTTOM, INDEX, LEFT, RIGHT, TOP, X, Y

Kind = Literal["track", "suggestion", "break", "lost", "late", "gap", "jump", "size", "swap"]

SURE = 0.95  # the confidence from which a track is not asked about
EDGE = 0.01  # of the frame's longer side, within which an object may have left or entered
LEAP = 1.5  # lengths of the object, beyond its usual step, that it cannot move between two frames
ODD_SIZE = 1.7  # the ratio to the area before and after, from which a mask holds two objects or part of one
SUDDEN = 1.4  # the ratio of areas in neighbouring frames with which such a stretch begins
CLOSE = 0.7  # lengths between the centres of two objects whose identities may be exchanged
LONGEST_BREAK = 10.0  # seconds between two tracks that may be one individual
OVERLAP = 0.5  # seconds for which both may show
UNSEEN = 3.0  # seconds for which a lost object is taken to stay
BULK = 0.02, 1.5  # the bounds of an object's area as a share of the usual one
PAUSE = 0.5  # seconds within which two contacts are one


@dataclass(frozen=True)
class Doubt:
    kind: Kind
    video: str
    tracks: tuple[int, ...]  # or the suggestion
    index: int  # the frame to look at
    start: int  # the frames that it is about
    stop: int
    weight: float  # its chance of being an error, times the frames that would then be wrong and its trail's `bulk`
    box: tuple[int, ...]  # to look at

    @property
    def key(self) -> str:
        return f"{self.kind}-{'-'.join(map(str, self.tracks))}-{self.index}"


@dataclass(frozen=True, eq=False)
class Trail:
    track: Track
    rows: Array
    usual_area: float  # in its video

    @cached_property
    def bulk(self) -> float:
        return _bulk(self.rows, self.usual_area)

    @cached_property
    def length(self) -> float:
        """Of the object, in pixels."""
        return float(np.median((self.rows[:, [RIGHT, BOTTOM]] - self.rows[:, [LEFT, TOP]]).max(1)))

    @cached_property
    def steps(self) -> Array:
        return np.asarray(np.hypot(*np.diff(self.rows[:, [X, Y]], axis=0).T))

    @cached_property
    def speed(self) -> float:
        """Pixels a frame, when it is brisk."""
        return float(np.sort(self.steps)[len(self.steps) * 3 // 4]) if len(self.steps) else 0.0

    @cached_property
    def summary(self) -> tuple[int, int, int]:
        return self.track.class_id, int(self.rows[0, INDEX]), int(self.rows[-1, INDEX])

    def doubt(self, kind: Kind, place: int, start: int, stop: int, weight: float, *others: int) -> Doubt:
        row = self.rows[place].tolist()
        box, tracks = tuple(row[LEFT : BOTTOM + 1]), (self.track.id, *others)
        return Doubt(kind, self.track.video, tracks, row[INDEX], int(start), int(stop), weight * self.bulk, box)


def _bulk(rows: Array, usual_area: float) -> float:
    """A speck counts for less than the video's usual object, but a large object for little more."""
    return float(np.clip(rows[:, AREA].mean() / usual_area, *BULK))


def rate_of(video: Video) -> float:
    """Frames a second."""
    return (len(video.times) - 1) / max(video.times[-1] - video.times[0], 1e-3) or 1.0


def about_suggestion(video: Video, each: Suggestion, rows: Array, usual_area: float) -> Doubt:
    start, stop = int(rows[0, INDEX]), int(rows[-1, INDEX]) + 1
    chance = each.confidence * (1 if each.kind == "movement" else 0.3)  # a still instance is seldom wanted
    weight = chance * len(rows) * _bulk(rows, usual_area)
    return Doubt("suggestion", video.name, (each.id,), position(video, each.frame), start, stop, weight, each.box)


def about_track(video: Video, trail: Trail, neighbours: Sequence[Trail]) -> Iterator[Doubt]:
    """`neighbours` are the tracks of its class that show within LONGEST_BREAK of it."""
    rows, confidence = trail.rows, trail.track.confidence
    if confidence < SURE:
        yield trail.doubt("track", len(rows) // 2, rows[0, INDEX], rows[-1, INDEX] + 1, (1 - confidence) * len(rows))
    if video.options.get("photos") or video.options.get("scene"):
        return
    yield from _ends(video, trail, neighbours)
    yield from _gaps(video, trail)
    yield from _jumps(trail)
    yield from _odd_sizes(video, trail)
    for other in neighbours:
        if trail.track.id < other.track.id:
            yield from _contacts(video, trail, other)


def _at_edge(video: Video, row: Array) -> bool:
    room = min(row[LEFT], row[TOP], video.width - row[RIGHT], video.height - row[BOTTOM])
    return bool(room <= 1 + EDGE * max(video.width, video.height))


def _continuation(video: Video, earlier: Trail, later: Trail) -> float:
    """The chance that `later` is the individual of `earlier`, or 0 if it cannot be."""
    (_, first, last), (_, begins, ends), rate = earlier.summary, later.summary, rate_of(video)
    if not (first < begins and last < ends and -OVERLAP * rate <= begins - last <= LONGEST_BREAK * rate):
        return 0.0
    end, start = earlier.rows[-1], later.rows[0]
    is_outside = _at_edge(video, end) or _at_edge(video, start)  # what has left comes back where it left
    travel = 0 if is_outside else max(earlier.speed, later.speed) * min(abs(begins - last), rate)
    reach = max(earlier.length, later.length) + travel
    distance = float(np.hypot(end[X] - start[X], end[Y] - start[Y])) / reach
    chance = 0.9 * exp(-(distance**2)) / (1 + max(begins - last, 0) / rate / UNSEEN)
    chance *= 0.3 if is_outside else 1
    return chance if chance > 0.1 else 0.0


def _ends(video: Video, trail: Trail, neighbours: Sequence[Trail]) -> Iterator[Doubt]:
    """An end in the middle of the picture is a break if another track takes over there, and otherwise a loss."""
    _, first, last = trail.summary
    unseen, count = UNSEEN * rate_of(video), len(video.frames)
    sure = 0.5 * trail.track.confidence
    chance, after = max(((_continuation(video, trail, o), o) for o in neighbours), key=_chance, default=(0, trail))
    if chance:
        weight = chance * min(len(trail.rows), len(after.rows))
        start, stop = sorted((last, after.summary[1] + 1))
        yield trail.doubt("break", -1, start, stop, weight, after.track.id)
    elif last + 1 < count and not _at_edge(video, trail.rows[-1]):
        yield trail.doubt("lost", -1, last + 1, count, sure * min(count - last - 1, unseen, len(trail.rows)))
    follows_one = any(_continuation(video, other, trail) for other in neighbours)
    if first and not follows_one and not _at_edge(video, trail.rows[0]):
        yield trail.doubt("late", 0, 0, first, sure * min(first, unseen, len(trail.rows)))


def _chance(pair: tuple[float, Trail]) -> float:
    return pair[0]


def _gaps(video: Video, trail: Trail) -> Iterator[Doubt]:
    indices = trail.rows[:, INDEX]
    for place in np.flatnonzero(np.diff(indices) > 2).tolist():
        start, stop = indices[place] + 1, indices[place + 1]
        is_deleted = any(span.start < stop and start < span.stop for span in trail.track.deleted)
        if not is_deleted and not _at_edge(video, trail.rows[place]):
            yield trail.doubt("gap", place, start, stop, 0.5 * trail.track.confidence * float(stop - start))


def _jumps(trail: Trail) -> Iterator[Doubt]:
    indices = trail.rows[:, INDEX]
    reach = LEAP * trail.length + trail.speed * np.diff(indices)
    for place in (1 + np.flatnonzero(trail.steps > reach)).tolist():
        weight = 0.3 * min(place, len(indices) - place)
        yield trail.doubt("jump", place, indices[place - 1], indices[place] + 1, weight)


def _odd_sizes(video: Video, trail: Trail) -> Iterator[Doubt]:
    """Stretches that begin with a sudden change of area, and last until the area is as before."""
    areas, indices, end = np.log(trail.rows[:, AREA]), trail.rows[:, INDEX], 0
    for place in (1 + np.flatnonzero(np.abs(np.diff(areas)) > np.log(SUDDEN))).tolist():
        if place <= end or place < 5 or _at_edge(video, trail.rows[place - 1]):  # an object that enters grows at once
            continue
        odd = np.abs(areas[place:] - np.median(areas[place - 5 : place])) > np.log(SUDDEN)
        end = place + int(np.append(odd, False).argmin())
        ratio = np.exp(np.abs(np.median(areas[place:end]) - areas[place - 1])) if end > place else 1
        if 2 * (end - place) > len(areas):  # it is the masks before that are odd, as where it comes through a door
            end = place
        elif ratio > ODD_SIZE and end < len(areas):
            weight = 0.5 * float(1 - 1 / ratio) * (end - place)
            yield trail.doubt("size", place, indices[place - 1], indices[end - 1] + 1, weight)


def _contacts(video: Video, one: Trail, other: Trail) -> Iterator[Doubt]:
    if one.summary[1] > other.summary[2] or other.summary[1] > one.summary[2]:
        return
    indices, own, theirs = np.intersect1d(one.rows[:, INDEX], other.rows[:, INDEX], True, return_indices=True)
    distances = np.hypot(*(one.rows[own][:, [X, Y]] - other.rows[theirs][:, [X, Y]]).T)
    distances /= CLOSE * (one.length + other.length) / 2
    close = np.flatnonzero(distances < 1)
    for places in np.split(close, 1 + np.flatnonzero(np.diff(indices[close]) > PAUSE * rate_of(video))):
        if len(places):
            nearest = places[distances[places].argmin()]
            sides = int(own[nearest] + theirs[nearest]), int(len(one.rows) + len(other.rows))
            weight = 0.1 * float(1.1 - distances[nearest]) * min(sides[0], sides[1] - sides[0])
            yield one.doubt("swap", own[nearest], indices[places[0]], indices[places[-1]] + 1, weight, other.track.id)
