"""Looking at groups of tracks: briefly at all, and longer at those that leave a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.naming.namer import Namer, Verdict
from coseg.naming.views import View, choose_views, crops
from coseg.naming.votes import Vote, votes_of
from coseg.result.record import Track
from coseg.result.snapshot import Snapshot

FIRST_VIEWS = 2  # or one, of a single track


@dataclass(frozen=True)
class Seen:
    embedding: Array  # the mean of its views'
    vote: Vote
    verdict: Verdict


def look_at(result: Snapshot, groups: Sequence[Sequence[Track]], namer: Namer, most_views: int) -> dict[int, Seen]:
    """By the group's place. One that shows in no frame is left out."""
    votes = votes_of(result, groups)
    views = [choose_views(result, tracks, most_views) for tracks in groups]
    due = {place: own[: min(len(groups[place]), FIRST_VIEWS)] for place, own in enumerate(views) if own}
    embeddings: dict[View, Array] = {}
    seen = {}
    for step in ("Naming", "Naming the unsure"):
        fresh = [view for own in due.values() for view in own if view not in embeddings]
        for done, (view, crop) in enumerate(crops(result, fresh), 1):
            embeddings[view] = namer.matcher.embed_picture(crop)
            namer.progress(step, done, len(fresh))
        for place, own in due.items():
            mean = np.mean([embeddings[view] for view in own], axis=0)
            seen[place] = Seen(mean, votes[place], namer.judge(mean, votes[place]))
        due = {place: views[place] for place in due if not seen[place].verdict.is_clear}
    return seen
