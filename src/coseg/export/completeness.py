"""Which frames a trainer may be given: a frame with an unlabelled object would teach it as background."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from coseg.files import Array
from coseg.result.record import Suggestion, Track, Video
from coseg.result.snapshot import Snapshot
from coseg.result.spans import Span

# Why a frame is left out, and the remedy.
UNSEEN = "that nobody has reviewed", "mark them with `coseg edit --reviewed` or `--reviewed-video`"
UNSURE = "that hold an unsure or unreviewed track", "review it, or lower --min-confidence"
SUGGESTED = "that hold an open suggestion", "settle it with `coseg edit --accept` or `--dismiss`"
RARE = "that hold an object hidden by --min-videos", "run again with --min-videos 1"
DELETED = "from which a track's mask was deleted", "draw the object again in `coseg review`"
Cause = tuple[str, str]

REDRAWN = 0.5  # the share of a deleted mask that added objects must cover


def frames_of(video: Video, spans: Iterable[Span]) -> Array:
    """(frames,) bool."""
    marked = np.zeros(len(video.frames), bool)
    for span in spans:
        marked[span.start : span.stop] = True
    return marked


def unseen_frames(result: Snapshot, video: Video) -> Array:
    """The frames that nobody has looked at. To review a track is to look at its own frames alone."""
    if video.reviewed:
        return np.zeros(len(video.frames), bool)
    return ~frames_of(video, (span for track in result.tracks_in[video.name] if track.reviewed for span in track.spans))


def incomplete_frames(
    result: Snapshot, video: Video, tracks: Sequence[Track], classes: Collection[int | None], exported: Collection[int]
) -> dict[Cause, Array]:
    """`tracks` are all of the video's, hidden ones too. `classes` holds None if objects of no class yet count."""
    record = result.record
    wanted = [track for track in tracks if track.class_id in classes]
    unsure = [track for track in wanted if not track.dropped and track.id not in exported]
    suggested = [each for each in result.suggestions if each.video == video.name and each.class_id in classes]
    rare = [
        track
        for track in tracks
        if record.classes[track.class_id].rare and not (track.dropped or record.classes[track.class_id].dropped)
    ]
    holders: dict[Cause, Sequence[Track | Suggestion]] = {UNSURE: unsure, SUGGESTED: suggested, RARE: rare}
    frames = {cause: frames_of(video, (s for each in own for s in each.spans)) for cause, own in holders.items()}
    # A track that has lost all its frames may have taken its class with it.
    thinned = [track for track in tracks if track.class_id in classes or (track.dropped and None in classes)]
    return {**frames, DELETED: _deleted_frames(result, video, [span for track in thinned for span in track.deleted])}


def _deleted_frames(result: Snapshot, video: Video, deleted: Iterable[Span]) -> Array:
    """The frames with a deleted mask, unless an object that was added later has taken its place."""
    marked = np.zeros(len(video.frames), bool)
    added = result.spans_in(video.name)[:3].T
    added = frames_of(video, map(Span._make, added[added[:, 0] > video.layers[0].pieces].tolist()))
    for piece, start, stop in deleted:
        marked[start:stop] |= ~added[start:stop]
        for index in (start + np.flatnonzero(added[start:stop])).tolist():
            marked[index] |= result.share_labelled(video.name, piece, index) < REDRAWN
    return marked
