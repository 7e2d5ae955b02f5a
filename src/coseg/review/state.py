"""What a tab is sent: the changes since the view that it has, and the head of the queue."""

from dataclasses import asdict
from typing import Any

from coseg.report.overview import class_view, track_view, video_view
from coseg.result.changes import changed_tracks
from coseg.result.snapshot import Snapshot
from coseg.review.answers import LABEL, QUESTIONS
from coseg.review.session import Session

HEAD = 100  # doubts


def _base_layers(result: Snapshot) -> list[str]:
    return [video.layers[0].key for video in result.videos]


def state_since(session: Session, revision: int) -> dict[str, Any]:
    job = asdict(session.job)  # first, so that a job is never over before its outcome shows
    view, known = session.view(), session.view_at(revision)
    state = {"revision": view.revision, "job": job}
    if view.revision == revision:
        return state
    result, record = view.result, view.result.record
    if known and _base_layers(known.result) != _base_layers(result):
        known = None  # a run has replaced the masks and pictures of tracks that may look unchanged
    old, new = changed_tracks(known.result.record, record) if known else ([], list(result.tracks))
    videos_changed = not known or known.result.videos != result.videos
    change = {
        "since": revision if known else 0,
        "classes": [class_view(entry) for entry in result.classes],
        "videos": [video_view(video) for video in result.videos] if videos_changed else None,
        "removed": sorted({track.id for track in old} - {track.id for track in new}),
        "tracks": [track_view(result.video(track.video), track) for track in new],
        "undo": record.history[-1].label if record.history else None,
        "redo": record.undone[-1].label if record.undone else None,
        "draft": view.draft,
    }
    return {**state, "change": change}


def queue_state(session: Session) -> dict[str, Any]:
    view = session.view()
    doubts = session.doubts(view)
    return {
        "revision": view.revision,
        "left": len(doubts),
        "settled": sum(edit.label.startswith(LABEL) for edit in view.result.record.history),
        "doubts": [{**vars(doubt), "key": doubt.key, **vars(QUESTIONS[doubt.kind])} for doubt in doubts[:HEAD]],
    }
