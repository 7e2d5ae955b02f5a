"""What the scorer knows of a tracklet. Nothing here depends on the kind of object, or on a picture's size."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.tracklets import Contrast, Source, Tracklet, size_of
from coseg.vision.background import Change, edge_strength
from coseg.vision.flow import grey
from coseg.vision.masks import Mask, rounded, touches
from coseg.vision.regions import dilate, grow, share_inside, within
from coseg.vision.vectors import spread

MOVERS = frozenset((*range(1, 10), *range(16, 26)))  # COCO's people, vehicles and animals
UNKNOWN = 0.3  # what stands for a cue that none of a tracklet's pictures has
LARGE, CLEAR = 0.05, 3000  # a share of the picture and an area, beyond which size says no more
SAMPLES = 5  # pictures in which a tracklet is measured


class Features(NamedTuple):
    from_change: float
    from_detector: float
    still_camera: float
    detection: float  # the detector's mean probability
    mover: float  # the same, if its label is of a kind that moves by itself
    predicted_iou: float
    size: float  # log of its area over the picture's
    pixels: float  # log of its area
    seconds: float  # log of the time for which it is seen
    presence: float  # the share of the chunk in which it is seen
    at_edge: float
    off_centre: float
    travel: float  # log of the distance that it covers, in its own sizes
    smoothness: float  # of its path
    steadiness: float  # the IoU of its shapes in successive pictures
    motion: float  # against the camera's
    attention: float
    like_border: float
    evidence: float
    relative_evidence: float  # over the chunk's strongest
    changed: float
    strength: float
    noise: float
    surroundings: float
    edge: float
    texture: float
    attached: float  # the share of its pictures in which it touches an object that was found before it
    relative_size: float  # log of its area over the largest such object's, if it is the smaller
    relative_motion: float  # by how much it moves less than the liveliest of them
    company: float  # 1 if there is such an object

    @property
    def moves(self) -> bool:
        if self.still_camera:
            return bool(self.travel > np.log(0.6) and self.changed > 0.5 and self.smoothness > 0.3)
        return self.motion > 0.4


def _detail(picture: Array) -> Array:
    levels = grey(picture).astype(np.float32)
    return np.asarray(cv2.blur(levels, (2, 2)) - cv2.blur(levels, (4, 4)))


def contrast_of(mask: Mask, picture: Array, change: Change) -> Contrast:
    room = 2 + round(0.15 * mask.area**0.5)
    window = grow(mask.box, room, room, picture.shape)
    inside, part = mask.pixels_in(window), within(window)
    if not inside.any():
        return Contrast()
    changed, threshold = change.foreground[part], float(change.threshold[part][inside].mean())
    around = dilate(inside, room) & ~dilate(inside, 1)
    # A shadow's own outline would outweigh the texture within it.
    interior = ~dilate(~inside, min(3, room - 1))
    here, behind = (_detail(each[part])[interior] for each in (picture, change.background))
    floor = 20 + 0.1 * len(here)
    return Contrast(
        changed=float(changed[inside].mean()),
        strength=float(np.log(0.5 + change.difference[part][inside].mean() / threshold)),
        noise=float(np.log(threshold / 10)),
        surroundings=share_inside(around, changed),
        edge=float(np.log((edge_strength(picture, mask) + 4) / (edge_strength(change.background, mask) + 4))),
        texture=float(here @ behind / np.sqrt((here @ here + floor) * (behind @ behind + floor))),
    )


def _sampled(indices: Sequence[int]) -> list[int]:
    return [indices[place] for place in spread(len(indices), SAMPLES)]


def _contrast(context: Context, tracklet: Tracklet) -> Contrast:
    measured = [each.contrast for each in tracklet.candidates.values() if each.contrast]
    for index in () if measured else _sampled(tracklet.indices):
        if change := context.change(index):
            mask, window = tracklet.candidates[index].mask, tracklet.candidates[index].mask.window
            reduced = Mask(rounded(np.multiply(window, context.scale)), mask.logits)
            measured.append(contrast_of(reduced, context.pictures[index], change))
    # The median, since what passes in front of a still thing changes its pixels for a while.
    return Contrast(*np.median(measured, axis=0).tolist()) if measured else Contrast()


def _motion(context: Context, tracklet: Tracklet) -> float:
    # Optical flow misses what is small or fast, and a blob's path says more.
    keys = [] if tracklet.dense else _sampled([key for key in context.keys if key in tracklet.candidates])
    motions = [tracklet.candidates[key].mask.mean_of(context.motion(key), context.shape) for key in keys]
    return float(np.median(motions or [UNKNOWN]))


def _cues(context: Context, tracklet: Tracklet) -> tuple[float, float, float, float]:
    """Attention, likeness to the border, evidence, and evidence over the chunk's strongest."""
    # Before a still camera one picture is described, which says less of a detection than its change does.
    described = () if context.background and tracklet.source == Source.DETECTOR else context.cues.items()
    means = [
        [tracklet.candidates[i].mask.mean_of(each, context.shape) for each in (c.attention, c.like_border, c.evidence)]
        for i, c in described
        if i in tracklet.candidates
    ]
    if not means:
        return UNKNOWN, 0.0, UNKNOWN, 0.7
    attention, like_border, evidence = np.mean(means, axis=0).tolist()
    peak = np.median([np.sort(cues.evidence, axis=None)[-3] for cues in context.cues.values()])
    return attention, like_border, evidence, evidence / max(float(peak), 0.3)


