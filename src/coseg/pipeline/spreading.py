"""Spreading a user's mask from its frame to those around it, and no further than it is needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from coseg.files import Array
from coseg.options import Options
from coseg.pipeline.pointing import LONGEST, Pointer, fitted, hosts_of, same_object
from coseg.pipeline.steps import Progress
from coseg.result.doubts import rate_of
from coseg.result.snapshot import Snapshot
from coseg.vision.masks import Mask, union

if TYPE_CHECKING:
    from coseg.methods.hybrid.tracklets import Candidate

BLOCK = 48  # pictures that are decoded together
LEAST_FREE = 0.3  # the share of a mask outside other tracks, under which it is theirs or a sliver
AGREEMENT = (0.6, 0.9)  # the bounds of the IoU at which a new mask agrees with the old
TRIMMED = 0.1  # the share of the old mask, under which a user who removed it has only added
LEEWAY = 0.25  # of an old mask, that a mend may remove beyond the share that the user did
AGREEING = 3  # pictures in a row


class Shot:
    """The pictures between the cuts on either side of a frame. Frames in which nothing changes share one."""

    def __init__(self, result: Snapshot, pointer: Pointer) -> None:
        self.result, self.pointer = result, pointer
        video = result.video(pointer.video)
        result.check_source(video)
        rows = result.frame_rows(video)
        cuts = np.flatnonzero(rows["cut"])
        start, stop = cuts[cuts <= pointer.index].max(initial=0), cuts[cuts > pointer.index].min(initial=len(rows))
        self.bounds: Array = np.union1d(start + np.flatnonzero(rows["changed"][start:stop]), [start, stop])
        self.first = self.place_of(pointer.index)
        self._block = lru_cache(maxsize=4)(self._decode)

    def place_of(self, index: int) -> int:
        return int(np.searchsorted(self.bounds, index, "right")) - 1

    def frames_of(self, place: int) -> range:
        return range(self.bounds[place], self.bounds[place + 1])

    def _decode(self, block: int) -> dict[int, Array]:
        start = self.first - BLOCK // 2 + block * BLOCK
        places = range(max(start, 0), min(start + BLOCK, len(self.bounds) - 1))
        return dict(
            zip(places, self.result.pictures(self.pointer.video, self.bounds[places].tolist(), LONGEST), strict=True)
        )

    def picture(self, index: int) -> Array:
        place = self.place_of(index)
        return self._block((place - self.first + BLOCK // 2) // BLOCK)[place]


def follow(*arguments: Any) -> Iterator[Candidate | None]:
    from coseg.methods.hybrid import mending

    return mending.follow(*arguments)


@dataclass
class Spread:
    """`track` is 0 for a new object."""

    shot: Shot
    options: Options
    track: int
    seed: Mask
    progress: Progress

    def __post_init__(self) -> None:
        pointer = self.shot.pointer
        self.labels = self.shot.result.instances[pointer.video]
        self.yielding = {self.track, *hosts_of(self.labels[pointer.index], self.seed)}
        old = self._old(pointer.index)
        # A small correction must be matched more closely before the old masks count as good again.
        self.agreement = float(np.clip((1 + self.seed.iou(old)) / 2, *AGREEMENT))
        self.removed = 1 - old.share_inside([self.seed])  # 1 where the track had no mask
        self.masks = {pointer.index: self.seed}  # by frame
        self.predicted_ious: list[float] = []

    def _old(self, index: int) -> Mask:
        return Mask.of(self.labels[index] == self.track if self.track else np.zeros((1, 1), bool))

    def _like_the_users(self, old: Mask, new: Mask) -> Mask | None:
        """A mask that takes little more from the old than the user did, or None.

        SAM follows what it is shown. From the tail of a leaving lorry, it would cut the whole lorry to its tail.
        """
        if self.removed < TRIMMED and new.overlap(old) > min(old.area, new.area) / 2:
            return union([old, new])
        return new if not old.area or 1 - old.share_inside([new]) <= self.removed + LEEWAY else None

    def _free_part(self, index: int, mask: Mask) -> Mask | None:
        """What other tracks leave of a mask, unless that is little or the mask is one of theirs."""
        labels = self.labels[index]
        free = fitted(labels, mask, self.yielding)
        if not free.area or free.area < LEAST_FREE * mask.area or same_object(labels, free) not in (0, self.track):
            return None
        return free

    def over(self, frames: range, until_agreed: bool) -> None:
        """Follow the object through `frames`, which lead away from the user's, and note its masks."""
        shot = self.shot
        cut = shot.bounds[-1] if frames.step > 0 else shot.bounds[0] - 1
        frames = frames[: abs(cut - frames.start)]
        if not frames:
            return
        places = range(shot.first, shot.place_of(frames[-1]) + frames.step, frames.step)
        self._note(shot.first, self.seed, frames)
        waiting: list[tuple[int, Mask | None]] = []  # that agree with the old masks, or with there being none
        for done, (place, found) in enumerate(zip(places[1:], self._found(places), strict=False)):
            self.progress("Following", done, len(places))
            index = int(shot.bounds[place])
            old = self._old(index)
            mask = self._free_part(index, found.mask) if found else None
            if found and mask:
                self.predicted_ious.append(found.predicted_iou)
                if until_agreed and not (mask := self._like_the_users(old, mask)):
                    return
            elif old.area:
                continue
            waiting.append((place, mask))
            if not until_agreed or (mask and mask.iou(old) < self.agreement):
                while waiting:
                    self._note(*waiting.pop(), frames=frames)
            elif len(waiting) == AGREEING:
                return

    def _found(self, places: Sequence[int]) -> Iterator[Candidate | None]:
        shot, pointer = self.shot, self.shot.pointer
        indices = shot.bounds[places].tolist()
        interval = 1 / rate_of(shot.result.video(pointer.video))

        def is_taken(step: int, mask: Mask) -> bool:
            return self._free_part(indices[step], mask) is None

        return follow(self.options, map(shot.picture, indices), pointer.shape, interval, self.seed, is_taken)

    def _note(self, place: int, mask: Mask | None, frames: range) -> None:
        self.masks |= {index: mask for index in self.shot.frames_of(place) if mask and index in frames}
