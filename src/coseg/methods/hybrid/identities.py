"""Telling when a track is an individual that was seen before: by its appearance, or because their number is known."""

from collections.abc import Sequence

import numpy as np

from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.tracker import cheapest_pairs
from coseg.methods.hybrid.tracks import FIRST, LAST, LONGEST_OVERLAP, Track, link_cost
from coseg.vision.vectors import unit

REMEMBERED = 50  # tracks of a video that a returning object is compared with
MARGIN = 0.1  # by which the best match must beat the next
NEWCOMER, IMPOSSIBLE = 8.0, 1e6  # costs


def _similarity(first: Track, second: Track) -> float:
    """The cosine of their embeddings, less what their colours differ by."""
    return float(unit(first.embedding) @ unit(second.embedding) - 2 * (1 - first.colours @ second.colours))


def _could_return(before: Track, after: Track) -> bool:
    """What leaves on one side does not come back on another: that is the next car."""
    last, first = before.members[-1], after.members[0]
    if after.first < before.last - LONGEST_OVERLAP or after.last <= before.last:
        return False
    left_by, came_by = last.sides(LAST), first.sides(FIRST)
    return last.shot != first.shot or bool((left_by & came_by).any() or not (left_by.any() or came_by.any()))


def rejoin(tracks: Sequence[Track], settings: Settings) -> list[Track]:
    """A track goes on from an earlier one that it resembles, and resembles far more than any other of its video."""
    joined: list[Track] = []
    tracks = sorted(tracks, key=lambda track: track.first)
    for place, track in enumerate(tracks):
        recent = range(max(0, len(joined) - REMEMBERED), len(joined))
        similarities = {earlier: _similarity(joined[earlier], track) for earlier in recent}
        best = max(similarities, key=similarities.__getitem__, default=None)
        if best is not None and similarities[best] >= settings.same_individual and _could_return(joined[best], track):
            beside = [other for other in tracks[place + 1 : place + REMEMBERED] if other.first < track.last]
            rivals = [similarities[n] for n in recent if n != best] + [_similarity(joined[best], t) for t in beside]
            if similarities[best] >= max(rivals, default=0) + MARGIN:
                joined[best] = Track(joined[best].members + track.members)
                continue
        joined.append(track)
    return joined


def _at_most(tracks: Sequence[Track], count: int) -> list[Track]:
    """The best tracks, so that no picture has more than `count`."""
    present, kept = np.zeros(1 + max(track.last for track in tracks), int), []
    for track in sorted(tracks, key=lambda track: -track.score * track.seen**0.25):
        during = present[track.first + LONGEST_OVERLAP // 2 : max(track.first + 1, track.last - LONGEST_OVERLAP // 2)]
        if during.max(initial=0) < count:
            during += 1
            kept.append(track)
    return sorted(kept, key=lambda track: track.first)


def limit(tracks: Sequence[Track], count: int) -> list[Track]:
    """`--objects`: at most `count` individuals. Each track goes to the absent one that fits it best."""
    individuals: list[Track] = []
    waiting = _at_most(tracks, count) if tracks else []
    while waiting:
        # Tracks that show together are different individuals, and are assigned together.
        together = 1
        while together < len(waiting) and waiting[together].first < min(t.last for t in waiting[:together]):
            together += 1
        batch, waiting = waiting[:together], waiting[together:]
        costs = np.array([[_cost(known, track) for known in individuals] for track in batch]).reshape(len(batch), -1)
        newcomers = np.full((len(batch), count - len(individuals)), NEWCOMER)
        rows, columns = cheapest_pairs(costs := np.hstack([costs, newcomers]))
        known = len(individuals)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            if column >= known:
                individuals.append(batch[row])
            elif costs[row, column] < IMPOSSIBLE:
                individuals[column] = Track(individuals[column].members + batch[row].members)
    return individuals


def _cost(individual: Track, track: Track) -> float:
    if track.first < individual.last - LONGEST_OVERLAP:
        return IMPOSSIBLE
    last, first = individual.members[-1], track.members[0]
    course = link_cost(last, first) if last.shot == first.shot else NEWCOMER
    return course + 5 * (1 - _similarity(individual, track))