def box_activity(context: Context, tracklet: Tracklet) -> float:
    """A generous guess, from boxes alone, at whether something moves or is the subject."""
    if context.background:
        return _contrast(context, tracklet).changed
    evidence, motion = _cues(context, tracklet)[2], _motion(context, tracklet)
    return max(evidence, (evidence + motion) / 2)


def _path(tracklet: Tracklet) -> tuple[float, float]:
    """How far a tracklet gets in its own sizes, and how well each step foretells the next."""
    centres = np.array([mask.centre for mask in tracklet.masks])
    size = 1 + np.median([size_of(mask.box) for mask in tracklet.masks])
    steps = np.diff(centres, axis=0) / np.diff(tracklet.indices)[:, None]
    lengths = np.linalg.norm(steps, axis=1)
    smoothness = (steps[1:] * steps[:-1]).sum() / (lengths[1:] @ lengths[:-1] + 0.1 * len(centres))
    return float(np.linalg.norm(np.ptp(centres, axis=0)) / size), float(smoothness)


def _steadiness(tracklet: Tracklet) -> float:
    masks = tracklet.masks
    pairs = [(masks[place], masks[place + 1]) for place in spread(len(masks) - 1, 2 * SAMPLES)]
    return float(np.mean([first.shifted(then.centre - first.centre).iou(then) for first, then in pairs] or [0.6]))


def attachment(context: Context, tracklet: Tracklet, other: Tracklet, gap: float = 0.1) -> float:
    """The share of a tracklet's pictures in which it comes within `gap` of its size of another."""
    reach = context.settings.longest_stride
    if other.last < tracklet.first or other.first > tracklet.last:
        return 0.0
    indices = _sampled(tracklet.indices)
    room = 2 + round(gap * tracklet.area**0.5)
    pairs = ((tracklet.candidates[index].mask, other.masks_near(index, reach)) for index in indices)
    return float(np.mean([any(touches(own, mask, room) for mask in masks) for own, masks in pairs]))


def features_of(context: Context, tracklet: Tracklet, found: Sequence[Tracklet]) -> Features:
    """`found` are the objects that were accepted before it."""
    masks, area, (label, detection) = tracklet.masks, max(1.0, tracklet.area), tracklet.label
    seen = context.pictures_of(tracklet)
    motion = _motion(context, tracklet)
    travel, smoothness = _path(tracklet)
    offsets = np.array([mask.centre for mask in masks]) / context.shape[::-1] - 0.5
    return Features(
        float(tracklet.source == Source.CHANGE),
        float(tracklet.source == Source.DETECTOR),
        float(context.background is not None),
        detection,
        detection * (label in MOVERS),
        float(np.mean([each.predicted_iou or 0.8 for each in tracklet.candidates.values()])),
        float(np.log(min(area / np.prod(context.shape), LARGE))),
        float(np.log(min(area, CLEAR))),
        float(np.log(np.clip(seen * context.clip.interval, 0.05, 2))),
        min(1.0, seen / len(context.pictures)),
        float(np.mean([context.at_edge(mask.box) for mask in masks])),
        float(np.linalg.norm(offsets, axis=1).mean()),
        float(np.log(0.1 + min(travel, 10))) if context.background else 0.0,
        smoothness,
        _steadiness(tracklet),
        motion,
        *_cues(context, tracklet),
        *_contrast(context, tracklet),
        max((attachment(context, tracklet, other) for other in found if other.area > area), default=0.0),
        float(np.log(area / max([area, *(other.area for other in found)]))),
        0.0 if tracklet.dense else motion - max([motion, *(Features(*other.features).motion for other in found)]),
        float(bool(found)),
    )
