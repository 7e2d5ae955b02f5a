"""Step 7: carrying keyframe masks to the frames between, and correcting their edges by colour."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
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
COLOUR_WEIGHT = 1.0
SNAP = 0.008  # the side of the guided filter, as a share of the picture's
FLAT = 3e-4  # the variance of grey, in 0..1, under which there is no edge to snap to
HIDDEN = 30.0  # the levels by which a carried pixel differs once something covers it

Layer = tuple[int, Box, Array]  # a piece, a window, and its scores there: above 0 where it shows


def _snapped(picture: Array, scores: Array, side: int) -> Array:
    """`scores` with their edges moved to the picture's: the guided filter of He, Sun and Tang."""
    guide, scores = grey(picture) / np.float32(255), np.clip(scores, -SURE / 2, SURE / 2)
    mean = partial(cv2.blur, ksize=(side, side))
    level, score = mean(guide), mean(scores)
    slope = (mean(guide * scores) - level * score) / (mean(guide * guide) - level * level + FLAT)
    return np.asarray(mean(slope) * guide + mean(score - slope * level))


def paint(picture: Array, layers: Iterable[Layer]) -> Array:
    """An image of pieces, in which a pixel that several claim goes to the highest score."""
    labels, best = np.zeros(picture.shape[:2], np.int32), np.full(picture.shape[:2], -np.inf, np.float32)
    for piece, box, scores in layers:
        window = within(box)
        won = (_snapped(picture[window], scores, 1 | round(SNAP * max(labels.shape))) > 0) & (scores > best[window])
        np.copyto(labels[window], piece, where=won)
        np.copyto(best[window], scores, where=won)
    return labels


def _window(masks: Sequence[Array], margin: float) -> Box:
    left, top, right, bottom = box = box_of(np.any(masks, axis=0))
    room = 8 + margin * ((right - left) * (bottom - top)) ** 0.5
    return grow(box, room, room, masks[0].shape)


def _colour_scores(odds: Array, picture: Array) -> Array:
    return np.asarray(COLOUR_WEIGHT * cv2.blur(odds[colour_codes(picture)], (3, 3)))


def _in_keyframe(picture: Array, logits: Array) -> tuple[Box, Array]:
    """One object's scores, with the edges that colour gives: SAM's cells are several pixels wide."""
    box = _window([logits > 0], MARGIN)
    crop, own = picture[within(box)], logits[within(box)]
    return box, np.clip(own, -SURE, SURE) + _colour_scores(colour_odds(colour_counts(crop, own > 0)), crop)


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
        scores = resample(scores, shape)
        yield box, scores + _colour_scores(odds, crops[index])


def carry(
    pictures: Sequence[Array], keys: Sequence[int], masks: Iterable[dict[int, Array]], side: int
) -> Iterator[Array]:
    """An image of pieces for each picture, from the full-size logits of each piece in each keyframe."""
    before: dict[int, Array] = {}
    for place, (key, now) in enumerate(zip(keys, masks, strict=True)):
        if place and key - keys[place - 1] > 1:
            stretch = pictures[keys[place - 1] : key + 1]
            scores = {p: _between(stretch, before.get(p), now.get(p), side) for p in sorted({*before, *now})}
            for picture in stretch[1:-1]:
                yield paint(picture, ((piece, *next(each)) for piece, each in scores.items()))
        yield paint(pictures[key], ((piece, *_in_keyframe(pictures[key], own)) for piece, own in now.items()))
        before = now
