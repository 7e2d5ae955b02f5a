"""Step 4, across chunks: streams become tracks, also after an object was hidden or left the picture."""

from dataclasses import dataclass, field

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Footage
from coseg.methods.hybrid.packing import distinctness, restore
from coseg.methods.stitching import best_pairs, overlaps
from coseg.vision.vectors import unit

SAME_PLACE = 0.3  # IoU in the frame that two chunks share
SAME_INDIVIDUAL = 0.7  # cosine
SURE = 0.5  # the confidence from which an object is followed into the next chunk
REMEMBERED = 50  # tracks of a video that a returning object is compared with


@dataclass(eq=False)
class Track:
    members: list[tuple[int, int]] = field(default_factory=list)  # chunk and stream
    look_sum: Array = field(default_factory=lambda: np.zeros(1, np.float32))
    distinctness_sum: float = 0.0
    confidence_sum: float = 0.0
    weight: float = 0.0  # keyframes

    def add(self, footage: Footage, chunk: int, stream: int) -> None:
        weight = float(footage[chunk]["shown"][stream].sum())
        self.members.append((chunk, stream))
        self.look_sum = self.look_sum + weight * footage[chunk]["looks"][stream].astype(np.float32)
        self.distinctness_sum += weight * distinctness(restore(footage[chunk]["parts"][stream]))
        self.confidence_sum += weight * float(footage[chunk]["confidence"][stream])
        self.weight += weight

    @property
    def look(self) -> Array:
        return unit(self.look_sum)

    @property
    def weighed_look(self) -> Array:
        return self.look * (self.distinctness_sum / self.weight)

    @property
    def confidence(self) -> float:
        return self.confidence_sum / self.weight

    def shows_with(self, footage: Footage, chunk: int, stream: int) -> bool:
        shown = footage[chunk]["shown"]
        return any((shown[other] & shown[stream]).any() for place, other in self.members[-8:] if place == chunk)


def continuations(footage: Footage, chunk: int) -> dict[int, int]:
    """For streams of a chunk, the stream of the chunk before that each goes on from."""
    if not footage[chunk].continues:
        return {}
    return dict(best_pairs(overlaps(footage[chunk]["openings"], footage[chunk - 1]["endings"]), SAME_PLACE))


def join_streams(footage: Footage, rejoin: bool) -> list[Track]:
    tracks: list[Track] = []
    earlier: dict[int, Track] = {}
    for chunk, summary in enumerate(footage):
        current = {stream: earlier[before] for stream, before in continuations(footage, chunk).items()}
        for stream, track in current.items():
            track.add(footage, chunk, stream)
        for stream in np.argsort(summary["shown"].argmax(1), kind="stable").tolist():
            if stream not in current:
                gone = [t for t in tracks[-REMEMBERED:] if rejoin and not t.shows_with(footage, chunk, stream)]
                likeness = [float(track.look @ summary["looks"][stream]) for track in gone]
                if max(likeness, default=0) >= SAME_INDIVIDUAL:
                    current[stream] = gone[int(np.argmax(likeness))]
                else:
                    tracks.append(current.setdefault(stream, Track()))
                current[stream].add(footage, chunk, stream)
        earlier = current
    return tracks


def loose_ends(footage: Footage) -> dict[int, Arrays]:
    """By chunk, the masks that a neighbour has in a frame that they share, and that the chunk has not been asked for.

    That is how an object that has come to rest is kept.
    """
    questions: dict[int, Arrays] = {}
    for later in range(1, len(footage)):
        for chunk, other, own, theirs in (
            (later, later - 1, "openings", "endings"),
            (later - 1, later, "endings", "openings"),
        ):
            if footage[later].continues:
                masks = footage[other][theirs][footage[other]["confidence"] >= SURE]
                seen = np.concatenate([footage[chunk][own], footage[chunk]["asked_" + own]])
                covered = np.minimum(masks, seen.max(0, initial=0)).sum((1, 2))
                if len(loose := masks[covered < SAME_PLACE * masks.sum((1, 2))]):
                    questions.setdefault(chunk, {})[own] = loose
    return questions
