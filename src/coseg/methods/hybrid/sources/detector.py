"""Candidates from a pretrained detector: people, vehicles and common things, one by one, moving or not."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.features import MOVERS, box_activity
from coseg.methods.hybrid.outlining import outline_boxes
from coseg.methods.hybrid.tracker import track
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, size_of
from coseg.models.labels import WELL_KNOWN
from coseg.vision.colours import colour_signature
from coseg.vision.masks import Mask, box_areas, box_ious, box_overlaps, rounded
from coseg.vision.regions import Box, within

SAME_BOX = 0.7  # IoU
LEAST_ACTIVITY = 0.15
SMALL = 0.13  # of the picture
PROBES = 2
LEAST_CHANGE = 20  # pixels in a picture; fewer may be noise


def _distinct(boxes: Array, labels: Array) -> list[int]:
    """Of boxes in falling order of probability, those that are neither a better one again, nor a part or a group."""
    ious, areas = box_ious(boxes, boxes), box_areas(boxes)
    holds = (box_overlaps(boxes, boxes) > 0.85 * areas) & np.equal.outer(labels, labels)
    kept: list[int] = []
    for place in range(len(boxes)):
        is_part = (holds[kept, place] & (ious[kept, place] > 0.45)).any()
        is_group = holds[place, kept].sum() > 1 or (holds[place, kept] & (ious[place, kept] > 0.45)).any()
        if not (is_part or is_group or (ious[place, kept] > SAME_BOX).any()):
            kept.append(place)
    return kept


def _is_a_guess(context: Context, box: Box, label: int) -> bool:
    """The detector has learnt small people and vehicles. It calls other specks birds or kites, and misses half."""
    is_small = size_of(box) < SMALL * size_of(context.whole)
    return context.background is not None and is_small and label not in WELL_KNOWN


def detect(context: Context, index: int) -> list[Candidate]:
    detections = context.detections(index)
    probabilities, labels = 1 - detections.probabilities[:, -1], detections.probabilities[:, :-1].argmax(1)
    order = np.argsort(-probabilities, kind="stable")
    order = order[probabilities[order] >= context.settings.least_detection]
    candidates = []
    for place in order[_distinct(detections.boxes[order], labels[order])]:
        box = rounded(detections.boxes[place] / context.scale)
        middle = context.crop(index, box, (24, 24))[2:-2, 5:-5]
        mask = Mask.filling(box)
        if context.is_in_region(mask) and not _is_a_guess(context, box, labels[place]):
            probability = float(detections.probabilities[place, labels[place]])
            candidates.append(
                Candidate(mask, probability, int(labels[place]), colours=colour_signature(middle), box=box)
            )
    return candidates


def _moving_detections(context: Context) -> dict[int, list[Candidate]]:
    """In the described keyframes, unless many things move. For a few, SAM's memory is the cheaper way between."""
    detections = {key: detect(context, key) for key in context.descriptions}
    moving = [
        each
        for key, own in detections.items()
        for each in own
        if each.label in MOVERS and each.mask.mean_of(context.motion(key), context.shape) > 0.5
    ]
    return {key: detect(context, key) for key in context.keys} if len(moving) > 2 * len(detections) else detections


def _detections(context: Context) -> dict[int, list[Candidate]]:
    """In every keyframe. Where a still camera's busiest show no change that the detector knows, they serve for all."""
    if not context.background:
        return _moving_detections(context)
    changes = {key: change.foreground for key in context.keys if (change := context.change(key))}
    probes = sorted(changes, key=lambda key: -np.count_nonzero(changes[key]))[:PROBES]
    detections = {key: detect(context, key) for key in probes}
    if not any(
        each.probability >= context.settings.sure_detection and each.mask.mean_of(changes[key], context.shape) > 0.1
        for key in probes
        for each in detections[key]
    ):
        return dict.fromkeys(context.keys, detections[probes[0]])
    return {key: detect(context, key) for key in context.keys}


def _is_recognised(context: Context, tracklet: Tracklet) -> bool:
    """Whether the detector gives it one label all along, and surely."""
    return tracklet.label[1] >= context.settings.sure_detection and len(tracklet.candidates) > 1


def _is_a_glimpse(context: Context, chain: dict[int, Candidate]) -> bool:
    """One detection amid a still camera's video would only break up the blob's tracklet."""
    is_video = len(context.keys) < len(context.pictures)
    return bool(context.background) and is_video and len(chain) == 1 and min(chain) in context.keys[1:-1]


def _is_the_ground(context: Context, tracklet: Tracklet) -> bool:
    """A dish, a table or a whole arena, on which most of what moves before a still camera does so."""
    if not context.background or tracklet.label[0] in MOVERS:
        return False
    inside = everywhere = 0
    for key, candidate in tracklet.candidates.items():
        if change := context.change(key):
            box = rounded(np.multiply(candidate.mask.box, context.scale))
            inside += int(np.count_nonzero(change.foreground[within(box)]))
            everywhere += int(np.count_nonzero(change.foreground))
    return inside > max(everywhere / 2, LEAST_CHANGE * len(tracklet.candidates))


def outline(context: Context, tracklets: Sequence[Tracklet]) -> None:
    """Put SAM's masks in the place of boxes. A box in which it finds nothing is dropped."""
    boxes = [(tracklet, index) for tracklet in tracklets for index in tracklet.indices]
    outlined = outline_boxes(context, [(index, tracklet.candidates.pop(index)) for tracklet, index in boxes])
    for (tracklet, index), candidate in zip(boxes, outlined, strict=True):
        if candidate:
            tracklet.candidates[index] = candidate


def find(context: Context, found: Sequence[Tracklet]) -> Iterator[Tracklet]:
    settings = context.settings
    chains = track(_detections(context), context.bursts, settings.patience / context.clip.interval)
    sure = [chain for chain in chains if max(each.probability for each in chain.values()) >= settings.sure_detection]
    tracklets = [Tracklet(Source.DETECTOR, chain) for chain in sure if not _is_a_glimpse(context, chain)]
    activities = {each: box_activity(context, each) for each in tracklets}
    active = [each for each in tracklets if activities[each] >= LEAST_ACTIVITY]
    tracklets = [each for each in tracklets if each in active or not _is_the_ground(context, each)]
    if context.background and not any(_is_recognised(context, each) for each in active):
        tracklets = [each for each in tracklets if each not in active]  # guesses at a kind that change shows better
    else:
        outline(context, active)  # the others stay boxes, which may yet be still instances of a class
    tracklets = [each for each in tracklets if each.candidates]
    ranks = {each: activities[each] * (each.area * len(each.candidates)) ** 0.25 for each in tracklets}
    # What moves by itself comes before what it may carry.
    yield from sorted(tracklets, key=lambda each: (each.label[0] not in MOVERS, -ranks[each]))
