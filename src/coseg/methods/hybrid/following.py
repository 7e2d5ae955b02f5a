"""Following an object with SAM's memory into the keyframes in which its source did not find it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

import numpy as np

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.outlining import View, close_view, whole_view, window_around
from coseg.methods.hybrid.tracklets import Candidate, Tracklet, masks_in, size_of, velocity_at
from coseg.methods.prompts import SMALLEST, Proposal
from coseg.models.networks import PROMPTED_AGE, Memory, Window
from coseg.vision.masks import Mask, hull, intersection
from coseg.vision.regions import Box, box_of, grow, within

MARGIN = 0.5  # around the expected box, as a share of its size
MOST_GROWTH = 4.0  # in area from one keyframe to the next; more is a leap to whatever covers the object
FARTHEST_LEAP = 3.0  # in its own sizes; what is found farther off is a look-alike
HOPELESS = 0.1  # SAM's predicted IoU
LIKE_COLOURS = 0.65  # Bhattacharyya's coefficient, which one object keeps from a keyframe to the next
MOST_MISSES = 3  # keyframes for which a hidden object is looked for
IN_BACKGROUND = 0.3  # the changed share of a mask under which the background shows the object too
RESTING = 6.0  # the mean levels under which an object has not stirred, so that SAM need not look
TAKEN = 0.7  # the share of a mask in other objects' from which it is theirs

Memories = Sequence[tuple[Memory, int]]  # each with its age


def is_small(context: Context, tracklet: Tracklet) -> bool:
    """Whether it is followed on crops. A moving camera's jerks can take all but the smallest out of theirs."""
    size = max(size_of(mask.box) for mask in tracklet.masks)
    return size < (0.35 if context.background else 0.15) * size_of(context.whole)


