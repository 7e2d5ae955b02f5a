"""Joining one video's tracklets into tracks: across chunks, across gaps, and after an individual returns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coseg.files import Array
from coseg.methods.base import Footage
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.storing import Layout, Table
from coseg.methods.hybrid.tracker import COLOUR_COST, GATE, LABEL_COST, motion_costs
from coseg.methods.hybrid.tracklets import size_of
from coseg.methods.records import read
from coseg.methods.stitching import stitch
from coseg.vision.vectors import unit

FIRST, LAST = 0, 1
SAME_PLACE = 0.3  # IoU in the picture that two chunks share
LONGEST_OVERLAP = 2  # pictures in which a tracklet may show beside the one that continues it


@dataclass(frozen=True, eq=False)
class Member:
    """One row of one chunk's table, with its place in the video."""

    chunk: int
    row: int
    table: Table
    layout: Layout
    first: int  # pictures from the video's start
    last: int
    shot: int  # or burst

    @property
    def score(self) -> float:
        return float(self.table.scores[self.row])

    @property
    def seen(self) -> float:
        return float(self.table.seen[self.row])

    @property
    def usual_area(self) -> float:
        return float(self.table.areas[self.row])

    def box(self, end: int) -> Array:
        return np.asarray(self.table.boxes[self.row, end])

    def centre(self, end: int) -> Array:
        return np.asarray(self.table.centres[self.row, end])

    def area(self, end: int) -> float:
        return size_of(self.box(end)) ** 2 * float(self.table.outlines[self.row, end].mean()) / 255

    def sides(self, end: int) -> Array:
        """Whether it is cut off by the picture's left, top, right and bottom edge."""
        height, width = self.layout.shape
        return np.asarray(np.abs(self.box(end) - (0, 0, width, height)) <= 1 + 0.02 * max(height, width))


@dataclass(eq=False)
class Track:
    members: list[Member]  # in order of time

    @property
    def first(self) -> int:
        return self.members[0].first

    @property
    def last(self) -> int:
        return self.members[-1].last

    @property
    def seen(self) -> float:
        return sum(member.seen for member in self.members)

    @property
    def largest(self) -> float:
        return max(member.usual_area for member in self.members)

    @property
    def moves(self) -> bool:
        return any(member.table.moves[member.row] for member in self.members)

    @cached_property
    def label(self) -> tuple[int, float]:
        """As a tracklet's."""
        labelled = [each for each in self.members if each.table.labels[each.row]]
        weights = [each.seen * each.table.label_probabilities[each.row] for each in labelled]
        votes = np.bincount([each.table.labels[each.row] for each in labelled], weights, minlength=1)
        return int(votes.argmax()), float(votes.max() / max(1.0, sum(each.seen for each in labelled)))

    @cached_property
    def score(self) -> float:
        """That of its better half, or of 48 pictures of a long track, since an object that comes to rest stays one."""
        members = sorted(self.members, key=lambda member: -member.score)
        seen = np.array([member.seen for member in members])
        weights = np.clip(min(seen.sum() / 2, 48) - (seen.cumsum() - seen), 0, seen)
        return float(np.average([member.score for member in members], weights=weights))

    def _mean(self, rows: Sequence[Array]) -> Array:
        """Of unit vectors, with the larger and surer views counting for more."""
        weights = np.array([each.seen * (0.01 + each.score) * each.usual_area**0.5 for each in self.members])
        vectors = np.array(rows, np.float32)
        lengths = np.linalg.norm(vectors, axis=1)
        return unit(weights @ vectors) * float(weights @ lengths / max(weights @ (lengths > 0), 1e-9))

    @cached_property
    def embedding(self) -> Array:
        return self._mean([member.table.embeddings[member.row] for member in self.members])

    @cached_property
    def colours(self) -> Array:
        return self._mean([member.table.colours[member.row] for member in self.members])


def members_of(footage: Footage) -> list[Member]:
    members, offset, shot = [], 0, 0
    for chunk, summary in enumerate(footage):
        table, layout = read(Table, summary.arrays), read(Layout, summary.arrays)
        offset, shot = offset + (not summary.continues), shot + (not summary.continues)
        for row, (first, last) in enumerate(table.ends.tolist()):
            members.append(
                Member(chunk, row, table, layout, offset + first, offset + last, shot + layout.bursts[first])
            )
        offset, shot = offset + summary.length - 1, shot + layout.bursts[-1]
    return sorted(members, key=lambda member: member.first)


def link_cost(before: Member, after: Member) -> float:
    """The negative log-likelihood that one tracklet goes on as another, as the tracker has it."""
    gap = after.first - before.last
    velocities = before.table.velocities[before.row, LAST], after.table.velocities[after.row, FIRST]
    moved = after.centre(FIRST) - before.centre(LAST)
    miss = np.mean([np.linalg.norm(moved - velocity * gap) for velocity in velocities])
    size = max(size_of(before.box(LAST)), size_of(after.box(FIRST)))
    steps = max(1.0, gap * before.layout.interval / 0.1)
    travel = float(np.linalg.norm(velocities, axis=1).mean()) * abs(gap)
    cost = float(motion_costs(miss, size, steps, travel, after.area(FIRST), before.area(LAST)))
    colours = [member.table.colours[member.row].astype(np.float32) for member in (before, after)]
    if all(each.any() for each in colours):
        cost += COLOUR_COST * (1 - float(colours[0] @ colours[1]))
    labels = {int(member.table.labels[member.row]) for member in (before, after)} - {0}
    return cost + LABEL_COST * (len(labels) > 1)


def shared_overlap(before: Member, after: Member) -> float:
    """The IoU of two tracklets in the picture that their chunks share, or 0."""
    if (before.chunk + 1, before.last) != (after.chunk, after.first):
        return 0.0
    return before.table.mask_at(before.row, LAST).iou(after.table.mask_at(after.row, FIRST))


def _may_bridge(before: Member, after: Member, settings: Settings) -> bool:
    """A tracklet continues a far surer one only for a moment, as an object does that enters or leaves."""
    worse, better = sorted((before, after), key=lambda member: member.score)
    is_brief = worse.seen * worse.layout.interval <= 2 * settings.keyframe_seconds
    is_alike = worse.score >= better.score - 0.3
    return worse.score >= settings.suggested and (is_alike or is_brief)


def _links(members: Sequence[Member], settings: Settings) -> Iterator[tuple[float, Member, Member]]:
    firsts = [member.first for member in members]
    for before in members:
        patience = max(2, round(2 * settings.patience / before.layout.interval))
        leaves = before.sides(LAST).any()
        low, high = bisect_left(firsts, before.last - LONGEST_OVERLAP), bisect_right(firsts, before.last + patience)
        for after in members[low:high]:
            if after.shot != before.shot or after.first <= before.first or after.last <= before.last:
                continue
            gap, reach = after.first - before.last, size_of(before.box(LAST)) + size_of(after.box(FIRST))
            if np.abs(after.centre(FIRST) - before.centre(LAST)).max() > reach * (2 + max(gap, 0)):
                continue
            if (overlap := shared_overlap(before, after)) >= SAME_PLACE:
                yield -overlap - min(before.score, after.score), before, after
            elif _may_bridge(before, after, settings) and not (leaves and gap > patience / 4):
                cost = link_cost(before, after)
                if cost < GATE - 1:
                    yield cost, before, after


def join_tracklets(footage: Footage, settings: Settings) -> list[Track]:
    """Each tracklet goes on as one other at most. The likeliest links are made first."""
    members = members_of(footage)
    return [Track(chain) for chain in stitch(members, _links(members, settings))]
