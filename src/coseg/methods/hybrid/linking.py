"""From the summaries of all videos to their tracks, suggestions and classes."""

from collections.abc import Sequence

import numpy as np

from coseg.methods.base import Footage, Known, Linked
from coseg.methods.hybrid.classing import (
    VAGUE,
    WIDTH,
    Classes,
    Entry,
    classify,
    is_flicker,
    is_vague,
    reconsider,
    vector_of,
    widened,
)
from coseg.methods.hybrid.identities import limit, rejoin
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.storing import Layout, Table
from coseg.methods.hybrid.tracks import Track, join_tracklets
from coseg.methods.records import read
from coseg.models.labels import LABELS
from coseg.options import Options

SPECK = 0.1  # of the area of a video's smallest sure object
MARGIN = 0.1  # by which a track's score may fall short of its video's best, and open a class


def _objects(tracks: Sequence[Track], settings: Settings, options: Options) -> list[Track]:
    if options.objects:  # the user's count speaks for the doubtful ones
        return limit([track for track in tracks if track.score >= settings.suggested], options.objects)
    wanted = {kind.casefold() for kind in options.kinds}
    if options.photos:
        return [each for each in tracks if each.score >= settings.accepted or LABELS.get(each.label[0]) in wanted]
    tracks = [each for each in tracks if not is_flicker(each)]
    near_best = max([settings.accepted, *(each.score - MARGIN for each in tracks)])
    smallest = min((each.largest for each in tracks if each.score >= near_best), default=0)

    def is_sure(track: Track) -> bool:
        """Beside sure objects, a barely accepted one is seldom real, unless its class speaks for it later."""
        if not track.moves or (is_vague(track) and track.largest < SPECK * smallest):
            return track.score >= near_best
        if is_vague(track) and smallest < VAGUE:  # among tiny objects, no embedding could speak for it
            return track.score >= settings.accepted
        return track.score >= min(near_best, settings.sure)

    return rejoin([each for each in tracks if is_sure(each) or LABELS.get(each.label[0]) in wanted], settings)


def entries_of(
    videos: Sequence[Footage], known: Known, settings: Settings, options: Options
) -> tuple[list[list[Entry]], Classes]:
    """Each video's tracks and suggestions, with their groups."""
    known = widened(known)
    tracks = [join_tracklets(footage, settings) for footage in videos]
    entries = [
        [Entry(video, track, vector_of(track, settings)) for track in _objects(own, settings, options)]
        for video, own in enumerate(tracks)
    ]
    everything = [entry for own in entries for entry in own]
    classify(everything, known, settings, options.classes)
    classes = Classes(everything, known)
    for video, own in enumerate(entries):
        used, alone = {member for entry in own for member in entry.track.members}, not own
        for track in tracks[video]:
            if track.members[0] not in used:
                entry = Entry(video, track, vector_of(track, settings))
                if reconsider(entry, classes, alone, settings, options.still or bool(options.kinds)):
                    is_full = options.objects and sum(not each.suggestion for each in own) >= options.objects
                    if entry.suggestion or not is_full:
                        own.append(entry)
                elif options.kinds and track.label[0]:  # the user may call it otherwise than the detector does
                    entry.suggestion = "movement" if track.moves else "still"
                    own.append(entry)
    return entries, classes


def linked(footage: Footage, entries: Sequence[Entry]) -> Linked:
    counts = [len(read(Table, summary.arrays)) for summary in footage]
    plans = [{"pieces": np.zeros(count, np.int32), "suggested": np.zeros(count, bool)} for count in counts]
    for piece, entry in enumerate(entries, 1):
        for member in entry.track.members:
            plans[member.chunk]["pieces"][member.row] = piece
            plans[member.chunk]["suggested"][member.row] = entry.suggestion is not None
    return Linked(
        np.array([entry.group for entry in entries], int),
        np.array([entry.track.score for entry in entries]),
        np.array([entry.vector for entry in entries], np.float32).reshape(-1, WIDTH),
        plans,
        {piece: entry.suggestion for piece, entry in enumerate(entries, 1) if entry.suggestion},
        all(read(Layout, each.arrays).still_camera for each in footage) and all(each.continues for each in footage[1:]),
    )
