"""Masks for the pictures between keyframes, by optical flow, with their edges corrected by colour and change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.methods.hybrid.context import Context, cut
from coseg.methods.hybrid.tracklets import Tracklet, size_of, velocity_at
from coseg.vision.colours import colour_codes, colour_counts, colour_odds
from coseg.vision.flow import dis_flow, grey, pull
from coseg.vision.masks import Mask, hull, rounded
from coseg.vision.regions import Box, dilate, resample

MARGIN = 0.15  # around an object's box, as a share of its size
REACH = 0.1  # by which change may widen a mask, as a share of its size
SURE = 4.0  # the logit past which a mask is not open to doubt
SNAP = 0.008  # the side of the guided filter, as a share of the picture's
FLAT = 3e-4  # the variance of grey, in 0..1, under which there is no edge to snap to
HIDDEN = 30.0  # the levels by which a propagated pixel differs once something covers it


@dataclass(frozen=True)
class Rough:
    """An object's logits over a window of one picture, in that picture's pixels, and the odds of its colours."""

    window: Box
    logits: Array
    odds: Array


def propagated(greys: Sequence[Array], start: Array) -> list[Array]:
    """`start`, which fits the first of `greys`, moved to fit each of the others."""
    moved = [start]
    for before, here in pairwise(greys):
        moved.append(pull(moved[-1], dis_flow(here, before)))
    return moved[1:]


def _snapped(picture: Array, scores: Array, side: int) -> Array:
    """`scores` with their edges moved to the picture's: the guided filter of He, Sun and Tang."""
    guide, scores = grey(picture) / np.float32(255), np.clip(scores, -SURE / 2, SURE / 2)
    mean = partial(cv2.blur, ksize=(side, side))
    level, score = mean(guide), mean(scores)
    slope = (mean(guide * scores) - level * score) / (mean(guide * guide) - level * level + FLAT)
    return np.asarray(mean(slope) * guide + mean(score - slope * level))


def _window(context: Context, box: Box, margin: float) -> Box:
    room = 8 + margin * size_of(box) * context.scale
    return rounded(np.multiply(box, context.scale) + room * np.array([-1, -1, 1, 1]))


def _logits(context: Context, mask: Mask, window: Box) -> Array:
    shape = window[3] - window[1], window[2] - window[0]
    return np.asarray(np.clip(mask.logits_in(np.divide(window, context.scale).tolist(), shape), -SURE, SURE))


def _in_keyframe(context: Context, index: int, mask: Mask) -> Rough:
    window = _window(context, mask.box, MARGIN)
    logits = _logits(context, mask, window)
    return Rough(window, logits, colour_odds(colour_counts(cut(context.pictures[index], window), logits > 0)))


def _between(context: Context, tracklet: Tracklet, first: int, last: int) -> Iterator[Rough]:
    """For the pictures between two others, of which it may be absent from one. The window moves with the object."""
    ends = {index: tracklet.candidates[index].mask for index in (first, last) if index in tracklet.candidates}
    anchor = min(ends)
    velocity = (
        (ends[last].centre - ends[first].centre) / (last - first) if len(ends) == 2 else velocity_at(tracklet, anchor)
    )
    box = hull([mask.shifted(velocity * (anchor - index)).box for index, mask in ends.items()])
    swerve = 0.25 * float(np.linalg.norm(velocity)) * (last - first) / size_of(box)
    home = _window(context, box, (MARGIN if len(ends) == 2 else 3 * MARGIN) + min(swerve, 1))
    shifts = np.rint(np.outer(np.arange(first, last + 1) - anchor, velocity) * context.scale)
    windows = [rounded(home + np.tile(shift, 2)) for shift in shifts]
    size = fit((home[2] - home[0], home[3] - home[1]), context.settings.flow_side)
    smalls = [cut(context.pictures[first + step], window, size) for step, window in enumerate(windows)]
    greys, chains, counts = [grey(small) for small in smalls], [], []
    glides = context.settings.gliding and context.background and len(ends) == 2
    for index, mask in ends.items():
        logits = _logits(context, mask, windows[index - first])
        counts.append(colour_counts(cut(context.pictures[index], windows[index - first]), logits > 0))
        order, start = slice(None, None, 1 if index == first else -1), resample(logits, size[::-1])
        # With one end only, its colours are moved too, to tell when the object has gone.
        start = start if len(ends) == 2 else np.dstack([start, smalls[index - first]])
        chains.append([start] * (last - first - 1) if glides else propagated(greys[order][:-1], start)[order])
    odds = colour_odds(np.sum(counts, axis=0))
    for step, moved in enumerate(zip(*chains, strict=True), 1):
        if len(moved) == 2:
            logits = moved[0] + (moved[1] - moved[0]) * (step / (last - first))
        else:
            change = cv2.blur(np.abs(moved[0][..., 1:] - smalls[step]).max(-1), (5, 5))
            logits = np.minimum(moved[0][..., 0], SURE * (1 - change / HIDDEN))
        yield Rough(windows[step], resample(logits, (home[3] - home[1], home[2] - home[0])), odds)


def rough_masks(context: Context, tracklet: Tracklet) -> Iterator[Rough | None]:
    """For each picture of the chunk, where a tracklet that has masks in keyframes alone shows."""
    candidates = tracklet.candidates
    stops = sorted({*context.keys, *candidates})
    for before, index in zip([stops[0], *stops], stops, strict=False):
        if index - before > 1:
            shows = before in candidates or index in candidates
            yield from _between(context, tracklet, before, index) if shows else [None] * (index - before - 1)
        yield _in_keyframe(context, index, candidates[index].mask) if index in candidates else None


def corrected(context: Context, index: int, rough: Rough) -> Mask:
    """A rough mask with the edges that the picture gives. Its logits are 0 on them, and rank rival objects."""
    settings, crop = context.settings, cut(context.pictures[index], rough.window)
    scores = rough.logits + settings.colour_weight * cv2.blur(rough.odds[colour_codes(crop)], (3, 3))
    if settings.change_weight and (change := context.change(index)):
        difference, threshold = (
            cut(each, rough.window).astype(np.float32) for each in (change.difference, change.threshold)
        )
        # Change beyond the object's reach is some other thing's.
        near = dilate(rough.logits > 0, 2 + round(REACH * np.count_nonzero(rough.logits > 0) ** 0.5))
        scores += settings.change_weight * np.clip(difference / threshold - 1, -1, near)
    inside = _snapped(crop, scores, 1 | round(SNAP * max(context.clip.shape)))
    rank = np.exp(cv2.blur(scores, (5, 5)) / SURE)  # smooth, so that two objects do not speckle each other
    return Mask(rounded(np.divide(rough.window, context.scale)), np.where(inside > 0, inside * rank, inside))
