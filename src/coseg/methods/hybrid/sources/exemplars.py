"""Candidates from exemplars: things that look like an object that has been found, although they do not move."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.contact import Ellipse
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.sources.saliency import explain
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, masks_in, size_of
from coseg.vision.background import Background
from coseg.vision.masks import Mask
from coseg.vision.regions import within

EXEMPLARS = 5
MOST_INSTANCES = 100
AXES, COLOUR = 0.5, 0.3  # by which an instance may differ: in the log of its variances, and as a share of the contrast
TEMPERATURE = 0.1  # of the cosine between a patch and an exemplar


def _measures(mask: Mask, picture: Array) -> tuple[Array, Array]:
    """The log variances along a mask's axes, and its mean colour."""
    return np.log(np.linalg.eigvalsh(Ellipse.of(mask).covariance)), picture[within(mask.box)][mask.pixels].mean(0)


def find(context: Context, found: Sequence[Tracklet]) -> Iterator[Tracklet]:
    """Spots in a still camera's background that have the size, shape and colour of the small things that move."""
    background = context.background
    movers = [each for each in found if each.dense][:EXEMPLARS]
    if background is None or not movers:
        return
    views = sorted(((each.indices[len(each.candidates) // 2], each) for each in movers), key=lambda view: view[0])
    indices = sorted({index for index, _ in views})
    pictures = dict(zip(indices, context.originals(indices), strict=True))
    masks = [(each.candidates[index].mask, pictures[index]) for index, each in views]
    axes, colours = map(np.array, zip(*(_measures(mask, picture) for mask, picture in masks), strict=True))
    behind = np.array([_measures(mask, background.picture)[1] for mask, _ in masks])
    contrasts = np.abs(colours - behind).max(1)
    # A median over a few of their sizes wipes such things out, and leaves the ground.
    step = max(1.0, float(np.median([size_of(mask.box) for mask, _ in masks])) / 6)
    small = cv2.resize(background.picture, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    ground = cv2.resize(cv2.medianBlur(small, 15), context.shape[::-1])
    instances = 0
    for spot in Background(ground, background.threshold, False).change(background.picture).blobs():
        own_axes, colour = _measures(spot, background.picture)
        fits = (np.abs(axes - own_axes).max(1) < AXES) & (np.abs(colours - colour).max(1) < COLOUR * contrasts)
        if fits.any() and context.is_in_region(spot) and (instances := instances + 1) <= MOST_INSTANCES:
            free = (i for i in range(len(context.pictures)) if spot.share_inside(masks_in(found, i)) < 0.5)
            if candidates := dict.fromkeys(free, Candidate(spot)):
                yield Tracklet(Source.EXEMPLAR, candidates, dense=True)


def resembling(
    context: Context, found: Sequence[Tracklet], inside: Array, outside: Array, least: float
) -> Iterator[Tracklet]:
    """Tracklets where patches are more like the exemplars `inside` than those `outside`, by a cosine over `least`."""
    keys = context.keys
    evidence = {}
    for index, description in context.describe(sorted({keys[0], keys[len(keys) // 2], keys[-1]})).items():
        wanted, other = ((description.patches @ each.T).max(-1, initial=0) for each in (inside, outside))
        evidence[index] = 0.5 + 0.5 * np.tanh((wanted - np.maximum(other, least)) / TEMPERATURE)
    return explain(context, found, evidence, Source.EXEMPLAR)
