"""What the detector took tracks for, which `hybrid` keeps in their embeddings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coseg.models.labels import LABELS
from coseg.result.embeddings import embeddings_of
from coseg.result.record import Track
from coseg.result.snapshot import Snapshot

SURE = 0.9


class Vote(NamedTuple):
    label: str = ""
    probability: float = 0.0


def votes_of(result: Snapshot, groups: Sequence[Sequence[Track]]) -> list[Vote]:
    """For each group of tracks, in which the longer ones count for more."""
    if result.options["method"] != "hybrid":
        return [Vote()] * len(groups)
    from coseg.methods.hybrid.classing import label_of  # the method is slow to import

    rows, votes = iter(embeddings_of(result, [track for tracks in groups for track in tracks])), []
    for tracks in groups:
        label, probability = label_of(np.average([next(rows) for _ in tracks], 0, [each.length for each in tracks]))
        votes.append(Vote(LABELS.get(label, ""), probability))
    return votes


def tracks_by_class(result: Snapshot) -> dict[int, list[Track]]:
    members = defaultdict(list)
    for track in result.tracks:
        members[track.class_id].append(track)
    return dict(sorted(members.items()))


def suggest_labels(result: Snapshot) -> None:
    """Offer the detector's label for each unnamed class that it is sure of, unless SigLIP has made its offers."""
    classes = result.record.classes
    members = {
        class_id: tracks
        for class_id, tracks in tracks_by_class(result).items()
        if not classes[class_id].named_by and len(classes[class_id].suggested_names) <= 1
    }
    for class_id, vote in zip(members, votes_of(result, list(members.values())), strict=True):
        offered = (vote.label,) if vote.probability >= SURE else ()
        classes[class_id] = classes[class_id].model_copy(update={"suggested_names": offered})
