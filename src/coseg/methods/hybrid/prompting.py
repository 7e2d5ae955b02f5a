"""The mask that a user's clicks and box mean, in one picture."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.base import Clip, Originals
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.outlining import View, close_view, whole_view, window_around
from coseg.methods.hybrid.tracklets import Candidate, size_of
from coseg.methods.prompts import Proposal
from coseg.models.networks import INSIDE, OUTSIDE
from coseg.options import Options
from coseg.vision.masks import box_ious, hull, rounded
from coseg.vision.regions import Box, grow

Points = Sequence[Sequence[float]]

NEARLY_AS_GOOD = 0.12  # as the best mask, in predicted IoU
WHOLE = 1.5  # the ratio of areas from which a mask is the whole and another its part
GROUND_AREA, ACROSS = 0.2, 0.9  # the shares of a view's area and width from which a mask is the ground
UNSURE = 0.7  # the predicted IoU under which a mask gives way to the ground, or is outlined again
WILD = 0.4  # and under which a large one is a guess
MARGIN = 0.4  # around a box, as a share of its size; with less, SAM takes a saucer for the ground under a cup
CLOSE_UP = 384  # the side of a crop that SAM is given
USUAL = 1.45  # the ratio to a track's usual area within which a mask is no less likely
SMALL = 0.2  # of the picture's size; a smaller object is outlined again on a crop
NEAR = 0.03  # of the picture's size, by which a click may miss a thin object


def context_of(method: Hybrid, pictures: Sequence[Array], shape: tuple[int, int]) -> Context:
    """Of pictures that may be smaller than their frames, whose `shape` the masks have."""
    originals = Originals(shape, lambda places: (pictures[place] for place in places))
    return method.context(Clip(pictures, 1.0, originals=originals))


def _is_ground(logits: Array) -> bool:
    inside = logits > 0
    return bool(inside.mean() > GROUND_AREA and inside.any(0).mean() > ACROSS)


class Outliner:
    def __init__(self, options: Options, picture: Array, shape: tuple[int, int]) -> None:
        self.context = context_of(Hybrid(options), [picture], shape)

    def prepare(self) -> None:
        """Do the slow part of a first click ahead of it."""
        whole_view(self.context, 0)

    def outline(
        self, points: Points, without: Points, box: Sequence[float] | None, usual_area: float | None = None
    ) -> Candidate | None:
        """Clicks may mean a part or the whole; `usual_area` tells which, where the object is known."""
        clicked = [rounded((x, y, x, y)) for x, y in points]
        if box:
            return self._in_box(rounded(box), clicked, points, without)
        size = size_of(self.context.whole)
        found, is_final = self._at_clicks(whole_view(self.context, 0), points, without, usual_area)
        if is_final:
            return found
        if found and size_of(found.mask.box) > SMALL * size:
            if found.predicted_iou > UNSURE:
                return found
            if usual_area or found.predicted_iou > WILD:
                return self._in_box(found.mask.box, clicked, points, without) or found
            found = None
        around = found.mask.box if found else grow(hull(clicked), NEAR * size, NEAR * size, self.context.shape)
        return self._at_clicks(self._view(hull([around, *clicked]), 0.6), points, without, usual_area)[0] or found

    def _at_clicks(
        self, view: View, points: Points, without: Points, usual_area: float | None
    ) -> tuple[Candidate | None, bool]:
        """The object, and whether it has been outlined on a crop of its own."""
        proposals = self._ask(view, points, without)
        found = _meant(_rivals(view, [each for each in proposals if not _is_ground(each.logits)], without), usual_area)
        best = max(proposals, key=lambda each: each.quality, default=None)
        if not best or not _is_ground(best.logits) or (found and found.predicted_iou > UNSURE):
            return found, False
        hole = _hole_near(view, best.logits, points[0], NEAR * size_of(self.context.whole))
        return (self._in_box(hole, [], [], without, MARGIN / 2), True) if hole else (None, False)

    def _view(self, box: Box, margin: float) -> View:
        return close_view(self.context, 0, window_around(self.context, box, margin), CLOSE_UP)

    def _ask(self, view: View, points: Points, without: Points, box: Box | None = None) -> list[Proposal]:
        origin, end = np.reshape(view.window, (2, 2))
        prompt = list(view.box_prompt(box)) if box else []
        for label, places in ((INSIDE, points), (OUTSIDE, without)):
            shares = (np.reshape(places, (-1, 2)) - origin) / (end - origin)
            prompt += [(x, y, label) for x, y in shares.tolist() if 0 <= x <= 1 and 0 <= y <= 1]
        return view.ask(self.context.networks, prompt)

    def _in_box(
        self, box: Box, clicked: list[Box], points: Points, without: Points, margin: float = MARGIN
    ) -> Candidate | None:
        view = self._view(hull([box, *clicked]), margin)
        proposals = self._ask(view, points, without, box)
        if box[2] - box[0] < ACROSS**2 * (view.window[2] - view.window[0]):  # else the object itself runs across
            proposals = [each for each in proposals if not _is_ground(each.logits)]
        if not (rivals := _rivals(view, proposals, without)):
            return None
        fits = box_ious(np.array([box]), np.array([each.mask.box for each in rivals]))[0]
        return _largest_good(rivals, fits * [each.predicted_iou for each in rivals])


def _hole_near(view: View, ground: Array, click: Sequence[float], reach: float) -> Box | None:
    """The box of what the ground leaves out beside a click, as it does a spider with the click between its legs."""
    _, parts, measures, _ = cv2.connectedComponentsWithStats((ground <= 0).view(np.uint8))
    origin, end = np.reshape(view.window, (2, 2))
    cell = (end - origin) / ground.shape[::-1]
    rows, columns = np.nonzero(parts)
    distances = np.hypot(*(origin + (np.column_stack([columns, rows]) + 0.5) * cell - click).T)
    if distances.min(initial=np.inf) > reach:
        return None
    corner, sides = measures[parts[rows, columns][distances.argmin()], :4].reshape(2, 2)
    if (sides > ACROSS * np.array(ground.shape[::-1])).any():  # a wall or a horizon
        return None
    return rounded(np.ravel([origin + corner * cell, origin + (corner + sides) * cell]))


def _rivals(view: View, proposals: list[Proposal], without: Points) -> list[Candidate]:
    rivals = [each for each in map(view.candidate, proposals) if each.mask.area]
    return [each for each in rivals if not _covers(each, without)] or rivals


def _meant(rivals: list[Candidate], usual_area: float | None) -> Candidate | None:
    if not rivals:
        return None
    if usual_area:
        areas = np.array([each.mask.area for each in rivals])
        fits = np.minimum(1, USUAL * np.minimum(areas / usual_area, usual_area / areas)) ** 4
        return rivals[int(np.argmax(fits * [each.predicted_iou for each in rivals]))]
    return _largest_good(rivals, np.array([each.predicted_iou for each in rivals]))


def _largest_good(rivals: list[Candidate], scores: Array) -> Candidate:
    """The best, unless it is a mere part of one that is nearly as good."""
    best = rivals[int(scores.argmax())]
    largest = max(compress(rivals, scores >= scores.max() - NEARLY_AS_GOOD), key=lambda each: each.mask.area)
    return largest if largest.mask.area > WHOLE * best.mask.area else best


def _covers(candidate: Candidate, points: Points) -> bool:
    return any(candidate.mask.pixels_in((int(x), int(y), int(x) + 1, int(y) + 1)).any() for x, y in points)
