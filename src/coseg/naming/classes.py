"""Naming a result's classes."""

import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path

from coseg.models.store import models_folder
from coseg.naming.judging import look_at
from coseg.naming.namer import Namer, Verdict
from coseg.naming.votes import tracks_by_class
from coseg.result.record import Record
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")

VIEWS = 6  # of a class, at most


def propose_names(
    result: Snapshot, own: Sequence[str], models: Path | None, progress: Callable[[str, int, int], None]
) -> dict[int, Verdict]:
    """For the unnamed classes; with the user's `own` names, also for those that the model named."""
    open_to = (None, "model") if own else (None,)
    members = {
        c: tracks for c, tracks in tracks_by_class(result).items() if result.record.classes[c].named_by in open_to
    }
    videos = [result.video(name) for name in sorted({track.video for tracks in members.values() for track in tracks})]
    lost = [video.name for video in videos if result.fault_of(video)]
    if lost and len(lost) == len(videos):
        result.check_source(videos[0])
    if lost:
        logger.warning("these videos have moved or changed, and are not looked at: %s", ", ".join(lost))
    if not members:
        return {}
    groups = [[track for track in tracks if track.video not in lost] for tracks in members.values()]
    ids = [class_id for class_id, tracks in zip(members, groups, strict=True) if tracks]
    seen = look_at(result, list(filter(None, groups)), Namer(models_folder(models), progress, own), VIEWS)
    return {ids[place]: each.verdict for place, each in seen.items()}


def give_names(record: Record, verdicts: Mapping[int, Verdict]) -> dict[int, str]:
    """Two classes cannot share a name, so the second "duck" is "duck 2". Returns the names that were given."""
    # Another program may have edited the result while the model ran.
    entries = [entry for entry in record.shown_classes() if entry.id in verdicts and entry.named_by != "user"]
    renamed = {entry.id for entry in entries if verdicts[entry.id].name}
    taken = {entry.name for entry in record.shown_classes() if entry.id not in renamed}
    given = {}
    for entry in entries:
        name, next_best, _ = verdicts[entry.id]
        if name:
            spellings = (name if number == 1 else f"{name} {number}" for number in count(1))
            given[entry.id] = next(each for each in spellings if each not in taken)
            taken.add(given[entry.id])
            entry = entry.model_copy(update={"name": given[entry.id], "named_by": "model"})
        record.classes[entry.id] = entry.model_copy(update={"suggested_names": next_best})
    return given
