"""Following one individual from a user's mask, for only as long as the caller goes on asking.

Unlike a run, this never looks for a lost object elsewhere in the picture, where it would find a look-alike.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.following import MOST_MISSES, Follower
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.prompting import context_of
from coseg.methods.hybrid.propagation import corrected, rough_masks
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, size_of
from coseg.models.networks import PROMPTED_AGE, Memory
from coseg.options import Options
from coseg.vision.masks import Mask, hull, intersection
from coseg.vision.regions import dilate

MOST_GROWTH = 2.5  # in area, over the user's mask and the last one; more is a leap to whatever covers the object
STEADY_AREA, STEADY_PLACE = 1.5, 0.6  # the change of area, and the miss in sizes, from which a stride was too long
CALM = 0.8  # the IoU over a stride from which the next may be longer than a run's

IsTaken = Callable[[int, Mask], bool]  # whether a mask, that many pictures from the first, is another track's


def _painted_out(picture: Array, mask: Mask, shape: tuple[int, int]) -> Array:
    hidden = dilate(mask.logits_in((0, 0, shape[1], shape[0]), picture.shape[:2]) > 0, 2)
    return np.where(hidden[..., None], np.median(picture[::8, ::8], (0, 1)).astype(np.uint8), picture)


class _Pursuit:
    """The object as it was last seen, and the pictures since."""

    def __init__(self, options: Options, picture: Array, shape: tuple[int, int], seed: Mask, is_taken: IsTaken) -> None:
        self.method, self.shape, self.seed, self.is_taken = Hybrid(options), shape, seed, is_taken
        self.pictures, self.last, self.seen = [picture], Candidate(seed), 0
        self.velocity: Array = np.zeros(2)
        follower = self._follower(picture)
        self.memories: list[tuple[Memory, int]] = [
            (follower.remember(follower.view(0, seed.box), seed, certain=True), PROMPTED_AGE)
        ]

    def context(self, pictures: list[Array]) -> Context:
        return context_of(self.method, pictures, self.shape)

    def _follower(self, picture: Array) -> Follower:
        return Follower(self.context([picture]), Tracklet(Source.EXEMPLAR, {0: Candidate(self.seed)}), [])

    def reach(self, step: int, must_be_steady: bool) -> Candidate | None:
        """The object `step` pictures on, which is then remembered."""
        picture, last = self.pictures[step], self.last.mask
        expected = last.shifted(self.velocity * step)
        way = hull([last.box, expected.box])
        for _ in range(2):  # SAM may prefer a look-alike, until that is painted out
            follower = self._follower(picture)
            view = follower.view(0, way)
            found = follower.find(view, Mask.filling(way), 3, self.memories)
            if not found or found.mask.area > MOST_GROWTH * max(self.seed.area, last.area):
                return None
            if intersection(found.mask.box, way) and not self.is_taken(self.seen + step, found.mask):
                break
            picture = _painted_out(picture, found.mask, self.shape)
        else:
            return None
        miss = min(np.linalg.norm(found.mask.centre - each.centre) for each in (last, expected)) / size_of(last.box)
        if must_be_steady and (miss > STEADY_PLACE or abs(np.log(found.mask.area / last.area)) > np.log(STEADY_AREA)):
            return None
        self.memories = [self.memories[0], (follower.remember(view, found.mask), 0)]
        return found

    def advance(self, step: int, found: Candidate, was_hidden: bool) -> Iterator[Candidate | None]:
        """The masks up to the picture in which it was found."""
        context = self.context(self.pictures[step if was_hidden else 0 : step + 1])
        ends = {0: found} if was_hidden else {0: self.last, step: found}
        context.keys = list(ends)
        self.velocity = (found.mask.centre - self.last.mask.centre) / step
        self.pictures, self.last, self.seen = self.pictures[step:], found, self.seen + step
        yield from [None] * (step - 1) * was_hidden
        for index, rough in enumerate(rough_masks(context, Tracklet(Source.EXEMPLAR, ends))):
            if index or was_hidden:
                yield Candidate(corrected(context, index, rough), predicted_iou=found.predicted_iou) if rough else None


def follow(
    options: Options, pictures: Iterator[Array], shape: tuple[int, int], interval: float, seed: Mask, is_taken: IsTaken
) -> Iterator[Candidate | None]:
    """The object in each picture after the first, which holds `seed`, until it is lost. None where it is hidden.

    The pictures may run backwards in time. The stride shortens where the object moves or changes quickly.
    """
    pursuit = _Pursuit(options, next(pictures), shape, seed, is_taken)
    settings = pursuit.method.settings
    stride = longest = int(np.clip(round(settings.keyframe_seconds / max(interval, 1e-3)), 1, settings.longest_stride))

    def within_reach(step: int) -> int:
        pursuit.pictures += islice(pictures, max(0, step + 1 - len(pursuit.pictures)))
        return min(step, len(pursuit.pictures) - 1)

    def attempts() -> Iterator[tuple[int, bool]]:
        """Ever shorter steps, and then longer ones for an object that is hidden."""
        step = within_reach(stride)
        while step:
            yield step, False
            step = max(step // 3, step > 1)
        if not pursuit.context(pursuit.pictures[:1]).at_edge(pursuit.last.mask.box):
            for miss in range(1, MOST_MISSES + 1):
                if within_reach(1 + miss * longest) == 1 + miss * longest:
                    yield 1 + miss * longest, True

    while True:
        for step, was_hidden in attempts():
            if found := pursuit.reach(step, must_be_steady=step > 1 and not was_hidden):
                is_calm = found.mask.iou(pursuit.last.mask) > CALM
                yield from pursuit.advance(step, found, was_hidden)
                stride = min(2 * step, min(2 * longest, settings.longest_stride) if is_calm else longest)
                break
        else:
            return
