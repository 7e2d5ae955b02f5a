"""One queue of doubts over all videos, worst first. An edit costs only the tracks that it touches."""

from collections import defaultdict
from dataclasses import replace
from operator import attrgetter

import numpy as np

from coseg.result.changes import changed_tracks
from coseg.result.doubts import LONGEST_BREAK, Doubt, Trail, about_suggestion, about_track, rate_of
from coseg.result.record import Record, Suggestion, Track
from coseg.result.snapshot import Snapshot
from coseg.result.trails import trail_of, usual_area


def _shape(track: Track) -> tuple[object, ...]:
    """All that the doubts about a track depend on, besides its video and its neighbours."""
    return track.spans, track.deleted, track.class_id, track.confidence


def is_open(record: Record, doubt: Doubt) -> bool:
    tracks = [record.tracks[number] for number in doubt.tracks]
    if doubt.kind == "track":  # the answer holds wherever its middle comes to lie
        return not tracks[0].reviewed and not any(kind == "track" for kind, _ in tracks[0].settled)
    return not all(track.reviewed or (doubt.kind, doubt.index) in track.settled for track in tracks)


class Queue:
    def __init__(self) -> None:
        self._record = Record()
        self._trails: dict[str, dict[int, Trail]] = defaultdict(dict)
        self._raised: dict[int, list[Doubt]] = {}  # by the first of their tracks
        self._open: dict[int, list[Doubt]] = {}
        self._suggested: dict[Suggestion, Doubt] = {}

    def doubts(self, result: Snapshot) -> list[Doubt]:
        """What is still open in `result`."""
        try:
            self._follow(result)
        except BaseException:
            Queue.__init__(self)  # half of an update is worse than none
            raise
        doubts = [doubt for own in self._open.values() for doubt in own]
        for each in result.suggestions:
            if each not in self._suggested:
                video = result.video(each.video)
                rows = trail_of(result.path, video, each.spans)
                self._suggested[each] = about_suggestion(video, each, rows, usual_area(result.path, video))
            doubts.append(self._suggested[each])
        return sorted(doubts, key=attrgetter("weight", "tracks"), reverse=True)

    def _follow(self, result: Snapshot) -> None:
        record, known = result.record, self._record
        redone = {
            n for n, v in known.videos.items() if n in record.videos and v.layers[0] != record.videos[n].layers[0]
        }
        if redone:  # a run has replaced their masks, under what may be the same spans
            known = replace(known, tracks={n: t for n, t in known.tracks.items() if t.video not in redone})
        old, new = ({track.id: track for track in tracks} for tracks in changed_tracks(known, record))
        old |= {n: trail.track for name in redone for n, trail in self._trails[name].items()}
        same = {n for n in old.keys() & new.keys() if _shape(old[n]) == _shape(new[n]) and new[n].video not in redone}
        moved: dict[str, list[Trail]] = defaultdict(list)
        for number in old.keys() - same:
            moved[old[number].video].append(self._trails[old[number].video].pop(number))
            del self._raised[number], self._open[number]
        for number in new.keys() - same:
            track, video = new[number], result.video(new[number].video)
            trail = Trail(track, trail_of(result.path, video, track.spans), usual_area(result.path, video))
            self._trails[track.video][number] = trail
            moved[track.video].append(trail)
        touched = {n for n, doubts in self._raised.items() for doubt in doubts if doubt.tracks[-1] in same}
        for name in moved.keys() & record.videos.keys():
            touched |= self._raise(result, name, moved[name])
        for number in (touched | same) & self._raised.keys():
            self._open[number] = [doubt for doubt in self._raised[number] if is_open(record, doubt)]
        self._record = record

    def _raise(self, result: Snapshot, name: str, moved: list[Trail]) -> set[int]:
        """Work out the doubts of the tracks that have changed, and of their neighbours. Returns their ids."""
        video, trails = result.video(name), list(self._trails[name].values())
        classes, firsts, lasts = np.reshape([trail.summary for trail in trails], (-1, 3)).T
        reach = LONGEST_BREAK * rate_of(video)

        def near(trail: Trail) -> list[Trail]:
            class_id, first, last = trail.summary
            places = np.flatnonzero((classes == class_id) & (firsts <= last + reach) & (lasts >= first - reach))
            return [trails[place] for place in places.tolist()]

        affected = {other.track.id: other for trail in moved for other in near(trail)}
        for number, trail in affected.items():
            self._raised[number] = list(
                about_track(video, trail, [other for other in near(trail) if other is not trail])
            )
        return set(affected)
