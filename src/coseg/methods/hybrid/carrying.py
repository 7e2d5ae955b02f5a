"""Step 7: carrying keyframe masks to the frames between, and correcting their edges by colour."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.vision.colours import colour_codes, colour_counts, colour_odds
from coseg.vision.flow import dis_flow, grey, pull
from coseg.vision.regions import Box, box_of, grow, resample, within

MARGIN = 0.12  # around an object's box, as a share of its size
SURE = 4.0  # the logit past which a mask is not open to doubt
COLOUR_WEIGHT = 0.8
BLUR = 1.0  # pixels, at the size of the flow
HIDDEN = 30.0  # the levels by which a carried pixel differs once something covers it

Layer = tuple[int, Box, Array]  # a piece, a window, and its scores there: above 0 where it shows


def paint(shape: tuple[int, int], layers: Sequence[Layer]) -> Array:
    """An image of pieces, in which each pixel goes to the highest score."""
    labels, best = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for piece, box, scores in layers:
        window = within(box)
        np.copyto(labels[window], piece, where=scores > best[window])
        np.maximum(best[window], scores, out=best[window])
    return labels


def _window(masks: Sequence[Array], margin: float) -> Box:
    left, top, right, bottom = box = box_of(np.any(masks, axis=0))
    room = 8 + margin * ((right - left) * (bottom - top)) ** 0.5
    return grow(box, room, room, masks[0].shape)


def carried_along(greys: Sequence[Array], start: Array) -> list[Array]:
    """`start`, which fits the first of `greys`, carried to each of the others."""
    carried = [start]
    for before, here in pairwise(greys):
        carried.append(pull(carried[-1], dis_flow(here, before)))
    return carried[1:]


def _between(
    pictures: Sequence[Array], first: Array | None, last: Array | None, side: int
) -> Iterator[tuple[Box, Array]]:
    """One object's scores in the pictures between two keyframes, of which it may be absent from one."""
    ends = [(place, logits) for place, logits in ((0, first), (-1, last)) if logits is not None]
    box = _window([logits > 0 for _, logits in ends], MARGIN if len(ends) == 2 else 4 * MARGIN)
    crops = [picture[within(box)] for picture in pictures]
    shape = crops[0].shape[:2]
    size = fit(shape[::-1], side)
    smalls = [cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in crops]
    greys = [grey(small) for small in smalls]
    odds = colour_odds(np.sum([colour_counts(crops[p], logits[within(box)] > 0) for p, logits in ends], axis=0))
    carried = []
    for place, logits in ends:
        order = slice(None, None, 1 if place == 0 else -1)
        start = resample(np.clip(logits[within(box)], -SURE, SURE), size[::-1])
        # With one keyframe only, its colours are carried too, to tell when the object has gone.
        carried.append(
            carried_along(greys[order][:-1], start if len(ends) == 2 else np.dstack([start, smalls[place]]))[order]
        )
    for index in range(1, len(pictures) - 1):
        moved = [chain[index - 1] for chain in carried]
        if len(moved) == 2:
            share = index / (len(pictures) - 1)
            scores = (1 - share) * moved[0] + share * moved[1]
        else:
            change = cv2.blur(np.abs(moved[0][..., 1:] - smalls[index]).max(-1), (5, 5))
            scores = np.minimum(moved[0][..., 0], SURE * (1 - change / HIDDEN))
        scores = resample(cv2.GaussianBlur(scores, (0, 0), BLUR), shape)
        colour = cv2.blur(odds[colour_codes(crops[index])], (3, 3))
        yield box, scores + COLOUR_WEIGHT * colour


def carry(
    pictures: Sequence[Array], keys: Sequence[int], masks: Iterable[dict[int, Array]], side: int
) -> Iterator[Array]:
    """An image of pieces for each picture, from the full-size logits of each piece in each keyframe."""
    shape = pictures[0].shape[0], pictures[0].shape[1]
    before: dict[int, Array] = {}
    for place, (key, now) in enumerate(zip(keys, masks, strict=True)):
        if place and key - keys[place - 1] > 1:
            stretch = pictures[keys[place - 1] : key + 1]
            scores = {p: _between(stretch, before.get(p), now.get(p), side) for p in sorted({*before, *now})}
            for _ in stretch[1:-1]:
                yield paint(shape, [(piece, *next(each)) for piece, each in scores.items()])
        boxes = {piece: box_of(logits > 0) for piece, logits in now.items()}
        yield paint(shape, [(piece, box, now[piece][within(box)]) for piece, box in boxes.items()])
        before = now
