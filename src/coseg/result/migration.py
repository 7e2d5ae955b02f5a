"""Reading the `result.json` of format 1 as format 2. The files in `data/` need no change."""

from typing import Any

from coseg.files import digest
from coseg.media.tone import FULL_RANGE
from coseg.options import Options
from coseg.result.spans import Span, without

Json = dict[str, Any]

EMBEDDING_MODEL = "facebook/dinov2-with-registers-small"
NOT_IN_KEY = {"png", "device", "models", "cache", "cache_gb", "workers", "hints", "relink", "min_videos", "classes"}


def from_format_1(content: Json) -> Json:
    options, history = content["options"], content["history"]
    for video in _with_earlier(content["videos"], history, "videos"):
        _upgrade_video(video, options)
    for entry in _with_earlier(content["classes"] + content["hidden_classes"], history, "classes"):
        entry["named_by"] = None if entry["name"] == f"class {entry['id']}" else "user"
    _recover_deleted_frames(content["tracks"] + content["hidden_tracks"], history)
    is_deep = options["method"] == "hybrid" or options["features"] == "deep"
    models = [EMBEDDING_MODEL] if is_deep else []
    return {**content, "embedding_models": models, "suggestions": [], "hidden_suggestions": [], "undone": []}


def _with_earlier(entries: list[Json], history: list[Json], table: str) -> list[Json]:
    return entries + [entry for edit in history for entry in edit[table].values() if entry]


def _upgrade_video(video: Json, options: Json) -> None:
    """Format 1 has the last run's options alone; a video's key tells whether it was made with them."""
    settings = {name: value for name, value in options.items() if name not in NOT_IN_KEY}
    is_last_runs = video.pop("key") == digest(video["fingerprint"], video["frames"], settings)
    video["options"] = Options(**settings).for_masks() if is_last_runs else {}
    video["png"] = options["png"]
    if video["kind"] == "video":
        video["white"] = FULL_RANGE  # format 1 did not scale 16-bit video


def _recover_deleted_frames(tracks: list[Json], history: list[Json]) -> None:
    """Format 1 does not say which frames were deleted from a track, but its history shows them."""
    later = {track["id"]: [track] for track in tracks}  # each track's versions after an edit, the next one first
    for edit in reversed(history):
        before = {int(number): track for number, track in edit["tracks"].items()}
        after = [later[number][0] for number in before if later.get(number)]
        for number, track in before.items():
            if track and "delete frames" in edit["label"]:
                # Deleting all of a track's frames dropped it and left its spans.
                holders = [each for each in after if not each["dropped"] or "drop tracks" in edit["label"]]
                lost = _lost_spans(track, holders)
                for version in later.get(number) or after[:1]:
                    version["deleted"] = [*version.get("deleted", ()), *lost]
        for number, track in before.items():
            later[number] = [track, *later.get(number, ())] if track else []


def _lost_spans(track: Json, holders: list[Json]) -> list[Span]:
    held = [Span(*span) for each in holders if each["video"] == track["video"] for span in each["spans"]]
    lost: list[Span] = []
    for span in map(Span._make, track["spans"]):
        lost += without([span], [(each.start, each.stop) for each in held if each.piece == span.piece])
    return lost