class Follower:
    def __init__(self, context: Context, tracklet: Tracklet, others: Sequence[Tracklet]) -> None:
        self.context, self.tracklet, self.others = context, tracklet, others
        self.zooms = is_small(context, tracklet)

    def view(self, index: int, box: Box) -> View:
        if not self.zooms:
            return whole_view(self.context, index)
        side = self.context.settings.still_zoom if self.context.background else self.context.settings.zoom
        return close_view(self.context, index, window_around(self.context, box, MARGIN), side)

    def remember(self, view: View, mask: Mask, certain: bool = False) -> Memory:
        logits = view.logits_of(mask)
        logits = np.where(logits > 0, 16, -16).astype(np.float32) if certain else logits
        return self.context.networks.memorise(view.embedding, logits, self._tokens(view, mask, 3))

    @staticmethod
    def _tokens(view: View, mask: Mask, margin: int) -> Window:
        """The tokens that cover a mask, and `margin` more on each side."""
        inside = view.logits_of(mask) > 0
        if not inside.any():
            return view.embedding.whole
        left, top, right, bottom = box_of(inside)
        box = left // 4, top // 4, -(-right // 4), -(-bottom // 4)
        return grow(box, margin, margin, (view.cells[0] // 4, view.cells[1] // 4))

    def _recall(self, view: View, tokens: Window, memories: Memories) -> tuple[Candidate | None, bool]:
        """The object within `tokens`, and whether it reaches a side of them that is not the view's."""
        answer = self.context.networks.recall(view.embedding, tokens, memories)
        best = 1 + int(answer.quality[1:].argmax())
        if answer.presence <= 0 or np.count_nonzero(answer.logits[best] > 0) < SMALLEST:
            return None, False
        cells = 4 * tokens[0], 4 * tokens[1], 4 * tokens[2], 4 * tokens[3]
        logits = np.full(view.cells, -16, np.float32)
        logits[within(cells)] = answer.logits[best]
        spills = hull([cells, grow(box_of(logits > 0), 1, 1, view.cells)]) != cells
        return view.candidate(Proposal(logits, float(answer.quality[best]))), spills

    def find(self, view: View, last: Mask, margin: int, memories: Memories) -> Candidate | None:
        """The remembered object: near its `last` place, or else anywhere in the view."""
        tokens = view.embedding.whole if self.zooms else self._tokens(view, last, margin)
        found, spills = self._recall(view, tokens, memories)
        # A wider search for what has just left the picture would find a look-alike.
        if tokens != view.embedding.whole and (spills if found else not self.context.at_edge(last.box)):
            wider, _ = self._recall(view, view.embedding.whole, memories)
            found = found if found and wider and not wider.mask.overlap(found.mask) else wider
        return found if found and found.mask.area else None

    def _rests(self, mask: Mask, first: int, then: int) -> bool:
        """Whether the pixels of a mask are the same in two pictures of a still camera."""
        return bool(self.context.background) and self.context.difference(mask, first, then) < RESTING

    def _has_leapt(self, found: Mask, last: Mask, expected: Mask) -> bool:
        must_be_near = self.zooms or self.context.at_edge(last.box)
        if must_be_near and not intersection(found.box, hull([last.box, expected.box])):
            return True
        return bool(np.linalg.norm(found.centre - expected.centre) > FARTHEST_LEAP * size_of(last.box))

    def _has_strayed(self, found: Candidate, index: int, last: Mask, seen: int) -> bool:
        """SAM's memory answers even where the object is not in view, and then takes to whatever is."""
        likeness = self.context.colours(index, found.mask) @ self.context.colours(seen, last)
        return bool(found.predicted_iou < HOPELESS or likeness < LIKE_COLOURS)

    def _changed(self, index: int, mask: Mask) -> float:
        """The share of a mask that differs from the background, where there is one."""
        change = self.context.change(index)
        return mask.mean_of(change.foreground, self.context.shape) if change else 1.0

    def _is_gone(self, index: int, mask: Mask, least_changed: float) -> bool:
        """Whether a mask lies outside the picture, on other objects, or on the bare background."""
        if (
            np.count_nonzero(mask.pixels_in(intersection(mask.box, self.context.whole) or (0, 0, 0, 0)))
            < (1 - TAKEN) * mask.area
        ):
            return True
        return mask.share_inside(masks_in(self.others, index)) > TAKEN or self._changed(index, mask) < least_changed

    def _meets_itself(self, index: int, mask: Mask) -> bool:
        """Whether a mask is that of a tracklet which never shows beside this one, and so continues it."""
        apart = (each for each in self.others if not each.candidates.keys() & self.tracklet.candidates.keys())
        return any(mask.iou(other) > TAKEN for other in masks_in(apart, index))

    def follow(self, start: int, keys: Sequence[int], gives_up: Callable[[], bool]) -> None:
        """From the candidate at `start` through `keys`, until the object is lost or is another's."""
        if not keys:
            return
        candidates, context = self.tracklet.candidates, self.context
        seed = candidates[start].mask
        changed = self._changed(start, seed)
        least_changed = changed / 2 if changed > IN_BACKGROUND else 0.0
        seen, outlined, misses, memories = start, start, 0, list[tuple[Memory, int]]()
        for key in keys:
            last = candidates[seen].mask
            if misses >= (1 if context.at_edge(last.box) else MOST_MISSES):
                return
            if context.bursts[key] != context.bursts[start] or gives_up():
                return
            if self._rests(last, outlined, key) and not self._is_gone(key, last, least_changed):
                candidates[key], seen, misses = candidates[seen], key, 0
                continue
            misses += 1
            expected = last.shifted(velocity_at(self.tracklet, seen) * (key - seen)) if self.zooms else last
            if self.zooms and self._is_gone(key, expected, least_changed):
                continue
            if not memories:
                memories = [(self.remember(self.view(start, seed.box), seed, certain=True), PROMPTED_AGE)]
            view = self.view(key, expected.box)
            found = self.find(view, last, 1 + 2 * misses, memories)
            if found is None or found.mask.area > MOST_GROWTH * max(seed.area, last.area):
                continue
            if self._has_leapt(found.mask, last, expected) or self._has_strayed(found, key, last, seen):
                continue
            has_grown = found.mask.area > 2 * seed.area  # then onto more of the object, which has changed
            if not self._is_gone(key, found.mask, max(least_changed, 0.5 * has_grown)):
                candidates[key], seen, outlined, misses = found, key, key, 0
                memories = [memories[0], (self.remember(view, found.mask), 0)]
            elif self._meets_itself(key, found.mask):
                candidates[key] = found
                return


def complete(
    context: Context,
    tracklet: Tracklet,
    others: Sequence[Tracklet],
    gives_up: Callable[[], bool] = lambda: False,
) -> None:
    """Give a tracklet the keyframes that it lacks: onwards from each of its stretches, and back from the first."""
    if not context.settings.following:
        return
    follower, candidates = Follower(context, tracklet, others), tracklet.candidates

    def lacking(keys: Iterable[int]) -> list[int]:
        return list(takewhile(lambda key: key not in candidates, keys))

    for start in tracklet.indices:
        follower.follow(start, lacking(key for key in context.keys if key > start), gives_up)
    first = tracklet.first
    follower.follow(first, lacking(key for key in reversed(context.keys) if key < first), gives_up)


def find_between(context: Context, tracklet: Tracklet, index: int, ends: Sequence[int]) -> None:
    """Find a tracklet in a new keyframe, from its masks in the keyframes on either side."""
    masks = {end: tracklet.candidates[end].mask for end in ends if end in tracklet.candidates}
    if masks:
        follower = Follower(context, tracklet, [])
        memories = [(follower.remember(follower.view(end, mask.box), mask), 0) for end, mask in masks.items()]
        near = Mask.filling(hull([mask.box for mask in tracklet.masks_near(index, 99) or masks.values()]))
        if found := follower.find(follower.view(index, near.box), near, 3, memories):
            tracklet.candidates[index] = found
